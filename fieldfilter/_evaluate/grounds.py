"""Refuse a choice that the evidence cannot carry."""

from collections.abc import Sequence

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.evaluate import keyed_counts
from fieldfilter._evaluate.trial import Tally
from fieldfilter._evaluate.truth import Truth


def check_grounds(truth: Truth, tallies: Sequence[Tally]) -> None:
    """Refuse to let a choice take effect that says more of a broken reader than of the members."""
    true = sum(len(item.fields) for item in truth.items)
    rated = keyed_counts(tallies, truth.names).sum()
    if 2 * len(tallies) < len(truth.items) or 2 * rated < true:
        raise FieldFilterError(
            f"no member is set: {len(truth.items) - len(tallies)} of {len(truth.items)} pages or "
            f"files failed, with {true - rated} of the {true} true values"
        )
    if not any(tally.outcomes.right.any() for tally in tallies):
        raise FieldFilterError("no member is set: none read any value rightly; check the reader")

"""Refuse a choice that the evidence cannot carry."""

from collections.abc import Sequence

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.evaluate import keyed_counts
from fieldfilter._evaluate.trial import Tally
from fieldfilter._evaluate.truth import Truth
from fieldfilter._evaluate.uncorrected import is_uncorrected_workbook
from fieldfilter._io.datasets.problems import MAX_LABEL_BYTES
from fieldfilter._io.files import read_limited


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


def check_corrected(truth: Truth) -> None:
    """Refuse to choose thresholds by what the pipeline itself has read."""
    table = truth.review_table
    if table and is_uncorrected_workbook(read_limited(table, MAX_LABEL_BYTES)):
        raise FieldFilterError(
            f"{table}: nobody has corrected this review table, so it would show no "
            "error at any threshold. Check every value against its scan; if all are right, "
            'change one cell of `needs review` to "checked"'
        )

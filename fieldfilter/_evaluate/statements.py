"""What a sample shows of one member and its thresholds, in figures and in sentences."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fieldfilter._evaluate.risk import LEVEL

# The thresholds aim the error at the target, so no amount of mail brings the bound down to it.
FAIR_BOUND = 2  # times the target
NO_SAMPLE = (
    "the error cannot be known, so no bound is stated and no threshold is lowered: that takes "
    "checked rows of both the flagged documents and an audit of those that passed. Set "
    "`audit = 0.02` under [documents], and put an x under `checked` in every row that you review"
)


@dataclass(frozen=True)
class Accepted:
    """The counts are of the sample. The shares and errors are weighted, to be of all the mail."""

    true: int
    true_weight: float
    accepted: int
    wrong: int  # of the accepted
    accepted_share: float  # of the values read, doubtful ones included
    accepted_recall: float  # the share of true values that are accepted, and right
    error_seen: float
    error_bound: float


@dataclass(frozen=True)
class FieldAccepted(Accepted):
    min_confidence: float


@dataclass(frozen=True)
class Acceptance(Accepted):
    max_error: float | None
    fields: Mapping[str, FieldAccepted]
    pages: int
    documents: int
    unattended: int  # documents that need no review
    unattended_faulty: int  # those of them with a value that is wrong or was missed
    unattended_share: float
    unattended_error: float
    unattended_bound: float
    groups: int  # the writers, or documents, of the accepted values
    copies: int  # pages that are left out as such
    unsampled: int  # documents that are left out as no part of a random sample
    is_weighted: bool

    @property
    def has_a_fair_bound(self) -> bool:
        return self.max_error is None or self.error_bound <= FAIR_BOUND * self.max_error


class MoreDocuments(NamedTuple):
    """About how many more documents a target needs, keyed or audited; 0 for none."""

    for_thresholds: int  # at the least
    for_bound: int  # of twice the target

    @classmethod
    def about(cls, for_thresholds: float, for_bound: float) -> "MoreDocuments":
        return cls(_rounded_up(for_thresholds), max(1, _rounded_up(for_bound)))

    def __str__(self) -> str:
        return (
            f"About {self.for_bound} more keyed or audited documents, by other writers, would "
            "bring the bound down to twice the target."
        )


def statements(seen: Acceptance | None, more: MoreDocuments | None = None) -> list[str]:
    """All that is said of the error. A bound that is far from the target comes first."""
    if seen is None:
        return [f"{NO_SAMPLE[0].upper()}{NO_SAMPLE[1:]}."]
    lines = []
    if seen.max_error is not None and not seen.has_a_fair_bound:
        lines.append(
            f"The error on other mail may be as high as {percent(seen.error_bound)}, "
            f"{seen.error_bound / seen.max_error:.1f} times the target of "
            f"{percent(seen.max_error)}.{f' {more}' if more and more.for_bound else ''}"
        )
    lines.append(
        f"{seen.unattended} of {seen.documents} checked documents need no person, and "
        f"{seen.unattended_faulty} of those have a value that is wrong or was missed. "
        f"{seen.wrong} of {seen.accepted} accepted values are wrong."
    )
    basis = "Weighted by each one's chance to be checked," if seen.is_weighted else "So"
    lines.append(
        f"{basis} {percent(seen.unattended_share)} of the mail needs no person. "
        f"The error is {percent(seen.unattended_error)} among those documents, and "
        f"{percent(seen.error_seen)} among accepted values. On as much mail again of this kind, "
        f"these stay under {percent(seen.unattended_bound)} and {percent(seen.error_bound)}, "
        f"each with {LEVEL:.0%} confidence."
    )
    if seen.copies:
        lines.append(f"{seen.copies} pages are copies of others, and are not counted in this.")
    if seen.unsampled:
        lines.append(
            f"{seen.unsampled} documents are no random sample, and are not counted in this."
        )
    return lines


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _rounded_up(count: float) -> int:
    """To two significant digits."""
    unit = 10 ** math.floor(math.log10(max(count, 10)) - 1)
    return int(math.ceil(count / unit - 1e-9) * unit)

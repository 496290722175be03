"""What a report says of a selection: how much needs no person, and the worst errors."""

from collections.abc import Sequence
from typing import NamedTuple

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.acceptance import Acceptance, MoreDocuments
from fieldfilter._evaluate.choosing import Selection
from fieldfilter._evaluate.evaluate import problem_of
from fieldfilter._evaluate.risk import Outcomes


class WorstError(NamedTuple):
    place: str
    name: str
    read: str
    keyed: str
    confidence: float
    accepted: bool
    crop: bytes | None  # a PNG


class ReviewSummary(NamedTuple):
    remarks: Sequence[str]  # why that member, or why none was chosen
    acceptance: Acceptance
    more_documents: MoreDocuments | None
    found: Outcomes  # by that member; its fields are those of `acceptance`, in order
    worst: Sequence[WorstError]


def review_summary(
    selection: Selection, worst: Sequence[WorstError], failure: FieldFilterError | None = None
) -> ReviewSummary:
    """`failure` is why the selection does not take effect, if it does not."""
    member, ids = selection.member, selection.trial.pool.ids
    remarks = [f"Nothing was chosen: {failure}."] if failure else []
    remarks.append(f"This is {member}: {selection.reason}.")
    outcomes = problem_of(selection.tallies, len(ids)).outcomes
    found = outcomes.where(outcomes.member == ids.index(member))
    return ReviewSummary(remarks, selection.acceptance, selection.more_documents, found, worst)

"""What a report says of a selection: how much needs no person, and the worst errors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.choosing import Selection
from fieldfilter._evaluate.counting import problem_of
from fieldfilter._evaluate.statements import Acceptance, statements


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
    statements: Sequence[str]
    acceptance: Acceptance | None
    found: np.ndarray  # that member's outcomes; their fields are those of `acceptance`, in order
    worst: Sequence[WorstError]


def review_summary(
    selection: Selection, worst: Sequence[WorstError], failure: FieldFilterError | None = None
) -> ReviewSummary:
    """`failure` is why the selection does not take effect, if it does not."""
    seen, ratings = selection.acceptance, selection.ratings
    remarks = [f"Nothing was chosen: {str(failure).removesuffix('.')}."] if failure else []
    if selection.uses_members:
        remarks.append(f"This is {selection.member}: {selection.reason}.")
    # A failure's own message says what more is needed.
    said = statements(seen, None if failure else selection.more_documents)
    member = ratings[0].members.index(selection.member)
    found = problem_of(ratings, member + 1).outcomes
    found = found[(found["member"] == member) & found["is_value"]]
    return ReviewSummary(remarks, said if seen or not failure else [], seen, found, worst)

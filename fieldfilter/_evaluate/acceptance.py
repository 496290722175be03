"""What one member and its thresholds make of the rated pages: accepted, wrong, or for review."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fieldfilter._documents.document import Document
from fieldfilter._documents.verdict import MIN_CONFIDENCE, Thresholds, verdict
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.evaluate import keyed_counts, problem_of
from fieldfilter._evaluate.groups import originals, rated_files
from fieldfilter._evaluate.metrics import TRUE
from fieldfilter._evaluate.risk import Outcomes, error_bound
from fieldfilter._evaluate.thresholds import (
    FAIR_BOUND,
    OperatingPoint,
    TooFewPages,
    about,
    bound_after_choosing,
    choose_point,
    growth_for_a_fair_bound,
)
from fieldfilter._evaluate.trial import Tally
from fieldfilter._rules.rule import FieldRule


@dataclass(frozen=True)
class Accepted:
    true: int
    accepted: int
    wrong: int  # of the accepted
    accepted_share: float  # of the values found, doubtful ones included
    accepted_recall: float  # the share of true values that are accepted, and right
    error_seen: float
    error_bound: float


@dataclass(frozen=True)
class FieldAccepted(Accepted):
    min_confidence: float | None


@dataclass(frozen=True)
class Acceptance(Accepted):
    """Copies count once in all of it."""

    max_error: float | None
    fields: Mapping[str, FieldAccepted]
    pages: int
    documents: int
    unattended: int  # documents that need no review
    unattended_faulty: int  # those of them with a value that is wrong or was missed
    groups: int  # the writers, or documents, of the accepted values
    copies: int  # pages that are left out

    @property
    def has_a_fair_bound(self) -> bool:
        return self.max_error is None or self.error_bound <= FAIR_BOUND * self.max_error


class MoreDocuments(NamedTuple):
    """About how many more like those rated, by other writers, a target needs; 0 for none."""

    for_thresholds: int  # at the least
    for_bound: int  # of twice the target


def point_of(member: int, thresholds: Thresholds, names: Sequence[str]) -> OperatingPoint:
    return OperatingPoint(
        member, np.array([thresholds.get(name, MIN_CONFIDENCE) for name in names])
    )


def acceptance(
    tallies: Sequence[Tally],
    members: int,
    member: int,
    thresholds: Thresholds,
    rules: Sequence[FieldRule] = (),
    max_error: float | None = None,
) -> Acceptance:
    """With `max_error`, the member and thresholds count as chosen on these same pages."""
    problem = problem_of(tallies, members)
    point = point_of(member, thresholds, problem.names)
    found = problem.outcomes.where(problem.outcomes.member == member)
    true = keyed_counts([tallies[place] for place in originals(tallies)], problem.names)
    fields = {
        name: FieldAccepted(
            **vars(_accepted(found.where(found.field == column), point, true[column])),
            min_confidence=thresholds.get(name),
        )
        for column, name in enumerate(problem.names)
    }
    overall = dict(vars(_accepted(found, point, true.sum())))
    if max_error is not None:
        overall["error_bound"] = bound_after_choosing(problem, max_error, point)
        if len(fields) == 1:
            (name,) = fields
            fields[name] = FieldAccepted(**overall, min_confidence=thresholds.get(name))
    documents = list(_documents(tallies, member, thresholds, rules))
    faults = _faults(tallies, [d for d in documents if not d[0].needs_review], member, thresholds)
    return Acceptance(
        **overall,
        max_error=max_error,
        fields=fields,
        pages=problem.pages,
        documents=len(documents),
        unattended=len(faults),
        unattended_faulty=sum(faults),
        groups=len(np.unique(found.accepted_by(*point).group)),
        copies=sum(tally.pages for tally in tallies) - problem.pages,
    )


def more_documents_needed(
    tallies: Sequence[Tally], members: int, max_error: float
) -> MoreDocuments | None:
    """None where more would not help, since too many of the surest values are wrong."""
    problem = problem_of(tallies, members)
    try:
        point = choose_point(problem, max_error)
    except FieldFilterError as error:
        if not isinstance(error, TooFewPages) or error.growth is None:
            return None
        for_thresholds, for_bound = error.growth
    else:
        if bound_after_choosing(problem, max_error, point) <= FAIR_BOUND * max_error:
            return MoreDocuments(0, 0)
        accepted = problem.outcomes.accepted_by(*point)
        for_thresholds, for_bound = 1, growth_for_a_fair_bound(accepted, max_error)
    rated = sum(1 for _ in _documents(tallies, 0, {}, ()))
    return MoreDocuments(
        about(rated * (for_thresholds - 1)), max(1, about(rated * (for_bound - 1)))
    )


def _accepted(found: Outcomes, point: OperatingPoint, true: int) -> Accepted:
    accepted = found.accepted_by(*point)
    count, right = len(accepted.right), int(accepted.right.sum())
    share, recall = count / max(len(found.right), 1), right / max(int(true), 1)
    return Accepted(
        int(true), count, count - right, share, recall, accepted.error, error_bound(accepted)
    )


def _documents(
    tallies: Sequence[Tally], member: int, thresholds: Thresholds, rules: Sequence[FieldRule]
) -> Iterator[tuple[Document, set[int]]]:
    """As `extract` would give them, copies once; each with the places of its tallies."""
    seen = set()
    for file in reversed(list(rated_files(tallies, member))):  # the last copy stands
        for draft in tallies[0].pipeline.drafts(file.records):
            document = verdict(draft, thresholds, audit=False)
            pages = set(document.pages)
            digests = tuple(r.digest for r in file.records if r.index in pages and r.digest)
            if digests and digests not in seen:
                seen.add(digests)
                yield document, {file.tallies[page] for page in pages & file.tallies.keys()}


def _faults(
    tallies: Sequence[Tally],
    documents: Sequence[tuple[Document, set[int]]],
    member: int,
    thresholds: Thresholds,
) -> list[bool]:
    """Whether each has a value that is wrong or was missed.

    Truth about a whole file does not say which of its documents lacks a value: one is blamed.
    """
    wrong_pages, missed = [], []
    for tally in tallies:
        own = tally.outcomes.accepted_by(*point_of(member, thresholds, tally.names))
        wrong_pages.append(set(own.group[~own.right].tolist()))
        missed.append(tally.counts[0, :, TRUE].sum() - len(own.right))  # and not merely misread
    faults = []
    for document, places in documents:
        is_wrong = any(wrong_pages[place].intersection(document.pages) for place in places)
        lacking = [] if is_wrong else [place for place in places if missed[place] > 0]
        for place in lacking:
            missed[place] -= 1
        faults.append(is_wrong or bool(lacking))
    return faults

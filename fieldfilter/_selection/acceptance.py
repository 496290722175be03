"""What one member and its thresholds make of the rated pages: accepted, wrong, or for review."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fieldfilter._selection.evaluate import keyed_counts, problem_of
from fieldfilter._selection.metrics import TRUE
from fieldfilter._selection.pipelines import Thresholds
from fieldfilter._selection.risk import Outcomes, error_bound
from fieldfilter._selection.thresholds import OperatingPoint, bound_after_choosing
from fieldfilter._selection.trial import Tally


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
    max_error: float | None
    fields: Mapping[str, FieldAccepted]
    pages: int
    documents: int
    unattended: int  # documents with nothing doubtful, and no required field absent
    unattended_faulty: int  # those of them with a value that is wrong or was missed


def point_of(member: int, thresholds: Thresholds, names: Sequence[str]) -> OperatingPoint:
    return OperatingPoint(member, np.array([thresholds.get(name, -np.inf) for name in names]))


def acceptance(
    tallies: Sequence[Tally],
    members: int,
    member: int,
    thresholds: Thresholds,
    required: Collection[str] = (),
    max_error: float | None = None,
) -> Acceptance:
    """With `max_error`, the member and thresholds count as chosen on these same pages."""
    problem = problem_of(tallies, members)
    point = point_of(member, thresholds, problem.names)
    found = problem.outcomes.where(problem.outcomes.member == member)
    true = keyed_counts(tallies, problem.names)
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
    documents, unattended, faulty = _documents(tallies, member, thresholds, required)
    return Acceptance(
        **overall,
        max_error=max_error,
        fields=fields,
        pages=problem.pages,
        documents=documents,
        unattended=unattended,
        unattended_faulty=faulty,
    )


def _accepted(found: Outcomes, point: OperatingPoint, true: int) -> Accepted:
    accepted = found.accepted_by(*point)
    count, right = len(accepted.right), int(accepted.right.sum())
    share, recall = count / max(len(found.right), 1), right / max(int(true), 1)
    return Accepted(
        int(true), count, count - right, share, recall, accepted.error, error_bound(accepted)
    )


def _documents(
    tallies: Sequence[Tally], member: int, thresholds: Thresholds, required: Collection[str]
) -> tuple[int, int, int]:
    files = defaultdict(list)
    for index, tally in enumerate(tallies):
        files[tally.item.path if tally.item else index].append(tally)
    unattended = faulty = 0
    for pages in files.values():
        absent = {name for tally in pages for name in tally.names if name in required}
        doubtful = flawed = False
        for tally in pages:
            found = tally.outcomes.where(tally.outcomes.member == member)
            accepted = found.accepted_by(*point_of(member, thresholds, tally.names))
            absent -= {tally.names[column] for column in found.field}
            doubtful |= len(accepted.right) < len(found.right)
            flawed |= not found.right.all() or found.right.sum() < tally.counts[0, :, TRUE].sum()
        if not (doubtful or absent):
            unattended += 1
            faulty += bool(flawed)
    return len(files), unattended, faulty

"""Count what a member and its thresholds make of rated documents. Nothing is read again."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from fieldfilter._documents.verdict import Thresholds, apply_thresholds
from fieldfilter._evaluate.rating import WORK, Judged, Rating
from fieldfilter._evaluate.thresholds import OUTCOME, OperatingPoint, ThresholdProblem
from fieldfilter._io.tables import column_key

READ = 3  # after RIGHT, FOUND and TRUE: the values that were read, doubtful ones too


def names_of(ratings: Sequence[Rating]) -> list[str]:
    return list(dict.fromkeys(name for rating in ratings for name in rating.names))


def uses_members(ratings: Sequence[Rating]) -> bool:
    """False where it makes no difference which member reads, as on known forms."""
    return any(len(rating.readings) > 1 for rating in ratings)


def field_counts(ratings: Sequence[Rating], points: Sequence[OperatingPoint]) -> np.ndarray:
    """(documents, fields, 4), each document at its point. Only an accepted value is found."""
    names = names_of(ratings)
    counts = np.zeros((len(ratings), len(names), 4), int)
    for rows, rating, (member, thresholds) in zip(counts, ratings, points, strict=True):
        draft, right, missed = rating.read_by(member)
        columns = _columns(rating, names)
        for field, is_right in zip(apply_thresholds(draft.fields, thresholds), right, strict=True):
            if is_right is not None and (key := column_key(field.name)) in columns:
                rows[columns[key]] += field.accepted and is_right, field.accepted, is_right, True
        for true in missed:
            rows[columns[column_key(true.name)]] += 0, 0, 1, 0
    return counts


def counts_of(ratings: Sequence[Rating], member: int, thresholds: Thresholds) -> np.ndarray:
    """(documents, 3): right, found and true."""
    counts = field_counts(ratings, [OperatingPoint(member, thresholds)] * len(ratings))
    return np.asarray(counts.sum(axis=1)[:, :READ])


def sampled(ratings: Sequence[Rating]) -> tuple[list[Rating], np.ndarray, np.ndarray]:
    """Those that tell of the error, with their groups and weights. A group is a writer's.

    Of copies the last stands, since it may be a correction.
    """
    last = {(r.digest, frozenset(r.names)): r for r in ratings if r.item.weight}
    sample = list(last.values())
    numbers: dict[object, int] = {}
    groups = [numbers.setdefault(rating.item.writer or rating, len(numbers)) for rating in sample]
    return sample, np.array(groups, int), np.array([rating.item.weight for rating in sample])


def problem_of(ratings: Sequence[Rating], members: int) -> ThresholdProblem:
    """What the thresholds of the first so many members would decide on."""
    names, (sample, groups, weights) = names_of(ratings), sampled(ratings)
    rows = [
        (member, group, weight, *outcome)
        for rating, group, weight in zip(sample, groups, weights, strict=True)
        for member in range(members)
        for outcome in _outcomes(rating.read_by(member), _columns(rating, names))
    ]
    work = np.sum([rating.costs[:members, WORK] for rating in ratings], axis=0)
    return ThresholdProblem(np.array(rows, OUTCOME), names, work, np.bincount(groups, weights))


def _columns(rating: Rating, names: list[str]) -> dict[str, int]:
    return {column_key(name): names.index(name) for name in rating.names}


def _outcomes(judged: Judged, columns: dict[str, int]) -> Iterator[tuple[int, float, bool, bool]]:
    """Its values, less those that no threshold would accept; then its empty zones."""
    draft, right, missed = judged
    for field, is_right in zip(draft.fields, right, strict=True):
        if field.accepted and is_right is not None and (key := column_key(field.name)) in columns:
            yield columns[key], field.confidence, is_right, True
    lacking = Counter(column_key(true.name) for true in missed)
    empty = [(d.confidence, column_key(d.field or "")) for d in draft.doubts if d.confidence]
    for confidence, key in sorted(empty):
        if key in columns:
            yield columns[key], confidence, lacking[key] <= 0, False
            lacking[key] -= 1

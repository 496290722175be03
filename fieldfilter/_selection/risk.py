"""The error among accepted fields: what was seen, and how much worse it may really be."""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

LEVEL = 0.95  # of the one-sided bound
_Z = NormalDist().inv_cdf(LEVEL)


class Outcomes(NamedTuple):
    """What a pipeline found on keyed pages. Each array has a row per value found by a member."""

    member: np.ndarray  # its index
    field: np.ndarray  # its index
    group: np.ndarray  # the index of its writer, or document: errors within one go together
    confidence: np.ndarray
    right: np.ndarray
    eligible: np.ndarray  # false where the pipeline refuses it at any threshold

    @classmethod
    def of(cls, rows: Sequence[tuple[int, int, int, float, bool, bool]]) -> "Outcomes":
        table = np.array(rows, float).reshape(-1, len(cls._fields)).T
        member, field, group = table[:3].astype(np.int32)
        return cls(member, field, group, table[3].copy(), *table[4:].astype(bool))

    @classmethod
    def joined(cls, parts: Iterable["Outcomes"]) -> "Outcomes":
        return cls(*map(np.concatenate, zip(cls.of([]), *parts, strict=True)))

    def where(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes(*(column[rows] for column in self))

    def accepted_by(self, member: int, thresholds: np.ndarray) -> "Outcomes":
        """One member's rows that reach their field's threshold."""
        sure = self.confidence >= thresholds[self.field]
        return self.where((self.member == member) & self.eligible & sure)

    @property
    def error(self) -> float:
        return float(np.mean(~self.right)) if len(self.right) else 0.0


def expected_error(wrong: np.ndarray | int, accepted: np.ndarray | int) -> np.ndarray:
    """The error had the next field been wrong, as conformal risk control counts it.

    That one field pays for having put the threshold just short of an error.

    >>> float(expected_error(wrong=0, accepted=99))
    0.01
    """
    return np.asarray((np.asarray(wrong) + 1) / (np.asarray(accepted) + 1))


def error_bound(accepted: Outcomes) -> float:
    """What the error of as much mail again stays under, with probability `LEVEL`.

    That batch is as much a matter of luck as this one, which doubles the variance. So the
    long-run error is under the bound more often still.
    """
    return _limit(accepted, 2 * _clustering(accepted), upper=True)


def least_error(accepted: Outcomes) -> float:
    """What the long-run error is above, with probability `LEVEL`."""
    return _limit(accepted, _clustering(accepted), upper=False)


def _clustering(accepted: Outcomes) -> float:
    """Kish's design effect: how many times the variance is that of independent fields."""
    sizes = np.bincount(accepted.group)
    groups, error = np.count_nonzero(sizes), accepted.error
    if groups < 2 or error in (0, 1):
        return 1.0
    excess = np.bincount(accepted.group, ~accepted.right) - error * sizes
    between = groups / (groups - 1) * np.sum(excess**2)
    return max(1.0, float(between / (sizes.sum() * error * (1 - error))))


def _limit(accepted: Outcomes, inflation: float, upper: bool) -> float:
    """The Poisson limit by Byar's formula, on counts that are shrunk to their effective size."""
    fields = len(accepted.right) / inflation
    wrong = accepted.error * fields + upper
    if not fields or not wrong:
        return float(upper)
    root = 1 - 1 / (9 * wrong) + (_Z if upper else -_Z) / (3 * math.sqrt(wrong))
    return float(np.clip(wrong * root**3 / fields, 0, 1))

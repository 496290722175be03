"""The error among accepted fields: what was seen, and how much worse it may really be."""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

LEVEL = 0.95  # of the one-sided bound
_Z = NormalDist().inv_cdf(LEVEL)
_GROWTH_STEP = 1.02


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

    It is Fay and Feuer's gamma limit, in which a group with k errors is one event of weight k.
    The limit adds one event that was not seen: here a group that is wholly wrong.
    """
    sizes, errors = _by_group(accepted)
    return _upper_limit(sizes.sum(), errors.sum(), errors @ errors, _usual_size(sizes))


def least_error(accepted: Outcomes) -> float:
    """What the long-run error is above, with probability `LEVEL`: the lower gamma limit."""
    sizes, errors = _by_group(accepted)
    if not errors.any():
        return 0.0
    return _gamma_quantile(errors.sum(), errors @ errors, -_Z) / float(sizes.sum())


def growth_for_bound(accepted: Outcomes, error: float, goal: float) -> float:
    """How many times as many groups like these bring the bound down to `goal`.

    They are taken to err at the rate `error`, under `goal`, and in clusters like those seen.
    """
    sizes, errors = _by_group(accepted)
    cluster = errors @ errors / errors.sum() if errors.any() else 1.0
    values, unseen = max(sizes.sum(), 1.0), max(_usual_size(sizes), 1.0)
    growth = 1.0
    while True:
        wrong = error * growth * values
        if _upper_limit(growth * values, wrong, cluster * wrong, unseen) <= goal:
            return growth
        growth *= _GROWTH_STEP


def _by_group(accepted: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    """Each group's number of values, and of errors."""
    return np.bincount(accepted.group).astype(float), np.bincount(accepted.group, ~accepted.right)


def _usual_size(sizes: np.ndarray) -> float:
    """The mean, over the values, of the size of their group: large groups weigh more."""
    return float(sizes @ sizes / max(sizes.sum(), 1))


def _upper_limit(values: float, wrong: float, variance: float, unseen: float) -> float:
    if not values:
        return 1.0
    # The next batch is as much a matter of luck as this one, which doubles the variance.
    return min(1.0, _gamma_quantile(wrong + unseen, 2 * (variance + unseen**2), _Z) / float(values))


def _gamma_quantile(mean: float, variance: float, z: float) -> float:
    """By Wilson and Hilferty's cube, which spares the runtime SciPy."""
    spread = variance / mean**2 / 9
    return float(mean * max(0, 1 - spread + z * math.sqrt(spread)) ** 3)

"""The error in a sample of the mail: what was seen, and how much worse it may really be."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

LEVEL = 0.95  # of the one-sided bound
_Z = NormalDist().inv_cdf(LEVEL)
_GROWTH_STEP = 1.02


class Sample(NamedTuple):
    """What was accepted, be it values or documents. Each array has a row for each document."""

    group: np.ndarray  # the index of its writer, or its own: errors within a group go together
    weight: np.ndarray  # the inverse of its probability of being checked, scaled to at most 1
    accepted: np.ndarray
    wrong: np.ndarray

    @property
    def error(self) -> float:
        return ratio(self.weight @ self.wrong, self.weight @ self.accepted)


def ratio(part: np.ndarray | float, whole: np.ndarray | float) -> float:
    return float(part / whole) if whole else 0.0


def expected_error(wrong: np.ndarray | float, accepted: np.ndarray | float) -> np.ndarray:
    """The error had the next value been wrong, as conformal risk control counts it.

    That one value pays for having put the threshold just short of an error.

    >>> float(expected_error(wrong=0, accepted=99))
    0.01
    """
    return np.asarray((np.asarray(wrong) + 1) / (np.asarray(accepted) + 1))


def error_bound(sample: Sample) -> float:
    """What the error of as much mail again stays under, with probability `LEVEL`.

    It is Fay and Feuer's gamma limit, in which a group's weighted errors are one event. The limit
    adds one event that was not seen: here a group of full weight that is wholly wrong.
    """
    return _upper_limit(*_moments(sample))


def least_error(sample: Sample) -> float:
    """What the long-run error is above, with probability `LEVEL`: the lower gamma limit."""
    accepted, wrong, variance, _ = _moments(sample)
    return _gamma_quantile(wrong, variance, -_Z) / accepted if wrong else 0.0


def growth_for_bound(sample: Sample, error: float, goal: float) -> float:
    """How many times as many groups like these bring the bound down to `goal`.

    They are taken to err at the rate `error`, under `goal`, and in clusters like those seen.
    """
    accepted, wrong, variance, unseen = _moments(sample)
    cluster, accepted = max(1, ratio(variance, wrong)), accepted or 1.0
    values = accepted
    while _upper_limit(values, error * values, cluster * error * values, unseen) > goal:
        values *= _GROWTH_STEP
    return values / accepted


def _moments(sample: Sample) -> tuple[float, float, float, float]:
    """The weighted sums of accepted and wrong, the latter's variance, and the unseen group's size.

    That size is the sample's design effect: the size of the group that an average value is in.
    """
    group, weight, accepted, wrong = sample
    sizes, errors = np.bincount(group, weight * accepted), np.bincount(group, weight * wrong)
    unseen = max(1.0, ratio(sizes @ sizes, weight**2 @ accepted))
    return float(sizes.sum()), float(errors.sum()), float(errors @ errors), unseen


def _upper_limit(accepted: float, wrong: float, variance: float, unseen: float) -> float:
    # The next batch is as much a matter of luck as this one, which doubles the variance.
    limit = _gamma_quantile(wrong + unseen, 2 * (variance + unseen**2), _Z)
    return limit / max(accepted, limit)


def _gamma_quantile(mean: float, variance: float, z: float) -> float:
    """By Wilson and Hilferty's cube, which spares the runtime SciPy."""
    spread = variance / mean**2 / 9
    return float(mean * max(0, 1 - spread + z * math.sqrt(spread)) ** 3)

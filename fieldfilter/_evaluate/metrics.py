"""Recall, precision and F-measure from counts, and how much of them is luck."""

from collections.abc import Callable

import numpy as np

RIGHT, FOUND, TRUE = range(3)  # the last axis of an array of counts
NEAR_ENOUGH = 0.01  # among members this close to the best, the cheapest wins
_RESAMPLES = 1000


def recall(counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts[..., RIGHT] / np.maximum(counts[..., TRUE], 1))


def precision(counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts[..., RIGHT] / np.maximum(counts[..., FOUND], 1))


def f_measure(counts: np.ndarray, beta: float = 1.0) -> np.ndarray:
    weighed = beta**2 * counts[..., TRUE] + counts[..., FOUND]
    return np.asarray((1 + beta**2) * counts[..., RIGHT] / np.maximum(weighed, 1e-12))


def resampled_sums(counts: np.ndarray) -> np.ndarray:
    """Sums over the first axis, drawn with replacement; the same draws every time."""
    groups = len(counts)
    draws = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES)
    return np.tensordot(draws.astype(float), counts, 1)


def is_worse(
    new: np.ndarray,
    old: np.ndarray,
    score: Callable[[np.ndarray], np.ndarray] = f_measure,
    level: float = 0.8,
) -> bool:
    """Whether `new` scores under `old` in at least the share `level` of paired resamples.

    Both have a row of counts for each document or writer. `score` takes sums of rows, with any
    leading axes. By default one row that goes the other way is luck, and two are not.

    >>> right, wrong = [1, 1, 1], [0, 1, 1]
    >>> [is_worse(np.array([wrong] * n + [right] * (9 - n)), np.ones((9, 3))) for n in (1, 2)]
    [False, True]
    """
    losses = score(resampled_sums(old)) - score(resampled_sums(new))
    return bool(np.mean(losses > 1e-12) >= level)


def interval(value: float, resampled: np.ndarray, trials: float) -> tuple[float, float]:
    """95%: the resampled one, widened to Wilson's, since a few faultless pages show no spread."""
    pull = 1.96**2 / max(trials, 1e-9)
    middle = (value + pull / 2) / (1 + pull)
    half = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    low, high = np.percentile(resampled, [2.5, 97.5])
    low, high = min(low, value, middle - half), max(high, value, middle + half)
    return float(max(0, low)), float(min(1, high))

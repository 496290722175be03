"""Recall, precision and F-measure from counts, with intervals that resample pages."""

import numpy as np

RIGHT, FOUND, TRUE = range(3)  # the last axis of an array of counts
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

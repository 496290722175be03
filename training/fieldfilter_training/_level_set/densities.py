"""Class densities on a grid: binned counts, smoothed by a bandwidth that the data chooses."""

from itertools import product

import numpy as np
from scipy import ndimage

_BANDWIDTHS = np.geomspace(0.004, 0.16, 12)  # in sides of the grid
_TAIL_SHARE, _TAIL_WIDTH = 0.02, 3  # a Gaussian alone is too sure that nothing lies beyond


def bin_rows(coordinates: np.ndarray, size: int) -> np.ndarray:
    """Counts on the grid, each row shared among the corners of its cell."""
    dimensions = coordinates.shape[1]
    shape = (size,) * dimensions
    base = np.minimum(coordinates.astype(int), size - 2)
    fraction = coordinates - base
    counts = np.zeros(size**dimensions)
    for corner in product((0, 1), repeat=dimensions):
        weight = np.where(corner, fraction, 1 - fraction).prod(axis=1)
        counts += np.bincount(np.ravel_multi_index((base + corner).T, shape), weight, len(counts))
    return counts.reshape(shape).astype(np.float32)


def smooth(counts: np.ndarray, bandwidth: float) -> np.ndarray:
    """Expected rows per cell: P f₊ or N f₋."""
    core, tail = (
        ndimage.gaussian_filter(
            counts, bandwidth * len(counts) * width, mode="constant", truncate=3.5
        )
        for width in (1, _TAIL_WIDTH)
    )
    return np.asarray((1 - _TAIL_SHARE) * core + _TAIL_SHARE * tail)


def others(by_fold: np.ndarray) -> np.ndarray:
    """For each fold, the sum over all the other folds."""
    return np.asarray((by_fold.sum(axis=0) - by_fold).clip(0))


def choose_bandwidth(counts: np.ndarray) -> tuple[float, np.ndarray]:
    """The bandwidth whose posterior best predicts held-out rows, and the densities that it gives.

    `counts` and the densities are (folds, 2, *grid), negatives first.
    """
    prior = counts.sum(axis=(0, *range(2, counts.ndim)), keepdims=True)
    prior *= 1e-3 / prior.sum() / counts[0, 0].size

    def trial(bandwidth: float) -> tuple[float, float, np.ndarray]:
        densities = np.array([[smooth(own, bandwidth) for own in fold] for fold in counts])
        seen = others(densities) + prior
        loss = -(counts * np.log(seen / seen.sum(axis=1, keepdims=True))).sum(dtype=float)
        return float(loss), float(bandwidth), densities

    _, bandwidth, densities = min(map(trial, _BANDWIDTHS[::-1]), key=lambda tried: tried[0])
    return bandwidth, densities

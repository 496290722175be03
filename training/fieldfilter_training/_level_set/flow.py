"""The energy of a decision region, and its descent.

The paper's text stops at the energy; the flow is derived from it in docs/method.md.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

_MOST_STEPS = 3000
_CHECK_STEPS = 10
_SETTLED = 2e-5  # change of F over _CHECK_STEPS
_EMPTY = 1e-5  # rows per mean cell that stand against accepting where there is no data


class Evolved(NamedTuple):
    u: np.ndarray
    energies: list[float]  # one every few steps
    steps: int
    converged: bool


def evolve(positives: np.ndarray, negatives: np.ndarray, beta: float, smoothing: float) -> Evolved:
    """Descend the energy from u = 0. The densities are given as P f₊ and N f₋."""
    total, other_total = float(positives.sum()), float(negatives.sum())
    empty = np.float32(_EMPTY * (total + other_total) / positives.size)
    step = min(1.0, 0.4 / (smoothing * positives.ndim + 1e-9))  # the limit for a stable diffusion
    u = np.zeros_like(positives)
    energies: list[float] = []
    measure, signs = -1.0, u > 0
    for steps in range(_MOST_STEPS):
        inside = 0.5 + np.float32(2 / np.pi) * np.arctan(u)  # H(u), from 0 at u = −1 to 1 at u = 1
        hits = max(float(np.vdot(positives, inside)), 1e-12 * total)
        # E N / P, so that (k + E) f₊ − f₋ is proportional to (β² + this) P f₊ − N f₋.
        energy = (beta**2 * (total - hits) + float(np.vdot(negatives, inside))) / hits
        if steps % _CHECK_STEPS == 0:
            energies.append(energy * total / other_total)
            before, measure = measure, (1 + beta**2) / (1 + beta**2 + energy)
            moved, signs = (signs != (u > 0)).mean(), u > 0
            if abs(measure - before) < _SETTLED and moved < 1e-4:
                return Evolved(u, energies, steps, True)
        pull = np.float32(beta**2 + energy) * positives
        # Dividing by the local mass keeps the force's sign, and its strength where rows are few.
        force = (pull - negatives - empty) / (pull + negatives + empty)
        u += step * (force / (1 + u * u) + np.float32(smoothing) * _laplacian(u))
        np.clip(u, -1, 1, out=u)
    return Evolved(u, energies, _MOST_STEPS, False)


def _laplacian(u: np.ndarray) -> np.ndarray:
    result = np.zeros_like(u)
    for axis in range(u.ndim):
        flux = np.moveaxis(np.diff(u, axis=axis), axis, 0)
        along = np.moveaxis(result, axis, 0)
        along[:-1] += flux
        along[1:] -= flux
    return result


def as_scores(u: np.ndarray) -> np.ndarray:
    """Reinitialise `u` as a signed distance away from its boundary, so that it ranks rows too."""
    u = u.astype(np.float64)
    border = np.pad(np.zeros([side - 2 for side in u.shape], bool), 1, constant_values=True)
    u[border] = -1  # rows off the grid land here
    if not (u > 0).any():
        return u
    distance = ndimage.distance_transform_edt(u > 0) + ndimage.distance_transform_edt(u <= 0)
    return np.asarray(u + np.where(u > 0, 1, -1) * (distance - 1) * 10 / len(u))

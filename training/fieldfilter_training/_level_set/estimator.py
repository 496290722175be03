"""The level set as a scikit-learn classifier."""

import copy
import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import ndimage
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from threadpoolctl import threadpool_limits

from fieldfilter._evaluate.metrics import f_measure
from fieldfilter_training._binary import BinaryClassifier
from fieldfilter_training._level_set.convert import register
from fieldfilter_training._level_set.densities import bin_rows, choose_bandwidth, others
from fieldfilter_training._level_set.flow import as_scores, evolve
from fieldfilter_training._level_set.projection import fit_projection

_FOLDS = 4
_SMOOTHINGS = 0.01, 0.05, 0.15  # λ, in cells squared


class LevelSetClassifier(BinaryClassifier):
    """Finds the decision region with the highest F-measure, by evolving a level set on a grid.

    Up to three columns are used as they are. More are first projected to two supervised
    coordinates. A fitted classifier converts with `skl2onnx.to_onnx`.

    Parameters
    ----------
    beta : how many times more recall counts than precision.
    pos_label : the positive class. By default 1 for labels 0/1 or -1/1, and else the rarer.
    random_state : draws the folds that choose the bandwidth, smoothing and projection.

    Attributes
    ----------
    level_set_ : the function on the grid; the region is where it is above 0.
    bandwidth_, smoothing_ : as chosen by cross-validation.
    energy_ : the energy along the descent. `n_iter_` is its number of steps.

    >>> LevelSetClassifier(beta=2).fit(X, y).predict(X_new)  # doctest: +SKIP
    """

    def __init__(self, beta: float = 1.0, *, pos_label: Any = None, random_state: Any = 0) -> None:
        self.beta = beta
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Estimate the class densities, and descend to the best region."""
        check_scalar(self.beta, "beta", Real, min_val=0, max_val=1e6, include_boundaries="right")
        X, positive = self._read_training_data(X, y)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        folds = _folds(X, positive, seed)
        with threadpool_limits(1):  # these small products are slower on several threads
            self._projection, coordinates = fit_projection(X, positive, folds, seed)
        size = self._projection.size
        self._counts = np.array(
            [
                [
                    bin_rows(coordinates[(folds == fold) & (positive == c)], size)
                    for c in (False, True)
                ]
                for fold in range(folds.max() + 1)
            ]
        )
        self.bandwidth_, self._densities = choose_bandwidth(self._counts)
        return self._descend()

    def _with_beta(self, beta: float) -> Self:
        """A fitted copy for another β, on the same densities."""
        other = copy.copy(self)
        other.beta = beta
        return other._descend()

    def _descend(self) -> Self:
        self.smoothing_ = max(_SMOOTHINGS, key=self._held_out_measure)
        negatives, positives = self._densities.sum(axis=0)
        evolved = evolve(positives, negatives, self.beta, self.smoothing_)
        if not evolved.converged:
            message = f"The level set was still moving after {evolved.steps} steps."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.level_set_ = as_scores(evolved.u)
        self.energy_, self.n_iter_ = np.array(evolved.energies), evolved.steps
        return self

    def _held_out_measure(self, smoothing: float) -> float:
        totals = np.zeros(3)
        for (negatives, positives), held in zip(others(self._densities), self._counts, strict=True):
            if positives.any() and negatives.any():
                inside = evolve(positives, negatives, self.beta, smoothing).u > 0
                totals += held[1][inside].sum(), held[:, inside].sum(), held[1].sum()
        return float(f_measure(totals, self.beta))

    def _positive_score(self, X: np.ndarray) -> np.ndarray:
        coordinates = self._projection(X).T
        return np.asarray(
            ndimage.map_coordinates(self.level_set_, coordinates, order=1, mode="nearest")
        )


def _folds(X: np.ndarray, positive: np.ndarray, seed: int) -> np.ndarray:
    """Stratified, with equal rows together: a row must not vouch for its own copy."""
    _, first, copy_of = np.unique(X, axis=0, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), positive[first]))
    return np.asarray((np.argsort(order) % _FOLDS)[copy_of.ravel()])


register(LevelSetClassifier)

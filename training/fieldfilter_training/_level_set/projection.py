"""Bring rows of any width and scale to at most three coordinates, in cells of a grid."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

MOST_DIMENSIONS = 3
_MOST_ROWS, _MOST_CENTRES = 12_000, 400  # for fitting the supervised coordinates
_MARGIN = 0.1  # of the data's range, on each side of the grid


@dataclass(frozen=True)
class Supervised:
    """Two logits: a linear model's, and that of one on Gaussian bumps as well."""

    centres: np.ndarray
    gamma: float
    weights: np.ndarray  # (columns + centres, 2)
    bias: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, len(rows) // 10_000 + 1)
        bases = (
            np.hstack([block, rbf_kernel(block, self.centres, self.gamma)]) for block in blocks
        )
        return np.vstack([basis @ self.weights + self.bias for basis in bases])


@dataclass(frozen=True)
class Projection:
    columns: np.ndarray  # those that vary
    centre: np.ndarray
    spread: np.ndarray
    supervised: Supervised | None
    origin: np.ndarray
    cell: np.ndarray
    least: np.ndarray  # with `most`, the grid coordinates to which rows are clipped
    most: np.ndarray
    size: int  # cells a side

    def __call__(self, X: np.ndarray) -> np.ndarray:
        rows = _tame(X[:, self.columns], self.centre, self.spread)
        return self.to_grid(self.supervised(rows) if self.supervised else rows)

    def to_grid(self, coordinates: np.ndarray) -> np.ndarray:
        return np.asarray(((coordinates - self.origin) / self.cell).clip(self.least, self.most))


def _tame(X: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Linear over the bulk and logarithmic beyond, so that far outliers cannot stretch the grid.
    The best region is the same in any such coordinates."""
    return np.asarray(np.arcsinh((X - centre) / spread))


def fit_projection(
    X: np.ndarray, positive: np.ndarray, folds: np.ndarray, seed: int
) -> tuple[Projection, np.ndarray]:
    """The projection, and the rows' grid coordinates from models that did not see them."""
    columns = np.flatnonzero(np.ptp(X, axis=0) > 0)
    if not len(columns):
        raise ValueError("Every column of X is constant, so nothing tells the classes apart.")
    X = X[:, columns]
    low, centre, high = np.quantile(X, [0.1, 0.5, 0.9], axis=0)
    spread = np.where(high > low, high - low, np.abs(X - centre).mean(axis=0))
    rows = _tame(X, centre, spread)
    supervised = None
    if len(columns) > MOST_DIMENSIONS:
        supervised, rows = _fit_supervised(rows, positive, folds, seed)

    ends = [np.quantile(rows[positive == label], [0.002, 0.998], axis=0) for label in (True, False)]
    low, high = np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1))
    span = np.where(high > low, high - low, 1)
    dimensions = rows.shape[1]
    size = int(np.clip(2 * len(X) ** (1 / dimensions), 24, (512, 128, 52)[dimensions - 1]))
    origin, cell = low - _MARGIN * span, (1 + 2 * _MARGIN) * span / (size - 1)
    # Beyond the data, a raw row lands on the border and is rejected. A logit only gets surer.
    least = (low - origin) / cell if supervised else np.zeros(dimensions)
    projection = Projection(
        columns, centre, spread, supervised, origin, cell, least, size - 1 - least, size
    )
    return projection, projection.to_grid(rows)


def _fit_supervised(
    rows: np.ndarray, positive: np.ndarray, folds: np.ndarray, seed: int
) -> tuple[Supervised, np.ndarray]:
    random = np.random.default_rng(seed)
    by_class = [random.permutation(np.flatnonzero(positive == label)) for label in (True, False)]
    by_class = [own[: _MOST_ROWS // 2] for own in by_class]
    sample = np.concatenate(by_class)
    distinct = [np.unique(rows[own], axis=0) for own in by_class]
    centres = np.vstack(
        [
            kmeans_plusplus(own, min(_MOST_CENTRES // 2, len(own) // 3 + 1), random_state=seed)[0]
            for own in distinct
        ]
    )
    x, y, own_folds = rows[sample], positive[sample], folds[sample]
    usual_gamma = 1 / max(x.var(axis=0).sum(), 1e-9)

    def fit(gamma: float, penalty: float) -> tuple[float, list[Supervised]]:
        # Whitened bumps make the penalty that of a kernel machine, and the solver quick.
        values, vectors = np.linalg.eigh(rbf_kernel(centres, gamma=gamma))
        whiten = vectors[:, values > 1e-3] / np.sqrt(values[values > 1e-3])
        basis = np.hstack([x, rbf_kernel(x, centres, gamma) @ whiten])
        models, logits, width = [], np.zeros(len(x)), x.shape[1]
        for fold in range(folds.max() + 1):
            seen = own_folds != fold
            if len(set(y[seen])) < 2:
                seen[:] = True
            line, bumps = (
                LogisticRegression(C=c, max_iter=1000, tol=1e-3).fit(inputs[seen], y[seen])
                for inputs, c in ((x, 3.0), (basis, penalty))
            )
            weights = np.zeros((width + len(centres), 2))
            weights[:width] = np.column_stack([line.coef_[0], bumps.coef_[0, :width]])
            weights[width:, 1] = whiten @ bumps.coef_[0, width:]
            bias = np.concatenate([line.intercept_, bumps.intercept_])
            models.append(Supervised(centres, gamma, weights, bias))
            held = own_folds == fold
            logits[held] = basis[held] @ bumps.coef_[0] + bias[1]
        return float(log_loss(y, 1 / (1 + np.exp(-logits.clip(-30, 30))))), models

    trials = (fit(usual_gamma * zoom, penalty) for zoom in (0.5, 2, 6) for penalty in (2, 40))
    _, models = min(trials, key=lambda trial: trial[0])
    out_of_fold = np.zeros((len(rows), 2))
    for fold, model in enumerate(models):
        if (folds == fold).any():
            out_of_fold[folds == fold] = model(rows[folds == fold])
    weights = np.mean([model.weights for model in models], axis=0)
    bias = np.mean([model.bias for model in models], axis=0)
    return Supervised(centres, models[0].gamma, weights, bias), out_of_fold

"""The level set against the exact best F-measure, on synthetic densities and fresh samples."""

import numpy as np
from scipy.stats import multivariate_normal
from sklearn.metrics import fbeta_score, precision_recall_curve

from common import header, row
from fieldfilter_training import LevelSetClassifier

TRAINING_ROWS, FRESH_ROWS = 50_000, 500_000
# Each class is an even mixture of (mean, standard deviation) bumps.
PROBLEMS = {
    "1-D, one mode": (0.02, [([3], 1)], [([1], 1)]),
    "1-D, three modes": (0.05, [([-4], 0.4), ([0], 0.3), ([4], 0.6)], [([-2], 0.8), ([2], 0.8)]),
    "2-D, one mode": (0.02, [([2, 1.5], 0.7)], [([0, 0], 1)]),
    "2-D, four modes": (
        0.04,
        [([x, y], 0.4) for x in (-2, 2) for y in (-2, 2)],
        [([0, 0], 1.2), ([4, 0], 1), ([0, -4], 1)],
    ),
    "2-D, surrounded": (0.05, [([0, 0], 0.35)], [([0, 0], 2)]),
    "3-D, one mode": (0.03, [([1.6, 1.6, 1.2], 0.8)], [([0, 0, 0], 1)]),
    "3-D, three modes": (
        0.05,
        [([2.5, 0, 0], 0.5), ([-1, 2.3, 0], 0.6), ([0, -1.5, -2], 0.5)],
        [([0, 0, 0], 1), ([2, 2, 2], 1)],
    ),
}


def sample(random, count, share, positives, negatives):
    y = np.arange(count) < share * count
    X = np.empty((count, len(positives[0][0])))
    for own, bumps in ((y, positives), (~y, negatives)):
        means, deviations = map(np.array, zip(*bumps, strict=True))
        bump = random.integers(len(bumps), size=own.sum())
        X[own] = random.normal(means[bump], deviations[bump, None])
    return X, y


def density(bumps, X):
    return np.mean([multivariate_normal(mean, spread**2).pdf(X) for mean, spread in bumps], axis=0)


def main():
    header("Densities", "Positives", *(f"β = {beta}: ours / best" for beta in (0.5, 1, 2)))
    worst = 0
    for name, problem in PROBLEMS.items():
        random = np.random.default_rng(0)
        X, y = sample(random, TRAINING_ROWS, *problem)
        fresh_X, fresh_y = sample(random, FRESH_ROWS, *problem)
        # The best region is a level of the true density ratio; take the best level on these rows.
        ratio = density(problem[1], fresh_X) / density(problem[2], fresh_X)
        precision, recall, _ = precision_recall_curve(fresh_y, ratio)
        cells = []
        for beta in (0.5, 1, 2):
            best = np.max(
                (1 + beta**2) * precision * recall / (beta**2 * precision + recall + 1e-12)
            )
            ours = fbeta_score(
                fresh_y, LevelSetClassifier(beta).fit(X, y).predict(fresh_X), beta=beta
            )
            worst = max(worst, best - ours)
            cells.append(f"{ours:.3f} / {best:.3f}")
        row(name, f"{problem[0]:.0%}", *cells)
    print(f"\nLargest gap: {worst:.4f}")


if __name__ == "__main__":
    main()

"""Rate a member's decisions on labelled rows."""

import numpy as np

from fieldfilter._evaluate.metrics import resampled_sums
from fieldfilter._pool.manifest import Member, Rates
from fieldfilter_training._job.rows import Rows

# Passing a tenth more of the outliers is worth keeping a hundredth more of the digits: a lost
# digit loses its field, and a passed outlier only costs the reader time.
_FPR_WEIGHT = 0.1


def counts_by_writer(rows: Rows, scores: np.ndarray) -> np.ndarray:
    """Accepted digits, digits, accepted outliers and outliers. Lost digits count as missed."""
    accepted, positive = scores > 0, rows.positive
    kinds = positive & accepted, positive, ~positive & accepted, ~positive
    counts = [np.bincount(rows.writers[kind], minlength=len(rows.lost)) for kind in kinds]
    return np.column_stack([counts[0], counts[1] + rows.lost[:, 0], *counts[2:]])


def rate(rows: Rows, scores: np.ndarray) -> Rates:
    """The bounds resample writers."""
    accepted, positive, counts = scores > 0, rows.positive, counts_by_writer(rows, scores)
    total, resampled = counts.sum(axis=0), resampled_sums(counts)
    tpr, fpr = total[::2] / np.maximum(total[1::2], 1)
    tprs, fprs = (resampled[:, ::2] / np.maximum(resampled[:, 1::2], 1)).T

    numbers, broken = (len(np.unique(rows.numbers[k])) for k in (positive, positive & ~accepted))
    whole = (numbers - broken) / max(numbers + rows.lost[:, 1].sum(), 1)
    # Resampling sees no spread where nothing was missed; the rule of three does.
    lower = min(np.quantile(tprs, 0.05), tpr, max(0, 1 - 3 / max(total[1], 1)))
    upper = max(np.quantile(fprs, 0.95), fpr)
    return Rates(*map(float, (tpr, fpr, whole, lower, upper)))


def loss(rates: Rates | Member) -> float:
    """What the default member minimises, and what a new pool must not raise."""
    return 1 - rates.tpr + _FPR_WEIGHT * rates.fpr


def merit(counts: np.ndarray) -> np.ndarray:
    """One less the loss, from sums of `counts_by_writer`."""
    return np.asarray(counts[..., ::2] / np.maximum(counts[..., 1::2], 1) @ [1, -_FPR_WEIGHT])

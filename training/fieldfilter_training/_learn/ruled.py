"""Find frames and combs among the ink of a form."""

import cv2
import numpy as np

from fieldfilter._locate.forms.printing import block, runs

_MAX_SKEW, _MAX_WAVER = 0.06, 0.4  # of a ruled line: a slope, and pixels


def ruled_lines(ink: np.ndarray, height: float) -> np.ndarray:
    """The frames, and the combs that stand on them, round a zone of this height."""
    level = runs(ink, 1.1 * height)
    upright = runs(ink, 0.3 * height, vertical=True)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(upright)
    standing = np.bincount(labels[cv2.dilate(level, block(7, 1)) > 0], minlength=count) > 0
    kept = stats[:, cv2.CC_STAT_HEIGHT] > 0.8 * height
    for label in np.flatnonzero(standing & ~kept):
        x, y, width, length, _ = stats[label]
        kept[label] = _is_ruled(labels[y : y + length, x : x + width] == label)
    return np.asarray(level | upright & kept[labels])


def _is_ruled(stroke: np.ndarray) -> bool:
    """Whether an upright stroke is straighter, and more upright, than the side of a digit."""
    rows = np.flatnonzero(stroke.sum(axis=1) <= np.median(stroke.sum(axis=1)) + 1)
    if len(rows) < 8:
        return False
    middles = stroke[rows] @ np.arange(stroke.shape[1]) / stroke[rows].sum(axis=1)
    slope, offset = np.polyfit(rows, middles, 1)
    return bool(abs(slope) < _MAX_SKEW and np.std(middles - slope * rows - offset) < _MAX_WAVER)

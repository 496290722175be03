"""Where a value's label may stand on a letter: the phrase before it, and the one above it.

Lengths are in heights of the value's digits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._pool.detector import PageFeatures
from fieldfilter._pool.recognizer import Band

_SIZES = 0.25, 3.5  # of a letter; dots, leaders and underlines are less
NEXT_TO = 1.5  # a wider gap parts two phrases
_MAX_HEADING = 20  # in its own heights; more is running text
_MAX_RISE, _MAX_ROW = 6, 20  # from a value up to its heading; and to the next value of its column


class Stretch(NamedTuple):
    """Words beside a value."""

    band: Band
    gap: float  # from the value, or for a heading from the top of its column
    rows: int = 0  # of other values, between a heading and this one


def stretch_before(page: PageFeatures, value: Band, length: float) -> Stretch | None:
    """The end of the nearest phrase on the line of `value`, at most `length` of its own heights."""
    edges = _letters(page, value)
    left, top, right, bottom = edges.T
    # Handwriting floats above the line that its printed label stands on.
    shared = np.minimum(bottom, value.top + 1.3 * value.height) - np.maximum(top, value.top)
    is_before = (left + right) / 2 < value.left
    level = np.flatnonzero(is_before & (shared > 0.5 * np.minimum(bottom - top, value.height)))
    if not len(level):
        return None
    band = _phrase(edges[is_before], edges[level[right[level].argmax()]])
    gap = max(value.left - band.right, 0) / value.height
    start = max(band.left - band.height / 2, band.right - length * band.height)
    return Stretch(
        band._replace(left=start, right=min(band.right + band.height / 2, value.left)), gap
    )


def stretch_above(page: PageFeatures, value: Band, numbers: Sequence[Band]) -> Stretch | None:
    """The nearest phrase over `value`, past any of the page's `numbers` in its column."""
    edges, ceiling = _letters(page, value), value.top
    left, top, right, bottom = edges.T
    in_column = (right > value.left) & (left < value.right - value.height)
    for rows in range(len(numbers) + 1):
        over = np.flatnonzero(in_column & (top + bottom < 2 * ceiling - 0.4 * value.height))
        if not len(over):
            break
        nearest = edges[over[bottom[over].argmax()]]
        if (gap := max(ceiling - nearest[3], 0) / value.height) > _MAX_ROW:
            break
        x, y = (nearest[:2] + nearest[2:]) / 2
        held = (n for n in numbers if n.left < x < n.right and -0.3 < (y - n.top) / n.height < 1.3)
        if number := next(held, None):
            ceiling = min(number.top, ceiling - value.height)
            continue
        band = _phrase(edges, nearest)
        is_short = band.right - band.left < _MAX_HEADING * band.height
        return Stretch(band, gap, rows) if is_short and gap < _MAX_RISE else None
    return None


def _letters(page: PageFeatures, value: Band) -> np.ndarray:
    """The left, top, right and bottom (n, 4) of what may be letters, less the page's slope."""
    x, y, width, height = page.bodies.T
    top, size = y - page.layout.slope * (x + width / 2), height / value.height
    edges = np.column_stack([x, top, x + width, top + height])
    return np.asarray(edges[(size > _SIZES[0]) & (size < _SIZES[1]) & (height > 3)])


def _phrase(edges: np.ndarray, letter: np.ndarray) -> Band:
    """The run of words that holds `letter`, which is one of `edges`."""
    _, top, _, bottom = edges.T
    shared = np.minimum(bottom, letter[3]) - np.maximum(top, letter[1])
    line = edges[shared > 0.5 * np.minimum(bottom - top, letter[3] - letter[1])]
    line = line[np.argsort(line[:, 0])]
    nearest = line[np.argsort(np.abs(line[:, 0] - letter[0]))[:5]]
    size = np.sort(nearest[:, 3] - nearest[:, 1])[-2:][0]
    is_apart = line[1:, 0] - np.maximum.accumulate(line[:-1, 2]) > NEXT_TO * size
    phrases = np.append(0, is_apart.cumsum())
    left, top, right, bottom = line[phrases == phrases[line[:, 0].searchsorted(letter[0])]].T
    high = np.percentile(top, 15)
    return Band(left.min(), right.max(), high, max(np.median(bottom) - high, 0.7 * size))

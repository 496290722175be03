"""Find what is written in a zone: the ink that is neither the form's print nor a neighbour's."""

from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.printing import FAINTEST, block, faintest_in, ink_of, runs
from fieldfilter._locate.forms.registration import correlation
from fieldfilter._locate.forms.template import ZONE_HEIGHT, ZonePrint
from fieldfilter._segment.paper import Darkness
from fieldfilter._types import Box

# Lengths are in pixels of a view, where a zone is ZONE_HEIGHT tall.
_LEAST_PIXELS = 8  # of a piece of a stroke
_STROKE_PIXELS = 30  # the darkest so many in a zone say how dark its pen is
_LEAST_HEIGHT = 0.16 * ZONE_HEIGHT  # of a digit
_TALLEST = 1.25  # of a digit, in heights of its zone
_LEAST_KEPT = 0.6  # of a printed mark's ink, on a fax or a pale copy
_SAME_MARKS, _SAME_MARK = 0.75, 0.9  # correlations: of all in a zone, and of one among writing
_OVERRUN_GAP = 0.7  # between digits past the zone's edge, in their heights


class Writing(NamedTuple):
    """0/1 masks over a view, and how dark the pen is."""

    own: np.ndarray
    foreign: np.ndarray  # others' writing, and print other than lines
    lines: np.ndarray
    level: float


def writing_in(printed: ZonePrint, darkness: Darkness) -> Writing:
    marks = _printed_marks(printed, darkness.image)
    wide = cv2.dilate(printed.lines | marks, block(5, 5))
    added = darkness.image * (1 - wide)
    level = _pen_level(added[_window(printed.box)])
    floor = max(faintest_in(darkness.image[_window(printed.box)]), 0.3 * level)
    ink = ink_of(darkness.image, floor)
    pieces = _solid(ink & (added > floor) & (1 - runs(ink, 2 * ZONE_HEIGHT)), wide)
    own = _own_pieces(pieces, ink, printed)
    foreign = (pieces | marks) & (1 - cv2.dilate(own, block(5, 5)))
    return Writing(own, foreign, printed.lines, level)


def marks_in(printed: ZonePrint, darkness: Darkness) -> Writing:
    """A zone's ink, lines apart, whether or not the form's image has it too."""
    ink = ink_of(darkness.image)
    wide = cv2.dilate(printed.lines, block(5, 5))
    own = _own_pieces(_solid(ink & (1 - wide), wide), ink, printed)
    return Writing(own, np.zeros_like(own), printed.lines, _pen_level(darkness.image * own))


def writing_on(darkness: Darkness) -> Writing:
    """The same for a field that was cut out, with no form: lines along its edges are the print."""
    image = darkness.image
    height, width = image.shape
    # A line is thin, where blurred digits that run together are not.
    thin = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, block(9, 1))
    lines = runs(ink_of(thin, FAINTEST), max(0.6 * width, height))
    lines[height // 3 : -height // 3] = 0
    thin = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, block(1, 9))
    upright = runs(ink_of(thin, FAINTEST), 0.65 * height, vertical=True)
    upright[:, height // 4 : -height // 4] = 0
    lines |= upright
    wide = cv2.dilate(lines, block(5, 5))
    clear = image * (1 - wide)
    level = _pen_level(clear[height // 8 : -height // 8 or None, 4:-4])
    pieces = _solid(ink_of(clear, max(FAINTEST, 0.45 * level)), wide)
    labels, stats = _components(pieces)
    core = _mask(image.shape, Box(height // 8, height // 6, width - height // 4, height * 2 // 3))
    pieces = _only(_shares(labels, stats[:, 4], core) > 0.15, labels)
    return Writing(_if_tall(pieces), np.zeros_like(lines), lines, level)


def _window(box: Box) -> tuple[slice, slice]:
    return np.s_[
        max(box.y, 0) : max(box.y + box.height, 0), max(box.x, 0) : max(box.x + box.width, 0)
    ]


def _mask(shape: tuple[int, ...], *boxes: Box) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for box in boxes:
        mask[_window(box)] = True
    return mask


def _shares(labels: np.ndarray, areas: np.ndarray, where: np.ndarray) -> np.ndarray:
    """How much of each component is at `where`."""
    return np.asarray(np.bincount(labels[where], minlength=len(areas)) / np.maximum(areas, 1))


def _components(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's label, and each label's x, y, width, height and area. Paper has no size."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    stats[0] = 0
    return labels, stats


def _only(which: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.append(False, which[1:]).view(np.uint8).take(labels)


def _pen_level(added: np.ndarray) -> float:
    darkest = np.cumsum(np.bincount(added.ravel(), minlength=256)[::-1])
    return float(
        255 - np.searchsorted(darkest, max(_STROKE_PIXELS, 0.1 * darkest[-50])).clip(0, 255)
    )


def _printed_marks(printed: ZonePrint, darkness: np.ndarray) -> np.ndarray:
    """The marks of the form's image that the page has too. The rest were written on that copy."""
    marks = printed.marks > 0
    labels, stats = _components(cv2.dilate(printed.marks, block(3, 3)))
    labels *= marks
    areas = np.bincount(labels[marks], minlength=len(stats))
    there = cv2.dilate(darkness, block(3, 3)) > np.minimum(printed.darkness // 3, 2 * FAINTEST)
    is_print = _shares(labels, areas, there & marks) > _LEAST_KEPT
    zones = _mask(marks.shape, printed.box, *printed.others)
    suspects = np.flatnonzero(_shares(labels, areas, zones & marks) > 0.5)
    tall = stats[suspects, 3] >= _LEAST_HEIGHT
    if tall.any():
        off_lines = 1 - cv2.dilate(printed.lines, block(5, 5))
        images = [cv2.GaussianBlur(i * off_lines, (5, 5), 1) for i in (printed.darkness, darkness)]
        windows = [_window(Box(x - 3, y - 3, w + 6, h + 6)) for x, y, w, h, _ in stats[suspects]]
        alike = np.array([correlation(*(i[window] for i in images)) for window in windows])
        if not (is_print[suspects[tall]].all() and np.median(alike[tall]) > _SAME_MARKS):
            # It is a filled copy, and two hands may write much the same digit in one box.
            is_print[suspects] = alike > _SAME_MARK
    return _only(is_print, labels)


def _solid(pieces: np.ndarray, printed: np.ndarray) -> np.ndarray:
    """Less specks, and the slivers that bolder print leaves along its edges."""
    labels, stats = _components(pieces)
    clear = _shares(labels, stats[:, 4], pieces > cv2.dilate(printed, block(5, 5)))
    # Where the paper curls, a frame strays farther.
    astray = _shares(labels, stats[:, 4], pieces > cv2.dilate(printed, block(15, 15))) < 0.1
    astray &= stats[:, 2:4].max(axis=1) > 0.7 * ZONE_HEIGHT
    astray &= stats[:, 4] < 4 * stats[:, 2:4].sum(axis=1)
    return _only((stats[:, 4] >= _LEAST_PIXELS) & (clear > 0.1) & ~astray, labels)


def _if_tall(pieces: np.ndarray) -> np.ndarray:
    """Nothing, unless some of it could be a digit."""
    _, stats = _components(cv2.morphologyEx(pieces, cv2.MORPH_CLOSE, block(5, 5)))
    return pieces if stats[:, 3].max() >= _LEAST_HEIGHT else np.zeros_like(pieces)


def _own_pieces(pieces: np.ndarray, ink: np.ndarray, printed: ZonePrint) -> np.ndarray:
    """Those of strokes that are mostly in the zone, and any that carry its line on past an end."""
    inside = _mask(ink.shape, printed.box)
    elsewhere = _mask(ink.shape, *printed.others)
    inked = pieces > 0

    def belong(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        areas = np.bincount(labels[inked], minlength=labels.max() + 1)
        here, there = (_shares(labels, areas, inked & where) for where in (inside, elsewhere))
        return (here > 0.4) & (here >= there), there > 0.4

    # Strokes are joined again across the print that cut them, unless that joins two rows.
    labels, stats = _components(cv2.dilate(pieces, block(11, 11)) & ink)
    whole = stats[:, 3] < _TALLEST * printed.box.height
    mine, theirs = belong(labels)
    own = _only(mine & whole, labels)
    if not whole.all():
        parts, _ = _components(pieces & _only(~whole, labels))
        own |= _only(belong(parts)[0], parts)
    own = _if_tall(own & pieces)
    if not own.any():
        return own

    rows, columns = np.nonzero(own)
    top, bottom = np.percentile(rows, [15, 85])
    # A tail that hangs in from the line above ends before this line's body.
    centres = stats[:, 1] + stats[:, 3] / 2
    edges = printed.box.y, printed.box.y + printed.box.height
    strays = (stats[:, 1] < edges[0]) & (centres < top)
    strays |= (stats[:, 1] + stats[:, 3] > edges[1]) & (centres > bottom)
    if (body := own & _only(~strays | ~whole, labels)).any():
        own = body

    rows, columns = np.nonzero(own)
    top, bottom = np.percentile(rows, [3, 97])
    left, right = columns.min(), columns.max()
    walls = _walls(printed.lines, round((top + bottom) / 2))
    free = ~mine & ~theirs & whole & (top < centres) & (centres < bottom)
    for label in sorted(np.flatnonzero(free), key=lambda i: abs(2 * stats[i, 0] - left - right)):
        start, end = stats[label, 0], stats[label, 0] + stats[label, 2]
        gap = slice(min(right, end), max(left, start))
        if label and gap.stop - gap.start < _OVERRUN_GAP * (bottom - top) and not walls[gap].any():
            own |= pieces & (labels == label)
            left, right = min(left, start), max(right, end)
    return own


def _walls(lines: np.ndarray, row: int) -> np.ndarray:
    """The columns where an upright rule parts two cells. A frame with paper past it is none."""
    ruled = runs(lines, ZONE_HEIGHT / 2)[max(row - ZONE_HEIGHT, 0) : row + ZONE_HEIGHT].any(axis=0)
    between = np.roll(ruled, ZONE_HEIGHT // 3) & np.roll(ruled, -ZONE_HEIGHT // 3)
    return np.asarray((lines[row] > 0) & between)

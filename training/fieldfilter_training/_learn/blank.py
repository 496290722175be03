"""A form's print alone, from filled copies that lie on top of each other."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from fieldfilter._locate.forms.printing import block, ink_of, runs
from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter._types import Box

# The median keeps a ghost wherever most people write the same digit in one box.
_PALE, _USUAL, _DARK = 0.15, 0.4, 0.8  # quantiles of the copies' darkness
_STEADY = 0.4  # print is on the pale copies with at least this share of its darkness on dark ones
_FAINT = 0.12 * INK_LEVEL
_SHORTEST_RULE = 0.025  # of the sheet's longer side
_RUNS_ON, _MOSTLY = 0.2, 0.6  # a share of a mark's area; and of the copies
_MAX_PIECES = 4


def blank_of(copies: Sequence[np.ndarray]) -> np.ndarray:
    """From darkness images to one."""
    pale, usual, dark = quantiles(copies, _PALE, _USUAL, _DARK)
    # Copies lie a pixel or so apart, which must not cost a thin line.
    (nearby,) = quantiles([cv2.dilate(copy, block(3, 3)) for copy in copies], _PALE)
    shared = np.maximum(pale, usual * (usual // 2 < nearby))
    steady = ink_of(shared, _FAINT) & (shared >= _STEADY * cv2.dilate(dark, block(3, 3)))
    ghosts = _ghosts(steady, copies)
    printed = cv2.dilate(steady & ~ghosts, block(3, 3)) > 0
    written = (dark > pale + np.float32(2 * _FAINT)) | (cv2.dilate(ghosts, block(5, 5)) > 0)
    return np.where(printed, usual, np.where(written, 0, pale))


def wiped(blank: np.ndarray, zones: Iterable[Box], added: Sequence[np.ndarray]) -> np.ndarray:
    """Less the zones' marks of a digit's size that most copies have `added` ink beside.

    Everyone writes the 20 of a year in the same two boxes. Rules, teeth and points stay.
    """
    blank = blank.copy()
    for x, y, width, height in zones:
        window = np.s_[max(y, 0) : y + height, max(x, 0) : x + width]
        ink = ink_of(blank[window], _FAINT)
        lines = cv2.dilate(runs(ink, height) | runs(ink, 0.8 * height, vertical=True), block(3, 3))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(ink & (1 - lines))
        for label in np.flatnonzero((stats[:, 2:4] > (height / 6, height / 4)).all(axis=1))[1:]:
            near = cv2.dilate((labels == label).view(np.uint8), block(9, 9)) > lines
            if np.mean([strokes[window][near].any() for strokes in added]) >= _MOSTLY:
                blank[window][near] = 0
    return blank


def quantiles(images: Sequence[np.ndarray], *shares: float) -> list[np.ndarray]:
    """Of each pixel. An insertion sort of whole images is far faster than a sort for each pixel."""
    ranks = [int(share * (len(images) - 1)) for share in shares]
    ranked: list[np.ndarray] = []
    for image in images:
        for rank, other in enumerate(ranked):
            ranked[rank], image = cv2.min(other, image), cv2.max(other, image)
        ranked = [*ranked, image][: max(ranks) + 1]
    return [ranked[rank] for rank in ranks]


def _ghosts(steady: np.ndarray, copies: Sequence[np.ndarray]) -> np.ndarray:
    """Where strokes happen to cross on all copies. On each, they run on out of the mark."""
    length = _SHORTEST_RULE * max(steady.shape)
    rules = runs(steady, length) | runs(steady, length, vertical=True)
    marks, inks = steady & ~cv2.dilate(rules, block(3, 3)), [ink_of(copy) for copy in copies]
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marks)
    ghosts, thick = np.zeros_like(marks), cv2.dilate(marks, block(3, 3))
    # One mark owns the paper between two, so a ghost that is in pieces goes piece by piece.
    for _ in range(_MAX_PIECES):
        near = cv2.dilate(labels.astype(np.float32) * (1 - ghosts), block(13, 13))
        ring = np.flatnonzero((near > 0) & (cv2.dilate(steady & ~ghosts, block(5, 5)) == 0))
        owners = near.take(ring).astype(np.intp)
        running_on = [np.bincount(owners[ink.take(ring) > 0], minlength=count) for ink in inks]
        is_ghost = np.mean(running_on > _RUNS_ON * stats[:, 4], axis=0) >= _MOSTLY
        if not is_ghost.any():
            break
        ghosts |= is_ghost.view(np.uint8).take(labels)
    # A tick box is print, though nearly everyone may have crossed it.
    for x, y, width, height, _ in stats[1:][stats[1:, 2:4].min(axis=1) >= 10].tolist():
        mark, wall = thick[y : y + height, x : x + width], min(width, height) // 4
        if min(edge.mean() for edge in (mark[1], mark[-2], mark[:, 1], mark[:, -2])) > 0.8:
            inside = np.s_[y + wall : y + height - wall, x + wall : x + width - wall]
            usual = np.median([ink[inside].mean() for ink in inks])
            ghosts[y : y + height, x : x + width] = 0
            ghosts[inside] = usual > 1.2 * steady[inside].mean()
    return ghosts

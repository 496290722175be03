"""Pieces of writing as clouds of points, which any warp and any pen can be applied to.

Lengths are in digit heights. A glyph starts at x = 0, its baseline is y = 0, and y runs downwards.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from skimage.morphology import skeletonize

from fieldfilter._segment.scaling import rescale

RESOLUTION = 56  # points per digit height: dense enough to leave no holes when stretched
_FAINTEST = 30  # darkness of a point that is worth keeping
_LIFT = 1e-7  # a length too short for any point to fall in


class Glyph(NamedTuple):
    """A character, a run of digits or a word."""

    text: str
    points: np.ndarray  # (n, 2)
    width: float
    darkness: np.ndarray | None = None  # (n,) of scanned ink; None for a pen's centre line
    in_order: bool = False  # the points follow the pen


@dataclass
class Hand:
    """What one writer, or one font, has written."""

    characters: dict[str, list[Glyph]] = field(default_factory=lambda: defaultdict(list))
    numbers: list[Glyph] = field(default_factory=list)  # digits as they were written together
    words: list[Glyph] = field(default_factory=list)

    def add(self, glyph: Glyph) -> None:
        if len(glyph.text) == 1:
            self.characters[glyph.text].append(glyph)
        else:
            self.numbers.append(glyph)

    @property
    def digit_count(self) -> int:
        alone = sum(len(own) for text, own in self.characters.items() if text.isdecimal())
        return alone + sum(len(number.text) for number in self.numbers)


def from_strokes(text: str, points: np.ndarray, stroke_starts: np.ndarray) -> Glyph:
    """`points` (n, 2) follow the pen, which is lifted before each of `stroke_starts`."""
    steps = np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T)
    steps[stroke_starts] = _LIFT
    travelled = np.cumsum(steps)
    # A dot has no length, so each stroke's first point is added.
    even = np.sort(np.append(np.arange(0, travelled[-1], 1 / RESOLUTION), travelled[stroke_starts]))
    dense = np.column_stack([np.interp(even, travelled, axis) for axis in points.T]).astype("f4")
    dense[:, 0] -= dense[:, 0].min()
    return Glyph(text, dense, float(dense[:, 0].max()), in_order=True)


def from_scan(text: str, darkness: np.ndarray, digit_height: float, baseline: float) -> Glyph:
    """The ink as it is. `digit_height` and `baseline` are in pixels of `darkness`."""
    image = _resampled(darkness, digit_height)
    rows, columns = np.nonzero(image >= min(_FAINTEST, image.max()))
    glyph = _from_pixels(text, rows, columns, baseline / digit_height)
    return glyph._replace(darkness=image[rows, columns])


def from_skeleton(text: str, darkness: np.ndarray, digit_height: float, baseline: float) -> Glyph:
    """The centre line of the ink, to be drawn again with another pen."""
    image = cv2.GaussianBlur(_resampled(darkness, digit_height), (5, 5), 0)
    # A high threshold keeps small loops open, and a low one keeps faint strokes whole.
    ink = (image > 0.6 * image.max()) | (
        (image > 0.2 * image.max()) & (image > 0.7 * cv2.dilate(image, np.ones((9, 9), np.uint8)))
    )
    rows, columns = np.nonzero(skeletonize(ink))
    return _from_pixels(text, rows, columns, baseline / digit_height)


def _resampled(darkness: np.ndarray, digit_height: float) -> np.ndarray:
    return rescale(darkness, RESOLUTION / digit_height, RESOLUTION / digit_height)


def _from_pixels(text: str, rows: np.ndarray, columns: np.ndarray, baseline: float) -> Glyph:
    points = np.column_stack([columns - columns.min(), rows - baseline * RESOLUTION]) / RESOLUTION
    return Glyph(text, points.astype(np.float16), float(points[:, 0].max()))


def upright_digit(glyph: Glyph) -> Glyph:
    """Scaled to stand on the baseline, one digit height tall."""
    top, bottom = glyph.points[:, 1].min(), glyph.points[:, 1].max()
    height = max(float(bottom - top), 0.5)
    points = (glyph.points - np.array([0, bottom], glyph.points.dtype)) / height
    return glyph._replace(points=points, width=glyph.width / height)

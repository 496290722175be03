"""The speller: a second small network, which reads the digits along a strip of one line.

FEATURE_VERSION covers its input and its classes too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._pool.ctc import character_frames
from fieldfilter._pool.detector import Network
from fieldfilter._segment.layout import Layout
from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter._types import Spelling

# It maps darkness (1, 1, STRIP_HEIGHT, w) to CTC logits (1, CLASSES, 1, w / FRAME).
STRIP_HEIGHT, DIGIT_HEIGHT, FRAME = 32, 22, 4
# BLANK is between the digits of a number, OUTSIDE is all that is in none, and ZERO + d is d.
BLANK, OUTSIDE, ZERO, CLASSES = 0, 1, 2, 12
_MARGIN = 2.2  # digit heights to each side: it needs context, and the number may go on
_LEAST_SIZE = 0.6  # of the writing height
_MOST_FRAMES = 2000


class Band(NamedTuple):
    """A stretch of a line in the working image. Its top is at `top + slope * x`."""

    left: float
    right: float
    top: float
    height: float


class Sight(NamedTuple):
    columns: np.ndarray  # (frames,) in the working image
    odds: np.ndarray  # (frames, CLASSES)


def check_speller(speller: Network) -> None:
    logits = speller(np.zeros((1, 1, STRIP_HEIGHT, 2 * FRAME), np.float32))[0]
    if logits.shape != (1, CLASSES, 1, 2) or not np.isfinite(logits).all():
        raise ValueError("it does not give the odds of each class per frame")


def look(layout: Layout, band: Band, speller: Network, slant: float = 0) -> Sight:
    """What the speller sees in and around a band."""
    size = max(band.height, _LEAST_SIZE * layout.writing_height)
    left, length = band.left - _MARGIN * size, band.right - band.left + 2 * _MARGIN * size
    step = max(size / DIGIT_HEIGHT, length / FRAME / _MOST_FRAMES)
    frames = round(length / step / FRAME)
    top = band.top + band.height / 2 - step * STRIP_HEIGHT / 2 + layout.slope * left
    # Sampled twice as finely and then halved, so that thin strokes of large writing survive.
    fine = step / 2
    matrix = np.array([[fine, 0, left], [fine * layout.slope, fine, top]])
    matrix[:, 2] += fine / 2 - 0.5  # OpenCV measures from pixel centres
    strip = cv2.warpAffine(
        layout.darkness, matrix, (2 * FRAME * frames, 2 * STRIP_HEIGHT),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )  # fmt: skip
    strip = cv2.resize(strip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if slant:
        shear = np.array([[1, slant, -slant * (STRIP_HEIGHT - 1) / 2], [0, 1, 0]])
        strip = cv2.warpAffine(strip, shear, strip.shape[::-1])
    logits = speller(strip[None, None].astype(np.float32) / INK_LEVEL)[0][0, :, 0].T
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    columns = left + (np.arange(frames) + 0.5) * FRAME * step
    return Sight(columns, odds / odds.sum(axis=1, keepdims=True))


def spell(sights: Sequence[Sight]) -> Spelling:
    """The digits in the mean of some sights of one band."""
    columns, odds = sights[0].columns, np.mean([sight.odds for sight in sights], axis=0)
    digits_or_none = np.column_stack([odds[:, :ZERO].sum(axis=1), odds[:, ZERO:]])
    places = list(character_frames(digits_or_none))
    # A digit that may be in either of two frames is surer than it is in each.
    digits = np.reshape(
        [odds[first : last + 1, ZERO:].sum(axis=0) for first, _, last in places], (-1, 10)
    )
    digits /= digits.sum(axis=1, keepdims=True).clip(1)
    peaks = [clearest for _, clearest, _ in places]
    return Spelling(columns[peaks], digits, columns, odds[:, OUTSIDE])

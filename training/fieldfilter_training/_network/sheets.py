"""A labelled page in the form that the network learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._selection.numbers import Number
from fieldfilter._vision.layout import Layout
from fieldfilter._vision.paper import rescale
from fieldfilter_training._labelling import OUTLIER, label_components, pixels_inside

SHEET_HEIGHT = 24  # pixels of writing height; finer than the network's, to leave room for warps
# Values of a target map. The digit d is FIRST_DIGIT + d.
NO_TARGET, NOT_DIGIT, SOME_DIGIT, FIRST_DIGIT = range(4)
_LETTERS_KEPT = 48


class Glyph(NamedTuple):
    image: np.ndarray  # uint8 darkness, cut to its ink
    target: int
    height: float = 1.0  # relative to a digit's
    drop: float = 0.0  # how far it reaches below the baseline, in the same unit


@dataclass(frozen=True)
class Sheet:
    darkness: np.ndarray
    target: np.ndarray
    marks: np.ndarray  # (n, 2) centres of letter-sized components that are not digits
    digit_marks: np.ndarray  # (n, 2) centres of digits
    digits: list[Glyph]  # cut out, for composing new lines
    letters: list[Glyph]


def make_sheet(layout: Layout, numbers: Sequence[Number]) -> Sheet:
    labels = label_components(layout, numbers).numbers
    owners = layout.owners
    classes = np.select([labels >= 0, labels == OUTLIER], [SOME_DIGIT, NOT_DIGIT], NO_TARGET)
    centres = layout.boxes[:, :2] + layout.boxes[:, 2:] / 2
    width, height = layout.boxes[:, 2:].T / layout.writing_height

    in_any_box = np.zeros(len(owners), bool)
    digits = []
    for index, number in enumerate(numbers):
        inside = pixels_inside(layout, number)
        in_any_box |= inside
        parts = np.flatnonzero(labels == index)
        parts = parts[np.argsort(centres[parts, 0])]
        if not len(parts):
            continue
        text = number.text or ""
        if text.isdecimal() and len(parts) == len(text) and (width < 1.5 * height)[parts].all():
            classes[parts] = [FIRST_DIGIT + int(digit) for digit in text]
        # A detached stroke, such as the top of a 5, belongs to the nearest digit.
        whole = np.bincount(owners[inside], minlength=len(layout)) >= 0.9 * layout.areas
        nearest = parts[np.abs(centres[:, :1] - centres[parts, 0]).argmin(axis=1)]
        classes[whole] = classes[nearest[whole]]
        tallest = height[parts].max()
        digits += [
            Glyph(_cut(layout, (whole & (nearest == p))[owners]), classes[p], height[p] / tallest)
            for p in parts
            if whole[p] and (classes[p] >= FIRST_DIGIT or height[p] > 0.8 * tallest)
        ]

    # Where a component straddles a box, only its ink on the side of its label is certain.
    values = classes[owners]
    values[(values >= SOME_DIGIT) != in_any_box] = NO_TARGET
    target = np.zeros(layout.darkness.shape, np.uint8)
    target[layout.rows, layout.columns] = values

    marks = (labels == OUTLIER) & (height > 0.35) & (height < 2.5)
    lookalikes = np.flatnonzero(marks & (height > 0.55) & (height < 1.6) & (width < 1.3 * height))
    letters = [
        Glyph(_cut(layout, owners == letter), NOT_DIGIT, height[letter])
        for letter in lookalikes[:: len(lookalikes) // _LETTERS_KEPT + 1]
    ]
    zoom = min(SHEET_HEIGHT / layout.writing_height, 2.5)
    darkness = rescale(layout.darkness, zoom, zoom)
    target = cv2.resize(target, darkness.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return Sheet(
        darkness, target, centres[marks] * zoom, centres[labels >= 0] * zoom, digits, letters
    )


def _cut(layout: Layout, pixels: np.ndarray) -> np.ndarray:
    """The darkness of some ink pixels with their soft edge, and nothing else."""
    rows, columns = layout.rows[pixels], layout.columns[pixels]
    top, left = max(rows.min() - 1, 0), max(columns.min() - 1, 0)
    window = layout.darkness[top : rows.max() + 2, left : columns.max() + 2]
    mask = np.zeros_like(window)
    mask[rows - top, columns - left] = 1
    return window * cv2.dilate(mask, None)

"""A labelled page in the form that the networks learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Self

import cv2
import numpy as np

from fieldfilter._datasets.numbers import Number
from fieldfilter._errors import FieldFilterError
from fieldfilter._pool.detector import LOGIT, Described
from fieldfilter._segment.layout import Layout
from fieldfilter._segment.paper import rescale
from fieldfilter_training._labelling import OUTLIER, label_components, pixels_inside

SHEET_HEIGHT = 24  # pixels of writing height; finer than the network's, to leave room for warps
# Values of the label maps. The digit d is FIRST_DIGIT + d.
NO_TARGET, NOT_DIGIT, SOME_DIGIT, FIRST_DIGIT = range(4)
UNREADABLE = 255  # in a spelling map: a number whose place or value is not known
_LETTERS_KEPT = 48
_HARD_OUTLIER, _HARD_DIGIT = 30, 4  # how many more turns a component gets for being misjudged


class Glyph(NamedTuple):
    image: np.ndarray  # uint8 darkness, cut to its ink
    target: int
    height: float = 1.0  # relative to a digit's
    drop: float = 0.0  # how far it reaches below the baseline, in the same unit


class Maps(NamedTuple):
    """uint8 images of one size. Labels are images, so that they follow every cut and warp."""

    darkness: np.ndarray
    target: np.ndarray  # what each ink pixel is
    spelling: np.ndarray  # a SOME_DIGIT line through each number, and on it a dot for each digit

    @classmethod
    def blank(cls, shape: tuple[int, int]) -> Self:
        return cls(*np.zeros((3, *shape), np.uint8))


@dataclass(frozen=True)
class Sheet:
    maps: Maps
    # Places to learn at, as (n, 4): x and y of the centre, height, and how often to go there.
    outliers: np.ndarray  # those of a letter's size
    digits: np.ndarray
    numbers: np.ndarray  # those whose value is known
    digit_glyphs: list[Glyph]  # cut out, for composing new lines
    letter_glyphs: list[Glyph]


class Spots:
    """One kind of place, over many sheets."""

    def __init__(self, sheets: Sequence[Sheet], places: Sequence[np.ndarray]) -> None:
        self._sheets = [sheet for sheet, own in zip(sheets, places, strict=True) for _ in own]
        self._places = np.concatenate(places)
        # By the root of its total, a page full of places counts for more, but not for all.
        shares = [own[:, 3] / max(own[:, 3].sum(), 1) ** 0.5 for own in places]
        self._ends = np.cumsum(np.concatenate(shares))

    def __len__(self) -> int:
        return len(self._places)

    def choose(self, random: Random) -> tuple[Sheet, tuple[float, float], float]:
        """A sheet, and the centre and height of what is there."""
        if not len(self):
            raise FieldFilterError("the training pages must hold both digits and other ink")
        index = self._ends.searchsorted(random.random() * self._ends[-1])
        x, y, height, _ = self._places[index].tolist()
        return self._sheets[index], (x, y), height


def make_sheet(described: Described, numbers: Sequence[Number]) -> Sheet:
    """`described` comes from an earlier network, whose mistakes get more turns."""
    layout = described.layout
    zoom = min(SHEET_HEIGHT / layout.writing_height, 2.5)
    darkness = rescale(layout.darkness, zoom, zoom)
    spelling = np.zeros(darkness.shape, np.uint8)
    labels = label_components(layout, numbers).numbers
    owners = layout.owners
    classes = np.select([labels >= 0, labels == OUTLIER], [SOME_DIGIT, NOT_DIGIT], NO_TARGET)
    centres = layout.boxes[:, :2] + layout.boxes[:, 2:] / 2
    width, height = layout.boxes[:, 2:].T / layout.writing_height

    in_any_box = np.zeros(len(owners), bool)
    digits, spelled = [], []
    for index, number in enumerate(numbers):
        inside = pixels_inside(layout, number)
        in_any_box |= inside
        parts = np.flatnonzero(labels == index)
        parts = parts[np.argsort(centres[parts, 0])]
        text = number.text or ""
        apart = len(parts) == len(text) and (width < 1.5 * height)[parts].all()
        box = layout.working_boxes(np.array(number.box))[0] * zoom
        if number.loose or not text.isdecimal():
            left, top, right, bottom = np.append(box[:2], box[:2] + box[2:]).clip(0).astype(int)
            spelling[top:bottom, left:right] = UNREADABLE
        else:
            evenly = box[0] + box[2] * (np.arange(len(text)) + 0.5) / len(text)
            columns = centres[parts, 0] * zoom if apart else evenly
            middle = box[1] + box[3] / 2
            mark_number(spelling, box[0], box[0] + box[2], middle, box[3], columns, text)
            spelled.append([box[0] + box[2] / 2, middle, box[3], len(text)])
        if not len(parts):
            continue
        if text.isdecimal() and apart:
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
    target = cv2.resize(target, darkness.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    places = np.column_stack([centres, layout.boxes[:, 3]]) * zoom
    belief = 1 / (1 + np.exp(-1 - described.features[:, LOGIT].clip(-20, 20)))
    return Sheet(
        Maps(darkness, target, spelling),
        np.column_stack([places, 1 + _HARD_OUTLIER * belief])[marks],
        np.column_stack([places, 1 + _HARD_DIGIT * (1 - belief)])[labels >= 0],
        np.reshape(spelled, (-1, 4)),
        digits,
        letters,
    )


def mark_number(
    spelling: np.ndarray,
    left: float,
    right: float,
    middle: float,
    height: float,
    columns: Iterable[float],
    text: str,
) -> None:
    """Draw a number into a spelling map, just thick enough to survive being scaled down."""
    thick = max(2, round(0.1 * height))
    band = spelling[max(0, round(middle - thick / 2)) :][:thick]
    line = band[:, max(0, round(left)) : max(0, round(right))]
    np.maximum(line, SOME_DIGIT, out=line)
    for column, digit in zip(columns, text, strict=True):
        band[:, max(0, round(column - thick / 2)) :][:, :thick] = FIRST_DIGIT + int(digit)


def _cut(layout: Layout, pixels: np.ndarray) -> np.ndarray:
    """The darkness of some ink pixels with their soft edge, and nothing else."""
    rows, columns = layout.rows[pixels], layout.columns[pixels]
    top, left = max(rows.min() - 1, 0), max(columns.min() - 1, 0)
    window = layout.darkness[top : rows.max() + 2, left : columns.max() + 2]
    mask = np.zeros_like(window)
    mask[rows - top, columns - left] = 1
    return window * cv2.dilate(mask, None)

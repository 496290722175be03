"""A labelled page in the form that the networks learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from scipy.special import expit

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._rules.format import strip_separators
from fieldfilter._segment.layout import Layout
from fieldfilter._segment.scaling import rescale
from fieldfilter_training._labelling import OUTLIER, label_components, pixels_inside
from fieldfilter_training._synthesis.augmentation import noise
from fieldfilter_training._synthesis.canvas import (
    FIRST_DIGIT,
    NO_TARGET,
    NOT_DIGIT,
    PEN,
    SOME_DIGIT,
    Canvas,
)
from fieldfilter_training._synthesis.glyphs import Hand, from_scan
from fieldfilter_training._synthesis.texts import WORD

SHEET_HEIGHT = 24  # pixels of writing height; finer than the networks', to leave room for warps
_WORDS_KEPT = 24
_MOST_BEND = 1.2  # pixels of a sheet
_HARD_OUTLIER, _HARD_DIGIT = 30, 4  # sampling weights of a component that is misjudged
_UNLABELLED_DIGIT = 3.0  # a logit: real pages hold numbers that have no box


@dataclass(frozen=True)
class Sheet:
    darkness: np.ndarray
    target: np.ndarray  # what each ink pixel is
    doubtful: np.ndarray  # (n, 4) left, top, right and bottom of all that may be digits
    # Places to learn at, as (n, 5): x and y of the centre, width, height, and sampling weight.
    outliers: np.ndarray
    digits: np.ndarray
    numbers: np.ndarray  # those whose value is known
    texts: list[str]  # of `numbers`
    slope: float
    hand: Hand  # its digits and words, cut out for composing new lines

    def onto(self, random: Random, canvas: Canvas, to_canvas: np.ndarray) -> None:
        """Bent a little, and with a broader or finer pen."""
        rows, columns = np.ogrid[: canvas.shape[0], : canvas.shape[1]]
        bend = _MOST_BEND * random.random()
        x, y = (
            a * columns.astype("f4")
            + (b * rows.astype("f4") + c)
            + bend * noise(random, canvas.shape, canvas.unit / 2)
            for a, b, c in cv2.invertAffineTransform(to_canvas).tolist()
        )
        darkness = cv2.remap(self.darkness, x, y, cv2.INTER_LINEAR)
        change = random.triangular(-0.5, 0.8, 0)
        other = (cv2.dilate if change > 0 else cv2.erode)(darkness, None)
        canvas.layers[PEN] = cv2.addWeighted(darkness, 1 - abs(change), other, abs(change), 0)
        if canvas.target is not None:
            canvas.target = cv2.remap(self.target, x, y, cv2.INTER_NEAREST)


class Places:
    """One kind of place, over many sheets."""

    def __init__(self, sheets: Sequence[Sheet], places: Sequence[np.ndarray]) -> None:
        pairs = zip(sheets, places, strict=True)
        self._where = [(sheet, index) for sheet, own in pairs for index in range(len(own))]
        self._places = np.concatenate([np.zeros((0, 5)), *places])
        # By the root of its total, a page full of places counts for more, but not for all.
        weights = [own[:, 4] / max(own[:, 4].sum(), 1) ** 0.5 for own in places]
        self._ends = np.cumsum(np.concatenate([[], *weights]))

    def __len__(self) -> int:
        return len(self._places)

    def choose(self, random: Random) -> tuple[Sheet, int, list[float]]:
        """A sheet, the index of a place on it, and that place's centre and size."""
        if not len(self):
            raise FieldFilterError("the training pages must hold both digits and other ink")
        index = self._ends.searchsorted(random.random() * self._ends[-1])
        return *self._where[index], self._places[index, :4].tolist()


def warp(
    random: Random, centre: Sequence[float], zoom: float, slope: float, shape: tuple[int, int]
) -> np.ndarray:
    """A 2×3 map that puts `centre` in the middle of `shape`, level, in a somewhat other hand."""
    stretch, slant = random.lognormvariate(0, 0.18), random.gauss(0.04, 0.17)
    linear = zoom * np.array([[stretch, slant], [random.gauss(-slope, 0.015), 1]])
    return np.column_stack([linear, np.array(shape[::-1]) / 2 - linear @ centre])


def make_sheet(layout: Layout, logits: np.ndarray, numbers: Sequence[Number]) -> Sheet:
    """`logits` come from an earlier detector, whose mistakes are sampled more often."""
    zoom = min(SHEET_HEIGHT / layout.writing_height, 2.5)
    labels, owners = label_components(layout, numbers).numbers, layout.owners
    outlier = (labels == OUTLIER) & (logits < _UNLABELLED_DIGIT)
    classes = np.select([labels >= 0, outlier], [SOME_DIGIT, NOT_DIGIT], NO_TARGET)
    centres = layout.boxes[:, :2] + layout.boxes[:, 2:] / 2
    width, height = layout.boxes[:, 2:].T / layout.writing_height
    boxes = layout.working_boxes(np.array([number.box for number in numbers]))

    texts = [strip_separators(number.text or "") for number in numbers]
    hand, in_any_box, known = Hand(), np.zeros(len(owners), bool), []
    for index, (number, box) in enumerate(zip(numbers, boxes, strict=True)):
        inside = pixels_inside(layout, number)
        in_any_box |= inside
        parts = np.flatnonzero(labels == index)
        parts = parts[np.argsort(centres[parts, 0])]
        text = texts[index]
        if number.loose or not text.isdecimal() or not len(parts):
            continue
        known.append(index)
        apart = len(parts) == len(text) and (width < 1.5 * height)[parts].all()
        if apart:
            classes[parts] = [FIRST_DIGIT + int(digit) for digit in text]
        # A detached stroke, such as the top of a 5, belongs to the nearest digit.
        whole = np.bincount(owners[inside], minlength=len(layout)) >= 0.9 * layout.areas
        nearest = parts[np.abs(centres[:, :1] - centres[parts, 0]).argmin(axis=1)]
        classes[whole] = classes[nearest[whole]]
        if whole[parts].all() and whole.sum() <= len(text) + 1:
            size = (box[3] + np.median(layout.boxes[parts, 3])) / 2
            pieces = [(text, whole)] if len(text) > 1 else []
            pieces += [
                (d, whole & (nearest == p)) for d, p in zip(text, parts, strict=False) if apart
            ]
            for own, which in pieces:
                image, top = _cut(layout, which[owners])
                hand.add(from_scan(own, image, size, box[1] + (box[3] + size) / 2 - top))

    words = np.flatnonzero(outlier & (width > 1.5) & (width < 6) & (height > 0.4) & (height < 1.9))
    for word in words[:: len(words) // _WORDS_KEPT + 1]:
        image, _ = _cut(layout, owners == word)
        # Most of a word's ink lies just above its baseline.
        baseline = np.searchsorted(np.cumsum(image.sum(axis=1)), 0.5 * image.sum())
        size = layout.writing_height
        hand.words.append(from_scan(WORD, image, size, baseline + 0.28 * size))

    # Where a component straddles a box, only its ink on the side of its label is certain.
    values = classes[owners]
    values[(values >= SOME_DIGIT) != in_any_box] = NO_TARGET
    darkness, target = rescale(layout.darkness, zoom, zoom), np.zeros_like(layout.darkness)
    target[layout.rows, layout.columns] = values
    target = cv2.resize(target, darkness.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    def places(of: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.column_stack([zoom * (of[:, :2] + of[:, 2:] / 2), zoom * of[:, 2:], weights])

    doubtful = np.vstack([boxes, layout.boxes[(labels == OUTLIER) & ~outlier]])
    belief = expit(logits + 1)
    return Sheet(
        darkness,
        target,
        zoom * np.hstack([doubtful[:, :2], doubtful[:, :2] + doubtful[:, 2:]]),
        places(layout.boxes, 1 + _HARD_OUTLIER * belief)[
            outlier & (height > 0.35) & (height < 2.5)
        ],
        places(layout.boxes, 1 + _HARD_DIGIT * (1 - belief))[labels >= 0],
        places(boxes, np.array([len(text) for text in texts]))[known],
        [texts[index] for index in known],
        layout.slope,
        hand,
    )


def _cut(layout: Layout, pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """The darkness of some ink pixels with their soft edge and nothing else, and its top row."""
    rows, columns = layout.rows[pixels], layout.columns[pixels]
    top, left = max(rows.min() - 1, 0), max(columns.min() - 1, 0)
    window = layout.darkness[top : rows.max() + 2, left : columns.max() + 2]
    mask = np.zeros_like(window)
    mask[rows - top, columns - left] = 1
    return window * cv2.dilate(mask, None), top

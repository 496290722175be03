"""A letter's line as it was read, and the further passes that a doubtful one gets."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fieldfilter._locate.crops import crop, padded
from fieldfilter._locate.grouping import components_under
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Band
from fieldfilter._read import rapid
from fieldfilter._read.labels import Label
from fieldfilter._read.lattice import Lattice, best_path
from fieldfilter._read.strips import HALF_CHARACTER, NumberStrip, lattice_of
from fieldfilter._segment.layout import Layout
from fieldfilter._types import Box, enclose

FIRST, SECOND_VIEW, SECOND_OPINION = "first_view", "second_view", "second_opinion"
# Of the second view, so that it errs in its own way. A wider one would read a comb as ones.
_ZOOM, _STRETCH, _SLANT = 1.1, 0.85, -0.1


@dataclass(frozen=True)
class TextLine:
    """All lengths are in the working image."""

    band: Band
    lattices: Mapping[str, Lattice]  # by the pass that gave each
    ink: np.ndarray  # (n, 4) the boxes of the components round it
    slope: float
    pen: np.ndarray  # (2, frames) columns, and the logit of being handwritten there
    stated_confidence: float | None = None  # of a reader that gives only its text
    seconds: float = 0.0
    labels: tuple[Label, ...] = ()
    is_wide: bool = False  # whether it takes in the words before it, and maybe other numbers

    def box(self, left: float, right: float) -> Box:
        """Round the ink of the characters from one column to another."""
        half = HALF_CHARACTER * self.band.height
        band = self.band._replace(left=left - half, right=right + half)
        top = band.top + self.slope * (left + right) / 2
        ink = self.ink[components_under(self.ink, self.slope, band)].tolist()
        x, y, width, height = enclose(
            ink or [(band.left, top, right - left + 2 * half, band.height)]
        )
        # Ink that runs on into a word or another line is cut off.
        low = max(x, band.left - 2 * half), max(y, top - band.height)
        high = min(x + width, band.right + 2 * half), min(y + height, top + 2 * band.height)
        return enclose([(*low, high[0] - low[0], high[1] - low[1])])

    def room_beside(self, column: float, side: int) -> float:
        """From a character's middle to the nearest ink that is not its own, in heights.

        `side` is -1 for the left. It is 0 if its own ink runs on for another character's width.
        """
        _, _, top, size = self.band
        x, y, width, height = self.ink.T
        middle = top + size / 2 + self.slope * column
        level = (y < middle + size / 4) & (y + height > middle - size / 4) & (height > size / 3)
        near, far = np.sort(side * (np.stack([x, x + width])[:, level] - column), axis=0) / size
        beyond = far > 2 * HALF_CHARACTER
        return float(near[beyond].clip(0).min(initial=np.inf))

    def is_handwritten(self, left: float, right: float) -> bool:
        columns, logits = self.pen
        half = HALF_CHARACTER * self.band.height
        return bool(logits[(columns >= left - half) & (columns < right + half)].sum() >= 0)


def first_pass(strip: NumberStrip) -> TextLine:
    lattices, slope = {FIRST: strip.lattice}, strip.layout.slope
    return TextLine(strip.band, lattices, strip.ink, slope, strip.pen, None, strip.seconds)


def read_again(pool: Pool, strip: NumberStrip, line: TextLine, name: str) -> TextLine:
    """The line with the pass of that `name`: a second view, or a second opinion."""
    start, band = time.perf_counter(), strip.band
    if name == SECOND_OPINION:
        lattice = second_opinion(strip.layout, band)
    else:
        height = band.height / _ZOOM
        view = Band(strip.left, strip.right, band.top + (band.height - height) / 2, height)
        lattice = lattice_of(pool.recognizer, pool.recognizer(strip.layout, view, _STRETCH, _SLANT))
    seconds = line.seconds + time.perf_counter() - start
    return replace(line, lattices={**line.lattices, name: lattice}, seconds=seconds)


def with_words(pool: Pool, strip: NumberStrip, line: TextLine, left: float, asks: bool) -> TextLine:
    """The line from column `left` on. If it `asks`, a second opinion spells its words."""
    start, band = time.perf_counter(), strip.band
    view = band._replace(left=left, right=strip.right)
    frames = pool.recognizer(strip.layout, view)
    lattices = {FIRST: lattice_of(pool.recognizer, frames)}
    if asks:
        opinion = second_opinion(strip.layout, view._replace(right=band.right + band.height))
        lattices = {FIRST: _spelled(lattices[FIRST], opinion, band.height), SECOND_OPINION: opinion}
    pen = np.stack([frames.columns, frames.handwritten])
    seconds = line.seconds + time.perf_counter() - start
    return replace(line, lattices=lattices, pen=pen, seconds=seconds, is_wide=True)


def _spelled(lattice: Lattice, opinion: Lattice, height: float) -> Lattice:
    """With the words of `opinion`, and the marks round them, in place of its own frames there."""
    text, columns = best_path(opinion)
    for word in re.finditer(r"\D*[^\W\d]{3}\D*", text):
        left = columns[word.start() - 1] + HALF_CHARACTER * height if word.start() else -np.inf
        right = columns[word.end()] - HALF_CHARACTER * height if text[word.end() :] else np.inf
        spelling = [
            f for f in opinion if columns[word.start()] <= f.column <= columns[word.end() - 1]
        ]
        before, after = (
            [f for f in lattice if f.column < left],
            [f for f in lattice if f.column > right],
        )
        lattice = [*before, *spelling, *after]
    return lattice


def second_opinion(layout: Layout, band: Band) -> Lattice:
    return rapid.read_crop(crop(layout, band), *padded(band))

"""Draw the speller's batches: strips of a line, with the numbers that they spell."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from fieldfilter._pool.recognizer import DIGIT_HEIGHT, FRAME, OUTSIDE, STRIP_HEIGHT, ZERO
from fieldfilter_training._network.canvas import CANVAS, Scanner, insert_phrase, window
from fieldfilter_training._network.glyphs import Glyphs
from fieldfilter_training._network.phrases import Composer
from fieldfilter_training._network.sheets import (
    FIRST_DIGIT,
    NO_TARGET,
    SHEET_HEIGHT,
    UNREADABLE,
    Maps,
    Sheet,
    Spots,
)

STRIP = STRIP_HEIGHT, 128
BATCH = 24
_ON_A_WORD = 0.14  # a share of the strips
_MOST_ON_A_NUMBER, _NUMBERS_FOR_MOST = 0.45, 2500  # a few real numbers would be learnt by heart
_MIDDLE, _IN_SIGHT = np.s_[9:-9], np.s_[1:-1]  # rows for the middle of a number


class StripBatch(NamedTuple):
    images: np.ndarray  # (BATCH, 1, *STRIP) float32
    spellings: list[list[int]]  # the speller's classes
    frames: np.ndarray  # (BATCH, frames) the greatest value of the spelling map in each


class Strips:
    def __init__(self, sheets: Sequence[Sheet], glyphs: Glyphs, seed: int) -> None:
        self._numbers = Spots(sheets, [sheet.numbers for sheet in sheets])
        self._outliers = Spots(sheets, [sheet.outliers for sheet in sheets])
        # The hardest outliers are often numbers that nobody labelled, so phrases go elsewhere.
        self._lines = Spots(sheets, [sheet.outliers[sheet.outliers[:, 3] < 2] for sheet in sheets])
        self._on_a_number = _MOST_ON_A_NUMBER * min(1, len(self._numbers) / _NUMBERS_FOR_MOST)
        self._composer = Composer(sheets, glyphs, named=True)
        self._scanner = Scanner(STRIP, seed)
        self._seed = seed

    def batch(self, step: int) -> StripBatch:
        """The batch of one step. It depends on nothing else, so that training can resume."""
        random = Random(f"{self._seed}/{step}")
        images, lines = zip(*(self._readable_strip(random) for _ in range(BATCH)), strict=True)
        frames = np.stack(lines).reshape(BATCH, -1, FRAME).max(axis=2)
        return StripBatch(np.stack(images)[:, None], list(map(spelling_of, lines)), frames)

    def _readable_strip(self, random: Random) -> tuple[np.ndarray, np.ndarray]:
        while True:
            image, spelling = self._strip(random)
            line = spelling[_MIDDLE].max(axis=0)
            # A number that is half out of the strip is neither to be read nor to be denied.
            astray = spelling[_IN_SIGHT].any(axis=0) & (line == NO_TARGET)
            if line.max() < UNREADABLE and astray.sum() < FRAME:
                return image, line

    def _strip(self, random: Random) -> tuple[np.ndarray, np.ndarray]:
        kind = random.random()
        composed = kind >= self._on_a_number + _ON_A_WORD
        real = self._numbers if kind < self._on_a_number else self._outliers
        sheet, centre, size = (self._lines if composed else real).choose(random)
        maps = Maps(*(window(image, centre, CANVAS) for image in sheet.maps))
        if composed:
            size = SHEET_HEIGHT * random.uniform(0.75, 1.3)
            maps = insert_phrase(random, maps, *self._composer.phrase(random, sheet), size)
            size *= 1.1  # the box around digits that stand unevenly
        size = max(size, 0.6 * SHEET_HEIGHT)
        step = size / DIGIT_HEIGHT * random.lognormvariate(0, 0.11)
        return self._scanner.scan(random, maps.darkness, maps.spelling, step, 0.15 * size)


def spelling_of(line: np.ndarray) -> list[int]:
    """The classes that a line through a spelling map passes, from left to right."""
    runs = line[np.flatnonzero(np.diff(line, prepend=UNREADABLE))].tolist()
    classes: list[int] = []
    for value in runs:
        if value >= FIRST_DIGIT:
            classes.append(ZERO + value - FIRST_DIGIT)
        elif value == NO_TARGET and classes[-1:] != [OUTSIDE]:
            classes.append(OUTSIDE)
    return classes

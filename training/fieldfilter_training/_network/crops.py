"""Draw the feature network's batches: crops of real lines, many with a phrase put in."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from fieldfilter._pool.detector import NETWORK_HEIGHT
from fieldfilter_training._network.canvas import CANVAS, Scanner, insert_phrase, window
from fieldfilter_training._network.glyphs import Glyphs
from fieldfilter_training._network.phrases import Composer
from fieldfilter_training._network.sheets import SHEET_HEIGHT, Maps, Sheet, Spots

CROP = 48, 176
BATCH = 24
# Shares of the crops. Real digits teach the most, but a few of them would be learnt by heart.
_MOST_ON_A_NUMBER, _DIGITS_FOR_MOST = 0.4, 3700
_MOST_WITH_A_PHRASE, _TURNED = 0.8, 0.05


class CropBatch(NamedTuple):
    images: np.ndarray  # (BATCH, 1, *CROP) float32, as the runtime scales them
    targets: np.ndarray  # (BATCH, 1, *CROP) uint8
    turns: np.ndarray  # (BATCH,) quarter turns anticlockwise


class Crops:
    def __init__(self, sheets: Sequence[Sheet], glyphs: Glyphs, seed: int) -> None:
        self._digits = Spots(sheets, [sheet.digits for sheet in sheets])
        self._outliers = Spots(sheets, [sheet.outliers for sheet in sheets])
        self._on_a_number = _MOST_ON_A_NUMBER * min(1, len(self._digits) / _DIGITS_FOR_MOST)
        self._with_a_phrase = _MOST_WITH_A_PHRASE - 1.5 * self._on_a_number
        self._composer = Composer(sheets, glyphs)
        self._scanner = Scanner(CROP, seed)
        self._seed = seed

    def batch(self, step: int) -> CropBatch:
        """The batch of one step. It depends on nothing else, so that training can resume."""
        random = Random(f"{self._seed}/{step}")
        images, targets, turns = zip(*(self._crop(random) for _ in range(BATCH)), strict=True)
        return CropBatch(np.stack(images)[:, None], np.stack(targets)[:, None], np.array(turns))

    def _crop(self, random: Random) -> tuple[np.ndarray, np.ndarray, int]:
        kind = random.random()
        turn = random.randint(1, 3) if kind > 1 - _TURNED else 0
        spots = self._digits if kind < self._on_a_number else self._outliers
        sheet, centre, _ = spots.choose(random)
        shape = CANVAS[::-1] if turn % 2 else CANVAS
        turned = (np.rot90(window(image, centre, shape), turn) for image in sheet.maps)
        maps = Maps(*map(np.ascontiguousarray, turned))
        if 0 <= kind - self._on_a_number < self._with_a_phrase:
            phrase, regular = self._composer.phrase(random, sheet)
            size = SHEET_HEIGHT * random.uniform(*((0.35, 1.05) if regular else (0.6, 1.25)))
            maps = insert_phrase(random, maps, phrase, regular, size)
        # The writing of a sideways page is measured too large.
        step = SHEET_HEIGHT / NETWORK_HEIGHT * random.lognormvariate(0.25 * (turn % 2) - 0.03, 0.18)
        return *self._scanner.scan(random, maps.darkness, maps.target, step, 10), turn

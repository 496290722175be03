"""Draw batches of training crops: real lines, with phrases put in, worn as scans are."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._vision.features import NETWORK_HEIGHT
from fieldfilter._vision.paper import INK_LEVEL
from fieldfilter_training._network.glyphs import Glyphs
from fieldfilter_training._network.phrases import Composer, draw_phrase
from fieldfilter_training._network.sheets import SHEET_HEIGHT, Sheet

CROP = 48, 176
BATCH = 24
_CANVAS = 112, 384
_ON_A_NUMBER, _WITH_A_PHRASE, _TURNED = 0.16, 0.55, 0.05  # shares of the crops


class Batch(NamedTuple):
    images: np.ndarray  # (BATCH, 1, *CROP) float32, as the runtime scales them
    targets: np.ndarray  # (BATCH, 1, *CROP) uint8
    turns: np.ndarray  # (BATCH,) quarter turns anticlockwise


class Crops:
    def __init__(self, sheets: Sequence[Sheet], glyphs: Glyphs, seed: int) -> None:
        self._sheets = [sheet for sheet in sheets if len(sheet.marks)]
        self._with_digits = [sheet for sheet in sheets if len(sheet.digit_marks)]
        self._composer = Composer(sheets, glyphs)
        self._seed = seed
        noise = np.random.default_rng(seed).standard_normal((2, 400, 800), np.float32)
        self._grain = noise[0]
        self._waves = cv2.GaussianBlur(noise[1], (0, 0), 5)
        self._waves /= self._waves.std()
        rows, columns = np.indices(CROP, np.float32)
        self._grid = columns - (CROP[1] - 1) / 2, rows - (CROP[0] - 1) / 2

    def batch(self, step: int) -> Batch:
        """The batch of one step. It depends on nothing else, so that training can resume."""
        random = Random(f"{self._seed}/{step}")
        images, targets, turns = zip(*(self._crop(random) for _ in range(BATCH)), strict=True)
        return Batch(np.stack(images)[:, None], np.stack(targets)[:, None], np.array(turns))

    def _crop(self, random: Random) -> tuple[np.ndarray, np.ndarray, int]:
        kind = random.random()
        turn = random.randint(1, 3) if kind > 1 - _TURNED else 0
        on_number = kind < _ON_A_NUMBER or not self._sheets
        sheet = random.choice(self._with_digits if on_number else self._sheets)
        centre = random.choice(sheet.digit_marks if on_number else sheet.marks)
        shape = _CANVAS[::-1] if turn % 2 else _CANVAS
        darkness, target = (
            np.ascontiguousarray(np.rot90(_window(image, centre, shape), turn))
            for image in (sheet.darkness, sheet.target)
        )
        if _ON_A_NUMBER <= kind < _ON_A_NUMBER + _WITH_A_PHRASE:
            darkness, target = self._insert_phrase(random, sheet, darkness, target)
        darkness = _rule(random, _change_pen(random, darkness, -0.4))
        image, target = self._warp(random, darkness, target, sideways=turn % 2 == 1)
        return _wear(random, image, self._waves, self._grain), target, turn

    def _insert_phrase(
        self, random: Random, sheet: Sheet, darkness: np.ndarray, target: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Open the middle line at its widest gap nearby, and write a phrase there."""
        rows, columns = _CANVAS
        band = darkness[rows // 2 - 12 : rows // 2 + 12, columns // 2 - 50 : columns // 2 + 50]
        ink_nearby = cv2.GaussianBlur(band.sum(axis=0, dtype=np.float32)[None], (0, 0), 2.5)
        cut = columns // 2 - 50 + int(ink_nearby.argmin())

        phrase, regular = self._composer.phrase(random, sheet)
        size = SHEET_HEIGHT * random.uniform(*((0.35, 1.05) if regular else (0.6, 1.25)))
        drawn, drawn_target = draw_phrase(random, phrase, regular, size, (rows, 300))
        drawn = cv2.convertScaleAbs(
            _change_pen(random, drawn, -0.6), alpha=random.uniform(0.7, 1.2)
        )
        before, after = (round(random.triangular(0, 22, 1)) for _ in range(2))
        width = before + drawn.shape[1] + after
        start = cut + (width - columns) // 2 + random.randint(-40, 40)
        if random.random() < 0.12:  # on a line of its own
            darkness, target = np.zeros((2, *_CANVAS), np.uint8)
        reach = round(0.95 * max(size, SHEET_HEIGHT))
        opened = []
        for old, new in ((darkness, drawn), (target, drawn_target)):
            new = cv2.copyMakeBorder(new, 0, 0, before, after, cv2.BORDER_CONSTANT)
            # The lines above and below go on across the opening.
            for outer in np.s_[: rows // 2 - reach], np.s_[rows // 2 + reach :]:
                np.maximum(new[outer], old[outer, :width], out=new[outer])
            line = np.hstack([old[:, :cut], new, old[:, cut:]])
            opened.append(_window(line, (start + columns / 2, rows / 2), _CANVAS))
        return opened[0], opened[1]

    def _warp(
        self, random: Random, darkness: np.ndarray, target: np.ndarray, sideways: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        step = SHEET_HEIGHT / NETWORK_HEIGHT * random.lognormvariate(0.25 * sideways - 0.03, 0.18)
        stretch = random.lognormvariate(0, 0.13)
        slant, tilt = random.gauss(-0.04, 0.19), random.gauss(0, 0.035)
        bend = random.uniform(0, 1.0)
        x, y = self._grid
        map_x = x * (step * stretch) + y * (step * (slant - tilt)) + _CANVAS[1] / 2
        map_y = y * step + x * (step * tilt) + _CANVAS[0] / 2
        map_x += bend * _patch(random, self._waves) + random.uniform(-25, 25)
        map_y += bend * _patch(random, self._waves) + random.uniform(-10, 10)
        return (
            cv2.remap(darkness, map_x, map_y, cv2.INTER_LINEAR).astype(np.float32) / INK_LEVEL,
            cv2.remap(target, map_x, map_y, cv2.INTER_NEAREST),
        )


def _wear(random: Random, image: np.ndarray, waves: np.ndarray, grain: np.ndarray) -> np.ndarray:
    if random.random() < 0.08:  # show-through
        back = cv2.blur(np.roll(image[:, ::-1], random.randint(5, 40), axis=0), (3, 3))
        image = np.maximum(image, back * random.uniform(0.1, 0.35))
    if random.random() < 0.3:  # a pen that skips
        image *= np.clip(1 + random.uniform(0.1, 0.3) * _patch(random, waves), 0.2, 1.3)
    finish = random.random()
    if finish < 0.08:  # black and white, as a fax is
        image = np.clip((image - random.uniform(0.1, 0.35)) * 2.5, 0, 1)
    elif finish < 0.2:
        image = cv2.GaussianBlur(image, (3, 3), random.uniform(0.4, 0.75))
    image *= random.triangular(0.45, 1.35, 1.05)
    if random.random() < 0.25:
        image += random.uniform(0, 0.06) * _patch(random, grain)
    if random.random() < 0.05:  # speckle
        image += (_patch(random, grain) > random.uniform(2, 3)) * np.float32(0.5)
    return np.clip(image, 0, 255 / INK_LEVEL)


def _patch(random: Random, texture: np.ndarray) -> np.ndarray:
    top = random.randrange(texture.shape[0] - CROP[0])
    left = random.randrange(texture.shape[1] - CROP[1])
    return texture[top : top + CROP[0], left : left + CROP[1]]


def _window(image: np.ndarray, centre: Sequence[float], shape: tuple[int, int]) -> np.ndarray:
    """A copy of the part around `centre`, blank where it leaves the image."""
    top, left = round(centre[1]) - shape[0] // 2, round(centre[0]) - shape[1] // 2
    part = image[max(top, 0) : max(top + shape[0], 0), max(left, 0) : max(left + shape[1], 0)]
    window = np.zeros(shape, np.uint8)
    row, column = max(-top, 0), max(-left, 0)
    window[row : row + part.shape[0], column : column + part.shape[1]] = part
    return window


def _change_pen(random: Random, darkness: np.ndarray, thinnest: float) -> np.ndarray:
    amount = random.triangular(thinnest, 0.9, 0) if random.random() < 0.6 else 0.0
    if not amount:
        return darkness
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    changed = cv2.dilate(darkness, cross) if amount > 0 else cv2.erode(darkness, cross)
    weight = abs(amount)
    return cv2.addWeighted(darkness, 1 - weight * (1 if amount > 0 else 0.6), changed, weight, 0)


def _rule(random: Random, darkness: np.ndarray) -> np.ndarray:
    """Often put ruled lines under the writing, and sometimes squared paper."""
    if random.random() > 0.45:
        return darkness
    rules = np.zeros_like(darkness)
    level, thickness = random.randint(25, 210), random.choice([1, 1, 2])
    pitch = random.randint(30, 60)
    squared = random.random() < 0.12
    if squared:
        level, pitch = level // 2, random.randint(18, 36)
        rules[:, random.randrange(pitch) :: pitch] = level
    first = (_CANVAS[0] // 2 + round(random.gauss(12, 5))) % pitch
    for offset in range(thickness):
        rules[first + offset :: pitch] = level
    return np.maximum(darkness, rules)

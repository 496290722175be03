"""A piece of a page to learn from: with a phrase put in, warped, and worn as scans are."""

from collections.abc import Sequence
from random import Random

import cv2
import numpy as np

from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter_training._network.phrases import Phrase, draw_phrase
from fieldfilter_training._network.sheets import SHEET_HEIGHT, Maps

CANVAS = 112, 384


def window(image: np.ndarray, centre: Sequence[float], shape: tuple[int, int]) -> np.ndarray:
    """A copy of the part around `centre`, blank where it leaves the image."""
    top, left = round(centre[1]) - shape[0] // 2, round(centre[0]) - shape[1] // 2
    part = image[max(top, 0) : max(top + shape[0], 0), max(left, 0) : max(left + shape[1], 0)]
    copy = np.zeros(shape, np.uint8)
    row, column = max(-top, 0), max(-left, 0)
    copy[row : row + part.shape[0], column : column + part.shape[1]] = part
    return copy


def insert_phrase(random: Random, maps: Maps, phrase: Phrase, regular: bool, size: float) -> Maps:
    """Open the middle line at its widest gap nearby, and write a phrase there."""
    rows, columns = CANVAS
    band = maps.darkness[rows // 2 - 12 : rows // 2 + 12, columns // 2 - 50 : columns // 2 + 50]
    ink_nearby = cv2.GaussianBlur(band.sum(axis=0, dtype=np.float32)[None], (0, 0), 2.5)
    cut = columns // 2 - 50 + int(ink_nearby.argmin())

    drawn = draw_phrase(random, phrase, regular, size, (rows, 300))
    darkness = _change_pen(random, drawn.darkness, -0.6)
    drawn = drawn._replace(darkness=cv2.convertScaleAbs(darkness, alpha=random.uniform(0.7, 1.2)))
    before, after = (round(random.triangular(0, 22, 1)) for _ in range(2))
    width = before + darkness.shape[1] + after
    start = cut + (width - columns) // 2 + random.randint(-30, 30)
    if random.random() < 0.12:  # on a line of its own
        maps = Maps.blank(CANVAS)
    reach = round(0.95 * max(size, SHEET_HEIGHT))
    opened = []
    for old, new in zip(maps, drawn, strict=True):
        new = cv2.copyMakeBorder(new, 0, 0, before, after, cv2.BORDER_CONSTANT)
        # The lines above and below go on across the opening.
        for outer in np.s_[: rows // 2 - reach], np.s_[rows // 2 + reach :]:
            np.maximum(new[outer], old[outer, :width], out=new[outer])
        line = np.hstack([old[:, :cut], new, old[:, cut:]])
        opened.append(window(line, (start + columns / 2, rows / 2), CANVAS))
    return Maps(*opened)


class Scanner:
    """Takes images of one shape from the middle of canvases."""

    def __init__(self, shape: tuple[int, int], seed: int) -> None:
        self._shape = shape
        noise = np.random.default_rng(seed).standard_normal((2, 400, 800), np.float32)
        self._grain = noise[0]
        self._waves = cv2.GaussianBlur(noise[1], (0, 0), 5)
        self._waves /= self._waves.std()
        rows, columns = np.indices(shape, np.float32)
        self._grid = columns - (shape[1] - 1) / 2, rows - (shape[0] - 1) / 2

    def scan(
        self, random: Random, darkness: np.ndarray, labels: np.ndarray, step: float, stray: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The image as the runtime scales it, and its labels. A pixel of it spans `step` of the
        canvas, and it is up to `stray` of them too high or low."""
        darkness = _rule(random, _change_pen(random, darkness, -0.4))
        stretch = random.lognormvariate(0, 0.13)
        slant, tilt = random.gauss(-0.04, 0.19), random.gauss(0, 0.035)
        bend = random.uniform(0, 1.0)
        x, y = self._grid
        map_x = x * (step * stretch) + y * (step * (slant - tilt)) + CANVAS[1] / 2
        map_y = y * step + x * (step * tilt) + CANVAS[0] / 2
        map_x += bend * self._patch(random, self._waves) + random.uniform(-25, 25)
        map_y += bend * self._patch(random, self._waves) + random.uniform(-stray, stray)
        image = cv2.remap(darkness, map_x, map_y, cv2.INTER_LINEAR).astype(np.float32) / INK_LEVEL
        return self._wear(random, image), cv2.remap(labels, map_x, map_y, cv2.INTER_NEAREST)

    def _wear(self, random: Random, image: np.ndarray) -> np.ndarray:
        if random.random() < 0.08:  # show-through
            back = cv2.blur(np.roll(image[:, ::-1], random.randint(5, 40), axis=0), (3, 3))
            image = np.maximum(image, back * random.uniform(0.1, 0.35))
        if random.random() < 0.3:  # a pen that skips
            skips = random.uniform(0.1, 0.3) * self._patch(random, self._waves)
            image *= np.clip(1 + skips, 0.2, 1.3)
        finish = random.random()
        if finish < 0.08:  # black and white, as a fax is
            image = np.clip((image - random.uniform(0.1, 0.35)) * 2.5, 0, 1)
        elif finish < 0.2:
            image = cv2.GaussianBlur(image, (3, 3), random.uniform(0.4, 0.75))
        image *= random.triangular(0.55, 1.35, 1.05)
        if random.random() < 0.25:
            image += random.uniform(0, 0.06) * self._patch(random, self._grain)
        if random.random() < 0.05:  # speckle
            image += (self._patch(random, self._grain) > random.uniform(2, 3)) * np.float32(0.5)
        return np.clip(image, 0, 255 / INK_LEVEL)

    def _patch(self, random: Random, texture: np.ndarray) -> np.ndarray:
        rows, columns = self._shape
        top = random.randrange(texture.shape[0] - rows)
        left = random.randrange(texture.shape[1] - columns)
        return texture[top : top + rows, left : left + columns]


def _change_pen(random: Random, darkness: np.ndarray, thinnest: float) -> np.ndarray:
    amount = random.triangular(thinnest, 0.8, 0) if random.random() < 0.5 else 0.0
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
    first = (CANVAS[0] // 2 + round(random.gauss(12, 5))) % pitch
    for offset in range(thickness):
        rules[first + offset :: pitch] = level
    return np.maximum(darkness, rules)

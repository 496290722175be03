"""Synthetic handwriting: the common ways to form a character, drawn with an unsteady pen.

A few dozen writers show only some of the forms that digits take, and few brackets or commas.
"""

from functools import cache
from random import Random

import cv2
import numpy as np

from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter_training._network.sheets import FIRST_DIGIT, NOT_DIGIT, Glyph

# A form is strokes, parted by |. A stroke is a curve through points xy of a 10 × 10 grid, y down.
_DIGITS = (
    "50 12 05 28 59 87 94 71 30, 40 12 05 28 59 87 93 60 31 33, 31 04 18 49 87 93 60, "
    "50 12 06 39 77 83 50 32 62 91, 70 31 05 29 68 94 71 20, 61 30 04 18 59 96 82 41 14",
    "50 59, 50 59, 50 44 59, 60 55 49, 23 50|50 59, 06 43 60|60 69, 22 50|50 59|19 99, "
    "50 59|29 89, 50 47 59 78, 31 50|50 59, 07 50|50 79",
    "12 40 71 73 46 09|09 48 99, 12 40 71 74 48 19 07 26 57 99, 11 40 72 76 49 18 15 45 77 99, "
    "10 80|80 09|09 99, 33 12 40 81 74 19|19 38 69 98, 20 51 74 67 39 08 16 46 77 98, "
    "11 40 71 64 27 19 59 98, 21 50 72 66 39 07 35 66 96",
    "11 40 71 63 34|34 75 87 59 08, 10 80|80 34|34 75 87 59 08, 10 51 62 44 65 77 49 08, "
    "21 50 71 43|43 84 97 59 18, 12 40 81 63 35|35 74 96 78 39 17, 20 60 72 34|34 65 67 29",
    "20 15|15 95|70 79, 20 13 25 55 74|70 79, 60 06|06 96|60 69, 50 06|06 96|63 69, "
    "30 05|05 45 74|81 69, 10 14|14 74|80 79, 69 60|60 06|06 95, 40 15 26 65 72|72 69, "
    "30 14 16 46 95|62 59",
    "20 14|14 53 86 68 39 08|20 90, 80 30 12 34 75 77 49 08, 20 24|24 64 86 59 18|41 90, "
    "90 20|20 14|14 64 87 59 19, 31 24 65 77 49 08|31 90, 90 21|21 23 65 67 39 08",
    "70 32 16 29 68 86 55 26, 50 23 07 39 78 75 46 39, 40 14 18 49 87 75 47 49, "
    "60 15 18 49 77 65 17, 30 04 08 39 77 95 65 57 79, 60 23 17 39 77 65 46 47 97",
    "00 90|90 39, 00 80|80 39|25 95, 03 10|10 90|90 49, 01 30 61 80|80 54 49, "
    "11 40 80|80 65 59|16 94, 01 50 71 65 49, 02 10|10 80|80 49|35 85, 01 70|70 79",
    "71 40 11 33 66 78 49 17 44 81, 40 11 23 54 82 60 40|44 16 28 59 87 65 44, "
    "20 22 55 78 49 17 44 90, 80 30 12 55 67 39 07 35 73 80, 50 21 33 66 59 18 35 72 50, "
    "60 21 23 56 58 29 17 44 91",
    "71 40 11 13 44 72|71 79, 81 50 12 24 63 81|81 49, 81 40 11 24 63 81|81 86 59 18, "
    "60 21 13 34 73|72 69, 74 34 12 40 71 75 59, 70 31 04 26 64 81|81 75 79, "
    "63 24 02 30 71 84 68 29, 60 21 03 25 53 71|71 66 79",
)
# Forms, height and drop. Letters that are digits in another hand (l, o, s, z, g, q) are left out.
_OTHERS = {
    "(": ("70 33 36 69, 60 44 59", 1.15, 0.1),
    ")": ("30 63 66 29, 40 64 49", 1.15, 0.1),
    "/": ("80 19", 1.15, 0.1),
    ",": ("60 29, 50 64 29", 0.32, 0.2),
    "a": ("71 31 05 29 66 71|71 77 99, 11 50 72 79|74 25 18 49 77", 0.65, 0),
    "c": ("81 50 13 17 49 88", 0.65, 0),
    "d": ("75 35 07 29 77|70 79", 1, 0),
    "e": ("05 54 72 50 13 17 49 98", 0.65, 0),
    "h": ("10 19|17 44 75 79", 1, 0),
    "m": ("00 09|04 20 42 49|44 70 92 99", 0.55, 0),
    "n": ("10 19|15 50 82 89", 0.6, 0),
    "r": ("20 29|25 41 80", 0.6, 0),
    "t": ("40 47 59 88|13 83", 0.95, 0),
    "u": ("10 17 39 76 80|80 87 99", 0.6, 0),
    "x": ("10 89|80 19", 0.6, 0),
    "A": ("09 50|50 99|26 86", 1, 0),
    "B": ("10 19|10 61 72 34|34 85 87 59 19", 1, 0),
    "C": ("81 50 13 17 49 98", 1, 0),
    "E": ("10 19|10 80|14 74|19 89", 1, 0),
    "H": ("10 19|80 89|15 85", 1, 0),
    "L": ("20 19|19 89", 1, 0),
    "N": ("09 10|10 89|89 90", 1, 0),
    "P": ("10 19|10 60 82 64 15", 1, 0),
    "R": ("10 19|10 60 72 54 15|25 89", 1, 0),
    "T": ("00 90|50 59", 1, 0),
}
LETTERS = "".join(filter(str.isalpha, _OTHERS))
_HEIGHT, _FINER = 28, 2  # pixels; strokes are drawn finer than that, for their soft edge


class Pen:
    """One imagined writer, who keeps to a width of stroke and to a form of each character."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._thickness = random.choice([3, 4, 4, 4, 5, 5, 6])
        self._tremor = random.uniform(0.2, 0.52)
        self._width = random.uniform(0.5, 0.85)
        self._forms: dict[str, str] = {}

    def write(self, character: str) -> Glyph:
        random = self._random
        is_digit = character.isdigit()
        forms, height, drop = (_DIGITS[int(character)], 1, 0) if is_digit else _OTHERS[character]
        strokes = self._forms.setdefault(character, random.choice(forms.split(", "))).split("|")
        waist, lean = random.gauss(0, 0.05), random.gauss(0, 0.1)
        width = self._width * random.lognormvariate(0, 0.12) / min(1, height**0.7)
        # Strokes that share a point move with it, so corners stay closed.
        points = {}
        for name in dict.fromkeys(" ".join(strokes).split()):
            x, y = (int(value) + random.gauss(0, self._tremor) for value in name)
            points[name] = width * x + lean * y, y + waist * y * (9 - y)
        curves = [
            _spline(len(names)) @ [points[name] for name in names]
            for names in map(str.split, strokes)
        ]
        every = np.concatenate(curves)
        low, extent = every.min(axis=0), np.ptp(every, axis=0)
        zoom, margin = _FINER * _HEIGHT * height / max(extent[1], 5), self._thickness / 2 + 1
        columns, rows = np.ceil((extent * zoom + 2 * margin) / _FINER).astype(int)
        image = np.zeros((rows * _FINER, columns * _FINER), np.uint8)
        for curve in curves:
            path = ((curve - low) * zoom + margin).round().astype(np.int32)
            level = INK_LEVEL * random.uniform(0.8, 1.1)
            cv2.polylines(image, [path], False, level, self._thickness - 1)
        image = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
        return Glyph(image, FIRST_DIGIT + int(character) if is_digit else NOT_DIGIT, height, drop)


@cache
def _spline(count: int) -> np.ndarray:
    """The matrix from `count` points to samples of the Catmull-Rom curve through them."""
    t = np.linspace(0, 1, 6)[:, None]
    basis = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
    points = np.eye(count)[[0, *range(count), count - 1]]
    return np.vstack([t ** np.arange(4) @ basis @ points[i : i + 4] for i in range(count - 1)])

"""The small strokes of a pen between digits. The corpora's were written alone, and too neatly."""

from random import Random

import numpy as np

from fieldfilter_training._synthesis.glyphs import RESOLUTION, Glyph

MARKS = ",.'/-="
Point = tuple[float, float]


def stroke(start: Point, end: Point, bow: float = 0) -> np.ndarray:
    """The points of an arc, which leaves its chord by a quarter of `bow` times its length."""
    chord = np.subtract(end, start)
    along = np.linspace(0, 1, 4 + int(1.5 * RESOLUTION * np.hypot(*chord)))[:, None]
    points = start + along * chord + along * (1 - along) * bow * chord[::-1] * (1, -1)
    return np.asarray(points, np.float32)


def pen_mark(random: Random, text: str, comma: float, closing: bool = False) -> Glyph:
    """`comma` is the length of this hand's commas. A mark that is `closing` a sum is bolder."""
    bow = random.gauss(0, 0.2)
    if text == ",":
        length = comma * random.uniform(0.75, 1.2)
        top = -length * random.uniform(0.2, 0.7)
        lean = length * random.triangular(-0.1, 0.7, 0.2)
        points = stroke((lean, top), (0, top + length), bow + random.uniform(0, 0.5))
    elif text == ".":
        y = -random.triangular(-0.05, 0.5, 0.05)
        end = random.uniform(0.02, 0.16), y + random.gauss(0, 0.04)
        points = np.vstack([stroke((0, y), end, side * random.random() * 2) for side in (-1, 1)])
    elif text == "'":
        top = -random.uniform(0.95, 1.25)
        points = stroke((random.uniform(0, 0.15), top), (0, top + random.uniform(0.2, 0.4)), bow)
    elif text == "/":
        lean = random.uniform(-0.1 if closing else 0.2, 0.7)
        top, bottom = -random.uniform(0.95, 1.4), random.uniform(0.05, 0.55)
        points = stroke((lean, top), (0, bottom), bow / 2)
    else:
        length = random.uniform(0.3, 1.6 if closing and text == "-" else 0.7)
        y, rise = -random.uniform(0.15, 0.8 if closing else 0.6), random.gauss(0.08, 0.14) * length
        points = stroke((0, y), (length, y - rise), bow)
        if text == "=":
            shift = random.gauss(0, 0.06), -random.uniform(0.17, 0.35)
            points = np.vstack([points, points * (random.uniform(0.7, 1.2), 1) + shift])
    points[:, 0] -= points[:, 0].min()
    return Glyph(text, points, float(points[:, 0].max()))


def slashed(random: Random, zero: Glyph) -> Glyph:
    """A zero with a stroke across it, as those write who must tell it from an O."""
    (left, top), (right, bottom) = zero.points.min(axis=0), zero.points.max(axis=0)
    over, inset = random.uniform(-0.08, 0.2), random.uniform(-0.12, 0.12)
    left, right = (left + inset, right - inset)[:: random.choice([1, 1, 1, 1, -1])]
    slash = stroke((right, top - over), (left, bottom + over), random.gauss(0, 0.1))
    return _with_stroke(zero, slash)


def accented(random: Random, letter: Glyph) -> Glyph:
    """It keeps its text, since the alphabet has no accents."""
    middle, top = letter.width / 2, letter.points[:, 1].min() - random.uniform(0.1, 0.25)
    end = middle + 0.15, top - random.uniform(0, 0.2)
    return _with_stroke(letter, stroke((middle - 0.15, top), end, random.gauss(0, 0.7)))


def _with_stroke(glyph: Glyph, points: np.ndarray) -> Glyph:
    darkness = glyph.darkness
    if darkness is not None:  # scanned ink is not drawn with a nib, so it needs its own width
        points = np.vstack([np.add(points, (shift / RESOLUTION, 0)) for shift in range(-2, 3)])
        darkness = np.append(darkness, np.full(len(points), darkness.max()))
    points = np.vstack([glyph.points, points])
    return glyph._replace(points=points, darkness=darkness, in_order=False)

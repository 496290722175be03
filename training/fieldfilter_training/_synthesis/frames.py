"""A form's boxes and combs. Each field draws a new design, so that no design is learnt by heart."""

import math
from collections.abc import Sequence
from random import Random

import cv2
import numpy as np

from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter_training._synthesis.canvas import FRAME, SHADE, Canvas
from fieldfilter_training._synthesis.clutter import Span, dash_of, path, rule, thickness_of
from fieldfilter_training._synthesis.runs import Run

_AROUND = np.linspace(0, math.tau, 97)  # from the middle of the right side, downwards
_HINTS = "DDMMYYYY", "MMDDYYYY", "JJMMAAAA", "TTMMJJJJ", "YYYYMMDD", "DDMMYY"
_OUTLINE_PARTS = {
    "whole": 8, "corners": 2, "lower": 2, "sides": 1.5, "top and bottom": 0.7,
    "left and bottom": 0.7,
}  # fmt: skip


def draw_cells(
    random: Random, canvas: Canvas, run: Run, left: float, baseline: float, size: float
) -> None:
    """A frame for each of the cells of `run`, which starts at `left`, and the marks between."""
    cells = [(left + size * start, left + size * end) for start, end in run.cells]
    height = size * random.triangular(1.0, 2.3, 1.45)
    bottom = baseline + (height - size) * random.uniform(0.1, 0.7) + random.gauss(0, 0.07 * size)
    draw = random.choices([_comb, _outlines, _tinted], [6, 6, 1.3])[0]
    draw(random, canvas, cells, bottom, height, size)
    dot, low = size * random.uniform(0.06, 0.16), random.uniform(baseline - 0.1 * size, bottom)
    for x, mark in run.marks:
        _mark(canvas.layer(FRAME), mark, left + size * x, bottom - height / 2, low, dot, size)
    if random.random() < 0.15:
        _hints(random, canvas, cells, bottom, height)
    elif random.random() < 0.07:
        _guides(random, canvas, cells, bottom, height, size)


def _mark(
    image: np.ndarray, mark: str, x: float, middle: float, low: float, dot: float, size: float
) -> None:
    if mark in ".,":
        cv2.circle(image, (round(x), round(low - dot)), round(dot), INK_LEVEL, -1)
    ends = {
        ",": [(x + 0.7 * dot, low - dot), (x - 0.5 * dot, low + 1.8 * dot)],
        "/": [(x + 0.2 * size, middle - 0.6 * size), (x - 0.2 * size, middle + 0.6 * size)],
        "-": [(x - 0.16 * size, middle), (x + 0.16 * size, middle)],
    }
    if mark in ends:
        path(image, ends[mark], max(1, round(0.6 * dot)))


def _comb(
    random: Random, canvas: Canvas, cells: Sequence[Span], bottom: float, height: float, size: float
) -> None:
    """Walls or teeth between the characters, which stand on a line, hang from one, or both."""
    image, thickness, top = canvas.layer(FRAME), thickness_of(random, size), bottom - height
    tooth = height if random.random() < 0.5 else size * random.uniform(0.15, 0.85)
    floor, roof = random.random() < 0.85, random.random() < (0.75 if tooth == height else 0.3)
    hanging, pointed = random.random() < (0.5 if roof else 0.1), random.random() < 0.12
    lean = (random.random() < 0.08) * random.uniform(0.1, 0.3)
    group = random.choice([2, 3, 4, 99, 99, 99])  # every so many walls is bolder and whole
    dash, walls_dash = dash_of(random, size, 0.12), dash_of(random, size, 0.15)
    border = thickness * random.choice([1, 1, 1, 2])
    for left, right in cells if random.random() < 0.6 else [(cells[0][0], cells[-1][1])]:
        for y in [bottom] * floor + [top] * roof:
            rule(image, (left, y), (right, y), border, dash)
    walls = sorted({round(x) for cell in cells for x in cell})
    for index, x in enumerate(walls):
        if index % group == 0 or (index == len(walls) - 1 and roof):
            rule(image, (x, bottom), (x + lean * height, top), border, dash)
            continue
        for y, length in [(bottom, -tooth)] + [(top, tooth)] * hanging:
            if pointed and tooth < 0.6 * size:
                corners = [(x - 0.12 * size, y), (x, y + length), (x + 0.12 * size, y)]
                cv2.fillConvexPoly(image, np.array(corners, np.int32), INK_LEVEL)
            else:
                rule(image, (x, y), (x - lean * length, y + length), thickness, dash or walls_dash)


def cell_outline(random: Random) -> np.ndarray:
    """Points round a shape that fills the square from -1 to 1: a box, an oval or a polygon."""
    x, y = np.cos(_AROUND), np.sin(_AROUND)
    kind = random.choices(["box", "rounded", "cut"], [4, 4, 1.3])[0]
    if kind == "rounded":
        power = random.choice([2, 2, 3, 4, 6])
        radius = (np.abs(x) ** power + np.abs(y) ** power) ** (1 / power)
    else:
        radius = np.maximum(np.abs(x), np.abs(y))
    if kind == "cut":
        radius = np.maximum(radius, (np.abs(x) + np.abs(y)) / random.uniform(1.25, 1.75))
    lean = (random.random() < 0.1) * random.uniform(0.1, 0.35)
    return np.column_stack([x - lean * y, y]) / radius[:, None]


def _outlines(
    random: Random, canvas: Canvas, cells: Sequence[Span], bottom: float, height: float, size: float
) -> None:
    """A shape round each character, of which only some parts may be printed."""
    image, thickness, outline = (
        canvas.layer(FRAME),
        thickness_of(random, size),
        cell_outline(random),
    )
    (x, y), reach = outline.T, random.uniform(0.3, 0.85)
    printed = {
        "whole": np.ones(len(x), bool),
        "corners": np.minimum(np.abs(x), np.abs(y)) > min(reach, 0.62),
        "lower": y > random.uniform(-0.3, 0.98),
        "sides": np.abs(x) > reach,
        "top and bottom": np.abs(y) > reach,
        "left and bottom": (x < -0.9) | (y > 0.9),
    }[random.choices(list(_OUTLINE_PARTS), list(_OUTLINE_PARTS.values()))[0]]
    if random.random() < 0.22:
        period = random.choice([3, 4, 6, 8])
        printed = printed & (np.arange(len(x)) % period < random.uniform(0.2, 0.7) * period)
    ends = np.flatnonzero(np.diff(printed, prepend=False, append=False)).reshape(-1, 2)
    inset = random.choice([1, random.uniform(0.78, 0.96)])
    second = random.choices([None, "inside", "shadow"], [8, 1, 1])[0]
    for left, right in cells:
        centre = np.array([(left + right) / 2, bottom - height / 2])
        points = centre + outline * (inset * (right - left) / 2, height / 2)
        for first, last in ends:
            arc = points[first:last] if last > first + 1 else points[[first, first]]
            path(image, arc, thickness)
            if second == "inside":
                path(image, centre + 0.84 * (arc - centre), thickness)
        if second == "shadow":
            path(image, points[np.r_[85:97, 0:36]] + thickness, 2 * thickness)


def _tinted(
    random: Random, canvas: Canvas, cells: Sequence[Span], bottom: float, height: float, size: float
) -> None:
    """Grey cells on white, or white cells left in a grey ground."""
    image, outline = canvas.layer(SHADE), cell_outline(random)
    level = INK_LEVEL
    if random.random() < 0.55:
        margin, level = size * random.uniform(0.1, 0.8), 0
        corners = (
            (cells[0][0] - margin, bottom - height - margin),
            (cells[-1][1] + margin, bottom + margin),
        )
        cv2.rectangle(image, *np.array(corners, int).tolist(), INK_LEVEL, -1)
    inset = random.uniform(0.75, 0.93)
    for left, right in cells:
        half = inset * (right - left) / 2, height / 2
        points = ((left + right) / 2, bottom - height / 2) + outline * half
        cv2.fillConvexPoly(image, points.astype(np.int32), level)


def _hints(
    random: Random, canvas: Canvas, cells: Sequence[Span], bottom: float, height: float
) -> None:
    """Letters such as D D M M: pale inside the cells, or black above or below them."""
    place = random.choice(["inside", "inside", "below", "above"])
    letter = height * random.uniform(0.25, 0.65 if place == "inside" else 0.4)
    y = {
        "inside": bottom - (height - letter) * random.uniform(0.1, 0.6),
        "below": bottom + 1.25 * letter,
        "above": bottom - height - 0.25 * letter,
    }[place]
    image, font = canvas.layer(SHADE if place == "inside" else FRAME), cv2.FONT_HERSHEY_SIMPLEX
    scale = cv2.getFontScaleFromHeight(font, max(round(letter), 3), 1)
    for (left, right), hint in zip(cells, random.choice(_HINTS), strict=False):
        origin = round((left + right) / 2 - 0.4 * letter), round(y)
        cv2.putText(image, hint, origin, font, scale, INK_LEVEL, 2)


def _guides(
    random: Random, canvas: Canvas, cells: Sequence[Span], bottom: float, height: float, size: float
) -> None:
    """A dotted pattern to write over, like a seven-segment display, or a line across the middle."""
    image, dots = canvas.layer(SHADE), (size * random.uniform(0.12, 0.22), 0.1)
    top, middle, low = (bottom - height * part for part in (0.85, 0.5, 0.15))
    segments = random.random() < 0.6
    for left, right in cells:
        a, b = (left + (right - left) * part for part in (0.22, 0.78))
        for y in (top, middle, low) if segments else (middle,):
            rule(image, (a, y), (b, y), 1, dots)
        for x in (a, b) if segments else ():
            rule(image, (x, top), (x, low), 1, dots)


def draw_field_frame(
    random: Random, canvas: Canvas, span: Span, baseline: float, size: float, alone: bool
) -> None:
    """A line to write on, or one box round the whole field. If `alone`, a table's cell hugs it."""
    image, thickness = canvas.layer(FRAME), thickness_of(random, size)
    left = span[0] - size * random.uniform(0.05, 1.5)
    right = span[1] + size * random.uniform(0.05, 1.5 if alone else 4)
    bottom = baseline + size * random.triangular(-0.2, 0.5, 0.1)
    if random.random() < (0.25 if alone else 0.7):
        if random.random() < 0.25:  # the writer missed the line, which runs on well past the value
            bottom = baseline - size * random.uniform(0.1, 0.7)
            left, right = left - size * random.uniform(1.5, 6), right + size * random.uniform(2, 6)
        return rule(image, (left, bottom), (right, bottom), thickness, dash_of(random, size, 0.55))
    top, lean = baseline - size * random.uniform(0.95, 1.6), size * random.gauss(0, 0.04)
    corners = [(left, bottom), (right, bottom), (right + lean, top), (left + lean, top)]
    is_whole = random.random() < 0.35
    for side in range(4):
        if is_whole or random.random() < 0.6:
            start, end = np.array([corners[side - 1], corners[side]])
            # A wall that stood alone and ended with the writing would be a 1.
            beyond = (end - start) * random.uniform(0.3, 1) * (side % 2 == 0 and not is_whole)
            path(image, [start - beyond, end + beyond], thickness)
    return None

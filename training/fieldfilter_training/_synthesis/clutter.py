"""Ink that is no writing: ruled and squared paper, and a clerk's marks."""

import math
import string
from collections.abc import Sequence
from random import Random

import cv2
import numpy as np

from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter_training._synthesis.canvas import FRAME, HIGHLIGHT, MARK, Canvas

Point = tuple[float, float]
Span = tuple[float, float]
_SUBPIXEL = 3  # bits


def path(image: np.ndarray, points: Sequence[Point] | np.ndarray, thickness: int) -> None:
    fixed = (np.asarray(points) * 2**_SUBPIXEL).astype(np.int32)
    cv2.polylines(image, [fixed], False, INK_LEVEL, thickness, cv2.LINE_8, _SUBPIXEL)


def thickness_of(random: Random, size: float) -> int:
    return max(1, round(size * random.triangular(0.02, 0.11, 0.04)))


def rule(image: np.ndarray, start: Point, end: Point, thickness: int, dash: Span | None) -> None:
    """`dash` is the period in pixels, and the inked share of it."""
    if dash is None:
        return path(image, [start, end], thickness)
    count = max(2, round(math.dist(start, end) / dash[0]))
    starts = np.linspace(start, end, count)
    ends = starts + dash[1] * (starts[1] - starts[0])
    dashes = np.stack([starts, ends], axis=1).astype(np.int32)
    cv2.polylines(image, dashes, False, INK_LEVEL, thickness + (dash[1] < 0.2))
    return None


def dash_of(random: Random, size: float, probability: float) -> Span | None:
    if random.random() > probability:
        return None
    if random.random() < 0.55:
        return size * random.uniform(0.13, 0.4), random.uniform(0, 0.15)
    return size * random.uniform(0.25, 0.7), random.uniform(0.35, 0.7)


def draw_paper(random: Random, canvas: Canvas, baseline: float, pitch: float, slope: float) -> None:
    """Ruled lines `pitch` apart, or squares."""
    image, size, (height, width) = canvas.layer(FRAME), canvas.unit, canvas.shape
    squared = random.random() < 0.45
    thickness = max(1, thickness_of(random, size) - squared)
    dash = dash_of(random, size, 0.15)
    if squared:
        pitch = size * random.triangular(0.5, 2.2, 1.1)
    first = baseline + (
        random.uniform(0, pitch) if random.random() < 0.3 else random.gauss(0.06, 0.1) * size
    )
    slope += random.gauss(0, 0.008)
    for y in np.arange(first % pitch - 2 * pitch, height + 2 * pitch, pitch):
        rule(image, (0, y), (width, y + slope * width), thickness, dash)
    if squared or random.random() < 0.15:
        step, lean = pitch if squared else 12 * size, random.gauss(-slope, 0.02)
        for x in np.arange(random.uniform(0, step), width, step):
            rule(image, (x, 0), (x + lean * height, height), thickness, dash)


def draw_mark(random: Random, canvas: Canvas, span: Span, baseline: float, size: float) -> None:
    """What a clerk does to a number."""
    kind = random.choices(["highlight", "underline", "ring", "stamp"], [2, 3, 3, 7])[0]
    left, right = span[0] - size * random.uniform(0, 0.7), span[1] + size * random.uniform(0, 0.7)
    middle, thickness = baseline - size / 2, thickness_of(random, size) + random.randint(0, 1)
    if kind == "highlight":
        top, bottom = (middle + side * size * random.uniform(0.3, 0.95) for side in (-1, 1))
        tilt = random.gauss(0, 0.12 * size)
        corners = [(left, top), (right, top + tilt), (right, bottom + tilt), (left, bottom)]
        cv2.fillConvexPoly(canvas.layer(HIGHLIGHT), np.array(corners, np.int32), INK_LEVEL)
    elif kind == "stamp":
        centre = random.uniform(left - size, right + 2 * size), middle + random.gauss(0, size)
        draw_stamp(random, canvas.layer(MARK), centre, size)
    elif kind == "ring":
        angles = np.linspace(0, math.tau * random.uniform(0.95, 1.15), 40) + random.uniform(0, 7)
        growth = np.linspace(1, random.uniform(0.9, 1.12), len(angles))
        x = ((right - left) / 2 + size * random.uniform(0, 0.6)) * np.cos(angles) * growth
        y = size * random.uniform(0.65, 1.5) * np.sin(angles) * growth + random.gauss(0, 0.04) * x
        path(canvas.layer(MARK), np.column_stack([x + (left + right) / 2, y + middle]), thickness)
    else:
        level = baseline + 0.12 * size
        for again in range(random.choice([1, 1, 1, 2])):
            x = np.linspace(left, right, 12)
            start, end = (level + size * (random.gauss(0, 0.12) + 0.2 * again) for _ in range(2))
            y = np.linspace(start, end, 12) + 0.06 * size * random.random() * np.sin(x / size)
            path(canvas.layer(MARK), np.column_stack([x, y]), thickness)


def draw_stamp(random: Random, image: np.ndarray, centre: Point, size: float) -> None:
    letter = size * random.uniform(0.45, 1.15)
    stamp = np.zeros((round(7 * size), round(9 * size)), np.uint8)
    x, y = stamp.shape[1] // 2, stamp.shape[0] // 2
    thickness, widest = thickness_of(random, size) + 1, 0
    lines = random.choice([1, 1, 2, 3])
    for line in range(lines):
        text = "".join(random.choices(string.ascii_uppercase, k=random.randint(4, 9)))
        font = random.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_COMPLEX])
        weight = max(1, round(letter * random.uniform(0.07, 0.28)))
        scale = cv2.getFontScaleFromHeight(font, round(letter), 1)
        width = cv2.getTextSize(text, font, scale, weight)[0][0]
        origin = x - width // 2, round(y + letter * (1.5 * line - 0.75 * lines + 1.25))
        lettering = cv2.putText(np.zeros_like(stamp), text, origin, font, scale, INK_LEVEL, 1)
        stamp |= cv2.dilate(lettering, np.ones((weight // 2 + 1, weight // 2 + 1), np.uint8))
        widest = max(widest, width)
    half = (
        round(widest / 2 + 0.4 * letter),
        round(letter * (0.75 * lines + random.uniform(0.1, 0.6))),
    )
    if random.random() < 0.55:
        cv2.rectangle(
            stamp, (x - half[0], y - half[1]), (x + half[0], y + half[1]), INK_LEVEL, thickness
        )
    else:
        radius = round(size * random.uniform(1.3, 3.3))
        for ring in (radius, round(0.8 * radius))[: random.randint(1, 2)]:
            cv2.circle(stamp, (x, y), ring, INK_LEVEL, thickness)
    matrix = cv2.getRotationMatrix2D((x, y), random.choice([-1, 1]) * random.uniform(4, 35), 1)
    matrix[:, 2] += centre[0] - x, centre[1] - y
    np.maximum(image, cv2.warpAffine(stamp, matrix, image.shape[::-1]), out=image)

"""Write captions beside boxes, where they hide no other caption and little ink."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._types import Box

Colour = tuple[int, int, int]  # BGR

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_STEPS = 12  # how many captions' heights from its box one may go


class Caption(NamedTuple):
    text: str
    box: Box  # of what it names
    colour: Colour


def draw_captions(image: np.ndarray, captions: Sequence[Caption], line: int) -> list[Box]:
    """On a BGR image whose outlines are `line` wide. Gives the place of each."""
    if not captions:
        return []
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    ink = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((9, 9), np.uint8)) > 40
    for _, (x, y, width, height), _ in captions:
        ink[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = True
    busy = cv2.integral(ink.view(np.uint8))
    scale, pad = 0.6 * line, 2 * line
    places: list[Box] = []
    for text, box, colour in captions:
        (width, height), descent = cv2.getTextSize(text, _FONT, scale, line)
        place = _free_place(box, width + 2 * pad, height + descent + pad, busy, places)
        places.append(place)
        middle = np.add(place[:2], np.floor_divide(place[2:], 2))
        nearest = np.clip(middle, box[:2], np.add(box[:2], box[2:]))
        cv2.line(image, middle.tolist(), nearest.tolist(), colour, line, cv2.LINE_AA)
    for (text, _, colour), (x, y, width, height) in zip(captions, places, strict=True):
        cv2.rectangle(image, (x, y, width, height), colour, cv2.FILLED)
        origin = x + pad, y + pad // 2 + cv2.getTextSize(text, _FONT, scale, line)[0][1]
        cv2.putText(image, text, origin, _FONT, scale, (255, 255, 255), line, cv2.LINE_AA)
    return places


def _free_place(box: Box, width: int, height: int, busy: np.ndarray, taken: list[Box]) -> Box:
    """`busy` is the integral image of what had better stay in sight."""
    right, bottom = box.x + box.width, box.y + box.height
    level = box.y + (box.height - height) // 2
    offers = np.array([
        (x, y, step)
        for step in range(_STEPS)
        for gap in [step * (height + 1) + 1]
        for x, y in (
            (box.x, box.y - height - gap), (right - width, box.y - height - gap),
            (right + gap, level), (box.x, bottom + gap), (right - width, bottom + gap),
            (box.x - width - gap, level),
        )
    ])  # fmt: skip
    size = np.array(busy.shape[::-1]) - 1
    low = offers[:, :2].clip(0, np.maximum(size - (width, height), 0))
    high = np.minimum(low + np.array([width, height]), size)
    (x0, y0), (x1, y1) = low.T, high.T
    hidden = (busy[y1, x1] - busy[y0, x1] - busy[y1, x0] + busy[y0, x0]) / (width * height)
    placed = np.array(taken).reshape(-1, 1, 4)
    overprints = ((low < placed[..., :2] + placed[..., 2:]) & (placed[..., :2] < high)).all(axis=2)
    best = np.argmin(10 * overprints.sum(axis=0) + hidden + 0.03 * offers[:, 2])
    return Box(int(x0[best]), int(y0[best]), width, height)

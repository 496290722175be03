"""Find the print that says what each zone of a form is for: its labels, and a date's hints."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.features import scaling
from fieldfilter._locate.forms.printing import blurred, date_hints, unruled_ink, words_in
from fieldfilter._locate.forms.registration import warp
from fieldfilter._segment.paper import measure_darkness
from fieldfilter._types import Box, Page, enclose

_SHEET_PIXELS = 2_200_000  # a letter at 150 dpi, where small print can be told apart
_MAX_SIZE = 1.5  # of a label, against most of the form's type: neat handwriting is larger
_YARDSTICKS = 10  # so many words at least tell how well a page shows the form's print
# In heights of a zone.
_NEAR, _CAPTION, _MAX_SHOWN = 1.5, 0.35, 12


class Wording(NamedTuple):
    """Some of a form's words, and for each zone the indices of those that concern it."""

    boxes: np.ndarray  # (n, 4) in the form's image
    inks: list[np.ndarray]  # their blurred darkness, at about 150 dpi
    labels: list[list[int]]
    hints: list[list[int]]


def wording_of(page: Page, boxes: Sequence[Box]) -> Wording:
    zoom = math.sqrt(_SHEET_PIXELS / (page.image.size * page.pixel_aspect))
    scale = np.tile((zoom, zoom * page.pixel_aspect), 2)
    size = np.ceil(scale[:2] * (page.width, page.height)).astype(int).tolist()
    sheet = measure_darkness(warp(page.image, scaling(*1 / scale[:2]), size)).image
    ink, zones = unruled_ink(sheet), np.array(boxes) * scale
    words, typed = words_in(sheet, ink)
    if typed.any():
        typed &= words[:, 3] < _MAX_SIZE * np.percentile(words[typed, 3], 75)
    kept: dict[tuple[int, ...], int] = {}

    def keep(some: np.ndarray) -> list[int]:
        return [kept.setdefault(tuple(box), len(kept)) for box in some.tolist()]

    labels = [keep(words[mask]) for mask in _labels(zones, words, typed)]
    hints = [keep(date_hints(sheet, ink, Box(*zone))) for zone in zones.astype(int).tolist()]
    if len(kept) < _YARDSTICKS:
        keep(words[typed][:: max(typed.sum() // _YARDSTICKS, 1)])
    sheet = blurred(cv2.copyMakeBorder(sheet, 1, 1, 1, 1, cv2.BORDER_CONSTANT))
    inks = [sheet[y : y + height + 2, x : x + width + 2].copy() for x, y, width, height in kept]
    padded = np.add(np.reshape(list(kept), (-1, 4)), (-1, -1, 2, 2))
    return Wording(padded / scale, inks, labels, hints)


def _labels(zones: np.ndarray, words: np.ndarray, typed: np.ndarray) -> np.ndarray:
    """For each zone a mask of `words`: its caption, and the nearest phrases before and above it.

    Those after and below it count only if it has no other, but for a tick box.
    """
    left, top, width, height = words.T
    right, bottom, centre, middle = left + width, top + height, left + width / 2, top + height / 2
    x, y, across, down = zones.T[..., None]
    in_row, in_column = (y <= middle) & (middle < y + down), (right > x) & (left < x + across)
    inside = in_row & (x <= centre) & (centre < x + across)
    labels = inside & typed & (bottom < y + _CAPTION * down)
    in_line = 2 * np.abs(middle[:, None] - middle) + np.abs(height[:, None] - height) < height
    beside = in_line & (left[:, None] < right + 2 * height) & (right[:, None] > left - 2 * height)
    named = np.zeros_like(x, bool)
    for on_side, gaps, reach, always in (
        (in_row & (centre < x), x - right, np.inf, True),
        (in_column & (middle < y), y - bottom, np.inf, True),
        (in_row & (centre > x), left - x - across, _NEAR, across < 2 * down),
        (in_column & (middle > y), top - y - down, _NEAR / 2, False),
    ):
        on_side &= ~inside.any(axis=0)
        within = on_side & typed & (gaps < reach * down) & (always | ~named)
        named |= (within & (in_row | (gaps < _NEAR * down))).any(axis=1, keepdims=True)
        for zone in np.flatnonzero(within.any(axis=1)):
            phrase = np.arange(len(words)) == np.where(within[zone], gaps[zone], np.inf).argmin()
            while (more := beside[phrase].any(axis=0) & on_side[zone] & ~phrase).any():
                phrase |= more
            labels[zone] |= phrase
    return np.asarray(labels)


def with_label(zone: Box, labels: np.ndarray) -> Box:
    """What a person must see: `zone`, and those `labels` (n, 4) that are on its nearest side."""
    x, y, width, height = zone
    left, middle = labels[:, 0], labels[:, 1] + labels[:, 3] / 2
    in_row = (y <= middle) & (middle < y + height)
    sides = in_row & (left > x), (y - height < middle) & (middle < y), in_row
    shown = labels[next(filter(np.any, sides), in_row) & (left > x - _MAX_SHOWN * height)]
    box, margin = enclose([(x, y, width + height, height), *shown]), height // 4
    return Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)

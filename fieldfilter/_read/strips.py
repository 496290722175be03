"""From regions to number strips: a number that the member cut short or split is read to its ends.

Lengths are in heights of the band.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._locate.grouping import band_of, components_under, expected_digits
from fieldfilter._locate.work import PageWork, parts_of
from fieldfilter._pool.detector import PageFeatures
from fieldfilter._pool.recognizer import WORD, Band, Frames, Recognizer
from fieldfilter._read.lattice import Lattice, best_path, from_probabilities
from fieldfilter._segment.layout import Layout
from fieldfilter._types import Region

# A region is read if it may hold this share of a field's digits, less half a digit; or three.
_WORTH_READING, _ALWAYS_WORTH_READING = 0.75, 3.0
_CONTEXT = 2.6  # read to each side of a number
_LONGEST_STEP = 2.3  # from one character of a number to the next
HALF_CHARACTER = 0.35
_LIKE_HEIGHTS = 1.5  # the recognizer reads digits that are up to this much off their size
_GROWTH, _MAX_ROUNDS = 5.0, 8
_MAX_CAPITALS = 3  # in a row, in a postcode or a currency; more are a word


class NumberStrip(NamedTuple):
    layout: Layout
    band: Band  # of the number's own ink
    left: float  # these two take in the characters round it, but no other number
    right: float
    lattice: Lattice
    pen: np.ndarray  # (2, frames) columns, and the logit of being handwritten there
    ink: np.ndarray  # (n, 4) the boxes of the components round it
    parts: np.ndarray  # its own components, among the layout's
    seconds: float


def number_strips(work: PageWork, regions: Sequence[Region], min_digits: int) -> list[NumberStrip]:
    """Of the regions that may hold so many digits, from the top of the page down. None overlap."""
    needed = min(_WORTH_READING * min_digits - 0.5, _ALWAYS_WORTH_READING)
    worth = []
    for region in regions:
        parts = parts_of(region)
        scores = np.array([component.score for component in region.components])
        if (digits := expected_digits(work.features, parts, scores)) >= needed:
            worth.append((digits, band_of(work.features, parts, scores)))

    def extended(band: Band) -> tuple[Band, NumberStrip]:
        return work.once(("strip", band), lambda: _read_to_the_ends(work, band))

    # Only lines near each other are compared, so that time grows with the regions alone.
    rows: dict[int, list[tuple[Band, NumberStrip]]] = {}
    for _, band in sorted(worth, reverse=True):
        row = round((band.top + band.height / 2) / work.features.layout.writing_height)
        near = [own for offset in (-1, 0, 1) if (own := rows.get(row + offset))]
        if any(_covers(other, band) for own in near for other, _ in own):
            continue
        whole, strip = extended(band)
        for own in near:
            for place in reversed(range(len(own))):
                if _overlap(own[place][0], whole):
                    both = own.pop(place), (whole, strip)
                    left, right = min(b.left for b, _ in both), max(b.right for b, _ in both)
                    # The other may be of a flourish or a word, and no guide to the digits' height.
                    best, _ = max(both, key=lambda one: _digits_read(one[1]))
                    whole, strip = extended(best._replace(left=left, right=right))
        rows.setdefault(row, []).append((whole, strip))
    return [strip for row in sorted(rows) for _, strip in sorted(rows[row], key=lambda one: one[0])]


def _overlap(a: Band, b: Band) -> bool:
    apart = abs(a.top + a.height / 2 - b.top - b.height / 2)
    return apart < 0.5 * max(a.height, b.height) and a.left < b.right and b.left < a.right


def _covers(outer: Band, inner: Band) -> bool:
    slack = 2 * HALF_CHARACTER * outer.height
    return (
        _overlap(outer, inner)
        and 1 / _LIKE_HEIGHTS < outer.height / inner.height < _LIKE_HEIGHTS
        and outer.left - slack < inner.left
        and inner.right < outer.right + slack
    )


def _digits_read(strip: NumberStrip) -> int:
    return sum(map(str.isdecimal, best_path(strip.lattice)[0]))


def _read_to_the_ends(work: PageWork, band: Band) -> tuple[Band, NumberStrip]:
    """The region's band, made as wide as its number; and the strip."""
    start, size = time.perf_counter(), band.height
    recognizer, page = work.pool.recognizer, work.features
    view = band._replace(left=band.left - _CONTEXT * size, right=band.right + _CONTEXT * size)
    for _ in range(_MAX_ROUNDS):
        frames = recognizer(page.layout, view)
        text, columns = best_path(lattice := lattice_of(recognizer, frames))
        first, last = _number_round(text, columns, band)
        grow_left = first <= last and columns[first] - view.left < _LONGEST_STEP * size
        grow_right = first <= last and view.right - columns[last] < _LONGEST_STEP * size
        if not grow_left and not grow_right:
            break
        view = view._replace(
            left=view.left - grow_left * _GROWTH * size,
            right=view.right + grow_right * _GROWTH * size,
        )

    half, whole, (left, right), digits = HALF_CHARACTER * size, band, view[:2], band
    if first <= last:
        # Another number may be cut off by the strip's end, so it is left to its own region.
        places = [place for place, character in enumerate(text) if character.isdecimal()]
        before = max((columns[place] for place in places if place < first), default=-np.inf)
        after = min((columns[place] for place in places if place > last), default=np.inf)
        low, high = columns[first], columns[last]
        left = max(low - _CONTEXT * size, min(before + 2 * half, low - half))
        right = min(high + _CONTEXT * size, max(after - 2 * half, high + half))
        whole = band._replace(left=min(band.left, low - half), right=max(band.right, high + half))
        own = [columns[place] for place in places if first <= place <= last]
        digits = band._replace(left=own[0] - half, right=own[-1] + half)

    band, ink, parts = _measured(page, whole, digits, left, right)
    lattice = [frame for frame in lattice if left <= frame.column < right]
    pen, seconds = np.stack([frames.columns, frames.handwritten]), time.perf_counter() - start
    strip = NumberStrip(page.layout, band, left, right, lattice, pen, ink, parts, seconds)
    return whole, strip


def _measured(
    page: PageFeatures, whole: Band, digits: Band, left: float, right: float
) -> tuple[Band, np.ndarray, np.ndarray]:
    """The band as wide as its ink and as tall as its digits; the ink round it; and its own."""
    slope, size = page.layout.slope, whole.height
    x, y, width, height = page.bodies.T
    off = y + height / 2 - whole.top - size / 2 - slope * x
    near = np.flatnonzero((x < right) & (x + width > left) & (abs(off) < _CONTEXT * size))
    ink = page.bodies[near]
    parts, tall = (near[components_under(ink, slope, own)] for own in (whole, digits))
    if not len(parts):  # its region was a mark that lies across the line
        middle = (whole.left + whole.right) / 2
        parts = np.argmin(np.hypot(x + width / 2 - middle, off), keepdims=True)
    band = band_of(page, tall, np.ones(len(tall))) if len(tall) else whole
    ends = float(x[parts].min()), float((x + width)[parts].max())
    return band._replace(left=ends[0], right=ends[1]), ink, parts


def lattice_of(recognizer: Recognizer, frames: Frames) -> Lattice:
    return from_probabilities(frames.columns, frames.probabilities, recognizer.entry.alphabet)


def _number_round(text: str, columns: list[float], band: Band) -> tuple[int, int]:
    """The places of the digits inside the band, and of the characters that go on from them."""
    half = HALF_CHARACTER * band.height
    inside = [
        place
        for place, character in enumerate(text)
        if character.isdecimal() and band.left - half <= columns[place] <= band.right + half
    ]
    if not inside:
        return 0, -1

    def end(place: int, others: Sequence[int]) -> int:
        last, capitals = place, 0
        for other in others:
            capitals = 0 if text[other].isdecimal() else capitals + text[other].isalpha()
            far = abs(columns[other] - columns[last]) > _LONGEST_STEP * band.height
            if text[other] == WORD or far or capitals > _MAX_CAPITALS:
                break
            last = last if text[other] == " " else other
            place = other if text[other].isalnum() else place
        return place

    return end(inside[0], range(inside[0] - 1, -1, -1)), end(
        inside[-1], range(inside[-1] + 1, len(text))
    )

"""From regions to whole numbers: those that the member cut short or split are read to their ends.

Lengths are in heights of the band.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._fields.hypotheses import best_path
from fieldfilter._pool.dropout import Dropout
from fieldfilter._pool.recognizer import WORD, Band, Frames
from fieldfilter._regions.grouping import band_of, expected_digits
from fieldfilter._regions.work import PageWork, parts_of, work_of
from fieldfilter._types import FilterResult

# A region is read if it may hold this share of a field's digits, less half a digit; or three.
_WORTH_READING, _ALWAYS_WORTH_READING = 0.75, 3.0
_CONTEXT = 2.6  # read to each side of a number
_LONGEST_STEP = 2.3  # from one character of a number to the next
HALF_CHARACTER = 0.35
_GROWTH, _MOST_ROUNDS = 5.0, 8
_DOUBT_WEIGHT = 3.0  # a digit that is under 70% sure then counts against a reading
_MOST_CAPITALS = 3  # in a row, in a postcode or a currency; more are a word


class Extended(NamedTuple):
    band: Band  # the region's, made as wide as its number
    digits: np.ndarray  # the columns of those that the recognizer sees
    left: float  # these two take in the characters round them, but no other number
    right: float
    frames: Frames
    dropout: Dropout | None  # of another ink that crosses it
    seconds: float


def extend_regions(result: FilterResult, least_digits: int) -> list[Extended]:
    """The regions that may hold so many digits, from the top of the page down. None overlap."""
    work = work_of(result)
    needed = min(_WORTH_READING * least_digits - 0.5, _ALWAYS_WORTH_READING)
    worth = []
    for region in result.regions:
        parts = parts_of(region)
        scores = np.array([component.score for component in region.components])
        if (digits := expected_digits(work.features.bodies[parts], scores)) >= needed:
            worth.append((digits, band_of(work.features, parts, scores)))

    # Only lines near each other are compared, so that time grows with the regions alone.
    rows: dict[int, list[Extended]] = {}
    for _, band in sorted(worth, reverse=True):
        row = round((band.top + band.height / 2) / work.features.layout.writing_height)
        near = [own for offset in (-1, 0, 1) if (own := rows.get(row + offset))]
        if any(_covers(other.band, band) for own in near for other in own):
            continue
        extended = _extended(work, band)
        for own in near:
            for place in reversed(range(len(own))):
                if _overlap(own[place].band, extended.band):
                    other, new = own.pop(place).band, extended.band
                    both = other._replace(
                        left=min(other.left, new.left), right=max(other.right, new.right)
                    )
                    extended = _extended(work, both)
        rows.setdefault(row, []).append(extended)
    return [one for row in sorted(rows) for one in sorted(rows[row], key=lambda one: one.left)]


def _overlap(a: Band, b: Band) -> bool:
    apart = abs(a.top + a.height / 2 - b.top - b.height / 2)
    return apart < 0.5 * max(a.height, b.height) and a.left < b.right and b.left < a.right


def _covers(outer: Band, inner: Band) -> bool:
    slack = 2 * HALF_CHARACTER * outer.height
    return (
        _overlap(outer, inner)
        and outer.left - slack < inner.left
        and inner.right < outer.right + slack
    )


def _extended(work: PageWork, band: Band) -> Extended:
    return work.once(("extended", band), lambda: _read_to_the_ends(work, band))


def _read_to_the_ends(work: PageWork, band: Band) -> Extended:
    start, size = time.perf_counter(), band.height
    recognizer, layout = work.pool.recognizer, work.features.layout
    strip = band._replace(left=band.left - _CONTEXT * size, right=band.right + _CONTEXT * size)
    dropout: Dropout | None = None
    frames = recognizer(layout, strip)
    if ways := recognizer.dropouts(layout, band):
        readings = [(frames, dropout), *((recognizer(layout, strip, way), way) for way in ways)]
        alphabet = recognizer.entry.alphabet
        frames, dropout = max(readings, key=lambda one: _legibility(one[0], alphabet))
    for grown in range(_MOST_ROUNDS):
        frames = recognizer(layout, strip, dropout) if grown else frames
        text, columns = best_path(frames, recognizer.entry.alphabet)
        first, last = _number_round(text, columns, band)
        if first > last:
            return Extended(
                band,
                columns[:0],
                band.left,
                band.right,
                frames,
                dropout,
                time.perf_counter() - start,
            )
        grow_left = columns[first] - strip.left < _LONGEST_STEP * size
        grow_right = strip.right - columns[last] < _LONGEST_STEP * size
        if not grow_left and not grow_right:
            break
        strip = strip._replace(
            left=strip.left - grow_left * _GROWTH * size,
            right=strip.right + grow_right * _GROWTH * size,
        )

    # Another number may be cut off by the strip's end, so it is left to its own region.
    others = [place for place, character in enumerate(text) if character.isdecimal()]
    before = max((columns[place] for place in others if place < first), default=-np.inf)
    after = min((columns[place] for place in others if place > last), default=np.inf)
    half = HALF_CHARACTER * size
    left = max(columns[first] - _CONTEXT * size, min(before + 2 * half, columns[first] - half))
    right = min(columns[last] + _CONTEXT * size, max(after - 2 * half, columns[last] + half))
    ends = min(band.left, columns[first] - half), max(band.right, columns[last] + half)
    whole = band._replace(left=float(ends[0]), right=float(ends[1]))
    digits = columns[[place for place in others if first <= place <= last]]
    return Extended(
        whole, digits, float(left), float(right), frames, dropout, time.perf_counter() - start
    )


def _legibility(frames: Frames, alphabet: Sequence[str]) -> float:
    """How many digits are read, less the doubt about which they are."""
    text, columns = best_path(frames, alphabet)
    digits = columns[[character.isdecimal() for character in text]]
    own = frames.probabilities[np.searchsorted(frames.columns, digits)]
    return float((1 + _DOUBT_WEIGHT * np.log(own.max(axis=1) / own[:, 1:].sum(axis=1))).sum())


def _number_round(text: str, columns: np.ndarray, band: Band) -> tuple[int, int]:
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
            if text[other] == WORD or far or capitals > _MOST_CAPITALS:
                break
            last = last if text[other] == " " else other
            place = other if text[other].isalnum() else place
        return place

    return end(inside[0], range(inside[0] - 1, -1, -1)), end(
        inside[-1], range(inside[-1] + 1, len(text))
    )

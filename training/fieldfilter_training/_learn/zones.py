"""Which candidate is each column's zone, by the evidence of all of a form's pages together.

One page proves little: a 7 stands in many places, and a misread value in none. Evidence is the log
odds that a candidate holds what was keyed, empty keys included, against its doing so by chance.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._locate.forms.features import corners_of
from fieldfilter._locate.forms.placement import Placement
from fieldfilter._pool.zone_reader import ZoneReader
from fieldfilter._read.windows import view_of
from fieldfilter._types import Box, Page, Zone
from fieldfilter_training._autolabel.alignment import evidence, telling_frames, text_probability
from fieldfilter_training._learn.candidates import Candidates, Copy, chains, overlap_share

MIN_EVIDENCE = 7.5  # about the log of the number of places that are tried
SLIPS = 0.1  # the share of pages whose key is wrong, or whose ink is illegible
_MUCH, _BEYOND_MUCH = 5.0, 0.3  # a long value adds at this rate, since its digits are not random
_MIN_SUPPORT = 0.35  # of a column's values
_IN_ORDER = 1.5  # the evidence in a cell's following its neighbour's, as their columns do
_NEARLY = 0.75  # of the best evidence: enough for a printed frame to win over bare writing
_MIN_INK = 8  # pixels; a candidate with less added is not read


class Found(NamedTuple):
    zones: dict[str, Box]
    strays: dict[str, list[int]]  # for each zone, the copies whose value is not in it


def read_boxes(
    shared: tuple[ZoneReader, np.ndarray, Sequence[Box]], copy: Copy
) -> list[np.ndarray]:
    """By a reader, against a blank: each box's telling frames. None where nothing was added."""
    reader, blank, boxes = shared
    page, form = Page(255 - copy.darkness), Placement("", (), Page(255 - blank), False)
    zones = [
        Zone("", corners_of(*box) + 0.5, on_form=box)
        for box in boxes
        if copy.ink[max(box.y, 0) : box.y + box.height, max(box.x, 0) : box.x + box.width].sum()
        >= _MIN_INK
    ]
    read = reader([view_of(page, zone, form).window for zone in zones])
    frames = {z.on_form: f.probabilities for z, f in zip(zones, read, strict=True)}
    silence = np.zeros((0, len(reader.alphabet)))
    return [telling_frames(frames[b], reader.alphabet) if b in frames else silence for b in boxes]


def page_evidence(
    frames: np.ndarray, alphabet: Sequence[str], values: Sequence[Sequence[str]], filled: float
) -> float:
    """That one candidate of one page holds what was keyed, in a column that is so often filled."""
    digits = frames[:, [text.isdecimal() for text in alphabet]].sum()
    if not values:  # a written zero is often not keyed
        empty = np.prod(
            1 - frames[:, [text in tuple("123456789") for text in alphabet]].sum(axis=1)
        )
        return float(np.log((1 - SLIPS) * empty / (1 - filled) + SLIPS))
    spellings = [text for value in values for text in value if len(text) <= 2 * digits + 2]
    odds = [evidence(text_probability(frames, alphabet, text), text) for text in spellings]
    best = float(np.logaddexp(max(odds, default=-np.inf) - np.log(filled), np.log(SLIPS)))
    return min(best, _MUCH + _BEYOND_MUCH * (best - _MUCH))


def find_zones(
    copies: Sequence[Copy],
    frames: Sequence[Sequence[np.ndarray]],
    alphabet: Sequence[str],
    candidates: Candidates,
    columns: Sequence[str],
) -> Found:
    """`frames` has what each copy reads at each candidate, the framed ones first."""
    boxes = candidates.framed + candidates.written
    if not (boxes and columns):
        return Found({}, {})
    table = np.zeros((len(columns), len(boxes), len(copies)))
    has_value = np.array([[bool(copy.values.get(name)) for copy in copies] for name in columns])
    for row, name in enumerate(columns):
        keyed = [page for page, copy in enumerate(copies) if name in copy.values]
        filled = (has_value[row].sum() + 0.5) / (len(keyed) + 1)
        for page in keyed:
            values = copies[page].values[name]
            table[row, :, page] = [page_evidence(f, alphabet, values, filled) for f in frames[page]]
    supports = (table > 1) & has_value[:, None]
    needed = np.maximum(2, _MIN_SUPPORT * has_value.sum(axis=1, keepdims=True))
    totals = table.sum(axis=2)
    totals = np.where(supports.sum(axis=2) >= needed, totals, totals.clip(max=MIN_EVIDENCE - 1))
    # A frame holds all that anyone will write, and so is the better zone.
    is_framed = np.arange(len(boxes)) < len(candidates.framed)
    totals = np.where(is_framed | (totals < MIN_EVIDENCE / _NEARLY), totals, totals * _NEARLY)
    places = {box: place for place, box in enumerate(boxes)}
    tables = [*chains(candidates.framed, 1, 1), *chains(candidates.cells, 0, 1)]
    chosen = assign(totals, boxes, [[places[box] for box in chain] for chain in tables])
    return Found(
        {columns[row]: boxes[chosen[row]] for row in sorted(chosen)},
        {
            columns[row]: np.flatnonzero(has_value[row] & ~supports[row, place]).tolist()
            for row, place in chosen.items()
        },
    )


def assign(
    totals: np.ndarray, boxes: Sequence[Box], tables: Sequence[Sequence[int]]
) -> dict[int, int]:
    """Give columns (rows of `totals`) boxes that do not overlap, the best supported first.

    `tables` lists boxes that follow each other. Where columns do too, the order gives away those
    that are seldom or never filled.
    """
    chosen: dict[int, int] = {}

    def is_free(row: int, place: int) -> bool:
        box, taken = boxes[place], (boxes[other] for other in chosen.values())
        shares = (max(overlap_share(box, other), overlap_share(other, box)) for other in taken)
        return row not in chosen and max(shares, default=0) < 0.4

    for _, run in sorted(_runs(totals, tables), reverse=True):
        if all(is_free(*pair) for pair in run):
            chosen.update(run)
    best = totals.max(axis=1, initial=0)
    # Of two that are about as good the wider, since the end of a comb may have had no digit yet.
    pairs = [
        (best[row], value > 0.9 * best[row], boxes[place].width, row, place)
        for (row, place), value in np.ndenumerate(totals)
        if value >= MIN_EVIDENCE
    ]
    for *_, row, place in sorted(pairs, reverse=True):
        if is_free(row, place):
            chosen[row] = place
    return chosen


def _runs(
    totals: np.ndarray, tables: Sequence[Sequence[int]]
) -> Iterator[tuple[float, list[tuple[int, int]]]]:
    """For each table and offset, the stretch of columns that gains most there, if two are sure."""
    elsewhere = (totals.max(axis=1, initial=0) - MIN_EVIDENCE).clip(0)
    for places in tables:
        for offset in range(2 - len(totals), len(places) - 1):
            rows = range(max(-offset, 0), min(len(totals), len(places) - offset))
            pairs = [(row, places[row + offset]) for row in rows]
            sums = np.cumsum(
                [0, *(totals[pair] + _IN_ORDER - elsewhere[pair[0]] for pair in pairs)]
            )
            end = int(np.argmax(sums - np.minimum.accumulate(sums)))
            run = pairs[int(np.argmin(sums[: end + 1])) : end]
            if sum(totals[pair] >= MIN_EVIDENCE for pair in run) >= 2:
                yield float(sum(totals[pair] + _IN_ORDER for pair in run)), run

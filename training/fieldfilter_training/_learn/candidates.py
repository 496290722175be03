"""Where on a form a field may be: its own cells, combs and lines, and wherever people wrote."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.printing import block, ink_of, runs
from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter._types import Box, enclose
from fieldfilter_training._learn.blank import quantiles

_FAINTEST = 0.15 * INK_LEVEL
# In shares of the sheet's longer side.
_MIN_CELL, _MAX_CELL, _MIN_RULE = 0.008, 0.12, 0.03
_MIN_RECTANGULAR = 0.75  # the share of its bounds that a cell fills
_SAME_BOX = 0.85
# In heights of a cell, or of the writing.
_MAX_COMB_CELL, _COMB_GAPS, _WORD_GAPS = 1.5, (0.35, 1.5), (1.0, 3.0)
_ROOM_ABOVE, _ROOM_BESIDE, _MAX_WIDTH = 0.3, 2.5, 30


class Copy(NamedTuple):
    """A filled page, in the form's pixels."""

    darkness: np.ndarray
    ink: np.ndarray  # what it adds to the blank
    values: Mapping[str, Sequence[Sequence[str]]]  # of each keyed column, in all their spellings


class Candidates(NamedTuple):
    cells: list[Box]
    framed: list[Box]  # the cells, and the combs that they make
    written: list[Box]  # round writing that recurs, with the room that the form leaves there


def added_ink(darkness: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """A 0/1 mask of the strokes that a copy has and its blank lacks."""
    printed = cv2.dilate(ink_of(blank), block(5, 5))
    added = cv2.subtract(darkness, cv2.dilate(blank, block(3, 3))) * (1 - printed)
    ink = ink_of(added, _FAINTEST)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    # Bolder print leaves slivers along its edges, and paper has specks.
    clear = (ink > cv2.dilate(printed, block(3, 3))) & (added > 1.5 * _FAINTEST)
    solid = np.bincount(labels[clear], minlength=count) >= np.maximum(4, 0.1 * stats[:, 4])
    strokes = solid.view(np.uint8).take(labels)
    # They are joined again across the print that cut them.
    return np.asarray(strokes | (cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, block(7, 7)) & printed))


def find_candidates(blank: np.ndarray, copies: Sequence[Copy]) -> Candidates:
    """From the darkness of a form, and of filled copies that lie on it."""
    side = max(blank.shape)
    length, short = round(_MIN_RULE * side) | 1, _MIN_CELL * side
    # The blank has gaps where some photo was dim or cut off, and the usual copy has not.
    usual, printed = (
        ink_of(quantiles([copy.darkness for copy in copies], 0.5)[0], _FAINTEST),
        ink_of(blank),
    )
    level = cv2.morphologyEx(runs(usual, length), cv2.MORPH_CLOSE, block(1, length))
    upright = runs(usual, length, vertical=True)
    rules = level | cv2.morphologyEx(upright, cv2.MORPH_CLOSE, block(length, 1))
    frames = rules | runs(printed, short) | runs(printed, short, vertical=True)
    cells = _distinct([*_cells(rules), *_cells(frames)])
    teeth = [cell for cell in cells if cell.width < _MAX_COMB_CELL * cell.height]
    combs = [enclose(row) for gap in _COMB_GAPS for row in chains(teeth, 0, gap)]
    words = printed > cv2.dilate(level, block(3, 3))
    marks = [_marks(copy.ink) for copy in copies]
    written = [
        _with_room(box, cells, level, words)
        for gap in _WORD_GAPS
        for box in _recurring([_phrases(boxes, blank.shape, gap) for boxes in marks])
    ]
    framed = _distinct(cells + combs)
    return Candidates(cells, framed, _distinct(framed + written)[len(framed) :])


def overlap_share(a: Box, b: Box) -> float:
    """The share of `b` that lies in `a`."""
    sides = (max(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    return math.prod(sides) / (b.width * b.height)


def _distinct(boxes: Sequence[Box]) -> list[Box]:
    kept: list[Box] = []
    for box in boxes:
        likeness = (min(overlap_share(box, old), overlap_share(old, box)) for old in kept)
        is_a_zone = min(box[2:]) >= 8 and 0.5 < box.width / box.height < _MAX_WIDTH
        if is_a_zone and max(likeness, default=0) < _SAME_BOX:
            kept.append(box)
    return kept


def chains(boxes: Sequence[Box], axis: int, max_gap: float) -> list[list[Box]]:
    """Rows (axis 0) or stacks (axis 1) of boxes in line, at most `max_gap` heights apart."""
    found: list[list[Box]] = []
    across = 1 - axis
    for box in sorted(boxes, key=lambda box: box[axis]):
        for chain in found:
            last = chain[-1]
            gap = (box[axis] - last[axis] - last[axis + 2]) / min(box.height, last.height)
            offsets = box[across] - last[across], box[across + 2] - last[across + 2]
            if -0.5 < gap < max_gap and max(map(abs, offsets)) < 0.3 * last[across + 2]:
                chain.append(box)
                break
        else:
            found.append([box])
    return found


def _cells(lines: np.ndarray) -> Iterator[Box]:
    """The paper that lines enclose, up to the lines' middles."""
    paper = 1 - cv2.dilate(lines, block(3, 3))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(paper, connectivity=4)
    side = max(lines.shape)
    for label, (x, y, width, height, _) in enumerate(stats.tolist()):
        if label and min(width, height) + 4 >= _MIN_CELL * side and height < _MAX_CELL * side:
            paper = labels[y : y + height, x : x + width] == label
            # Medians, since a photo's cells are a little askew.
            top, bottom = (np.median(rows.argmax(axis=0)) for rows in (paper, paper[::-1]))
            left, right = (np.median(row.argmax(axis=1)) for row in (paper, paper[:, ::-1]))
            inner = width - left - right, height - top - bottom
            if paper.sum() > _MIN_RECTANGULAR * np.prod(inner) and min(inner) >= 6:
                yield enclose([(x + left - 2, y + top - 2, inner[0] + 4, inner[1] + 4)])


def _marks(ink: np.ndarray) -> np.ndarray:
    """The boxes (n, 4) of the components that are about as tall as a copy's writing."""
    stats = cv2.connectedComponentsWithStats(ink)[2][1:]
    stats = stats[(stats[:, 3] >= 8) & (stats[:, 3] < _MAX_CELL * max(ink.shape) / 2)]
    usual = np.median(np.repeat(stats[:, 3], np.sqrt(stats[:, 4]).astype(int))) if len(stats) else 0
    return np.asarray(stats[(stats[:, 3] > 0.4 * usual) & (stats[:, 3] < 3 * usual), :4])


def _phrases(marks: np.ndarray, shape: tuple[int, ...], max_gap: float) -> list[Box]:
    """Only the marks' middles are joined, so that a tail does not tie two lines together."""
    middles = np.zeros(shape, np.uint8)
    for x, y, width, height in marks.tolist():
        reach, rows = round(max_gap * height / 2), slice(y + height // 4, y + height - height // 4)
        middles[rows, max(x - reach, 0) : x + width + reach] = 1
    owners = cv2.connectedComponents(middles)[1][marks[:, 1] + marks[:, 3] // 2, marks[:, 0]]
    return [enclose(marks[owners == owner].tolist()) for owner in np.unique(owners)]


def _recurring(phrases: Sequence[Sequence[Box]]) -> Iterator[Box]:
    """Round the phrases that several copies have in one place, less the odd tail."""
    copies = np.repeat(np.arange(len(phrases)), [len(boxes) for boxes in phrases])
    x, y, width, height = np.reshape([box for boxes in phrases for box in boxes], (-1, 4)).T
    middle, free = y + height / 2, np.ones(len(x), bool)
    for seed in np.argsort(-width / height):
        near = (
            free & (abs(middle - middle[seed]) < 0.6 * height[seed]) & (height < 2 * height[seed])
        )
        near &= (x < x[seed] + width[seed]) & (x + width > x[seed])
        if free[seed] and len(set(copies[near])) >= max(2, len(phrases) // 4):
            free &= ~near
            left, top = x[near].min(), np.quantile(y[near], 0.2)
            right, bottom = (x + width)[near].max(), np.quantile((y + height)[near], 0.8)
            yield enclose([(left, top, right - left, bottom - top)])


def _with_room(writing: Box, cells: Sequence[Box], level: np.ndarray, words: np.ndarray) -> Box:
    """The cells that writing lies in; or else its line, or some clear paper, up to any print."""
    x, y, width, height = writing
    around = [c for c in cells if overlap_share(writing, c) + overlap_share(c, writing) > 0.5]
    around = [cell for cell in around if cell.height < 2.5 * height]
    if around and overlap_share(enclose(around), writing) > 0.8:
        return enclose(around)
    floor = level[y + height // 2 : y + height + height // 2].sum(axis=0) > 0
    blocked = words[y + height // 4 : y + height - height // 4].sum(axis=0) > 0.1 * height

    is_on_a_line = floor[x : x + width].mean() > 0.7

    def reach(path: np.ndarray) -> int:
        room = np.append(floor[path], False).argmin() if is_on_a_line else _ROOM_BESIDE * height
        return min(int(room), int(np.append(blocked[path], True).argmax()))

    before, after = reach(np.arange(x)[::-1]), reach(np.arange(x + width, len(floor)))
    top, bottom = max(y - _ROOM_ABOVE * height, 0), min(y + (1 + _ROOM_ABOVE) * height, len(level))
    return enclose([(x - before, top, before + width + after, bottom - top)])

"""Make numbers of labels that have a box for each digit."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from fieldfilter._io.datasets.numbers import Number
from fieldfilter._io.datasets.schema import Bbox
from fieldfilter._types import enclose

_WIDEST_DIGIT = 1.1  # in its own heights
_WIDEST_GAP = 0.6  # inside a number, in heights of the taller neighbour
_LEAST_SHARED = 0.4  # of the shorter neighbour's height, on one line


class _Grid:
    """Finds the boxes near a box without looking at the others."""

    def __init__(self, boxes: Sequence[Bbox]) -> None:
        # With the root mean square for a side, the boxes cover a few cells each on average.
        self._side = max(
            1.0, math.hypot(*(max(box[2:]) for box in boxes)) / math.sqrt(len(boxes) or 1)
        )
        self._cells: dict[tuple[int, int], list[int]] = defaultdict(list)
        for position, box in enumerate(boxes):
            for cell in self._under(box):
                self._cells[cell].append(position)

    def near(self, box: Bbox) -> set[int]:
        """The positions of every box that touches `box`, and of some more."""
        return {position for cell in self._under(box) for position in self._cells.get(cell, ())}

    def _under(self, box: Bbox) -> Iterator[tuple[int, int]]:
        columns, rows = (
            range(int(box[i] // self._side), int((box[i] + box[i + 2]) // self._side) + 1)
            for i in (0, 1)
        )
        return product(columns, rows)


def is_one_digit(number: Number) -> bool:
    if number.loose:
        return False
    return len(number.text) == 1 if number.text else number.box[2] < _WIDEST_DIGIT * number.box[3]


def without_nested_digits(numbers: Sequence[Number]) -> list[Number]:
    """Where both a number and its digits have boxes, keep the number."""
    long = [number.box for number in numbers if not number.loose and not is_one_digit(number)]
    grid = _Grid(long)

    def is_nested(digit: Number) -> bool:
        x, y = (digit.box[i] + digit.box[i + 2] / 2 for i in (0, 1))
        around = (long[position] for position in grid.near((x, y, 0, 0)))
        return any(0 < x - box[0] < box[2] and 0 < y - box[1] < box[3] for box in around)

    return [number for number in numbers if not (is_one_digit(number) and is_nested(number))]


def join_digits(numbers: Sequence[Number]) -> list[Number]:
    """Join boxes of single digits that follow each other closely on a line."""
    digits = sorted((n for n in numbers if not n.loose), key=lambda number: number.box[0])
    reaches = [_reach(digit.box) for digit in digits]
    grid = _Grid(reaches)
    runs: list[list[Number]] = []
    run_ending_at: dict[int, int] = {}
    for position, digit in enumerate(digits):
        ends = filter(run_ending_at.__contains__, grid.near(reaches[position]))
        if before := [end for end in ends if _follows(digits[end].box, digit.box)]:
            run = run_ending_at.pop(min(before, key=run_ending_at.__getitem__))
        else:
            run = len(runs)
            runs.append([])
        runs[run].append(digit)
        run_ending_at[position] = run
    return [number for number in numbers if number.loose] + [_joined(run) for run in runs]


def _reach(box: Bbox) -> Bbox:
    x, y, width, height = box
    return x - _WIDEST_GAP * height, y, width + 2 * _WIDEST_GAP * height, height


def _follows(last: Bbox, box: Bbox) -> bool:
    shared = min(last[1] + last[3], box[1] + box[3]) - max(last[1], box[1])
    shorter, taller = sorted((last[3], box[3]))
    return shared > _LEAST_SHARED * shorter and box[0] - (last[0] + last[2]) < _WIDEST_GAP * taller


def _joined(run: list[Number]) -> Number:
    texts = [digit.text or "" for digit in run]
    return Number(
        enclose(digit.box for digit in run),
        "".join(texts) if all(texts) else None,
        machine_placed=all(digit.machine_placed for digit in run),
        category=run[0].category if len({digit.category for digit in run}) == 1 else "",
    )

"""Make numbers of labels that have a box for each digit."""

from collections.abc import Sequence

import numpy as np

from fieldfilter._io.datasets.numbers import Number
from fieldfilter._io.datasets.schema import Bbox
from fieldfilter._types import enclose

_MAX_DIGIT_WIDTH = 1.1  # in its own heights
_MAX_GAP = 0.6  # inside a number, in heights of the taller neighbour
_MIN_SHARED = 0.4  # of the shorter neighbour's height, on one line


def is_one_digit(number: Number) -> bool:
    if number.loose:
        return False
    return (
        len(number.text) == 1 if number.text else number.box[2] < _MAX_DIGIT_WIDTH * number.box[3]
    )


def without_nested_digits(numbers: Sequence[Number]) -> list[Number]:
    """Where both a number and its digits have boxes, keep the number."""
    long = [number.box for number in numbers if not number.loose and not is_one_digit(number)]
    starts, sizes = np.hsplit(np.reshape(long, (-1, 4)), 2)

    def is_nested(digit: Number) -> bool:
        centre = np.add(digit.box[:2], np.divide(digit.box[2:], 2)) - starts
        return bool(((centre > 0) & (centre < sizes)).all(axis=1).any())

    return [number for number in numbers if not (is_one_digit(number) and is_nested(number))]


def join_digits(numbers: Sequence[Number]) -> list[Number]:
    """Join boxes of single digits that follow each other closely on a line."""
    digits = sorted((n for n in numbers if not n.loose), key=lambda number: number.box[0])
    runs: list[list[Number]] = []
    ends = np.empty((4, len(digits)))  # the last box of each run
    for digit in digits:
        place = next(iter(np.flatnonzero(_follows(ends[:, : len(runs)], digit.box))), len(runs))
        if place == len(runs):
            runs.append([])
        runs[place].append(digit)
        ends[:, place] = digit.box
    return [number for number in numbers if number.loose] + [_joined(run) for run in runs]


def _follows(boxes: np.ndarray, box: Bbox) -> np.ndarray:
    """Whether `box` follows each of the (4, n) `boxes`."""
    x, y, width, height = boxes
    shared = np.minimum(y + height, box[1] + box[3]) - np.maximum(y, box[1])
    is_level = shared > _MIN_SHARED * np.minimum(height, box[3])
    return is_level & (box[0] - (x + width) < _MAX_GAP * np.maximum(height, box[3]))


def _joined(run: list[Number]) -> Number:
    texts = [digit.text or "" for digit in run]
    return Number(
        enclose(digit.box for digit in run),
        "".join(texts) if all(texts) else None,
        machine_placed=all(digit.machine_placed for digit in run),
        category=run[0].category if len({digit.category for digit in run}) == 1 else "",
    )

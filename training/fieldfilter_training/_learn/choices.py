"""Which tick boxes of a form stand for the words that were keyed in a column."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from fieldfilter._types import Box, enclose
from fieldfilter_training._learn.candidates import Copy, chains
from fieldfilter_training._learn.zones import SLIPS, assign

_MAX_GAPS = 20, 3  # between a choice's boxes in a row, and in a stack, in their heights
_MARGIN = 0.3  # of the paper inside a box: its walls, and a little beyond


def tick_boxes(cells: Sequence[Box]) -> list[Box]:
    squares = [cell for cell in cells if 0.7 < cell.width / cell.height < 1.4]
    margins = [max(round(_MARGIN * cell.height), 2) for cell in squares]
    return [
        Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin)
        for (x, y, width, height), margin in zip(squares, margins, strict=True)
    ]


def find_choices(
    copies: Sequence[Copy],
    frames: Sequence[Sequence[np.ndarray]],
    boxes: Sequence[Box],
    columns: Sequence[str],
) -> dict[str, dict[str, Box]]:
    """`frames` has what each copy reads in each box. A choice's boxes are in one row or stack."""
    marked = np.array([[1 - box[:, 0].prod() for box in page] for page in frames])  # not all blank
    rows, stacks = (chains(boxes, axis, gap) for axis, gap in enumerate(_MAX_GAPS))
    rows = sorted((row for row in rows if len(row) > 1), key=lambda row: row[0].y)
    groups = [*rows, *stacks, *([box] for box in boxes)]
    totals, names = np.full((len(columns), len(groups)), -np.inf), {}
    for row, column in enumerate(columns):
        pages = [page for page, copy in enumerate(copies) if column in copy.values]
        keyed = [{value[0] for value in copies[page].values[column]} for page in pages]
        options = sorted(set().union(*keyed))
        chosen = np.array([[option in keys for option in options] for keys in keyed], bool)
        for place, group in enumerate(groups):
            if 0 < len(options) <= len(group):
                seen = marked[np.ix_(pages, [boxes.index(box) for box in group])]
                totals[row, place], order = _match(chosen, seen)
                names[row, place] = dict(zip(order, options, strict=True))
    found = {}
    outlines = [enclose(group) for group in groups]
    for row, place in sorted(assign(totals.clip(-99), outlines, [range(len(rows))]).items()):
        named = _completed(names.get((row, place), {}), len(groups[place]))
        always = all(copy.values.get(columns[row], True) for copy in copies)
        # A mark in a box that has no name must not pass for no mark.
        if named and (always or len(named) == len(groups[place])):
            found[columns[row]] = {named[box]: groups[place][box] for box in sorted(named)}
    return found


def _match(chosen: np.ndarray, seen: np.ndarray) -> tuple[float, list[int]]:
    """The evidence for a group of boxes, and each option's box. Both arrays have a row a page."""
    share = (chosen.sum(axis=0) + 0.5) / (len(chosen) + 1)
    odds = np.where(
        chosen[:, :, None],
        seen[:, None] / share[:, None],
        (1 - seen[:, None]) / (1 - share[:, None]),
    )
    table = np.log((1 - SLIPS) * odds + SLIPS).sum(axis=0)
    unnamed = np.log((1 - SLIPS) * (1 - seen) + SLIPS).sum(axis=0)  # should never be marked
    options, order = linear_sum_assignment(table - unnamed, maximize=True)
    return float((table - unnamed)[options, order].sum() + unnamed.sum()), order.tolist()


def _completed(named: dict[int, str], count: int) -> dict[int, str]:
    """Where boxes are keyed as a, b, c or 1, 2, 3, those that nobody has marked go on so."""
    firsts = {chr(ord(name) - box) if len(name) == 1 else "" for box, name in named.items()}
    if firsts in ({"a"}, {"A"}, {"1"}) and count < 10:
        return {box: chr(ord(min(firsts)) + box) for box in range(count)}
    return named

"""From where a field was written to its zone: all the room that the form leaves for it."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.printing import block, ink_of, runs
from fieldfilter._types import Box, enclose
from fieldfilter_training._learn.zones import Site

# Lengths are in heights of the writing.
_ROOM_ABOVE, _FARTHEST_RULE = 0.3, 1.0
_ROOM_BESIDE, _FARTHEST_WALL = 2.5, 8.0
_NARROWEST_CELL, _WIDEST_CELL = 0.6, 2.6  # of a comb, whose end may have had no digit so far
_CROWDED = 0.5  # of the pages have ink at a place that is another field's


class _Row(NamedTuple):
    """What each column of pixels holds, level with a field."""

    walls: np.ndarray
    words: np.ndarray
    crowded: np.ndarray
    beyond_digits: np.ndarray  # of some other number
    floor: np.ndarray


def zones_of(sites: Mapping[str, Site], blank: np.ndarray, inked: np.ndarray) -> dict[str, Box]:
    """`inked` is the share of the pages that have writing near each pixel."""
    printed = ink_of(blank)
    cores = {name: _core(site) for name, site in sites.items()}
    zones = {}
    for name, site in sites.items():
        size, (left, top, right, bottom) = site.window.height, cores[name]
        rules = runs(printed, 1.5 * size)
        room = _room(name, cores, blank.shape)
        level = rules[:, round(left) : round(right) + 1].mean(axis=1) > 0.5
        top = _to_a_rule(level, -1, top, size, room[1])
        bottom = _to_a_rule(level, 1, bottom, size, room[3])
        rows = slice(
            max(round(site.window.row - 0.4 * size), 0), round(site.window.row + 0.4 * size)
        )
        upright = runs(printed, 0.8 * size, vertical=True)
        walls = upright[rows].mean(axis=0) > 0.8
        words = printed > cv2.dilate(rules | upright, block(5, 5))
        row = _Row(
            walls,
            words[rows].sum(axis=0) > 0.15 * size,
            inked[rows].max(axis=0) > _CROWDED,
            abs(np.arange(len(walls)) - np.mean(site.reach)) > np.ptp(site.reach) / 2,
            rules[rows.stop : round(bottom + 0.3 * size)].sum(axis=0) > 0,
        )
        left, right = (
            _to_a_wall(row, left, -1, size, room[0]),
            _to_a_wall(row, right, 1, size, room[2]),
        )
        zones[name] = enclose([(left, top, max(right - left, 8), max(bottom - top, 8))])
    return zones


def _core(site: Site) -> np.ndarray:
    """Round the writing of all pages, less the odd tail or stroke from another line."""
    left, top, right, bottom = site.writing.T
    return np.array([left.min(), np.quantile(top, 0.2), right.max(), np.quantile(bottom, 0.8)])


def _room(name: str, cores: Mapping[str, np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Left, top, right and bottom: as far as the sheet's edge, or halfway to another field."""
    own, room = cores[name], np.array([0, 0, shape[1] - 1, shape[0] - 1], float)
    for other in (core for key, core in cores.items() if key != name):
        gaps = np.maximum(other[:2] - own[2:], own[:2] - other[2:])
        axis = int(gaps[1] > -0.4 * (own[3] - own[1]))
        if axis and gaps[0] > _ROOM_BESIDE * (own[3] - own[1]):
            continue
        if other[axis] + other[axis + 2] > own[axis] + own[axis + 2]:
            room[axis + 2] = min(room[axis + 2], (own[axis + 2] + other[axis]) / 2)
        else:
            room[axis] = max(room[axis], (own[axis] + other[axis + 2]) / 2)
    return room


def _to_a_rule(level: np.ndarray, side: int, edge: float, size: float, limit: float) -> float:
    """The nearest level line on one side, unless the writing usually runs over it."""
    reach = side * (np.flatnonzero(level) - edge)
    near = reach[(reach > -0.25 * size) & (reach < _FARTHEST_RULE * size)]
    wanted = edge + side * (max(near.min(), 0) + 2 if len(near) else _ROOM_ABOVE * size)
    return float(side * min(side * wanted, side * limit))


def _to_a_wall(row: _Row, edge: float, side: int, size: float, limit: float) -> float:
    """Sideways to the end of the field's box or comb; without one, a little, over clear paper."""
    start = round(edge) - side * round(0.2 * size)
    path = np.arange(start, limit, side).astype(int)[: round(2 * _FARTHEST_WALL * size)]

    def up_to(obstacle: np.ndarray) -> np.ndarray:
        blocked = obstacle[path] & (side * (path - edge) > 0.5 * size)
        return path[: np.append(blocked, True).argmax()]

    path = up_to(row.words)
    clear, end, last = up_to(row.crowded), None, 0
    for step in np.flatnonzero(row.walls[path]).tolist():
        cell, width, last = path[last : step + 1], (step - last) / size, step
        on_a_floor = row.floor[cell].mean() > 0.8
        if end is None:  # what else is written in its own box, such as a closing dash, is its own
            if width > _FARTHEST_WALL or not (on_a_floor or step < len(clear)):
                break
        elif width < _NARROWEST_CELL:  # a thick wall, or the gap between two boxes
            continue
        elif (
            width > _WIDEST_CELL or not on_a_floor or (row.crowded & row.beyond_digits)[cell].any()
        ):
            break
        end = step
    if end is not None:
        return float(path[end] + 2 * side)
    room = (side * (clear - edge)).max(initial=0) - 0.2 * size
    wanted = edge + side * np.clip(room, 0, _ROOM_BESIDE * size)
    return float(side * min(side * wanted, side * limit))

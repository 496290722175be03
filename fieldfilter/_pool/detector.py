"""Describe each component by its geometry and by what the network sees over its ink.

FEATURE_VERSION covers the network's input and the layout of a feature row. Stored pools depend
on both, so a change to either needs a new version, and the old one must keep working.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._segment.layout import Layout, segment
from fieldfilter._segment.paper import INK_LEVEL, rescale
from fieldfilter._types import Page, Spelling

FEATURE_VERSION = 1
NETWORK_HEIGHT = 16  # pixels of writing height in the network's input
STRIDE = 4  # input pixels per cell of the network's maps
ALIGN = 16  # the input's sides are multiples of this
# A row is the mean of `cells` over the ink, then the logit's peak, log width, height and area.
LOGIT, PEAK = -5, -4
_MOST_ZOOM = 1.6
_MOST_PIXELS = 16_000_000
_STRIP_PIXELS = 1_500_000
_STRIP_OVERLAP = 3 * ALIGN
_SURE_OF_TURN, _TURN_MARGIN = 0.75, 0.25  # the upright vote once turned, and its gain
_FEWEST_TO_TURN = 12  # components; a lone 6 or 9 says nothing of which way is up
_TWO_LINES, _LEAST_BODY = 1.5, 0.6  # in writing heights

# From darkness (1, 1, h, w) to the maps `cells` (1, c, h/4, w/4), whose last channel is the digit
# logit, and `turns` (1, 4, h/16, w/16), the logits of 0, 90, 180 and 270 degrees anticlockwise.
Network = Callable[[np.ndarray], list[np.ndarray]]


class Described(NamedTuple):
    layout: Layout
    features: np.ndarray  # (components, features) float32
    bodies: np.ndarray  # the layout's boxes, but of a digit joined to another line only the digit's
    # Of the regions looked at so far, by their components. All members of a pool share them.
    spellings: dict[tuple[int, ...], Spelling]


def feature_count(network: Network) -> int:
    return int(network(np.zeros((1, 1, ALIGN, ALIGN), np.float32))[0].shape[1]) - LOGIT - 1


def describe_page(page: Page, network: Network) -> Described:
    """Segment the page the right way up, and compute its components' features."""
    best, turns = describe_layout(segment(page), network)
    vote = max(_SURE_OF_TURN, turns[0] + _TURN_MARGIN)
    if len(best.layout) >= _FEWEST_TO_TURN and vote < 1:
        # Size is measured wrongly on a sideways page, so its vote only names suspects.
        for quarter in 1 + np.flatnonzero(turns[1:] > 0.1):
            turned, turned_turns = describe_layout(segment(page, 90 * int(quarter)), network)
            if len(turned.layout) >= _FEWEST_TO_TURN and turned_turns[0] > vote:
                best, vote = turned, turned_turns[0]
    return best


def describe_layout(layout: Layout, network: Network) -> tuple[Described, np.ndarray]:
    """The description, and the ink's vote on how the layout is turned."""
    if not len(layout):
        features = np.zeros((0, feature_count(network)), np.float32)
        return Described(layout, features, layout.boxes, {}), np.array([1.0, 0, 0, 0])
    image, rows, columns = _network_input(layout)
    cells, turns = _run_in_strips(network, image)

    # Each component's ink falls in a few cells, so pool over those and not over its pixels.
    ink_cells = rows // STRIDE * cells.shape[2] + columns // STRIDE
    pairs, counts = np.unique(layout.owners * cells[0].size + ink_cells, return_counts=True)
    owner, cell = np.divmod(pairs, cells[0].size)
    starts = np.searchsorted(owner, np.arange(len(layout)))
    values = np.take(cells.reshape(len(cells), -1), cell, axis=1)
    peak = np.maximum.reduceat(values[-1], starts)
    values *= counts.astype(np.float32)
    pooled = np.add.reduceat(values, starts, axis=1) / layout.areas

    width, height = layout.boxes[:, 2:].T / layout.writing_height
    geometry = np.log([width, height, layout.areas / layout.writing_height**2])
    features = np.ascontiguousarray(np.vstack([pooled, peak, geometry]).T, np.float32)
    bodies = _bodies(layout, cells[-1].ravel(), ink_cells, peak)

    odds = np.exp(turns - turns.max(axis=0))[:, rows[::16] // ALIGN, columns[::16] // ALIGN]
    return Described(layout, features, bodies, {}), (odds / odds.sum(axis=0)).mean(axis=1)


def _bodies(
    layout: Layout, logits: np.ndarray, ink_cells: np.ndarray, peak: np.ndarray
) -> np.ndarray:
    """A tall component shrinks to its most digit-like ink, if that is much less tall."""
    bodies, ends = layout.boxes.copy(), np.cumsum(layout.areas)
    tall = bodies[:, 3] > _TWO_LINES * layout.writing_height
    for index in np.flatnonzero(tall & (peak > 0)):
        own = np.arange(ends[index] - layout.areas[index], ends[index])
        own = own[logits[ink_cells[own]] > min(peak[index] - 3, 0)]
        body = cv2.boundingRect(np.column_stack([layout.columns[own], layout.rows[own]]))
        if _LEAST_BODY * layout.writing_height < body[3] < 0.75 * bodies[index, 3]:
            bodies[index] = body
    return bodies


def _network_input(layout: Layout) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The writing at the network's size without blank bands, and where each ink pixel went."""
    zoom = min(
        NETWORK_HEIGHT / layout.writing_height,
        _MOST_ZOOM,
        (_MOST_PIXELS / layout.darkness.size) ** 0.5,
    )
    image = rescale(layout.darkness, zoom, zoom)
    kept, moved = [], []
    for axis, ink in enumerate((layout.rows, layout.columns)):
        before, after = layout.darkness.shape[axis], image.shape[axis]
        scaled = ((np.arange(before) + 0.5) * after / before).astype(int)
        inked = np.zeros((after, 1), np.uint8)
        inked[scaled[np.bincount(ink, minlength=before) > 0]] = 1
        margin = (NETWORK_HEIGHT // 4, NETWORK_HEIGHT)[axis]
        wanted = cv2.dilate(inked, np.ones((2 * margin + 1, 1), np.uint8)).ravel() > 0
        kept.append(wanted)
        moved.append((np.cumsum(wanted) - 1)[scaled][ink])
    image = image[kept[0]].compress(kept[1], axis=1)
    return np.pad(image, [(0, -side % ALIGN) for side in image.shape]), moved[0], moved[1]


def _run_in_strips(network: Network, image: np.ndarray) -> list[np.ndarray]:
    """The network's maps of the whole image, in memory that does not grow with the page."""
    step = max(_STRIP_PIXELS // image.shape[1] // ALIGN * ALIGN, 4 * _STRIP_OVERLAP)
    strips = []
    for top in range(0, len(image), step):
        start = max(0, top - _STRIP_OVERLAP)
        strip = image[start : top + step + _STRIP_OVERLAP].astype(np.float32) / INK_LEVEL
        maps = zip(network(strip[None, None]), (STRIDE, ALIGN), strict=True)
        strips.append([m[0, :, (top - start) // s : (top - start + step) // s] for m, s in maps])
    if len(strips) == 1:
        return strips[0]
    return [np.concatenate(parts, axis=1) for parts in zip(*strips, strict=True)]

"""Cut a page into connected components, at the resolution that its writing needs."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._segment.ink import separate_ink
from fieldfilter._segment.paper import measure_darkness, rescale
from fieldfilter._types import Page

MAX_COMPONENTS = 100_000
_USUAL_SIDE = 1650  # a letter's long side when ordinary writing is _GOOD_HEIGHT tall
_GOOD_HEIGHT = 28
_USABLE_HEIGHTS = 15, 56
_MOST_MARKS_OF_WRITING = 10_000
_MOST_WORKING_PIXELS = 20_000_000


@dataclass(frozen=True, eq=False)
class Layout:
    """A page's components in the working image: upright, with square pixels, and reduced."""

    page: Page
    rotation: int  # degrees clockwise by which the page was turned
    inverted: bool
    darkness: np.ndarray  # (height, width) uint8, ruled lines left in
    writing_height: float
    slope: float
    boxes: np.ndarray  # (n, 4) x, y, width, height
    areas: np.ndarray  # (n,)
    rows: np.ndarray  # with `columns`, every pixel of component 0, then of 1, and so on
    columns: np.ndarray

    def __len__(self) -> int:
        return len(self.areas)

    @property
    def owners(self) -> np.ndarray:
        """The component of each of `rows` and `columns`."""
        return np.repeat(np.arange(len(self)), self.areas)

    @cached_property
    def to_page(self) -> np.ndarray:
        """The 2×3 map from working to page coordinates, both measured from pixel corners."""
        from_unit_square = {
            0: [[1, 0, 0], [0, 1, 0]],
            90: [[0, 1, 0], [-1, 0, 1]],
            180: [[-1, 0, 1], [0, -1, 1]],
            270: [[0, -1, 1], [1, 0, 0]],
        }[self.rotation]
        height, width = self.darkness.shape
        page_size = np.array([[self.page.width], [self.page.height]])
        return page_size * np.array(from_unit_square) / [width, height, 1]

    def page_boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Working boxes (n, 4) as whole-pixel boxes inside the page."""
        corners = _map_corners(boxes, self.to_page)
        size = np.array([self.page.width, self.page.height])
        low = np.clip(np.floor(corners[0] + 1e-6), 0, size - 1)
        high = np.clip(np.ceil(corners[1] - 1e-6), low + 1, size)
        return np.hstack([low, high - low]).astype(int)

    def working_boxes(self, boxes: np.ndarray) -> np.ndarray:
        """Page boxes (n, 4) in working coordinates."""
        low, high = _map_corners(boxes, cv2.invertAffineTransform(self.to_page))
        return np.hstack([low, high - low])


def _map_corners(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    boxes = np.reshape(boxes, (-1, 4))
    corners = np.stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    return np.sort(corners @ matrix[:, :2].T + matrix[:, 2], axis=0)


def segment(page: Page, rotation: int = 0) -> Layout:
    """The components of `page`, once it is turned clockwise by `rotation` degrees."""
    height = page.height * page.pixel_aspect
    finest = min(1.0, (_MOST_WORKING_PIXELS / (page.width * height)) ** 0.5)
    scale = _snap(min(finest, _USUAL_SIDE / max(page.width, height)))
    layout = _segment_at(page, rotation, scale)
    # The page's size was only a guess at the writing's.
    for _ in range(2):
        low, high = _USABLE_HEIGHTS
        # Looking closer costs its square, so go no closer than it takes.
        wanted = 1.2 * low if layout.writing_height < low else _GOOD_HEIGHT
        better = _snap(min(finest, scale * wanted / layout.writing_height))
        if low <= layout.writing_height <= high or 0.85 < better / scale < 1.15:
            break
        if better > scale and len(layout) > _MOST_MARKS_OF_WRITING:
            break  # a texture, in which a closer look would only find more marks
        scale = better
        layout = _segment_at(page, rotation, scale)
    if len(layout) > MAX_COMPONENTS:
        raise FieldFilterError(
            f"the page has {len(layout):,} marks and the limit is {MAX_COMPONENTS:,}; "
            "it is probably a picture or noise"
        )
    return layout


def _snap(scale: float) -> float:
    """The nearest power of two if that is close: halving is the cheapest and sharpest resize."""
    power = 2.0 ** round(np.log2(scale))
    return power if 0.85 < power / scale < 1.18 else scale


def _segment_at(page: Page, rotation: int, scale: float) -> Layout:
    grey = rescale(page.image, scale, scale * page.pixel_aspect)
    darkness = measure_darkness(np.ascontiguousarray(np.rot90(grey, -rotation // 90)))
    ink, slope = separate_ink(darkness)
    # Of each blank band, one row is enough to keep the ink on its two sides apart.
    inked = ink.max(axis=1) > 0
    kept_rows = np.flatnonzero(inked | np.append(True, inked[:-1])).astype(np.int32)
    ink = ink[kept_rows]
    count, labels = cv2.connectedComponents(ink)

    # OpenCV's own statistics visit every pixel of paper; these visit the ink alone.
    where = np.flatnonzero(ink.view(bool))
    owner = labels.ravel()[where].astype(np.min_scalar_type(count))
    areas = np.bincount(owner, minlength=count)[1:]
    where = where[np.argsort(owner, kind="stable")].astype(np.int32)
    rows = where // ink.shape[1]
    columns = where - rows * ink.shape[1]
    rows = kept_rows[rows]
    starts = np.cumsum(areas) - areas
    left, top = np.minimum.reduceat(columns, starts), rows[starts]
    width = np.maximum.reduceat(columns, starts) - left + 1
    height = rows[starts + areas - 1] - top + 1

    writing = _writing_height(width, height, areas)
    solid = areas >= max(5, 0.016 * writing**2)
    keep = solid & (height >= 3) & (np.maximum(width, height) >= 0.25 * writing)
    kept = np.repeat(keep, areas)
    boxes = np.column_stack([left, top, width, height])[keep]
    return Layout(
        page, rotation, darkness.inverted, darkness.image, writing, slope,
        boxes, areas[keep], rows[kept], columns[kept],
    )  # fmt: skip


def _writing_height(width: np.ndarray, height: np.ndarray, areas: np.ndarray) -> float:
    """About the height of a digit: an upper quantile, since many letters have no ascender."""
    letter = (height >= 5) & (areas >= 14) & (width < 15 * height) & (height < 15 * width)
    letter &= (areas < 0.6 * width * height) | (height > 2 * width)  # not a halftone's dots
    if not letter.any():
        return float(_GOOD_HEIGHT)
    order = np.argsort(height[letter])
    weight = np.cumsum(np.sqrt(areas[letter][order]))
    return float(np.interp(0.65 * weight[-1], weight, height[letter][order]))

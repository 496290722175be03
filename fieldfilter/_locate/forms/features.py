"""What pages are matched by: a reduced image of their ink, and its corners' descriptors.

In this room, matrices are 3×3 and measure from pixel centres, as OpenCV does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._segment.paper import measure_darkness
from fieldfilter._segment.scaling import rescale
from fieldfilter._types import Page

_THUMBNAIL_PIXELS = 600_000  # a letter at 80 dpi, where small print still has corners
_MAX_ZOOM = 2
_BORDER = 20  # ORB finds nothing this near an edge, where a tightly cut form has its frame
_CELL = 48  # pixels
_MIN_CORNER = 30  # levels of darkness


class Features(NamedTuple):
    thumbnail: np.ndarray  # uint8 darkness, with square pixels
    to_page: np.ndarray  # from the thumbnail
    inverted: bool  # light print on dark paper
    points: np.ndarray  # (n, 2) in the thumbnail
    sizes: np.ndarray  # (n,)
    angles: np.ndarray  # (n,) radians
    descriptors: np.ndarray  # (n, 32) uint8

    def only(self, which: np.ndarray) -> "Features":
        """With just the points that the mask `which` keeps."""
        return Features(*self[:3], *(column[which] for column in self[3:]))


def features_of(page: Page, *, reference: bool = False, inverted: bool = False) -> Features:
    """A `reference`, to which others are matched, gets more points, at more sizes."""
    scale = min((_THUMBNAIL_PIXELS / (page.image.size * page.pixel_aspect)) ** 0.5, _MAX_ZOOM)
    grey = rescale(page.image, scale, scale * page.pixel_aspect)
    thumbnail = measure_darkness(cv2.bitwise_not(grey) if inverted else grey).image
    limit, step, levels = (3000, 1.2, 7) if reference else (1000, 1.3, 3)
    orb = cv2.ORB_create(
        4 * limit, step, levels, _BORDER, scoreType=cv2.ORB_FAST_SCORE, fastThreshold=_MIN_CORNER
    )
    padded = cv2.copyMakeBorder(thumbnail, *[_BORDER] * 4, cv2.BORDER_CONSTANT)
    corners, descriptors = orb.compute(padded, _spread(orb.detect(padded), limit))
    table = np.array([(*c.pt, c.size, c.angle) for c in corners], np.float32).reshape(-1, 4)
    return Features(
        thumbnail,
        scaling(page.width / thumbnail.shape[1], page.height / thumbnail.shape[0]),
        inverted,
        table[:, :2] - _BORDER,
        table[:, 2],
        np.radians(table[:, 3]),
        descriptors if corners else np.zeros((0, 32), np.uint8),
    )


def _spread(corners: Sequence[cv2.KeyPoint], limit: int) -> list[cv2.KeyPoint]:
    """The strongest of each cell of a grid first, or a bold title would have them all."""
    if len(corners) <= limit:
        return list(corners)
    x, y, level, strength = np.array([(*c.pt, c.octave, c.response) for c in corners]).T
    cells = (level * 2**10 + y // _CELL) * 2**10 + x // _CELL
    order = np.lexsort((-strength, cells))
    ranks = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return [corners[i] for i in order[np.lexsort((-strength[order], ranks))[:limit]]]


def scaling(across: float, down: float, left: float = 0, top: float = 0) -> np.ndarray:
    """From an image to one that is this much larger, and in which its corner is at left, top."""
    return np.array(
        [[across, 0, left + (across - 1) / 2], [0, down, top + (down - 1) / 2], [0, 0, 1]]
    )


def mapped(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Points (n, 2) through a homography."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(moved[:, :2] / moved[:, 2:])


def corners_of(x: float, y: float, width: float, height: float) -> np.ndarray:
    """A box's four corners, clockwise from its top left."""
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]]) - 0.5

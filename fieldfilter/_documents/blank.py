"""Tell a separator sheet from a page with anything written on it.

In doubt a page is not blank: two documents joined lose nothing, and a page dropped is lost mail.
So this looks at the pixels, and not at the components, which leave out rules and faint strokes.
"""

import cv2
import numpy as np

from fieldfilter._types import Page

_SIDE = 1000  # pixels to which the page's shorter side is reduced
# As shares of that side, of which 0.01 is about 2 mm.
_RIM = 0.025  # where the scanner's shadow and a staple's holes lie
_MARGIN = 0.12  # where a punch's holes lie
_HOLE_SIZES = 0.02, 0.045
_DUST = 0.005
_MAX_INK = 0.012  # the lengths of all other marks together: about one small character

_MAX_DIRT = 0.02  # of the page's area: holes, dust and streaks together
_ROUND = 0.85  # a hole's shorter side over its longer
_MIN_CONTRAST = 0.22  # of the paper's brightness; what shows through from the back has less
_MIN_PAPER = 64  # a darker page is a photo, or a scan that failed


def is_blank(page: Page) -> bool:
    shape = np.array([page.width, page.height * page.pixel_aspect])
    size = np.ceil(shape * min(1, _SIDE / shape.min())).astype(int)
    image = page.image
    while min(image.shape) >= 2 * _SIDE:  # halving is several times faster than any other ratio
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    image = cv2.resize(image, size.tolist())
    rim = int(_RIM * size.min())
    image = image[rim : size[1] - rim, rim : size[0] - rim]
    paper = float(np.median(image[::4, ::4]))
    ink = (image < round(paper * (1 - _MIN_CONTRAST))) | (
        image > round(paper * (1 + _MIN_CONTRAST))
    )
    if np.count_nonzero(ink) > _MAX_DIRT * ink.size:
        return False
    boxes = cv2.connectedComponentsWithStats(ink.view(np.uint8))[2][1:, :4] / size.min()

    corners, sides, inner = boxes[:, :2], boxes[:, 2:], (size - 2 * rim) / size.min()
    longer, shorter = sides.max(axis=1), sides.min(axis=1)
    depth = _RIM + np.minimum(corners + sides, inner - corners).min(axis=1)  # from an edge
    is_hole = (depth < _MARGIN) & (shorter > _ROUND * longer)
    is_hole &= (_HOLE_SIZES[0] < longer) & (longer < _HOLE_SIZES[1])
    is_streak = (shorter < _DUST) & (sides >= inner).any(axis=1)  # of dirt on the scanner's glass
    marks = longer[(longer >= _DUST) & ~is_hole & ~is_streak]
    return bool(paper > _MIN_PAPER and marks.sum() < _MAX_INK)

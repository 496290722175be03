"""Tell a scan that is only one field, such as a cell cut out of a table, from a page."""

import numpy as np

from fieldfilter._read.zones import cut_out_strip
from fieldfilter._types import Page

_TALLEST = 400  # pixels: a box of 17 mm at 600 dpi
_LEAST_FILLED = 0.22  # of its height, by the writing
_MOST_ELSEWHERE = 0.25  # of its ink, above and below that line
_LONGEST = 16  # in heights of the writing; more is a line of text, with other numbers in it


def is_cut_out(page: Page) -> bool:
    """Whether it is small, and holds one short line."""
    if page.height * page.pixel_aspect > _TALLEST:
        return False
    _, _, layout, band = cut_out_strip(page)
    if band is None or band.height < _LEAST_FILLED * len(layout.darkness):
        return False
    rows = (layout.rows - layout.slope * layout.columns - band.top) / band.height
    # Two lines may pass for one tall one, but then paper runs through its middle.
    is_one = np.histogram(rows, 4, (0.3, 0.7))[0].all()
    is_alone = np.mean(abs(rows - 0.5) > 0.7) <= _MOST_ELSEWHERE
    return bool(is_one and is_alone and band.right - band.left <= _LONGEST * band.height)

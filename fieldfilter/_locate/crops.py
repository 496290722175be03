"""Cut a band of a line out of the page, at the page's own resolution."""

import cv2
import numpy as np

from fieldfilter._pool.recognizer import Band
from fieldfilter._segment.layout import Layout

_PAD_ALONG, _PAD_ACROSS = 0.2, 0.25  # of the band's height
_LEAST_CONTRAST = 24  # grey levels that are stretched to the full range


def crop(layout: Layout, band: Band) -> np.ndarray:
    """Padded, upright, level, and dark on white."""
    to_page = layout.to_page
    step = 1 / np.abs(to_page[:, :2]).max()
    left, right = padded(band)
    first_row = band.top - _PAD_ACROSS * band.height + layout.slope * left
    matrix = to_page @ [[step, 0, left], [step * layout.slope, step, first_row], [0, 0, 1]]
    matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV measures from pixel centres
    sides = right - left, band.height * (1 + 2 * _PAD_ACROSS)
    image = cv2.warpAffine(
        layout.page.image, matrix, [max(1, round(side / step)) for side in sides],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE,
    )  # fmt: skip
    middle = (left + right) / 2
    if layout.polarity.is_inverted_at(middle, band.top + band.height / 2 + layout.slope * middle):
        image = 255 - image
    below = np.cumsum(np.bincount(image[::2, ::2].ravel()))
    ink, paper = np.searchsorted(below, (0.01 * below[-1], 0.7 * below[-1])).tolist()
    gain = 255 / max(paper - ink, _LEAST_CONTRAST)
    return np.asarray(cv2.addWeighted(image, gain, image, 0, 255 - gain * paper))


def padded(band: Band) -> tuple[float, float]:
    """The working image's columns at the two ends of a band's crop."""
    return band.left - _PAD_ALONG * band.height, band.right + _PAD_ALONG * band.height

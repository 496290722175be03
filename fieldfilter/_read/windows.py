"""Cut what the networks see of a zone: its window, and then its writing at that one's own size.

Matrices are 3×3 and measure from pixel centres, as OpenCV does.
"""

from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.features import corners_of, mapped, scaling
from fieldfilter._locate.forms.placement import Placement
from fieldfilter._locate.forms.registration import warp
from fieldfilter._pool.recognizer import Band
from fieldfilter._pool.zone_reader import (
    ALIGNMENT,
    HEIGHT,
    MARGIN,
    ZONE_HEIGHT,
    Window,
    ZoneFrames,
)
from fieldfilter._segment.components import USUAL_HEIGHT, Components
from fieldfilter._segment.layout import Layout
from fieldfilter._segment.paper import INK_LEVEL, measure_darkness, measure_tint
from fieldfilter._segment.polarity import Polarity
from fieldfilter._types import Box, Page, Zone, enclose

_MAX_COLUMNS = 4000
_MIN_HEIGHT, _MAX_SLOPE = 8, 0.12  # of writing, in a window
# In heights of the writing.
_HALF_CHARACTER = 0.45
_PAD = 2.4  # room for a character that the zone reader missed, and some paper
_PEN_LEVEL = 1.1 * INK_LEVEL  # of its darkest strokes
_NO_COMPONENTS = Components.of(np.zeros((1, 1), np.uint8))


class View(NamedTuple):
    """A window, and where on its page it lies."""

    window: Window
    page: Page
    to_page: np.ndarray
    inverted: bool = False  # whether the page is light on dark


class Writing(NamedTuple):
    """A zone's writing, as the line recognizer and a user's reader are given it."""

    layout: Layout  # of a level view of it
    band: Band  # in that view, with some paper at both ends
    span: tuple[float, float]  # its columns there, and those beside it that are inside the zone
    box: Box  # on the page
    rows: tuple[float, float]  # its middle and its height, in the window


def view_of(page: Page, zone: Zone, placement: Placement | None = None) -> View:
    """The window of `zone`. Without a `placement`, it has no form's image."""
    form = placement.image if placement else page
    x, y, width, height = zone.on_form or (0, 0, page.width, page.height)
    down = max(height / ZONE_HEIGHT, width / form.pixel_aspect / _MAX_COLUMNS)
    along = down * form.pixel_aspect
    length = max(round(width / along), 1)
    columns = length + 2 * MARGIN + -(length + 2 * MARGIN) % ALIGNMENT
    left = (columns - length) // 2
    to_form = scaling(along, down, x - left * along, y + (height - HEIGHT * down) / 2)
    on_form = corners_of(x, y, width, height).astype(np.float32)
    to_page = cv2.getPerspectiveTransform(on_form, np.float32(zone.corners - 0.5)) @ to_form
    inverted = bool(placement and placement.inverted)
    blank = _rgb(form, to_form, (columns, HEIGHT)) if placement else None
    window = Window(_rgb(page, to_page, (columns, HEIGHT), inverted), blank, left, left + length)
    return View(window, page, to_page, inverted)


def writing_in(view: View, frames: ZoneFrames, weights: np.ndarray) -> Writing:
    """Cut out the writing that the zone reader saw. `weights` say which frames hold it."""
    written = weights >= 0.3 * weights.max()
    columns, weights = frames.columns[written], weights[written] + 1e-9
    size = max(float(np.average(frames.height[written], weights=weights)), _MIN_HEIGHT)
    centre = float(np.average(columns, weights=weights))
    middle = float(np.average(frames.middle[written], weights=weights))
    offsets = columns - centre
    # The writing's height damps the fit: a few digits' ups and downs pass for a slope.
    slope = (weights * offsets) @ frames.middle[written] / (weights @ offsets**2 + (3 * size) ** 2)
    slope = float(np.clip(slope, -_MAX_SLOPE, _MAX_SLOPE))

    step, left = size / USUAL_HEIGHT, columns[0] - (_PAD + _HALF_CHARACTER) * size
    shape = round((2 * (columns[0] - left) + np.ptp(columns)) / step), 3 * USUAL_HEIGHT
    shear = np.array([[1, 0, 0], [slope, 1, -slope * centre], [0, 0, 1]])
    to_page = view.to_page @ shear @ scaling(step, step, left, middle - 1.5 * size)
    grey, chroma = _cut(view.page, to_page, shape, view.inverted)
    columns, half = (columns - left) / step, _HALF_CHARACTER * USUAL_HEIGHT

    # The pen sets the scale of darkness, and not the print, which pencil is far paler than.
    darkness = measure_darkness(grey)
    on_characters = np.abs(np.arange(shape[0])[:, None] - columns).min(axis=1) < 0.7 * half
    pen = np.percentile(darkness.image[USUAL_HEIGHT + 2 : -USUAL_HEIGHT - 2, on_characters], 96)
    gain = _PEN_LEVEL / max(float(pen), 0.15 * INK_LEVEL)
    image = cv2.convertScaleAbs(darkness.image, alpha=gain)
    tint = None
    if chroma is not None:
        tint = measure_tint(chroma, darkness._replace(gain=darkness.gain * gain))
    layout = Layout(Page(grey), 0, Polarity(), image, USUAL_HEIGHT, 0, *_NO_COMPONENTS, tint)

    ink = corners_of(
        columns[0] - half, USUAL_HEIGHT - 2, np.ptp(columns) + 2 * half, USUAL_HEIGHT + 4
    )
    corners = (mapped(ink, to_page) + 0.5).clip(0, (view.page.width, view.page.height))
    box = enclose((*corner, 0, 0) for corner in corners)
    inset = 0.2 * ZONE_HEIGHT  # or the frame would be read as a 1
    start, end = (np.array([view.window.left + inset, view.window.right - inset]) - left) / step
    if view.window.blank is not None:  # writing that crosses the zone's end may go on beyond it
        start = -np.inf if columns[0] - half / 2 < start - inset / step else start
        end = np.inf if columns[-1] + half / 2 > end + inset / step else end
    span = (
        min(max(start, 2 * half), columns[0] - 2 * half),
        max(min(end, shape[0] - 2 * half), columns[-1] + 2 * half),
    )
    band = Band(0, shape[0], USUAL_HEIGHT, USUAL_HEIGHT)
    return Writing(layout, band, span, box, (middle, size))


def _cut(
    page: Page, to_page: np.ndarray, size: tuple[int, int], inverted: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """Grey, dark on light; and Cb and Cr, if the page has colour."""
    grey = warp(page.image, to_page, size, on_paper=True)
    if inverted or page._chroma is None:
        return cv2.bitwise_not(grey) if inverted else grey, None
    reduced = scaling(*np.divide(page._chroma.shape[1::-1], (page.width, page.height)))
    return grey, warp(page._chroma, reduced @ to_page, size, on_paper=True)


def _rgb(
    page: Page, to_page: np.ndarray, size: tuple[int, int], inverted: bool = False
) -> np.ndarray:
    grey, chroma = _cut(page, to_page, size, inverted)
    if chroma is None:
        return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
    return np.asarray(cv2.cvtColor(np.dstack([grey, chroma[..., ::-1]]), cv2.COLOR_YCrCb2RGB))

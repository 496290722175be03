"""From a zone on a page to the strip that a reader is given."""

from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.features import corners_of, mapped, scaling
from fieldfilter._locate.forms.placement import Placement, ZoneView
from fieldfilter._locate.forms.printing import FAINTEST, block
from fieldfilter._locate.forms.registration import warp
from fieldfilter._locate.forms.template import ZONE_HEIGHT
from fieldfilter._locate.forms.writing import Writing, marks_in, writing_in, writing_on
from fieldfilter._pool.recognizer import Band, Recognizer
from fieldfilter._segment.components import Components
from fieldfilter._segment.layout import Layout
from fieldfilter._segment.paper import INK_LEVEL, NO_TINT, Darkness, measure_darkness, measure_tint
from fieldfilter._segment.polarity import Polarity
from fieldfilter._types import Box, Page, Zone, enclose

# In heights of the writing. The recognizer does best with some paper, or comb, at both ends.
_PAD = 1.4
_GROWTH = 1.22  # digits are this much taller than their ink is in most columns
_SHORTEST = 0.55  # lower ink is a comma or a dash
_LEAST_HEIGHT = 6  # pixels
_MOST_SLOPE, _SLOPE_TRUSTED = 0.12, 0.7  # a few digits' ups and downs pass for a slope
_PEN_LEVEL = 1.15 * INK_LEVEL  # of its darkest strokes
_UNLIKE_A_BOX = "23456789"  # a comb's teeth pass for ones, and a box for a zero
_SURE = 0.8
_WIDEST_CUT_OUT = 4000  # pixels of its view


class ZoneStrip(NamedTuple):
    """What is written in a zone. `box` and `band` are None if it is empty."""

    zone: Zone
    box: Box | None  # of the writing, on the page
    layout: Layout  # the zone and its surroundings, upright; its components are the writing's
    band: Band | None

    @property
    def empty(self) -> bool:
        return self.band is None


def zone_strips(page: Page, placement: Placement, recognizer: Recognizer) -> list[ZoneStrip]:
    """One for each of a form's zones, in their order."""
    return [_zone_strip(page, view, recognizer) for view in placement.views]


def cut_out_strip(page: Page, field: str = "") -> ZoneStrip:
    """A small page that is one field, such as a cell cut out of a table, as its own zone."""
    height = page.height * page.pixel_aspect
    zoom = min(ZONE_HEIGHT / height, _WIDEST_CUT_OUT / page.width)
    size = max(1, round(page.width * zoom)), max(1, round(height * zoom))
    to_page = scaling(page.width / size[0], page.height / size[1])
    grey = warp(page.image, to_page, size)
    darkness = measure_darkness(grey)
    zone = Zone(field, corners_of(0, 0, page.width, page.height) + 0.5, True)
    return _strip(page, zone, to_page, grey, darkness, writing_on(darkness))


def _zone_strip(page: Page, view: ZoneView, recognizer: Recognizer) -> ZoneStrip:
    def strip_of(writing: Writing) -> ZoneStrip:
        return _strip(page, view.zone, view.to_page, view.grey, view.darkness, writing)

    strip = strip_of(writing_in(view.printed, view.darkness))
    if not strip.empty:
        return strip
    # Nothing was added. But the page may be the very sheet that the form's image shows.
    marks = strip_of(marks_in(view.printed, view.darkness))
    return marks if _has_written_digits(marks, recognizer) else strip


def _has_written_digits(strip: ZoneStrip, recognizer: Recognizer) -> bool:
    if strip.band is None:
        return False
    frames = recognizer(strip.layout, strip.band)
    digits = [recognizer.entry.alphabet.index(digit) for digit in _UNLIKE_A_BOX]
    sure = frames.probabilities[:, digits].max(axis=1) > _SURE
    return bool(sure.any() and frames.handwritten[sure].max() > 0)


def _strip(
    page: Page,
    zone: Zone,
    to_page: np.ndarray,
    grey: np.ndarray,
    darkness: Darkness,
    writing: Writing,
) -> ZoneStrip:
    components = Components.of(writing.own)
    if not len(components.areas):
        blank = Layout(Page(grey), 0, Polarity(), darkness.image, ZONE_HEIGHT / 2, 0, *components)
        return ZoneStrip(zone, None, blank, None)
    x, y, width, height = enclose(components.boxes)
    corners = mapped(corners_of(x, y, width, height), to_page) + 0.5
    box = enclose((*corner, 0, 0) for corner in corners.clip(0, (page.width, page.height)))

    # Frames and combs stay: taking them out cuts strokes, and the recognizer knows them.
    wiped = cv2.dilate(writing.foreign, block(5, 5)) > (
        cv2.dilate(writing.own, block(7, 7)) | writing.lines
    )
    wiped[y : y + height, x : x + width] = False
    grey = np.where(wiped, cv2.morphologyEx(grey, cv2.MORPH_CLOSE, block(15, 15)), grey)
    # The pen sets the scale of darkness, and not the print, which pencil is far paler than.
    gain = _PEN_LEVEL / max(writing.level, FAINTEST)
    darkness = darkness._replace(
        image=cv2.convertScaleAbs(darkness.image, alpha=gain) * ~wiped, gain=darkness.gain * gain
    )
    tint = None
    if page._chroma is not None:
        reduced = scaling(*np.divide(page._chroma.shape[1::-1], (page.width, page.height)))
        tint = measure_tint(warp(page._chroma, reduced @ to_page, grey.shape[::-1]), darkness)
        tint[wiped] = NO_TINT
    band, slope = band_of_ink(writing.own)
    layout = Layout(
        Page(grey), 0, Polarity(), darkness.image, band.height, slope, *components, tint
    )
    return ZoneStrip(zone, box, layout, band)


def band_of_ink(ink: np.ndarray) -> tuple[Band, float]:
    """Where the digits' tops and feet are, whatever commas, dashes and tails do; and the slope."""
    rows, columns = np.nonzero(ink)
    left, right = columns.min(), columns.max() + 1
    rough = max(np.ptp(np.percentile(rows, [3, 97])), _LEAST_HEIGHT)
    # The top and the foot of the ink, in windows half a digit wide.
    spread = cv2.dilate(ink[:, left:right], block(1, rough / 2))
    x = np.flatnonzero(spread.any(axis=0))
    tops, feet = spread.argmax(axis=0)[x], len(ink) - spread[::-1].argmax(axis=0)[x]
    tall = feet - tops >= _SHORTEST * np.percentile(feet - tops, 75)
    x, tops, feet = x[tall] + left, tops[tall], feet[tall]
    slope = 0.0
    if np.ptp(x) > 2 * rough:
        half, middles = len(x) // 2, (tops + feet) / 2
        rise = np.median((middles[-half:] - middles[:half]) / (x[-half:] - x[:half]))
        slope = _SLOPE_TRUSTED * float(np.clip(rise, -_MOST_SLOPE, _MOST_SLOPE))
    top, foot = float(np.median(tops - slope * x)), float(np.median(feet - slope * x))
    height = _GROWTH * max(foot - top, _LEAST_HEIGHT)
    pad = _PAD * height
    return Band(float(left - pad), float(right + pad), (top + foot - height) / 2, height), slope

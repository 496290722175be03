"""Land a form's zones on a page, and check that the print round each one fits."""

from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.features import Features, corners_of, mapped
from fieldfilter._locate.forms.form import boxes_of
from fieldfilter._locate.forms.printing import BOLD, block, ink_of, printed_words
from fieldfilter._locate.forms.registration import (
    SAME_PRINT,
    Registration,
    affine_fit,
    correlation,
    track,
    warp,
)
from fieldfilter._locate.forms.template import (
    LABEL_MARGIN,
    ZONE_HEIGHT,
    PrintedLabel,
    Template,
    ZonePrint,
)
from fieldfilter._segment.paper import INK_LEVEL, Darkness, measure_darkness
from fieldfilter._types import Page, Zone, enclose

_LEAST_LANDMARKS = 4  # to move a view
_MOST_SHIFT = 0.2 * ZONE_HEIGHT  # farther, it could be the next box of a comb or a table
_FAINT = 0.08 * INK_LEVEL
_MOST_LOST_LINES = 0.3
_LOST_CORNER = 0.5 * ZONE_HEIGHT  # each way: a fax loses thin lines, but seldom two that meet
_SAME_WORD = 0.45  # correlation, with the rows' means taken out
_MOST_LOST_INK = 0.1  # of a word under a stamp


class ZoneView(NamedTuple):
    """A zone of a page with its surroundings, level, in the pixels of `printed`."""

    zone: Zone
    printed: ZonePrint
    to_page: np.ndarray
    grey: np.ndarray  # dark on light
    darkness: Darkness


class Placement(NamedTuple):
    """A known form on a page."""

    form: str
    views: tuple[ZoneView, ...]
    image: Page  # the form's
    inverted: bool  # whether the page is light on dark
    twice: bool = False  # whether the sheet has a second form beside this one

    @property
    def zones(self) -> tuple[Zone, ...]:
        return tuple(view.zone for view in self.views)


def place_zones(
    template: Template, page: Page, features: Features, registration: Registration
) -> Placement:
    from_form = np.linalg.inv(template.features.to_page)

    def to_page(to_form: np.ndarray, view: np.ndarray) -> np.ndarray:
        to_thumbnail = from_form @ to_form
        (centre,) = mapped(np.array([view.shape[::-1]]) / 2, to_thumbnail)
        return np.asarray(features.to_page @ registration.near(centre) @ to_thumbnail)

    def grey(matrix: np.ndarray, view: np.ndarray) -> np.ndarray:
        image = warp(page.image, matrix, view.shape[::-1])
        return cv2.bitwise_not(image) if features.inverted else image

    def has(label: PrintedLabel) -> bool:
        matrix = to_page(label.to_form, label.darkness)
        if not _is_on(page, mapped(corners_of(0, 0, *label.darkness.shape[::-1]), matrix)):
            return True  # cut off, which says nothing against it
        seen = measure_darkness(grey(matrix, label.darkness)).image
        return _is_same_word(label.darkness, seen) or not (label.sure or printed_words(seen))

    views = []
    for given, printed in zip(boxes_of(template.form), template.zones, strict=True):
        matrix = to_page(printed.to_form, printed.darkness)
        rough = measure_darkness(grey(matrix, printed.darkness)).image
        matrix = matrix @ local_fit(printed.darkness, rough, printed.landmarks)
        image = grey(matrix, printed.darkness)
        darkness = measure_darkness(image)
        x, y, width, height = printed.box
        inset = min(width, height) / 3
        core = corners_of(x + inset, y + inset, width - 2 * inset, height - 2 * inset)
        fits = (
            _is_on(page, mapped(core, matrix))
            and _has_frame(printed, darkness.image)
            and all(map(has, printed.labels))
        )
        corners, shown = (
            mapped(corners_of(*box), matrix) + 0.5 for box in (printed.box, printed.with_label)
        )
        zone = Zone(given.field, corners, fits, shown, enclose([given.box]), given.option)
        views.append(ZoneView(zone, printed, matrix, image, darkness))
    return Placement(template.form.name, tuple(views), template.image, features.inverted)


def local_fit(reference: np.ndarray, view: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The small affine map from a patch of a reference's darkness to a rough view of it."""
    shifts, likeness = track(reference, view, landmarks, levels=1)
    found = (likeness > SAME_PRINT) & (np.abs(shifts).max(axis=1, initial=0) < _MOST_SHIFT)
    if found.sum() < _LEAST_LANDMARKS:
        return np.eye(3)
    return affine_fit(landmarks[found], shifts[found], likeness[found] ** 4, ZONE_HEIGHT)


def _is_on(page: Page, corners: np.ndarray) -> bool:
    return bool(((corners > -1) & (corners < (page.width, page.height))).all())


def _has_frame(printed: ZonePrint, darkness: np.ndarray) -> bool:
    """Whether the page has most of a zone's lines, and lacks no corner of them."""
    x, y, width, height = printed.box
    margin = ZONE_HEIGHT // 4
    window = np.s_[y - margin : y + height + margin, x - margin : x + width + margin]
    lines = (printed.lines[window] > 0) & (printed.darkness[window] > BOLD)
    lost = lines & (cv2.dilate(darkness[window], block(7, 7)) < _FAINT)
    gaps = cv2.connectedComponentsWithStats(lost.view(np.uint8))[2][1:, 2:4]
    return bool(
        lost.sum() <= _MOST_LOST_LINES * (lines.sum() + 2 * ZONE_HEIGHT)
        and not (gaps > _LOST_CORNER).all(axis=1).any()
    )


def _is_same_word(label: np.ndarray, seen: np.ndarray) -> bool:
    """Whether each few letters look the same, or are at least all there under other ink."""
    first, second = (cv2.GaussianBlur(one, (5, 5), 1).astype(np.float32) for one in (label, seen))
    edge = LABEL_MARGIN - 1
    word = first[edge:-edge, edge:-edge]
    _, _, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(second, word, cv2.TM_CCOEFF_NORMED))
    window = np.s_[y : y + word.shape[0], x : x + word.shape[1]]
    ink = ink_of(label)[edge:-edge, edge:-edge]
    lost = ink & (seen[window] < 3 * _FAINT)
    count = max(1, round(word.shape[1] / word.shape[0] / 2))
    return all(
        correlation(word[:, part], second[window][:, part]) >= _SAME_WORD
        or lost[:, part].sum() <= _MOST_LOST_INK * ink[:, part].sum()
        for part in np.array_split(np.arange(word.shape[1]), count)
    )

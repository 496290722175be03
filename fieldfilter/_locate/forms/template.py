"""A form, loaded and checked: its features, and its print in and round each zone."""

import math
import os
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple, cast

import cv2
import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.read import page_at
from fieldfilter._locate.forms.features import Features, corners_of, features_of, mapped, scaling
from fieldfilter._locate.forms.form import Form, boxes_of
from fieldfilter._locate.forms.printing import (
    faintest_in,
    ink_of,
    labels_of,
    printed_words,
    ruled_lines,
    runs,
    with_label,
)
from fieldfilter._locate.forms.registration import landmarks_of, warp
from fieldfilter._segment.paper import measure_darkness
from fieldfilter._types import Box, Page, enclose

MAX_ZONES = 500
ZONE_HEIGHT = 64  # pixels of a view: writing is then about as tall as `_segment` expects
_MARGINS = 1.75, 0.75  # of a view beside and above its zone, in zone heights
_MOST_VIEW_PIXELS = 2_000_000
_SHEET_PIXELS = 2_200_000  # a letter at 150 dpi, where small print can be told apart
_LEAST_SIDE = 8  # pixels of a zone
_LEAST_LANDMARKS = 20
LABEL_MARGIN = 6  # pixels of the sheet


class PrintedLabel(NamedTuple):
    """A printed word beside a zone."""

    to_form: np.ndarray
    darkness: np.ndarray
    sure: bool  # that it is print, and not something written on that copy


class ZonePrint(NamedTuple):
    """The form's own image, in a level view of a zone and its surroundings."""

    field: str
    to_form: np.ndarray  # from the view to the form's image
    box: Box  # the zone, in the view
    others: tuple[Box, ...]  # the other zones
    darkness: np.ndarray
    lines: np.ndarray  # 0/1: frames and combs
    marks: np.ndarray  # 0/1: all other ink, which may be print or writing
    landmarks: np.ndarray  # (n, 2) corners that are not of a zone's writing
    labels: tuple[PrintedLabel, ...]
    with_label: Box  # in the view, beyond which it may reach


class Template(NamedTuple):
    form: Form
    features: Features
    landmarks: np.ndarray  # (n, 2) in the thumbnail, outside the zones
    zones: tuple[ZonePrint, ...]
    image: Page

    def outside_zones(self, points: np.ndarray) -> np.ndarray:
        """For each point of the thumbnail."""
        boxes = [enclose([zone.box]) for zone in boxes_of(self.form)]
        return ~_inside(mapped(points, self.features.to_page), boxes)


def image_of(form: Form) -> Page:
    """The page in whose pixels the zones are given."""
    try:
        return page_at(form.image, 0)
    except FieldFilterError as error:
        raise FieldFilterError(f"form {form.name!r}: {error}") from error


def load_template(form: Form) -> Template:
    if not isinstance(form, Form):
        raise FieldFilterError(f"a form must be a Form, not {type(form).__name__}")
    if not isinstance(form.name, str) or not form.name.strip():
        raise FieldFilterError(f"a form needs a name, not {form.name!r}")
    page = image_of(form)
    source = os.fsdecode(page.source or "its image")
    try:
        boxes = _checked_zones(form, page)
    except FieldFilterError as error:
        raise FieldFilterError(f"form {form.name!r}: {source}: {error}") from error

    features = features_of(page, reference=True)
    landmarks = landmarks_of(features.thumbnail)
    landmarks = landmarks[~_inside(mapped(landmarks, features.to_page), list(boxes.values()))]
    if len(landmarks) < _LEAST_LANDMARKS:
        raise FieldFilterError(
            f"form {form.name!r}: {source}: too little is printed outside the zones to know the "
            "form by; give an image of the whole page"
        )
    grey = page.image
    zoom = math.sqrt(_SHEET_PIXELS / (grey.size * page.pixel_aspect))
    labels = _labels(grey, scaling(1 / zoom, 1 / zoom / page.pixel_aspect), boxes)
    zones = tuple(
        _zone_print(grey, page.pixel_aspect, min(zoom, 1), field, boxes, labels[field])
        for field in boxes
    )
    return Template(form, features, landmarks, zones, page)


def _checked_zones(form: Form, page: Page) -> dict[str, Box]:
    if not isinstance(form.zones, Mapping) or not form.zones:
        raise FieldFilterError("it needs zones: for each field, its x, y, width and height")
    if {} in form.zones.values():
        raise FieldFilterError("a choice needs boxes: for each option, its x, y, width and height")
    zones = {zone.name: zone.box for zone in boxes_of(form)}
    if len(zones) > MAX_ZONES:
        raise FieldFilterError(f"it has {len(zones):,} zones, and the limit is {MAX_ZONES}")
    boxes: dict[str, Box] = {}
    for field, zone in zones.items():
        if not (isinstance(zone, tuple) and len(zone) == 4 and all(map(_is_number, zone))):
            raise FieldFilterError(f"zone {field!r} must be four numbers: x, y, width and height")
        x, y, width, height = zone
        if min(width, height) < _LEAST_SIDE:
            raise FieldFilterError(
                f"zone {field!r} is {width:g} × {height:g}; give x, y, width and height in "
                f"pixels, with at least {_LEAST_SIDE} a side"
            )
        slack = min(width, height) / 4  # a zone at the edge is drawn roughly too
        if max(-x, -y, x + width - page.width, y + height - page.height) > slack:
            raise FieldFilterError(
                f"zone {field!r} reaches outside the image, which is {page.width} × {page.height} "
                "pixels; a zone is x, y, width and height, not two corners"
            )
        box = enclose([zone])
        for other, earlier in boxes.items():
            if _shared_area(box, earlier) > 0.5 * min(math.prod(box[2:]), math.prod(earlier[2:])):
                raise FieldFilterError(
                    f"zones {other!r} and {field!r} cover the same place; a zone is x, y, width "
                    "and height, and holds one field"
                )
        boxes[field] = box
    return boxes


def _is_number(value: object) -> bool:
    return (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and abs(cast(float, value)) < math.inf
    )


def _shared_area(a: Box, b: Box) -> int:
    return math.prod(
        max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1)
    )


def _inside(points: np.ndarray, boxes: list[Box]) -> np.ndarray:
    edges = np.array(boxes)
    offsets = points[:, None] - edges[:, :2]
    return np.asarray(((offsets >= 0) & (offsets < edges[:, 2:])).all(axis=2).any(axis=1))


def _box_in(box: Box, to_form: np.ndarray) -> Box:
    """A box of the form's image, in a view of it."""
    first, _, last, _ = np.round(mapped(corners_of(*box), np.linalg.inv(to_form)) + 0.5)
    return Box(*map(int, (*first, *np.maximum(last - first, 1))))


def _labels(
    grey: np.ndarray, to_form: np.ndarray, boxes: dict[str, Box]
) -> dict[str, tuple[PrintedLabel, ...]]:
    size = _box_in(Box(0, 0, *grey.shape[::-1]), to_form)[2:]
    sheet = measure_darkness(warp(grey, to_form, size)).image
    zones = [_box_in(box, to_form) for box in boxes.values()]
    rules = runs(ink_of(sheet), min(zone.height for zone in zones) * 0.8, vertical=True)
    words, sure = printed_words(sheet), set(printed_words(sheet, surely=True))
    padded = cv2.copyMakeBorder(sheet, *[LABEL_MARGIN] * 4, cv2.BORDER_CONSTANT)

    def cut(x: int, y: int, width: int, height: int) -> PrintedLabel:
        window = padded[y : y + height + 2 * LABEL_MARGIN, x : x + width + 2 * LABEL_MARGIN]
        matrix = to_form @ scaling(1, 1, x - LABEL_MARGIN, y - LABEL_MARGIN)
        return PrintedLabel(matrix, window.copy(), (x, y, width, height) in sure)

    return {
        field: tuple(cut(*word) for word in own)
        for field, own in zip(boxes, labels_of(zones, words, sure, rules), strict=True)
    }


def _zone_print(
    grey: np.ndarray,
    aspect: float,
    least_zoom: float,
    field: str,
    boxes: dict[str, Box],
    labels: tuple[PrintedLabel, ...],
) -> ZonePrint:
    x, y, width, height = boxes[field]
    # A zone far taller than its writing must not shrink that.
    zoom = max(ZONE_HEIGHT / (height * aspect), least_zoom)
    zoom = min(zoom, math.sqrt(_MOST_VIEW_PIXELS / (width * height * aspect)))
    beside, above = (round(margin * ZONE_HEIGHT) for margin in _MARGINS)
    down = zoom * aspect
    to_form = scaling(1 / zoom, 1 / down, x - beside / zoom, y - above / down)
    box = Box(beside, above, max(1, round(width * zoom)), max(1, round(height * down)))
    size = box.width + 2 * beside, box.height + 2 * above
    darkness = measure_darkness(warp(grey, to_form, size)).image
    others = [_box_in(other, to_form) for name, other in boxes.items() if name != field]
    others = [other for other in others if _shared_area(other, Box(0, 0, *size))]
    # Print that is nearly too pale for ink here may not be so on a page.
    ink = ink_of(darkness, 0.8 * faintest_in(darkness))
    lines = ruled_lines(ink, ZONE_HEIGHT)
    marks = ink & (1 - cv2.dilate(lines, None))
    landmarks = landmarks_of(darkness, 80, 10)
    columns, rows = landmarks.astype(int).T
    on_lines = cv2.dilate(lines, None, iterations=2)[rows, columns] > 0
    landmarks = landmarks[on_lines | ~_inside(landmarks, [box, *others])]
    words = [
        _box_in(Box(0, 0, *label.darkness.shape[::-1]), np.linalg.inv(label.to_form) @ to_form)
        for label in labels
    ]
    return ZonePrint(
        field,
        to_form,
        box,
        tuple(others),
        darkness,
        lines,
        marks,
        landmarks,
        labels,
        with_label(box, words),
    )

"""Draw what was decided on top of the page, and cut out the ink that a person must see."""

from collections.abc import Sequence

import cv2
import numpy as np

from fieldfilter._documents.reasons import Code
from fieldfilter._evaluate.truth import TrueField
from fieldfilter._locate.forms.features import corners_of
from fieldfilter._locate.forms.registration import warp
from fieldfilter._report.captions import Caption, Colour, draw_captions
from fieldfilter._report.png import encode_png
from fieldfilter._types import Box, Field, FilterResult, Page, PageReading, Zone, enclose

_REJECTED, _ACCEPTED, _REGION, _FIELD = (200, 200, 200), (60, 160, 0), (220, 110, 0), (0, 0, 220)
_EMPTY, _DOUBTFUL = (130, 130, 130), (0, 120, 235)
_MAX_CROP = 1200, 340  # pixels: over twice what a workbook shows, for dense screens


def draw_overlay(result: FilterResult, reading: PageReading | None = None) -> np.ndarray:
    """A BGR image: rejected components in grey, accepted green, regions blue and fields red.

    A known form shows its zones instead: green with an accepted value, grey if empty, and orange
    where a person must look.
    """
    image = cv2.cvtColor(result.page.image, cv2.COLOR_GRAY2BGR)
    line = max(1, round(max(image.shape) / 1400))

    def outline(box: Box, colour: Colour, margin: int) -> Box:
        x, y, width, height = map(round, box)
        cv2.rectangle(
            image, (x - margin, y - margin), (x + width + margin, y + height + margin), colour, line
        )
        return Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin)

    captions = []
    if reading and reading.zones:
        for zone in reading.zones:
            text, colour = _verdict(zone, reading)
            corners = np.round(zone.corners).astype(np.int32)
            cv2.polylines(image, [corners], True, colour, 2 * line, cv2.LINE_AA)
            if zone.option is None or colour != _EMPTY:  # or a choice's names would hide the page
                captions.append(Caption(f"{zone.field} {text}", zone.box, colour))
    else:
        for component in sorted(result.components, key=lambda component: component.accepted):
            outline(component.box, _ACCEPTED if component.accepted else _REJECTED, 0)
        for region in result.regions:
            outline(region.box, _REGION, 2 * line)
        for field in reading.fields if reading else ():
            if field._label:
                outline(field._label, _FIELD, line)
            if field.box:
                text = f"{field.name} {field.value}{'' if field.accepted else '?'}"
                captions.append(Caption(text, outline(field.box, _FIELD, 4 * line), _FIELD))
    draw_captions(image, captions, line)
    return image


def _verdict(zone: Zone, reading: PageReading) -> tuple[str, Colour]:
    if not zone.fits:
        return "(the print does not fit)", _DOUBTFUL
    for field in reading.fields:
        if field.name == zone.field and zone.option in (None, field.value):
            return (field.value, _ACCEPTED) if field.accepted else (f"{field.value}?", _DOUBTFUL)
    for doubt in reading.doubts:
        is_here = zone.option is None or doubt.box in (None, zone.box)
        if doubt.field == zone.field and is_here:
            offer = doubt.detail if doubt.code in (Code.FITS_NO_VALUE, Code.DOUBTFUL_EMPTY) else ()
            return ": ".join([doubt.code.replace("_", " "), *offer]).join("()"), _DOUBTFUL
    return "(empty)", _EMPTY


def field_crop(
    result: FilterResult, field: Field, reading: PageReading | None = None
) -> bytes | None:
    """A PNG of a field's zones, or else of its ink and a little around it, upright and labelled."""
    reading = reading or PageReading((field,))
    if zones := [zone for zone in reading.zones if zone.field == field.name]:
        return zone_crop(result.page, zones)
    if field.box is None:
        return None
    labels = [f._label for f in reading.fields if f._label and f.box == field.box]
    box = _around(enclose([field.box, *labels]), 0.35 * min(field.box[2:]), 3, result)
    corners = np.roll(corners_of(*box) + 0.5, result.rotation // 90, axis=0)
    return _upright(result.page, corners) if min(box[2:]) > 0 else None


def zone_crop(page: Page, zones: Sequence[Zone]) -> bytes:
    """A PNG of a zone, or of all of a choice's boxes, with the printed labels."""
    points = np.vstack([z.corners if z.with_label is None else z.with_label for z in zones])
    sides = np.median([zone.corners[[1, 3]] - zone.corners[0] for zone in zones], axis=0)
    level = points @ np.linalg.pinv(sides)  # in the form's own directions
    low, high = level.min(axis=0), level.max(axis=0)
    return _upright(page, (corners_of(*low, *high - low) + 0.5) @ sides)


def _upright(page: Page, corners: np.ndarray) -> bytes:
    """`corners` go clockwise from the crop's top left."""
    sides = np.hypot(*((corners[[1, 3]] - corners[0]) * (1, page.pixel_aspect)).T).clip(1)
    width, height = np.maximum(sides * min(1, *(_MAX_CROP / sides)), 1).round().astype(int)
    to_page = cv2.getPerspectiveTransform(
        corners_of(0, 0, width, height).astype(np.float32), corners.astype(np.float32) - 0.5
    )
    return encode_png(warp(page.image, to_page, (width, height)))


def _around(box: Box, margin: float, stretch: int, result: FilterResult) -> Box:
    """Within the page. Along the line, where a number may go on, `stretch` times the margin."""
    margins = np.multiply(margin, (1, stretch) if result.rotation % 180 else (stretch, 1))
    corners = np.subtract(box[:2], margins), np.add(box[:2], box[2:]) + margins
    low, high = np.clip(corners, 0, (result.page.width, result.page.height)).round().astype(int)
    return Box(*low, *high - low)


def draw_miss(field: TrueField, box: Box | None, result: FilterResult) -> np.ndarray:
    """The overlay around a missed field, with its true value in red; without a box, all of it."""
    if box is None:
        return draw_overlay(result)
    image = draw_overlay(result, PageReading((Field(field.name, field.value, box),)))
    x, y, width, height = _around(box, 2 * min(box.width, box.height), 2, result)
    return image[y : y + height, x : x + width]

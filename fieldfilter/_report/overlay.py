"""Draw what was decided on top of the page."""

import cv2
import numpy as np

from fieldfilter._evaluate.truth import TrueField
from fieldfilter._locate.forms.features import corners_of
from fieldfilter._locate.forms.registration import warp
from fieldfilter._report.captions import Caption, Colour, draw_captions
from fieldfilter._report.png import encode_png
from fieldfilter._types import Box, Field, FilterResult, Page, PageReading, Zone

_REJECTED, _ACCEPTED, _REGION, _FIELD = (200, 200, 200), (60, 160, 0), (220, 110, 0), (0, 0, 220)
_EMPTY, _DOUBTFUL = (130, 130, 130), (0, 120, 235)
_CROP_HEIGHT = 112  # pixels: twice what a workbook shows, for dense screens
_ZONE_CROP = 1200, 240  # at the most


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
            captions.append(Caption(f"{zone.field} {text}", zone.box, colour))
    else:
        for component in sorted(result.components, key=lambda component: component.accepted):
            outline(component.box, _ACCEPTED if component.accepted else _REJECTED, 0)
        for region in result.regions:
            outline(region.box, _REGION, 2 * line)
        captions = [
            Caption(f"{field.name} {field.value}", outline(field.box, _FIELD, 4 * line), _FIELD)
            for field in (reading.fields if reading else ())
            if field.box
        ]
    draw_captions(image, captions, line)
    return image


def _verdict(zone: Zone, reading: PageReading) -> tuple[str, Colour]:
    if not zone.fits:
        return "(the print does not fit)", _DOUBTFUL
    for field in reading.fields:
        if field.name == zone.field:
            return (field.value, _ACCEPTED) if field.accepted else (f"{field.value}?", _DOUBTFUL)
    if any(doubt.field == zone.field for doubt in reading.doubts):
        return "(not read)", _DOUBTFUL
    return "(empty)", _EMPTY


def zone_crop(page: Page, zone: Zone) -> bytes:
    """A PNG of a whole zone and its printed label, upright, for a person to read."""
    corners = zone.corners if zone.with_label is None else zone.with_label
    sides = np.hypot(*((corners[[1, 3]] - corners[0]) * (1, page.pixel_aspect)).T)
    width, height = np.maximum(sides * min(1, *(_ZONE_CROP / sides)), 1).round().astype(int)
    to_page = cv2.getPerspectiveTransform(
        corners_of(0, 0, width, height).astype(np.float32), corners.astype(np.float32) - 0.5
    )
    return encode_png(warp(page.image, to_page, (width, height)))


def field_crop(
    result: FilterResult, field: Field, reading: PageReading | None = None
) -> bytes | None:
    """A PNG of a field's zone, or else of its ink and a little around it, upright."""
    for zone in reading.zones if reading else ():
        if zone.field == field.name:
            return zone_crop(result.page, zone)
    if field.box is None:
        return None
    crop = _around(result.page.image, field.box, 0.35 * min(field.box[2:]), result.rotation, 3)
    if not crop.size:
        return None
    height, width = round(crop.shape[0] * result.page.pixel_aspect), crop.shape[1]
    scale = min(1, _CROP_HEIGHT / min(height, width))
    size = max(1, round(scale * width)), max(1, round(scale * height))
    crop = cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
    return encode_png(np.ascontiguousarray(np.rot90(crop, -result.rotation // 90)))


def _around(image: np.ndarray, box: Box, margin: float, rotation: int, stretch: int) -> np.ndarray:
    """Along the line, where a number may go on, the margin is `stretch` times as wide."""
    beside, above = (margin, stretch * margin) if rotation % 180 else (stretch * margin, margin)
    left, top, right, bottom = (
        max(0, round(edge))
        for edge in (
            box.x - beside,
            box.y - above,
            box.x + box.width + beside,
            box.y + box.height + above,
        )
    )
    return image[top:bottom, left:right]


def draw_miss(field: TrueField, box: Box | None, result: FilterResult) -> np.ndarray:
    """The overlay around a missed field, with its true value in red; without a box, all of it."""
    if box is None:
        return draw_overlay(result)
    image = draw_overlay(result, PageReading((Field(field.name, field.value, box),)))
    return _around(image, box, 2 * min(box.width, box.height), result.rotation, 2)

"""Draw what was decided on top of the page."""

from collections.abc import Iterable

import cv2
import numpy as np

from fieldfilter._selection.truth import TrueField
from fieldfilter._types import Box, Field, FilterResult

_REJECTED, _ACCEPTED, _REGION, _FIELD = (200, 200, 200), (60, 160, 0), (220, 110, 0), (0, 0, 220)
_CROP_HEIGHT = 112  # pixels: twice what a workbook shows, for dense screens


def draw_overlay(result: FilterResult, fields: Iterable[Field] = ()) -> np.ndarray:
    """A BGR image: rejected components in grey, accepted green, regions blue and fields red."""
    image = cv2.cvtColor(result.page.image, cv2.COLOR_GRAY2BGR)
    line = max(1, round(max(image.shape) / 1600))

    def outline(box: Box, colour: tuple[int, int, int], margin: int) -> None:
        x, y, width, height = map(round, box)
        corners = (x - margin, y - margin), (x + width + margin, y + height + margin)
        cv2.rectangle(image, *corners, colour, line)

    for component in sorted(result.components, key=lambda component: component.accepted):
        outline(component.box, _ACCEPTED if component.accepted else _REJECTED, 0)
    for region in result.regions:
        outline(region.box, _REGION, 2 * line)
    for field in fields:
        if field.box:
            outline(field.box, _FIELD, 4 * line)
            origin = round(field.box[0]), round(field.box[1]) - 7 * line
            text = f"{field.name} {field.value}"
            cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.55 * line, _FIELD, line)
    return image


def encode_png(image: np.ndarray) -> bytes:
    return bytes(cv2.imencode(".png", image)[1])


def is_drawn_alike(old: bytes, new: bytes) -> bool:
    """Whether two PNGs were encoded alike, whatever they show.

    Scanners and editors add chunks ahead of the pixels, and compress harder than `encode_png`.
    """

    def manner(png: bytes) -> tuple[bytes, ...]:
        signature, depth_and_colour, first_chunk = png[:16], png[24:29], png[37:41]
        compression_level = bytes(flags >> 6 for flags in png[42:43])
        return signature, depth_and_colour, first_chunk, compression_level

    return manner(old) == manner(new)


def field_crop(result: FilterResult, field: Field) -> bytes | None:
    """A PNG of a field's ink and a little around it, upright, for a person to read."""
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
    image = draw_overlay(result, [Field(field.name, field.value, box)])
    return _around(image, box, 2 * min(box.width, box.height), result.rotation, 2)

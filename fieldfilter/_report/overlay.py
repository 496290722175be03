"""Draw what was decided on top of the page."""

from collections.abc import Iterable

import cv2
import numpy as np

from fieldfilter._selection.truth import TrueField
from fieldfilter._types import Box, Field, FilterResult, enclose

_REJECTED, _ACCEPTED, _REGION, _FIELD = (200, 200, 200), (60, 160, 0), (220, 110, 0), (0, 0, 220)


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


def draw_miss(field: TrueField, result: FilterResult) -> np.ndarray:
    """The overlay around a missed field, with the true box and value in red."""
    assert field.box is not None
    box = enclose([field.box])
    image = draw_overlay(result, [Field(field.name, field.value, box)])
    margin = 2 * min(box.width, box.height)
    top, left = max(box.y - margin, 0), max(box.x - 2 * margin, 0)
    return image[top : box.y + box.height + margin, left : box.x + box.width + 2 * margin]

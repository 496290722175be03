"""Make numbers of COCO annotations, however a labelling tool drew and named them."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from fieldfilter._errors import FieldFilterError
from fieldfilter._fields.syntax import bare
from fieldfilter._types import enclose

_TEXT_KEYS = "text", "transcription", "value", "utf8_string", "digit"
_NUMBER_WORDS = r"digit|num|zip|post|phone|code|chiffre|nombre|ziffer|zahl|plz|^\d$"
_OTHER_WORDS = (
    r"(non|not)[\W_]?(a[\W_])?(digit|num)|outlier|word|letter|signature|stamp|logo|name|other"
    r"|background|noise"
)


class Number(NamedTuple):
    box: tuple[float, float, float, float]
    text: str | None  # None where the labels do not say
    loose: bool = False  # somewhere in the box, among other ink


def read_number(annotation: dict[str, Any], category: str, only_category: bool) -> Number | None:
    """None for an annotation that marks something other than digits."""
    text = _text(annotation) or (category if re.fullmatch("[0-9]", category) else None)
    box = read_box(annotation)
    # CVAT marks every painted mask as a crowd, only because COCO stores crowds that way.
    loose = annotation.get("iscrowd") in (1, "1") and not isinstance(
        annotation.get("segmentation"), dict
    )
    if text:
        if not re.search("[0-9]", text):
            return None
        return Number(box, text, loose or not re.fullmatch("[0-9,+]+", bare(text)))
    is_number = re.search(_NUMBER_WORDS, category, re.I) and not re.match("no[nt]", category, re.I)
    if is_number or only_category:
        return Number(box, None, loose)
    # An address or a date may hold digits or not, so its ink teaches nothing.
    return None if re.search(_OTHER_WORDS, category, re.I) else Number(box, None, loose=True)


def _text(annotation: dict[str, Any]) -> str | None:
    for holder in (annotation.get("attributes"), annotation):
        for key, value in holder.items() if isinstance(holder, dict) else ():
            if key.lower() in _TEXT_KEYS:
                value = value[0] if isinstance(value, list) and len(value) == 1 else value
                if isinstance(value, float) and value.is_integer():
                    value = int(value)
                if type(value) in (str, int) and str(value).strip():
                    return str(value).strip()
    return None


def read_box(annotation: dict[str, Any]) -> tuple[float, float, float, float]:
    try:
        if annotation.get("bbox") and any(annotation["bbox"]):
            x, y, width, height = map(float, annotation["bbox"])
            attributes = annotation.get("attributes")
            degrees = attributes.get("rotation") if isinstance(attributes, dict) else 0
            angle = math.radians(float(degrees or 0))
            cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
            across = abs(width) * cos + abs(height) * sin
            down = abs(width) * sin + abs(height) * cos
            box = x + (width - across) / 2, y + (height - down) / 2, across, down
        else:
            outline = annotation["segmentation"]
            polygons = outline if isinstance(outline[0], list) else [outline]
            points = [float(value) for polygon in polygons for value in polygon]
            x, y = min(points[::2]), min(points[1::2])
            box = x, y, max(points[::2]) - x, max(points[1::2]) - y
    except (KeyError, IndexError, TypeError, ValueError, OverflowError):
        raise FieldFilterError("needs a bbox [x, y, width, height] or a polygon") from None
    if not all(abs(value) < 1e9 for value in box) or min(box[2:]) <= 0:
        raise FieldFilterError(f"its box {list(box)} is empty or not finite")
    return box


def is_one_digit(number: Number) -> bool:
    if number.loose:
        return False
    return len(number.text) == 1 if number.text else number.box[2] < 1.1 * number.box[3]


def without_nested_digits(numbers: Sequence[Number]) -> list[Number]:
    """Where both a number and its digits have boxes, keep the number."""

    def holds(outer: Number, inner: Number) -> bool:
        x, y = (inner.box[i] + inner.box[i + 2] / 2 - outer.box[i] for i in (0, 1))
        return 0 < x < outer.box[2] and 0 < y < outer.box[3]

    long = [number for number in numbers if not number.loose and not is_one_digit(number)]
    return [n for n in numbers if not (is_one_digit(n) and any(holds(o, n) for o in long))]


def join_digits(numbers: Sequence[Number]) -> list[Number]:
    """Join boxes of single digits that follow each other closely on a line."""
    runs: list[list[Number]] = []
    for digit in sorted((n for n in numbers if not n.loose), key=lambda number: number.box[0]):
        run = next((run for run in runs if _follows(run, digit)), None)
        if run:
            run.append(digit)
        else:
            runs.append([digit])
    return [number for number in numbers if number.loose] + [
        Number(
            enclose(digit.box for digit in run),
            "".join(digit.text or "" for digit in run) if all(d.text for d in run) else None,
        )
        for run in runs
    ]


def _follows(run: list[Number], digit: Number) -> bool:
    x, y, width, height = run[-1].box
    size = max(height, digit.box[3])
    shared = min(y + height, digit.box[1] + digit.box[3]) - max(y, digit.box[1])
    return shared > 0.4 * min(height, digit.box[3]) and digit.box[0] - (x + width) < 0.6 * size

"""Make numbers of COCO annotations, however a labelling tool drew and named them."""

import math
import re
from typing import Any, NamedTuple

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.datasets.schema import NEEDS_SHAPE, Annotation, Bbox, checked

_DIGITS_ALONE = re.compile(r"[0-9,+\s.\-\u2010-\u2015()\[\]/]+")  # with what may part them
_TEXT_KEYS = "text", "transcription", "value", "utf8_string", "digit"
# What a category's name says of its boxes. The first of these that fits decides.
_SYMBOLS = r"(bar|qr|2d|matrix)[\W_]?code|code[\W_]?(à[\W_])?(barre|qr)|strichcode"
_DENIALS = r"^no[nt][\W_]|^no[\W_]?(digit|num)|(non|not)[\W_]?(a[\W_])?(digit|num)"
_NUMBERS = r"digit|num|zip|phone|code|chiffre|nombre|ziffer|zahl|plz|^post(al)?$|^\d$"
_MIXED = r"address|adresse|postmark|postage$|franking"  # may hold digits or not
_MARKS = r"signature|stamp|logo"
_NOT_DIGITS = r"outlier|word|letter|name|other|background|noise"


class Number(NamedTuple):
    box: Bbox
    text: str | None  # None where the labels do not say
    loose: bool = False  # somewhere in the box, among other ink
    machine_placed: bool = False  # by `label`, and not by a person
    category: str = ""  # its name, which may be a field's; empty where that is the digit itself


def read_number(entry: dict[str, Any], category: str, only_category: bool) -> Number | None:
    """None for an annotation that marks something other than digits."""

    def named(words: str) -> bool:
        return bool(re.search(words, category, re.I))

    annotation = checked(entry, Annotation)
    is_digit = bool(re.fullmatch("[0-9]", category))
    text = _text(entry) or (category if is_digit else None)
    # CVAT marks every painted mask as a crowd, only because COCO stores crowds that way.
    loose = annotation.iscrowd in (1, "1") and not isinstance(annotation.segmentation, dict)
    placed = annotation.attribute("machine_placed") in (True, "true")
    number = Number(read_box(annotation), text, loose, placed, "" if is_digit else category)
    unknown = Number(number.box, None, loose=True)  # its ink teaches nothing
    if named(_SYMBOLS):
        return unknown
    if text:
        if not re.search("[0-9]", text):
            return None
        return number._replace(loose=loose or not _DIGITS_ALONE.fullmatch(text))
    if named(_DENIALS):
        return None
    if named(_NUMBERS):
        return number
    if named(_MIXED):
        return unknown
    if named(_MARKS):
        return None
    if only_category:
        return number
    return None if named(_NOT_DIGITS) else unknown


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


def read_box(annotation: Annotation) -> Bbox:
    try:
        if annotation.bbox and any(annotation.bbox):
            x, y, width, height = map(float, annotation.bbox)  # type: ignore[arg-type]
            angle = math.radians(float(annotation.attribute("rotation") or 0))
            cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
            across = abs(width) * cos + abs(height) * sin
            down = abs(width) * sin + abs(height) * cos
            box = x + (width - across) / 2, y + (height - down) / 2, across, down
        else:
            outline = annotation.segmentation
            polygons = outline if isinstance(outline[0], list) else [outline]
            points = [float(value) for polygon in polygons for value in polygon]
            x, y = min(points[::2]), min(points[1::2])
            box = x, y, max(points[::2]) - x, max(points[1::2]) - y
    except (KeyError, IndexError, TypeError, ValueError, OverflowError):
        raise FieldFilterError(NEEDS_SHAPE) from None
    if not all(abs(value) < 1e9 for value in box) or min(box[2:]) <= 0:
        raise FieldFilterError(f"its box {list(box)} is empty or not finite")
    return box

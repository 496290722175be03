"""Say at which step a true field was lost."""

import numpy as np

from fieldfilter._evaluate.truth import TrueField
from fieldfilter._pipeline import Pipeline, ReadPage
from fieldfilter._rules.format import strip_separators

STAGES = NO_INK, REJECTED, SPLIT_OR_MERGED, MISREAD, REFUSED = (
    "no_ink", "rejected", "split_or_merged", "misread", "refused_by_syntax",
)  # fmt: skip
_MIN_OVERLAP = 0.5
_DIGIT_HEIGHT = 0.45  # of the field's; shorter ink is a dot, a dash or a speck
_TWO_LINES = 2.2  # a region so many times the field's height spans lines


def where_lost(field: TrueField, page: ReadPage, pipeline: Pipeline) -> str:
    """The stage, for a true field that has a box."""
    if page.reading.zones:  # on a known form, no step comes before the reading
        return MISREAD
    result, reading = page.result, None if pipeline.custom else page.reading
    assert field.box is not None
    x, y, width, height = field.box
    boxes = np.array([component.box for component in result.components]).reshape(-1, 4)
    low = np.maximum(boxes[:, :2], [x, y])
    high = np.minimum(boxes[:, :2] + boxes[:, 2:], [x + width, y + height])
    across, down = (high - low).clip(0).T
    inside = across * down >= _MIN_OVERLAP * boxes[:, 2:].prod(axis=1)
    is_digit = (down >= _DIGIT_HEIGHT * height) & (
        inside | (across >= _MIN_OVERLAP * min(width, height))
    )
    if not is_digit.any():
        return NO_INK
    chosen = np.flatnonzero(is_digit & inside if (is_digit & inside).any() else is_digit)
    parts = {result.components[index].box: result.components[index] for index in chosen}

    # A line's region may be extended, and then takes the place of its pieces.
    read = list(zip(reading.regions, reading.texts, strict=True)) if reading else []
    taken = {part.box for region, _ in read for part in region.components}
    unread = [(r, None) for r in result.regions if taken.isdisjoint(c.box for c in r.components)]
    holders = [
        (r, text) for r, text in (*read, *unread) if any(c.box in parts for c in r.components)
    ]
    if parts.keys() - {part.box for region, _ in holders for part in region.components}:
        return REJECTED
    region, text = holders[0]
    if len(holders) > 1 or min(region.box[2:]) > _TWO_LINES * min(width, height):
        return SPLIT_OR_MERGED
    if reading is None:
        return MISREAD
    if text is None:  # it seemed to hold too few digits to be worth reading
        return REFUSED if all(part.accepted for part in parts.values()) else REJECTED
    return REFUSED if field.value in strip_separators(text) else MISREAD

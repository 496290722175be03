"""Say at which step a true field was lost."""

from collections.abc import Mapping

import numpy as np

from fieldfilter._fields.syntax import bare
from fieldfilter._selection.truth import TrueField
from fieldfilter._types import FilterResult, Reading, enclose

STAGES = NO_INK, REJECTED, SPLIT_OR_MERGED, MISREAD, REFUSED = (
    "no_ink", "rejected", "split_or_merged", "misread", "refused_by_syntax",
)  # fmt: skip


def where_lost(
    field: TrueField, result: FilterResult, readings: Mapping[tuple[int, ...], Reading] | None
) -> str:
    """`readings` goes by the parts of the regions read; None for a pipeline that hides them."""
    assert field.box is not None
    x, y, width, height = field.box
    boxes = np.array([component.box for component in result.components]).reshape(-1, 4)
    low = np.maximum(boxes[:, :2], [x, y])
    high = np.minimum(boxes[:, :2] + boxes[:, 2:], [x + width, y + height])
    across, down = (high - low).clip(0).T
    inside = across * down >= 0.5 * boxes[:, 2:].prod(axis=1)
    own = (down >= 0.45 * height) & (inside | (across >= 0.5 * min(width, height)))
    if not own.any():
        return NO_INK
    parts = set(np.flatnonzero(own & inside if (own & inside).any() else own).tolist())
    read = {part for run in readings or () for part in run}  # a mended region replaces its pieces
    runs = [*(readings or ()), *(r._parts for r in result.regions if read.isdisjoint(r._parts))]
    holders = [run for run in runs if parts.intersection(run)]
    if parts.difference(*holders):
        return REJECTED
    run = holders[0]
    held = enclose(result.components[part].box for part in run)
    if len(holders) > 1 or min(held[2:]) > 2.2 * min(width, height):
        return SPLIT_OR_MERGED
    if readings is None:
        return MISREAD
    if run not in readings:  # it seemed to hold too few digits to be worth reading
        return REFUSED if all(result.components[part].accepted for part in parts) else REJECTED
    return REFUSED if field.value in bare(readings[run].text) else MISREAD

"""Turn boxes around numbers into a label for each of the runtime's components."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldfilter._io.datasets.numbers import Number
from fieldfilter._segment.layout import Layout

OUTLIER = -1
UNKNOWN = -2  # on a number's edge, a fragment of a digit, or in a loose box


@dataclass(frozen=True)
class ComponentLabels:
    numbers: np.ndarray  # per component: the index of its number, OUTLIER or UNKNOWN
    lost_digits: int  # in boxes where segmentation found no ink at all
    lost_numbers: int


def pixels_inside(layout: Layout, number: Number) -> np.ndarray:
    """Which of the layout's ink pixels lie in the number's box."""
    x, y, width, height = layout.working_boxes(np.array(number.box))[0]
    rows, columns = layout.rows, layout.columns
    return (
        (rows >= y - 2) & (rows < y + height + 1) & (columns >= x - 2) & (columns < x + width + 1)
    )


def label_components(layout: Layout, numbers: Sequence[Number]) -> ComponentLabels:
    labels = np.full(len(layout), OUTLIER)
    owners = layout.owners
    lost = []
    for index, number in enumerate(numbers):
        inside = np.bincount(owners[pixels_inside(layout, number)], minlength=len(layout))
        labels[(inside > 0.1 * layout.areas) & (labels == OUTLIER)] = UNKNOWN
        if number.loose:
            continue
        tall = layout.boxes[:, 3] >= 0.45 * layout.working_boxes(np.array(number.box))[0, 3]
        digits = tall & (inside >= 0.6 * layout.areas)
        if digits.any():
            labels[digits] = index
        elif inside.any():
            # Joined to other ink or broken up: the field lives or dies with its largest part.
            labels[inside.argmax()] = index
        else:
            lost.append(max(1, len(number.text or "")))
    return ComponentLabels(labels, sum(lost), len(lost))

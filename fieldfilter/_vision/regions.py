"""Join accepted components along the line into regions."""

from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._vision.features import LOGIT, PEAK, Described

# Which rejected components join, and how far each reaches, follow the network and not the member.
# So the members of a pool mostly give the same regions, and `select` reads each of them once.
_PLAUSIBLE, _LIKELY = -2.0, 0.0  # logits
_SHORT_REACH, _LONG_REACH = 0.22, 0.7  # to each side, in heights of the component
_DIGIT_WIDTH = 0.7  # in heights too
_BENEFIT, _LEAST_BELIEF = 1.0, 0.25  # of the doubt, as a logit; and an accepted component's
_CELLS_PER_HEIGHT = 10


class Run(NamedTuple):
    parts: list[int]  # component indices, left to right
    room: float  # how many digits it may well hold
    logits: np.ndarray  # of its parts


def find_runs(described: Described, accepted: np.ndarray) -> list[Run]:
    """Runs that hold each accepted component once, from the top of the page down."""
    if not accepted.any():
        return []
    layout, features = described
    cell = max(layout.writing_height / _CELLS_PER_HEIGHT, 2)
    left, top, width, height = layout.boxes.T / cell
    writing = layout.writing_height / cell
    centre = left + width / 2
    middle = top + height / 2 - layout.slope * centre
    middle += writing - middle.min()

    # A digit joined to a letter shows in the peak, where the mean hides it.
    logit = np.maximum(features[:, LOGIT], features[:, PEAK] - 3)
    sized = (height >= 0.3 * writing) | (logit > _LIKELY) & (height >= 0.2 * writing)
    sized &= height <= np.where(features[:, LOGIT] > _LIKELY, 6, 2.5) * writing
    links = np.flatnonzero(sized & (accepted | (logit > _PLAUSIBLE)))

    # Each link draws a stripe along its middle; stripes that touch make a run.
    reach = np.where(logit > _LIKELY, _LONG_REACH, _SHORT_REACH) * np.maximum(height, 0.7 * writing)
    half = 0.2 * np.minimum(height, 1.2 * writing)
    edges = [middle - half, middle + half + 1, left - reach, left + width + reach]
    stripes = np.column_stack(edges).clip(0).astype(int)
    canvas = np.zeros((stripes[:, 1].max() + 1, stripes[:, 3].max() + 1), np.uint8)
    for y0, y1, x0, x1 in stripes[links].tolist():
        canvas[y0:y1, x0:x1] = 1
    count, labels = cv2.connectedComponents(canvas, connectivity=4)
    run = np.zeros(len(layout), int)
    for offset in (0.3, -0.3, 0):  # dots and dashes lie off the middle
        found = labels[
            (middle + offset * writing).astype(int).clip(0, len(labels) - 1), centre.astype(int)
        ]
        run = np.where((found > 0) & (~sized | (offset == 0)), found, run)

    # Any other ink belongs to a run only between its links, and only if it is no taller.
    first, last, tallest = np.full(count, np.inf), np.zeros(count), np.zeros(count)
    np.minimum.at(first, run[links], left[links])
    np.maximum.at(last, run[links], (left + width)[links])
    np.maximum.at(tallest, run[links], height[links])
    run[(centre < first[run]) | (centre > last[run]) | (height > 1.3 * tallest[run])] = 0
    alone = accepted & (run == 0)
    run[alone] = count + np.arange(alone.sum())

    digits = np.maximum(1, width / (_DIGIT_WIDTH * np.maximum(height, 0.7 * writing)))
    belief = 1 / (1 + np.exp(-(logit + _BENEFIT).clip(-20, 20)))
    room = np.bincount(run, digits * sized * np.where(accepted, belief.clip(_LEAST_BELIEF), belief))
    parts = np.flatnonzero(np.isin(run, run[accepted]))
    parts = parts[np.lexsort((centre[parts], run[parts]))]
    groups = np.split(parts, np.flatnonzero(np.diff(run[parts])) + 1)
    groups.sort(key=lambda group: middle[group[0]])
    return [Run(group.tolist(), float(room[run[group[0]]]), logit[group]) for group in groups]


def with_logits(described: Described, logits: np.ndarray | float) -> Described:
    """The page as if the network had said otherwise, for looking beyond what it believes."""
    features = described.features.copy()
    features[:, LOGIT] = features[:, PEAK] = logits
    return described._replace(features=features)

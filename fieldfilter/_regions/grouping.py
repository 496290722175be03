"""Join accepted components along the line into regions."""

from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._pool.detector import LOGIT, PEAK, Described

# Which rejected components join, and how far each reaches, follow the network and not the member.
# So the members of a pool mostly give the same regions, and `select` reads each of them once.
_PLAUSIBLE, _PROBABLE, _LIKELY = -3.0, -0.5, 0.0  # logits
_SHORT_REACH, _LONG_REACH = 0.22, 0.7  # to each side, in heights of the component
_DIGIT_WIDTH = 0.6  # in heights too
_BENEFIT_OF_DOUBT = 1.0  # a logit
_LEAST_BELIEF = 0.15  # in a component that the member accepted
_CELLS_PER_HEIGHT = 10


class Run(NamedTuple):
    parts: list[int]  # component indices, left to right
    room: float  # how many digits it may well hold


class _Marks:
    """The components on a coarse grid, with the page's slope taken out."""

    def __init__(self, described: Described) -> None:
        layout = described.layout
        cell = max(layout.writing_height / _CELLS_PER_HEIGHT, 2)
        self.writing = layout.writing_height / cell
        self.left, top, self.width, self.height = described.bodies.T / cell
        self.right, self.centre = self.left + self.width, self.left + self.width / 2
        self.middle = top + self.height / 2 - layout.slope * self.centre
        self.middle += self.writing - self.middle.min()
        self.size = np.maximum(self.height, 0.7 * self.writing)

    def blank(self) -> np.ndarray:
        return np.zeros(
            (int(self.middle.max() + self.writing) + 2, int(self.right.max()) + 2), "u1"
        )

    def draw(self, canvas: np.ndarray, which: np.ndarray, reach: float) -> np.ndarray:
        """Add a stripe along the middle of some marks, and label the stripes that touch."""
        half, reach_of = 0.2 * np.minimum(self.height, 1.2 * self.writing), reach * self.size
        edges = (
            self.middle - half,
            self.middle + half + 1,
            self.left - reach_of,
            self.right + reach_of,
        )
        for y0, y1, x0, x1 in np.column_stack(edges)[which].clip(0).astype(int).tolist():
            canvas[y0:y1, x0:x1] = 1
        return np.asarray(cv2.connectedComponents(canvas, connectivity=4)[1])

    def label_under(self, labels: np.ndarray, offset: float = 0) -> np.ndarray:
        rows = (self.middle + offset * self.writing).astype(int)
        return np.asarray(labels[rows, self.centre.astype(int)])

    def extents(self, run: np.ndarray, which: np.ndarray) -> np.ndarray:
        """For each run: the left end, right end and greatest height of some of its marks."""
        ends = np.full((3, run.max() + 1), -np.inf)
        for row, values in zip(ends, (-self.left, self.right, self.height), strict=True):
            np.maximum.at(row, run[which], values[which])
        return ends * [[-1], [1], [1]]


def find_runs(described: Described, accepted: np.ndarray) -> list[Run]:
    """Runs that hold each accepted component once, from the top of the page down."""
    if not accepted.any():
        return []
    marks, features = _Marks(described), described.features
    height = marks.height / marks.writing
    # A digit joined to a letter shows in the peak, where the mean hides it.
    logit = np.maximum(features[:, LOGIT], features[:, PEAK] - 3)
    sized = height >= np.where(logit > _LIKELY, 0.2, 0.3)
    sized &= height <= np.where(features[:, LOGIT] > _LIKELY, 6, 2.5)
    # A doubtful component that is wide or low is a word or a small letter, and would only make
    # the reader's line longer.
    shaped = (marks.width <= 1.3 * marks.height) & (height >= 0.6)
    links = sized & ((logit > _PROBABLE) | shaped & (accepted | (logit > _PLAUSIBLE)))
    run = _chain(marks, links, sized & (logit > _LIKELY), sized)
    alone = accepted & (run == 0)
    run[alone] = run.max() + 1 + np.arange(alone.sum())

    digits = sized * np.maximum(1, marks.width / (_DIGIT_WIDTH * marks.size))
    belief = 1 / (1 + np.exp(-(logit + _BENEFIT_OF_DOUBT).clip(-20, 20)))
    room = np.bincount(run, digits * np.where(accepted, belief.clip(_LEAST_BELIEF), belief))
    parts = np.flatnonzero(np.isin(run, run[accepted]))
    parts = parts[np.lexsort((marks.centre[parts], run[parts]))]
    groups = np.split(parts, np.flatnonzero(np.diff(run[parts])) + 1)
    groups.sort(key=lambda group: marks.middle[group[0]])
    return [Run(group.tolist(), float(room[run[group[0]]])) for group in groups]


def _chain(marks: _Marks, links: np.ndarray, likely: np.ndarray, sized: np.ndarray) -> np.ndarray:
    """Each mark's run, or 0. Painting, unlike comparing pairs, takes time linear in the marks."""
    # Likely digits reach far, to join the groups of a number, but only for each other.
    canvas = marks.blank()
    labels = marks.draw(canvas, likely, _LONG_REACH)
    first, last, _ = marks.extents(marks.label_under(labels), likely)
    y, x = np.divmod(np.flatnonzero(canvas.view(bool)), canvas.shape[1])
    canvas[y, x] = (first[labels[y, x]] <= x) & (x <= last[labels[y, x]])

    labels = marks.draw(canvas, links, _SHORT_REACH)
    run = marks.label_under(labels)
    for offset in (-0.3, 0.3):  # dots and dashes lie off the middle
        run = np.where((run == 0) & ~sized, marks.label_under(labels, offset), run)
    # Any other ink belongs to a run only between its links, and only if it is no taller.
    first, last, tallest = marks.extents(run, links)[:, run]
    return run * (
        (first <= marks.centre) & (marks.centre <= last) & (marks.height <= 1.3 * tallest)
    )


def with_logits(described: Described, logits: np.ndarray | float) -> Described:
    """The page as if the network had said otherwise, for looking beyond what it believes."""
    features = described.features.copy()
    features[:, LOGIT] = features[:, PEAK] = logits
    return described._replace(features=features, spellings={})

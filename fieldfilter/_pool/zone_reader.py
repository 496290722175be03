"""The zone reader: frame probabilities along a zone, from the page beside the form's image.

The network maps windows (n, 8, HEIGHT, w) of uint8, as `planes` makes them, to CTC logits
(n, classes, 1, w / STRIDE) and to (n, 3, 1, w / STRIDE): each frame's logit of being handwritten,
the row of the writing's middle, and the height of its digits.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fieldfilter._pool.session import Session

HEIGHT, ZONE_HEIGHT = 64, 40  # rows of a window, and of the zone in its middle
MARGIN = 40  # at least this many columns lie to each side of the zone
STRIDE, ALIGNMENT = 4, 32  # columns in a frame; a window's width is a multiple of the second
ZONE_ROWS = slice((HEIGHT - ZONE_HEIGHT) // 2, (HEIGHT + ZONE_HEIGHT) // 2)
STRUCK = "▒"  # in an alphabet: a value that is struck out
TICK, FILLED = "✓", "■"  # a box that is crossed, ticked or ringed; one that is blacked out
_MAX_BATCH_COLUMNS = 2048


class Window(NamedTuple):
    """A zone with its surroundings, scaled so that it fills `ZONE_ROWS`."""

    page: np.ndarray  # (HEIGHT, width, 3) uint8 RGB
    blank: np.ndarray | None  # the form's image; without it, only the zone itself is looked at
    left: int  # the zone's columns
    right: int


class ZoneFrames(NamedTuple):
    columns: np.ndarray  # (frames,) in the window
    probabilities: np.ndarray  # (frames, classes)
    handwritten: np.ndarray  # (frames,) logits
    # These two mean something only at frames that hold writing.
    middle: np.ndarray  # (frames,) the window's row at the writing's middle
    height: np.ndarray  # (frames,) of its digits, in the window's pixels


@dataclass(frozen=True)
class ZoneReader:
    session: Session
    alphabet: Sequence[str]

    def __call__(self, windows: Sequence[Window]) -> list[ZoneFrames]:
        """Read `windows`. Only those of one width share a batch, so none affects another."""
        by_width = defaultdict(list)
        for index, window in enumerate(windows):
            by_width[window.page.shape[1]].append(index)
        frames: dict[int, ZoneFrames] = {}
        for width, indices in by_width.items():
            size = max(_MAX_BATCH_COLUMNS // width, 1)
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                outputs = self.session(np.stack([planes(windows[index]) for index in batch]))
                frames.update(zip(batch, map(_frames, *outputs), strict=True))
        return [frames[index] for index in range(len(windows))]

    def check(self) -> None:
        """Raise a ValueError unless the network answers as a zone reader of `alphabet` does."""
        width = 4 * ALIGNMENT
        paper = np.full((HEIGHT, width, 3), 255, np.uint8)
        (frames,) = self([Window(paper, paper, MARGIN, width - MARGIN)])
        shape = width // STRIDE, len(self.alphabet)
        if frames.probabilities.shape != shape or not all(np.isfinite(v).all() for v in frames):
            raise ValueError("it does not give each frame a probability for each of its alphabet")


def planes(window: Window) -> np.ndarray:
    """The network's input: the page's RGB, the form's, the zone's mask, and if there is a form."""
    image = np.zeros((8, *window.page.shape[:2]), np.uint8)
    image[:3] = window.page.transpose(2, 0, 1)
    image[6, ZONE_ROWS, window.left : window.right] = 255
    if window.blank is not None:
        image[3:6], image[7] = window.blank.transpose(2, 0, 1), 255
    return image


def _frames(logits: np.ndarray, writing: np.ndarray) -> ZoneFrames:
    logits = logits[:, 0].T
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    columns = (np.arange(len(logits)) + 0.5) * STRIDE
    return ZoneFrames(columns, weights / weights.sum(axis=1, keepdims=True), *writing[:, 0])

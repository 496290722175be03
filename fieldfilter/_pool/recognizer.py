"""The recognizer: frame probabilities along a strip of one line.

The network maps strips (n, channels, height, w) to CTC logits (n, classes, 1, w / stride) and, if
it can, to each frame's logit of being handwritten.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._pool.manifest import RecognizerFile
from fieldfilter._pool.session import Session
from fieldfilter._segment.layout import Layout
from fieldfilter._segment.paper import INK_LEVEL, NO_TINT

WORD = "…"  # in an alphabet: any run of words with lower case
_MAX_FRAMES = 2000
_LONGEST_STEP, _FINEST = 1.5, 8  # pixels between samples of the image, and samples for each pixel
_GHOST, _FAINTEST = 0.15, 0.35  # of the darkest ink in a strip


class Band(NamedTuple):
    """A stretch of a line in the working image. Its digits' top is at `top + slope * x`."""

    left: float
    right: float
    top: float
    height: float


class Frames(NamedTuple):
    columns: np.ndarray  # (frames,) in the working image
    probabilities: np.ndarray  # (frames, classes)
    handwritten: np.ndarray  # (frames,) logits


@dataclass(frozen=True)
class Recognizer:
    session: Session
    entry: RecognizerFile

    def __call__(
        self,
        layout: Layout,
        band: Band,
        stretch: float = 1,
        slant: float = 0,
    ) -> Frames:
        """Read a band, with its writing made wider by `stretch` and sheared by `slant`."""
        columns, strip = self.strip(layout, band, stretch, slant)
        return Frames(columns, *self._run(strip))

    def strip(
        self, layout: Layout, band: Band, stretch: float = 1, slant: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's column in the working image, and the network's input."""
        entry, length = self.entry, band.right - band.left
        down = band.height / entry.digit_height
        along = max(down / stretch, length / entry.stride / _MAX_FRAMES)
        frames = max(2, round(length / along / entry.stride))
        middle = band.top + band.height / 2 + layout.slope * band.left
        half = entry.height / 2
        to_working = np.array([
            [along, slant * down, band.left - slant * down * half],
            [along * layout.slope, down, middle - down * half],
        ])  # fmt: skip
        strip = np.zeros(
            (3 if entry.colour else 1, entry.height, frames * entry.stride), np.float32
        )
        strip[0] = without_ghosts(_sample(layout.darkness, to_working, strip.shape[1:], 0))
        if entry.colour and layout.tint is not None:
            zoom = np.divide(layout.tint.shape[1::-1], layout.darkness.shape[::-1])[:, None]
            tint = _sample(layout.tint, zoom * to_working, strip.shape[1:], NO_TINT)
            strip[1:] = tint.transpose(2, 0, 1) - np.float32(NO_TINT)
        columns = band.left + (np.arange(frames) + 0.5) * entry.stride * along
        return columns, strip / INK_LEVEL

    def check(self) -> None:
        entry = self.entry
        blank = np.zeros((3 if entry.colour else 1, entry.height, 2 * entry.stride), np.float32)
        probabilities, _ = self._run(blank)
        if probabilities.shape != (2, len(entry.alphabet)) or not np.isfinite(probabilities).all():
            raise ValueError("it does not give each frame a probability for each of its alphabet")

    def _run(self, strip: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, *handwritten = (output[0, :, 0].T for output in self.session(strip[None]))
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        pen = handwritten[0][:, 0] if handwritten else np.ones(len(logits))
        return weights / weights.sum(axis=1, keepdims=True), pen


def without_ghosts(strip: np.ndarray) -> np.ndarray:
    """Fade ink that is far paler than the strip's own: it shows through from the sheet's back."""
    nearby = cv2.dilate(strip, np.ones((5, 5), np.uint8)) / np.float32(max(strip.max(), 1))
    return np.asarray(strip * ((nearby - _GHOST) / (_FAINTEST - _GHOST)).clip(0, 1))


def _sample(
    image: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...], blank: int
) -> np.ndarray:
    """More finely and then reduced, so that thin strokes of large writing survive."""
    times = int(np.clip(matrix[1, 1] / _LONGEST_STEP, 2, _FINEST))
    fine = matrix / [times, times, 1]
    fine[:, 2] += fine[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV measures from pixel centres
    strip = cv2.warpAffine(
        image, fine, (times * shape[1], times * shape[0]),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=(blank, blank),
    )  # fmt: skip
    return np.asarray(cv2.resize(strip, shape[::-1], interpolation=cv2.INTER_AREA))

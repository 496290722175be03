"""Take the paper out of a page: uneven light, borders and faint ink."""

from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._segment.scaling import rescale

NO_TINT = 128
INK_LEVEL = 200  # the darkness of a typical stroke, after normalising
_PAPER_CELL = 8
_LEAST_CONTRAST = 16


class Darkness(NamedTuple):
    image: np.ndarray  # uint8: 0 is paper, and strokes are near INK_LEVEL
    floor: int  # anything paler is noise
    gain: float  # levels of darkness per grey level


def measure_darkness(grey: np.ndarray) -> Darkness:
    """How much darker than its paper each pixel is, relative to the page's own ink."""
    blank = _paper(grey)
    darkness = blank - grey
    cv2.divide(darkness, blank, darkness, 255)  # 0 / 0 is 0

    sample = np.ascontiguousarray(darkness[::3, ::3] if darkness.size > 100_000 else darkness)
    below = np.cumsum(cv2.calcHist([sample], [0], None, [256], [0, 256]).ravel())
    paper, grain = np.searchsorted(below, [0.5 * below[-1], 0.7 * below[-1]])
    noise = min(7 * int(grain - paper), 60)
    # Otsu alone splits the paper's grain in two when there is very little ink.
    split = min(max(int(cv2.threshold(sample, 0, 255, cv2.THRESH_OTSU)[0]), paper + noise), 254)
    stroke = np.searchsorted(below, below[split] + 0.7 * (below[-1] - below[split]))
    gain = INK_LEVEL / max(int(stroke - paper), 2 * _LEAST_CONTRAST)
    floor = max(0.17 * INK_LEVEL, gain * max(noise, 0.6 * _LEAST_CONTRAST))
    normalised = cv2.addWeighted(darkness, gain, darkness, 0, -gain * float(paper), darkness)
    brightness = max(float(np.median(blank[::32, ::32])), _LEAST_CONTRAST)
    return Darkness(normalised, round(min(floor, 0.6 * INK_LEVEL)), gain * 255 / brightness)


def measure_tint(chroma: np.ndarray, darkness: Darkness) -> np.ndarray:
    """Cb and Cr against the paper's, on the scale of the darkness, with NO_TINT for none."""
    paper = np.median(chroma[::8, ::8], axis=(0, 1))
    levels = NO_TINT + darkness.gain * (np.arange(256)[:, None] - paper)
    return cv2.LUT(chroma, levels.clip(0, 255).round().astype(np.uint8)[None])


def _paper(grey: np.ndarray) -> np.ndarray:
    """The brightness that the page would have without its writing."""
    small = rescale(cv2.dilate(rescale(grey, 0.5, 0.5), None), 2 / _PAPER_CELL, 2 / _PAPER_CELL)
    # A closing wipes out strokes but keeps the edges of shadows and borders where they are.
    small = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    # Borders and backgrounds are too dark to carry writing: they become their own paper.
    small[small < 0.2 * np.percentile(small[::2, ::2], 90)] = 0
    # At an edge, err to the dark side: too bright a paper would draw a line of ink along it.
    small = cv2.erode(small, None)
    paper = cv2.resize(small, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return np.maximum(paper, grey, out=paper)

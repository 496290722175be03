"""The lines that were written on one copy of a form, wherever they stand, as they are read."""

from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._locate.forms.printing import block, ink_of, runs
from fieldfilter._pool.recognizer import Recognizer
from fieldfilter._read.zones import band_of_ink
from fieldfilter._segment.components import Components
from fieldfilter._segment.layout import Layout
from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter._segment.polarity import Polarity
from fieldfilter._types import Page
from fieldfilter_training._autolabel.alignment import telling_frames

_FAINTEST = 0.15 * INK_LEVEL
_LEAST_HEIGHT = 8  # pixels of a digit
# Lengths are in heights of the writing.
_WIDEST_GAP = 3.0  # between digits in boxes
_TALLEST = 3.0
_LEAST_DIGITS = 0.05  # in expectation; a line with less is words
_MOST_FRAMES = 400
_MOST_MARKS = 3000  # more is a picture, or a page that is not this form


class WrittenLine(NamedTuple):
    """Lengths are in pixels of the form's image."""

    marks: np.ndarray  # (n, 4) left, top, right and bottom of its ink
    middle: np.ndarray  # (frames,) the row of its middle
    height: float
    columns: np.ndarray  # (frames,)
    probabilities: np.ndarray  # (frames, classes)


def added_ink(darkness: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """A 0/1 mask of the strokes that a copy has and its blank lacks."""
    printed = cv2.dilate(ink_of(blank), block(5, 5))
    added = cv2.subtract(darkness, cv2.dilate(blank, block(3, 3))) * (1 - printed)
    ink = ink_of(added, _FAINTEST)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    # Bolder print leaves slivers along its edges, and paper has specks.
    clear = (ink > cv2.dilate(printed, block(3, 3))) & (added > 1.5 * _FAINTEST)
    solid = np.bincount(labels[clear], minlength=count) >= np.maximum(4, 0.1 * stats[:, 4])
    strokes = solid.view(np.uint8).take(labels)
    # They are joined again across the print that cut them.
    return np.asarray(strokes | (cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, block(7, 7)) & printed))


def written_lines(
    darkness: np.ndarray, ink: np.ndarray, recognizer: Recognizer
) -> list[WrittenLine]:
    """Those that may hold a digit. Print stays in what is read: taking it out cuts strokes."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink & (1 - runs(ink, len(ink) / 6)))
    marks = np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    tall = 1 + np.flatnonzero(stats[1:, 3] >= _LEAST_HEIGHT)
    if not 0 < len(tall) <= _MOST_MARKS:
        return []
    usual = np.median(np.repeat(stats[tall, 3], np.sqrt(stats[tall, 4]).astype(int)))
    tall = tall[(stats[tall, 3] > 0.4 * usual) & (stats[tall, 3] < _TALLEST * usual)]
    alphabet, lines = recognizer.entry.alphabet, []
    for chain in _chains(marks, tall, usual):
        left, top = marks[chain, :2].min(axis=0)
        right, bottom = marks[chain, 2:].max(axis=0)
        # Dots, dashes and small zeros belong to it too.
        x, y = ((marks[:, :2] + marks[:, 2:]) / 2).T
        small = (x > left - usual) & (x < right + usual) & (y > top) & (y < bottom)
        small[[0, *tall]] = False
        own = np.append(chain, np.flatnonzero(small & (stats[:, 3] < usual)))
        reach = round(2 * usual)
        left, top = (marks[own, :2].min(axis=0) - reach).clip(0)
        right, bottom = marks[own, 2:].max(axis=0) + reach
        window = np.s_[top:bottom, left:right]
        mask = np.isin(labels[window], own).view(np.uint8)
        band, slope = band_of_ink(mask)
        pen = np.percentile(darkness[window][mask > 0], 80)
        image = cv2.convertScaleAbs(darkness[window], alpha=INK_LEVEL / max(pen, _FAINTEST))
        layout = Layout(Page(image), 0, Polarity(), image, band.height, slope, *Components.of(mask))
        columns, probabilities, _ = recognizer(layout, band)
        if probabilities[:, [one.isdecimal() for one in alphabet]].sum() >= _LEAST_DIGITS:
            kept = telling_frames(probabilities, alphabet)[:_MOST_FRAMES]
            middle = top + band.top + band.height / 2 + slope * columns[kept]
            lines.append(
                WrittenLine(
                    marks[own], middle, band.height, left + columns[kept], probabilities[kept]
                )
            )
    return [line for line in lines if len(line.columns)]


def _chains(marks: np.ndarray, which: np.ndarray, usual: float) -> list[list[int]]:
    """From left to right, each mark joins the chain whose last few are most level with it."""
    chains: list[list[int]] = []
    ends = np.zeros((len(which), 3))  # of each chain: its right edge, and its top and foot there
    for mark in which[np.argsort(marks[which, 0], kind="stable")].tolist():
        left, top, right, bottom = marks[mark]
        rights, tops, feet = ends[: len(chains)].T
        shared = np.minimum(feet, bottom) - np.maximum(tops, top)
        level = shared / np.minimum(feet - tops, bottom - top)
        level[left - rights > _WIDEST_GAP * np.maximum(usual, feet - tops)] = 0
        if level.max(initial=0) < 0.4:
            chains.append([])
            place = len(chains) - 1
        else:
            place = int(level.argmax())
        chains[place].append(mark)
        last = marks[chains[place][-3:]]
        ends[place] = max(ends[place, 0], right), last[:, 1].mean(), last[:, 3].mean()
    return chains

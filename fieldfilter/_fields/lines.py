"""Read the regions that may hold a field, each as a line of text with its hypotheses."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from fieldfilter._fields import rapid
from fieldfilter._fields.extend import HALF_CHARACTER, Extended, extend_regions
from fieldfilter._fields.hypotheses import Hypothesis, best_path, from_frames
from fieldfilter._fields.readers import opinion_of, read_once
from fieldfilter._pool.detector import PageFeatures
from fieldfilter._pool.manifest import Calibration
from fieldfilter._pool.recognizer import Band, Frames
from fieldfilter._regions.grouping import band_of, components_under
from fieldfilter._regions.work import PageWork, work_of
from fieldfilter._types import Box, FilterResult, Reader, Region, enclose

# Other views of a line, as zoom, stretch and slant. Each errs in its own way. A pair is read if
# the views before it are less sure of the digits than its key.
_VIEWS = {0.995: ((0.88, 1.2, 0.1), (1.1, 0.85, -0.1)), 0.8: ((1, 1.3, -0.15), (0.8, 1, 0.05))}
_LEAST_PITCH, _MOST_WIDENING = 0.7, 1.6  # from digit to digit, in heights of the band; a factor
_PROMISING = 0.4  # of the digits that a field needs, in the likeliest text
_READER_CALIBRATION = Calibration(digit_odds=1.5)  # a reader of running text doubts long numbers
_SUREST = 1e-6


@dataclass(frozen=True)
class Line:
    """A region as it was read. Each opinion is a distribution over texts, the likeliest first."""

    region: Region
    opinions: Sequence[Sequence[Hypothesis]]
    seconds: float
    band: Band
    frames: Frames
    calibration: Calibration
    page: PageFeatures
    fixed_confidence: float | None = None  # of a reader that gives only its text

    @property
    def digit_odds(self) -> float:
        return self.calibration.digit_odds

    def box(self, left: float, right: float) -> Box:
        """Round the ink of the characters from one column to another."""
        page, half = self.page, HALF_CHARACTER * self.band.height
        band = self.band._replace(left=left - half, right=right + half)
        top = band.top + page.layout.slope * (left + right) / 2
        bodies = page.bodies[components_under(page, band)]
        x, y, width, height = enclose(
            bodies if len(bodies) else [(band.left, top, band.right - band.left, band.height)]
        )
        # Ink that runs on into a word or another line is cut off.
        low = np.maximum([x, y], [band.left - 2 * half, top - band.height])
        high = np.minimum([x + width, y + height], [band.right + 2 * half, top + 2 * band.height])
        return Box(*page.layout.page_boxes(np.hstack([low, high - low]))[0].tolist())

    def runs_on(self, column: float, side: int) -> bool:
        """Whether a character's ink goes on for another's width, to the left (-1) or right (1)."""
        half = HALF_CHARACTER * self.band.height
        middle = self.band._replace(left=column - half / 2, right=column + half / 2)
        x, _, width, _ = self.page.bodies[components_under(self.page, middle)].T
        return bool((side * (np.append(x, x + width) - column) > 3 * half).any())

    def handwritten(self, left: float, right: float) -> bool:
        half = HALF_CHARACTER * self.band.height
        return bool(self.frames.between(left - half, right + half).handwritten.sum() >= 0)

    def confidence(self, probability: float) -> float:
        if self.fixed_confidence is not None:
            return self.fixed_confidence
        return 0.5 + 0.5 * math.tanh(
            (self.calibration.slope * logit(probability) + self.calibration.intercept) / 2
        )


def logit(probability: float) -> float:
    return math.log((probability + _SUREST) / (1 - probability + _SUREST))


def read_lines(
    result: FilterResult, least_digits: int, reader: Reader | None, second_opinion: bool
) -> list[Line]:
    """By the pool's recognizer, by a `reader` in its place, or by the recognizer and RapidOCR."""
    work = work_of(result)
    # A trial asks twice. The arguments are held beside the lines, so that their ids stay their own.
    key = "lines", id(result.regions), least_digits, id(reader), second_opinion
    return work.once(
        key, lambda: (_lines(result, least_digits, reader, second_opinion), result.regions, reader)
    )[0]


def _lines(
    result: FilterResult, least_digits: int, reader: Reader | None, second_opinion: bool
) -> list[Line]:
    work = work_of(result)
    entry, own_reader = work.pool.recognizer.entry, reader is not None
    if reader is None and (second_opinion or not entry.reads_letters):
        rapid.model_path("a second opinion" if second_opinion else "reading with a format 1 pool")
        reader = rapid.read_regions
    numbers = extend_regions(result, least_digits)
    if reader and not own_reader:  # RapidOCR is costly, and would be outvoted
        numbers = [number for number in numbers if _is_promising(number, least_digits)]
    framed = [_framed(result, number) for number in numbers]
    readings = read_once(work, reader, framed) if reader else [None] * len(numbers)

    lines = []
    for number, (region, band), read in zip(numbers, framed, readings, strict=True):
        opinions, seconds = ([], 0.0) if own_reader else _recognize(work, number, least_digits)
        fixed = None
        if read:
            # Repeated, it counts as much as all of the recognizer's views together.
            opinions = opinions + [opinion_of(read[0], region, band)] * max(len(opinions), 1)
            seconds += read[1]
            weighed = any(character.alternatives for character in read[0].characters or ())
            fixed = None if weighed or not own_reader else float(read[0].confidence)
        calibration = _READER_CALIBRATION if own_reader else entry.calibration
        lines.append(
            Line(region, opinions, seconds, band, number.frames, calibration, work.features, fixed)
        )
    return lines


def _is_promising(number: Extended, least_digits: int) -> bool:
    return len(number.digits) >= int(_PROMISING * least_digits)


def _framed(result: FilterResult, number: Extended) -> tuple[Region, Band]:
    """The region of the whole number, and the band of its crop."""
    work = work_of(result)
    parts = components_under(work.features, number.band)
    if not len(parts):  # its region was a mark that lies across the line
        x, y, width, height = work.features.bodies.T
        middle = (number.band.left + number.band.right) / 2
        row = number.band.top + work.features.layout.slope * middle
        parts = np.argmin(np.hypot(x + width / 2 - middle, y + height / 2 - row), keepdims=True)
    x, _, width, _ = work.features.bodies[parts].T
    band = _measured(work, number)._replace(left=float(x.min()), right=float((x + width).max()))
    return work.region([result.components[part] for part in parts], band), band


def _measured(work: PageWork, number: Extended) -> Band:
    """The band with the height of the ink that was read as digits."""
    if not len(number.digits):
        return number.band
    half = HALF_CHARACTER * number.band.height
    inner = number.band._replace(left=number.digits[0] - half, right=number.digits[-1] + half)
    parts = components_under(work.features, inner)
    return band_of(work.features, parts, np.ones(len(parts))) if len(parts) else number.band


def _recognize(
    work: PageWork, number: Extended, least_digits: int
) -> tuple[list[list[Hypothesis]], float]:
    recognizer, layout = work.pool.recognizer, work.features.layout
    alphabet = recognizer.entry.alphabet

    def opinion(frames: Frames) -> list[Hypothesis]:
        return from_frames(frames.between(number.left, number.right), alphabet)

    def recognize() -> tuple[list[list[Hypothesis]], float]:
        start = time.perf_counter()
        if not _is_promising(number, least_digits):
            text, columns = best_path(number.frames.between(number.left, number.right), alphabet)
            return [[Hypothesis(1.0, text, tuple(columns.tolist()))]], number.seconds
        opinions = [opinion(number.frames)]
        for sure_enough, views in _VIEWS.items():
            if _certainty(opinions, least_digits) >= sure_enough:
                break
            band = _measured(work, number)
            # Narrow writing is widened, since CTC needs a frame between two digits that are alike.
            pitch = np.median(np.diff(number.digits)) if len(number.digits) > 2 else np.inf
            widening = min(max(_LEAST_PITCH * band.height / pitch, 1), _MOST_WIDENING)
            for zoom, stretch, slant in views:
                height = band.height / zoom
                view = Band(
                    number.left, number.right, band.top + (band.height - height) / 2, height
                )
                opinions.append(
                    opinion(recognizer(layout, view, number.dropout, widening * stretch, slant))
                )
        return opinions, number.seconds + time.perf_counter() - start

    return work.once(
        ("recognized", number.band, number.left, number.right, least_digits), recognize
    )


def _certainty(opinions: Sequence[Sequence[Hypothesis]], least_digits: int) -> float:
    """The probability of the likeliest digits, or that there are too few."""
    readings: dict[str, float] = defaultdict(float)
    for probability, text, _ in chain(*opinions):
        digits = "".join(filter(str.isdecimal, text))
        readings[digits if len(digits) >= least_digits else ""] += probability
    return max(readings.values()) / len(opinions)

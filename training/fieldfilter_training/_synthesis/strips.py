"""The recognizer's batches: strips of one line each, composed or cut from real pages."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from fieldfilter._pool.recognizer import without_ghosts
from fieldfilter._pool.zone_reader import STRUCK
from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter_training._synthesis import clutter, corrections
from fieldfilter_training._synthesis.augmentation import scan
from fieldfilter_training._synthesis.backgrounds import draw_background
from fieldfilter_training._synthesis.canvas import (
    NO_TARGET,
    NOT_DIGIT,
    Canvas,
    target_of,
)
from fieldfilter_training._synthesis.lines import (
    Drawn,
    compose,
    draw_line,
    draw_neighbour,
    draw_strikes,
    write_into,
)
from fieldfilter_training._synthesis.sheets import SHEET_HEIGHT, Places, Sheet, warp
from fieldfilter_training._synthesis.texts import ALPHABET, SEPARATORS, transcribe
from fieldfilter_training._synthesis.writing import LineSynthesizer

HEIGHT, DIGIT_HEIGHT, STRIDE = 32, 20, 4
WIDTHS = 128, 256, 192, 384, 160, 256  # wide ones, or long numbers would be rare
_COLUMNS = 3840  # in a batch
_FINER = 2  # a strip is drawn at this many times its size
_MOST_REAL_NUMBERS, _MOST_VIEWS = 0.2, 12  # a number that is seen more often is learnt by heart
_REAL_WORDS, _PRINTED = 0.19, 0.24
_ILL_PLACED, _ON_A_PATTERN, _CUT_OFF, _STRUCK = 0.13, 0.13, 0.05, 0.04
_WELL_SCANNED = 0.3
_WRITTEN_INTO = 0.85  # of the strips of real words
_FRAME = _FINER * STRIDE
_EDGE_FRAMES, _LONGEST_UNGROUPED = 2, 4


class Strip(NamedTuple):
    image: np.ndarray  # (3, HEIGHT, width)
    text: str
    span: tuple[int, int]  # the frames that `text` accounts for
    frames: np.ndarray  # a target for each frame: a digit is marked at its middle
    handwritten: np.ndarray  # for each frame 1 or 0, and -1 where that is not known
    composed: bool
    unspelled: np.ndarray  # (classes, frames): marks that `text` may have left out


class Strips:
    def __init__(
        self, sheets: Sequence[Sheet], synthesizer: LineSynthesizer, steps: int, seed: int
    ) -> None:
        self._numbers = Places(sheets, [sheet.numbers for sheet in sheets])
        self._outliers = Places(sheets, [sheet.outliers for sheet in sheets])
        strips = steps * _COLUMNS / np.mean(WIDTHS)
        self._real_numbers = min(_MOST_REAL_NUMBERS, _MOST_VIEWS * len(self._numbers) / strips)
        self._real_words = _REAL_WORDS if sheets else 0
        self._synthesizer, self._seed = synthesizer, seed

    def batch(self, step: int) -> list[Strip]:
        """It depends on nothing but the step, so that training can resume."""
        random = Random(f"{self._seed}/{step}")
        width = WIDTHS[step % len(WIDTHS)]
        strips = []
        for _ in range(_COLUMNS // width):
            size = _FINER * DIGIT_HEIGHT * min(random.lognormvariate(-0.04, 0.13), 1.25)
            if random.random() < _ILL_PLACED:  # a frame or a tail was taken for the digits' height
                size = _FINER * DIGIT_HEIGHT * random.uniform(0.5, 1.5)
            canvas, kind = Canvas((_FINER * HEIGHT, _FINER * width), size), random.random()
            if kind < self._real_numbers + self._real_words:
                strips.append(self._real(random, canvas, kind < self._real_numbers))
            else:
                strips.append(self._composed(random, canvas))
        return strips

    def _composed(self, random: Random, canvas: Canvas) -> Strip:
        synthesizer, size, (height, width) = self._synthesizer, canvas.unit, canvas.shape
        style = (
            synthesizer.print(random)
            if random.random() < _PRINTED
            else synthesizer.handwriting(random)
        )
        baseline = (height + size) / 2 + random.gauss(0, 0.04 * size + 0.1 * max(height - size, 0))
        slope = random.gauss(0, 0.12 * size / width * (1 if style.printed else 3))
        run = compose(random, synthesizer, style, width / size - 0.3, 0.93)
        drawn = draw_line(random, canvas, synthesizer, run, baseline, size, slope)
        pitch = size * random.uniform(1.3, 2.1)
        for side in (-1, 1):
            if random.random() < 0.2:
                draw_neighbour(random, canvas, synthesizer, style, baseline + side * pitch, size)
        if not run.cells and random.random() < 0.22:
            clutter.draw_paper(random, canvas, baseline, pitch, slope)
        elif random.random() < _ON_A_PATTERN:
            draw_background(random, canvas, baseline)
        if random.random() < _CUT_OFF:  # by the edge of the image
            top, bottom = (max(round(baseline - size * y), 0) for y in (0.92, 0.08))
            cut = random.choice([np.s_[:top], np.s_[bottom:]])
            for layer in canvas.layers.values():
                layer[cut] = 0

        frames, handwritten = unknown_frames(canvas)
        for one in drawn:
            label_frames(one, frames, handwritten)
        text = transcribe(" ".join(one.run.text for one in drawn))
        image = _scanned(random, canvas, gently=random.random() < _WELL_SCANNED)
        return Strip(image, text, (0, len(frames)), frames, handwritten, True, no_marks(frames))

    def _real(self, random: Random, canvas: Canvas, on_a_number: bool) -> Strip:
        """Only one number's frames have a text. Most of the others are known to be no digit."""
        sheet, index, (x, y, wide, tall) = (
            self._numbers if on_a_number else self._outliers
        ).choose(random)
        size, (height, width) = canvas.unit, canvas.shape
        tall = 0.9 * tall if on_a_number else max(tall, 0.7 * SHEET_HEIGHT)
        zoom = min(size / tall, 0.6 * width / wide)
        to_canvas = warp(random, (x, y), zoom, sheet.slope, canvas.shape)
        slack = max(width - to_canvas[0, 0] * wide - size, 0)
        to_canvas[:, 2] += slack * random.uniform(-0.5, 0.5), random.gauss(0, 0.06 * size)
        sheet.onto(random, canvas, to_canvas)

        def columns(left: float, right: float) -> tuple[float, float]:
            return to_canvas[0] @ (left, y, 1), to_canvas[0] @ (right, y, 1)

        def frames_of(span: tuple[float, float]) -> tuple[int, int]:
            first, last = np.clip(np.array(span) / _FRAME + (-0.5, 1.5), 0, width // _FRAME)
            return int(first), int(last)

        frames, handwritten = unknown_frames(canvas)
        for left, top, right, bottom in sheet.doubtful:
            if top - tall < y + sheet.slope * (left - x) < bottom + tall:
                frames[slice(*frames_of(columns(left, right)))] = NO_TARGET
        span, text = columns(x - wide / 2, x + wide / 2), sheet.texts[index] if on_a_number else ""
        marks = SEPARATORS
        if not on_a_number and random.random() < _WRITTEN_INTO:
            middle = sum(span) / 2, height / 2 + random.gauss(0.1, 0.06) * size
            drawn = write_into(
                random, canvas, self._synthesizer, middle, size, self._synthesizer.number
            )
            span = drawn.left, drawn.left + drawn.run.end * size
            text, marks = transcribe(drawn.run.text), " "
            label_frames(drawn, frames, handwritten)
        if on_a_number and len(text) > 2 and random.random() < _STRUCK:
            paths = corrections.strikes(random, 0, (span[1] - span[0]) / size)
            draw_strikes(
                random, canvas, paths, (span[0], (height + size) / 2), size, round(size / 12)
            )
            text = STRUCK
        if random.random() < 0.25:
            clutter.draw_paper(random, canvas, (height + size) / 2, 1.8 * size, 0)
        elif random.random() < _ON_A_PATTERN / 2:
            draw_background(random, canvas, (height + size) / 2)
        if random.random() < 0.05:
            clutter.draw_mark(random, canvas, span, (height + size) / 2, size)
        own = frames_of(span) if text else (0, 0)
        handwritten[slice(*own)] = 1
        image = _scanned(random, canvas, gently=True)
        # What stands beside a number is not known, and a long keyed value has lost its separators.
        unspelled = no_marks(frames)
        unspelled[[ALPHABET.index(mark) for mark in marks]] = True
        if not on_a_number or len(text) <= _LONGEST_UNGROUPED:
            unspelled[:, own[0] + _EDGE_FRAMES : max(own[1] - _EDGE_FRAMES, 0)] = False
        return Strip(image, text, own, frames, handwritten, False, unspelled)


def _scanned(random: Random, canvas: Canvas, gently: bool) -> np.ndarray:
    image = scan(random, canvas, (HEIGHT, canvas.shape[1] // _FINER), gently)
    image[0] = without_ghosts(image[0] * INK_LEVEL) / INK_LEVEL
    return image


def no_marks(frames: np.ndarray) -> np.ndarray:
    return np.zeros((len(ALPHABET), len(frames)), bool)


def unknown_frames(canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    count = canvas.shape[1] // _FRAME
    return np.full(count, NOT_DIGIT), np.full(count, -1)


def label_frames(drawn: Drawn, frames: np.ndarray, handwritten: np.ndarray) -> None:
    run, left, size = drawn

    def frame_at(x: float) -> float:
        return max(left + size * x, 0) / _FRAME

    edges = [(one.glyph.text, frame_at(one.left), frame_at(one.right)) for one in run.placed]
    for text, start, end in edges:
        handwritten[int(start) : int(end) + 1] = not run.style.printed
        if text and target_of(text) != NOT_DIGIT:
            frames[max(int(start) - 1, 0) : int(end) + 2] = NO_TARGET
    for text, start, end in edges:
        if len(text) == 1 and text.isdecimal():
            frames[min(int((start + end) / 2), len(frames) - 1)] = target_of(text)

"""The recognizer's batches: strips of one line each, composed or cut from real pages."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from fieldfilter_training._synthesis import clutter
from fieldfilter_training._synthesis.augmentation import scan
from fieldfilter_training._synthesis.canvas import (
    NO_TARGET,
    NOT_DIGIT,
    Canvas,
    target_of,
)
from fieldfilter_training._synthesis.lines import compose, draw_line, draw_neighbour
from fieldfilter_training._synthesis.sheets import SHEET_HEIGHT, Places, Sheet, warp
from fieldfilter_training._synthesis.texts import transcribe
from fieldfilter_training._synthesis.writing import Scribe

HEIGHT, DIGIT_HEIGHT, STRIDE = 32, 20, 4
_WIDTHS = 160, 256, 256, 384  # wide ones, or long numbers would be rare
_COLUMNS = 7680  # in a batch
_FINER = 2  # a strip is drawn at this many times its size
_MOST_REAL_NUMBERS, _MOST_VIEWS = 0.35, 80  # a number that is seen more often is learnt by heart
_REAL_WORDS, _PRINTED = 0.07, 0.2


class Strip(NamedTuple):
    image: np.ndarray  # (3, HEIGHT, width)
    text: str
    span: tuple[int, int]  # the frames that `text` accounts for
    frames: np.ndarray  # a target for each frame: a digit is marked at its middle
    handwritten: np.ndarray  # for each frame 1 or 0, and -1 where that is not known
    composed: bool


class Strips:
    def __init__(self, sheets: Sequence[Sheet], scribe: Scribe, steps: int, seed: int) -> None:
        self._numbers = Places(sheets, [sheet.numbers for sheet in sheets])
        self._outliers = Places(sheets, [sheet.outliers for sheet in sheets])
        strips = steps * _COLUMNS / np.mean(_WIDTHS)
        self._real_numbers = min(_MOST_REAL_NUMBERS, _MOST_VIEWS * len(self._numbers) / strips)
        self._scribe, self._seed = scribe, seed

    def batch(self, step: int) -> list[Strip]:
        """It depends on nothing but the step, so that training can resume."""
        random = Random(f"{self._seed}/{step}")
        width = _WIDTHS[step % len(_WIDTHS)]
        strips = []
        for _ in range(_COLUMNS // width):
            size = _FINER * DIGIT_HEIGHT * min(random.lognormvariate(-0.06, 0.14), 1.25)
            canvas, kind = Canvas((_FINER * HEIGHT, _FINER * width), size), random.random()
            if kind < self._real_numbers + _REAL_WORDS:
                strips.append(self._real(random, canvas, kind < self._real_numbers))
            else:
                strips.append(self._composed(random, canvas))
        return strips

    def _composed(self, random: Random, canvas: Canvas) -> Strip:
        scribe, size, (height, width) = self._scribe, canvas.unit, canvas.shape
        style = scribe.print(random) if random.random() < _PRINTED else scribe.handwriting(random)
        baseline = (height + size) / 2 + random.gauss(0, 0.065 * size)
        slope = random.gauss(0, 0.12 * size / width * (1 if style.printed else 2))
        run = compose(random, scribe, style, width / size - 0.3, 0.93)
        drawn = draw_line(random, canvas, scribe, run, baseline, size, slope)
        pitch = size * random.uniform(1.3, 2.1)
        for side in (-1, 1):
            if random.random() < 0.2:
                draw_neighbour(random, canvas, scribe, style, baseline + side * pitch, size)
        if not run.cells and random.random() < 0.25:
            clutter.draw_paper(random, canvas, baseline, pitch, slope)

        per_frame = _FINER * STRIDE
        frames = np.full(width // per_frame, NOT_DIGIT)
        handwritten = np.full(len(frames), -1)
        for one, left, scale in drawn:
            edges = [
                (glyph.glyph.text, *(max(left + scale * x, 0) / per_frame for x in (glyph.left, glyph.right)))
                for glyph in one.placed
            ]  # fmt: skip
            for text, start, end in edges:
                handwritten[int(start) : int(end) + 1] = not one.style.printed
                if text and target_of(text) != NOT_DIGIT:
                    frames[max(int(start) - 1, 0) : int(end) + 2] = NO_TARGET
            for text, start, end in edges:
                if len(text) == 1 and text.isdecimal():
                    frames[min(int((start + end) / 2), len(frames) - 1)] = target_of(text)
        text = transcribe(" ".join(one.run.text for one in drawn))
        image = scan(random, canvas, (HEIGHT, width // _FINER))
        return Strip(image, text, (0, len(frames)), frames, handwritten, True)

    def _real(self, random: Random, canvas: Canvas, on_a_number: bool) -> Strip:
        """Only the number's own frames have a text. Of the others, most are known to be no digit."""
        sheet, index, (x, y, wide, tall) = (self._numbers if on_a_number else self._outliers).choose(random)  # fmt: skip
        size, (height, width), per_frame = canvas.unit, canvas.shape, _FINER * STRIDE
        tall = 0.9 * tall if on_a_number else max(tall, 0.7 * SHEET_HEIGHT)
        zoom = min(size / tall, 0.6 * width / wide)
        to_canvas = warp(random, (x, y), zoom, sheet.slope, canvas.shape)
        slack = max(width - to_canvas[0, 0] * wide - size, 0)
        to_canvas[:, 2] += slack * random.uniform(-0.5, 0.5), random.gauss(0, 0.06 * size)
        sheet.onto(canvas, to_canvas)

        def columns(left: float, right: float) -> tuple[float, float]:
            return to_canvas[0] @ (left, y, 1), to_canvas[0] @ (right, y, 1)

        def frames_of(span: tuple[float, float]) -> tuple[int, int]:
            first, last = np.clip(np.array(span) / per_frame + (-0.5, 1.5), 0, width // per_frame)
            return int(first), int(last)

        frames = np.full(width // per_frame, NOT_DIGIT)
        for left, top, right, bottom in sheet.doubtful:
            if top - tall < y + sheet.slope * (left - x) < bottom + tall:
                frames[slice(*frames_of(columns(left, right)))] = NO_TARGET
        span = columns(x - wide / 2, x + wide / 2)
        if random.random() < 0.25:
            clutter.draw_paper(random, canvas, (height + size) / 2, 1.8 * size, 0)
        if random.random() < 0.1:
            clutter.draw_mark(random, canvas, span, (height + size) / 2, size)
        own = frames_of(span) if on_a_number else (0, 0)
        handwritten = np.full(len(frames), -1)
        handwritten[slice(*own)] = 1
        image = scan(random, canvas, (HEIGHT, width // _FINER), gently=True)
        return Strip(image, sheet.texts[index] if on_a_number else "", own, frames, handwritten, False)  # fmt: skip

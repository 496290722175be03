"""Compose one line of mail on a canvas: words and numbers, with their frames and marks."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter_training._synthesis import clutter, corrections, frames
from fieldfilter_training._synthesis.augmentation import noise
from fieldfilter_training._synthesis.canvas import MARK, PEN, Canvas, draw_run, nib
from fieldfilter_training._synthesis.runs import Run, Style
from fieldfilter_training._synthesis.texts import CURRENCY_SIGNS, WORD, transcribe
from fieldfilter_training._synthesis.writing import LineSynthesizer

_BOXED, _ON_A_FRAME, _MARKED, _LABELLED = 0.17, 0.12, 0.12, 0.15  # shares of lines with a number
_REALLY_WRITTEN, _REALLY_PRINTED = 0.06, 0.25
_ALONE = 0.3  # a number in a field of its own, with no words on its line
_STRUCK_IN_BOXES = 0.07
_ATTEMPTS = 4


class Drawn(NamedTuple):
    run: Run
    left: float  # in pixels of the canvas
    size: float


def compose(
    random: Random,
    synthesizer: LineSynthesizer,
    style: Style,
    length: float,
    numbers: float,
    whole: bool = True,
) -> Run:
    """A run of about `length` digit heights. `numbers` is the probability that it has one.

    If `whole`, it is no longer than that; and else it may hold digits whose place is not known.
    """
    run = Run(style)
    if random.random() < numbers:
        for _ in range(_ATTEMPTS):
            kind = random.random()
            real = kind < (_REALLY_PRINTED if style.printed else _REALLY_WRITTEN * whole)
            first = synthesizer.real_number(random, style) if real else None
            write = synthesizer.boxed_number if kind > 1 - _BOXED else synthesizer.number
            first = first or write(random, style, length)
            if first.cells and random.random() < _STRUCK_IN_BOXES:
                corrections.strike_out(random, first)
            if first.end <= length:
                run = first
                break
    if whole and run.placed and random.random() < _ALONE * min(1, 1.6 * run.end / length):
        return run
    misfits = 0
    while misfits < 2 and run.end < length - 2 and not run.cells:
        is_number = run.numbers and random.random() < 0.55
        room = length - run.end
        piece = (
            synthesizer.number(random, style, room)
            if is_number
            else synthesizer.word(random, style)
        )
        gap = (synthesizer.space if is_number else synthesizer.space_by_a_word)(random, style)
        if whole and run.end + gap + piece.end > length:
            misfits += 1
        elif random.random() < 0.5 or not run.placed:
            run.append(piece, gap)
        else:
            piece.append(run, gap)
            run = piece
        if run.placed and random.random() < 0.1:
            break
    return run


def draw_line(
    random: Random,
    canvas: Canvas,
    synthesizer: LineSynthesizer,
    run: Run,
    baseline: float,
    size: float,
    slope: float,
) -> list[Drawn]:
    """Draw `run` anywhere along the canvas, and perhaps fill the room beside it with words."""
    width = canvas.shape[1]
    slack = width - run.end * size
    left = slack * random.random()
    drawn = [Drawn(run, left, size)] if run.placed else []
    for side, room in ((-1, left), (1, slack - left)):
        edge = left if side < 0 else left + run.end * size
        drawn += _beside(random, synthesizer, run, side, edge, room, size)

    tip, slope = nib(random, size), 0 if run.cells else slope
    for one in drawn:
        # A label is smaller than the writing, and need not stand on its line.
        lift = (size - one.size) * random.uniform(-0.6, 1.2)
        origin = one.left, baseline - lift + slope * (one.left - width / 2)
        draw_run(random, canvas, one.run, origin, one.size, tip, slope)
        draw_strikes(random, canvas, one.run.strikes, origin, one.size, len(tip), slope)
    if run.cells:
        frames.draw_cells(random, canvas, run, left, baseline, size)
    # Words are framed and marked too, or a frame would be a sign of digits.
    start, end = random.choice(run.numbers or [(0, min(run.end, 6))])
    span = left + size * start, left + size * end
    level = baseline + slope * (sum(span) / 2 - width / 2)
    alone = len(run.numbers) == 1 and end - start > run.end - 1
    if not run.cells and random.random() < _ON_A_FRAME * (3 if alone else 1):
        frames.draw_field_frame(random, canvas, span, level, size, alone)
    if random.random() < _MARKED:
        clutter.draw_mark(random, canvas, span, level, size)
    return sorted(drawn, key=lambda one: one.left)


def _beside(
    random: Random,
    synthesizer: LineSynthesizer,
    run: Run,
    side: int,
    edge: float,
    room: float,
    size: float,
) -> list[Drawn]:
    """Perhaps a word in the same hand, or a form's printed label or currency sign."""
    labelled = not run.style.printed and side < 0 and (run.cells or random.random() < _LABELLED)
    gap = size * synthesizer.space(random, run.style)
    if room < gap + size or random.random() > (0.85 if labelled else 0.55 * (not run.cells)):
        return []
    if labelled:
        style, kind = synthesizer.print(random), random.random()
        gap, size = gap * random.uniform(0.3, 1.3), size * random.uniform(0.45, 1.05)
        if kind < 0.35 and run.text[:1].isdecimal():
            synthesizer.spell(random, word := Run(style), random.choice(CURRENCY_SIGNS + "₹"))
        else:
            word = (synthesizer.foreign_word if kind > 0.8 else synthesizer.word)(random, style)
    else:
        word = synthesizer.word(random, run.style)
    # Only a word that need not be spelled may run off the canvas.
    if transcribe(word.text) != WORD and word.end * size > room - gap:
        return []
    return [Drawn(word, edge - gap - word.end * size if side < 0 else edge + gap, size)]


def draw_strikes(
    random: Random,
    canvas: Canvas,
    paths: list[np.ndarray],
    origin: tuple[float, float],
    size: float,
    thickness: int,
    slope: float = 0,
) -> None:
    """Mostly with the writer's own pen, and else with a clerk's."""
    if paths:
        image = canvas.layer(PEN if random.random() < 0.85 else MARK)
        thickness = max(2, round(thickness * random.uniform(0.6, 1.1)))
        for path in paths:
            clutter.path(image, origin + size * path @ [[1, slope], [0, 1]], thickness)


def draw_neighbour(
    random: Random,
    canvas: Canvas,
    synthesizer: LineSynthesizer,
    style: Style,
    baseline: float,
    size: float,
) -> None:
    """A line above or below, of which only the tails show."""
    run = compose(random, synthesizer, style, canvas.shape[1] / size, 0.15, whole=False)
    if run.placed and not run.cells:
        origin = (canvas.shape[1] - run.end * size) * random.random(), baseline
        draw_run(random, canvas, run, origin, size, nib(random, size))


def write_into(
    random: Random,
    canvas: Canvas,
    synthesizer: LineSynthesizer,
    middle: tuple[float, float],
    size: float,
    write: Callable[[Random, Style], Run],
) -> Drawn:
    """Replace a stretch of a real line by what `write` gives, in a pen like the page's.

    Without it a network learns that what looks scanned is no digit: real numbers are few.
    """
    page, line, width = canvas.layer(PEN), canvas.unit, canvas.shape[1]
    style = synthesizer.handwriting(random)
    runs = (write(random, style) for _ in range(_ATTEMPTS))
    run = next((run for run in runs if run.end * size < 0.8 * width), None)
    run = run or synthesizer.day(random, style)
    left = min(max(middle[0] - run.end * size / 2, 0), width - run.end * size)

    ink = (page > INK_LEVEL // 3).view(np.uint8)
    outline = cv2.countNonZero(
        ink - cv2.erode(ink, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    )
    stroke = 2 * cv2.countNonZero(ink) / max(outline, 1) * random.uniform(0.6, 1)
    tip = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(min(max(stroke, 1), size / 6)),) * 2)
    before, after = (size * synthesizer.space_by_a_word(random, style) for _ in range(2))
    erased = np.s_[
        max(round(middle[1] - 0.95 * line), 0) : round(middle[1] + 0.8 * line),
        max(round(left - before), 0) : round(left + run.end * size + after),
    ]
    page[erased] = 0
    if canvas.target is not None:
        canvas.target[erased] = 0
    own = Canvas(canvas.shape, size, target=canvas.target)
    draw_run(random, own, run, (left, middle[1] + 0.4 * line), size, tip)
    draw_strikes(random, own, run.strikes, (left, middle[1] + 0.4 * line), size, len(tip))
    np.maximum(own.layer(PEN), own.layer(MARK), out=own.layer(PEN))
    written = cv2.GaussianBlur(own.layer(PEN), (5, 5), size * random.uniform(0.012, 0.03))
    grain = 1.1 + random.uniform(0.05, 0.25) * noise(random, canvas.shape, size / 8)
    np.maximum(page, cv2.multiply(written, grain, dtype=cv2.CV_8U), out=page)
    return Drawn(run, left, size)

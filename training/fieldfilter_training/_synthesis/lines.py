"""Compose one line of mail on a canvas: words and numbers, with their frames and marks."""

from random import Random
from typing import NamedTuple

from fieldfilter_training._synthesis import clutter
from fieldfilter_training._synthesis.canvas import Canvas, draw_run, nib
from fieldfilter_training._synthesis.texts import WORD, transcribe
from fieldfilter_training._synthesis.writing import Run, Scribe, Style

_BOXED, _ON_A_FRAME, _MARKED, _LABELLED = 0.13, 0.1, 0.15, 0.12  # shares of lines with a number
_REALLY_WRITTEN = 0.07
_ATTEMPTS = 6


class Drawn(NamedTuple):
    run: Run
    left: float  # in pixels of the canvas
    size: float


def compose(
    random: Random, scribe: Scribe, style: Style, length: float, numbers: float, whole: bool = True
) -> Run:
    """A run of about `length` digit heights. `numbers` is the probability that it has one.

    If `whole`, it is no longer than that; and else it may hold digits whose place is not known.
    """
    run = Run(style)
    if random.random() < numbers:
        for _ in range(_ATTEMPTS):
            kind = random.random()
            first = scribe.pen_number(random, style) if whole and kind < _REALLY_WRITTEN else None
            first = first or (scribe.boxed_number if kind > 1 - _BOXED else scribe.number)(random, style)  # fmt: skip
            if first.end <= length:
                run = first
                break
    misfits = 0
    while misfits < 2 and run.end < length - 1 and not run.cells:
        is_number = run.numbers and random.random() < 0.25
        piece = (scribe.number if is_number else scribe.word)(random, style)
        gap = scribe.space(random, style)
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
    scribe: Scribe,
    run: Run,
    baseline: float,
    size: float,
    slope: float,
) -> list[Drawn]:
    """Draw `run` anywhere along the canvas, and perhaps fill the room beside it with words."""
    style, width = run.style, canvas.shape[1]
    slack = width - run.end * size
    left = slack * random.random()
    drawn = [Drawn(run, left, size)] if run.placed else []
    for side, room in ((-1, left), (1, slack - left)):
        labelled = not style.printed and side < 0 and (run.cells or random.random() < _LABELLED)
        own = scribe.print(random) if labelled else style
        gap = size * (scribe.space(random, style) + 0.2 * bool(labelled))
        if room > gap + size and random.random() < 0.7 and (labelled or not run.cells):
            word, scale = scribe.word(random, own), size * (random.uniform(0.45, 1) if labelled else 1)  # fmt: skip
            # Only a word that need not be spelled may run off the canvas.
            if transcribe(word.text) == WORD or word.end * scale < room - gap:
                start = left - gap - word.end * scale if side < 0 else left + run.end * size + gap
                drawn.append(Drawn(word, start, scale))

    tip, slope = nib(random, size), 0 if run.cells else slope
    for one in drawn:
        origin = one.left, baseline + slope * (one.left - width / 2)
        draw_run(random, canvas, one.run, origin, one.size, tip, slope)
    if run.cells:
        cells = [(left + size * a, left + size * b) for a, b in run.cells]
        clutter.draw_cells(random, canvas, cells, baseline, size)
    # Words are framed and marked too, or a frame would be a sign of digits.
    start, end = random.choice(run.numbers or [(0, min(run.end, 6))])
    span = left + size * start, left + size * end
    level = baseline + slope * (sum(span) / 2 - width / 2)
    if not run.cells and random.random() < _ON_A_FRAME:
        clutter.draw_field_frame(random, canvas, span, level, size)
    if random.random() < _MARKED:
        clutter.draw_mark(random, canvas, span, level, size)
    return sorted(drawn, key=lambda one: one.left)


def draw_neighbour(
    random: Random, canvas: Canvas, scribe: Scribe, style: Style, baseline: float, size: float
) -> None:
    """A line above or below, of which only the tails show."""
    run = compose(random, scribe, style, canvas.shape[1] / size, 0.15, whole=False)
    if run.placed and not run.cells:
        origin = (canvas.shape[1] - run.end * size) * random.random(), baseline
        draw_run(random, canvas, run, origin, size, nib(random, size))

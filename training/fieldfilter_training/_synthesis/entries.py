"""What people put in a form's zone: a value, a word, a way to say "none", or a mark in a box."""

import math
from random import Random

import numpy as np

from fieldfilter._pool.zone_reader import FILLED, TICK
from fieldfilter_training._synthesis import corrections, texts
from fieldfilter_training._synthesis.glyphs import Glyph
from fieldfilter_training._synthesis.lines import compose
from fieldfilter_training._synthesis.placing import place
from fieldfilter_training._synthesis.punctuation import stroke
from fieldfilter_training._synthesis.runs import Run, Style
from fieldfilter_training._synthesis.writing import LineSynthesizer

_NONES = "NIL", "NIL", "NIL", "NILL", "N/A", "N/A", "Nil", "Nil", "nil", "n/a"
_KINDS = {"count": 32, "sum": 27, "format": 21, "line": 9, "word": 7, "none": 10}
_GUARDED, _STRUCK = 0.17, 0.08


def entry(random: Random, synthesizer: LineSynthesizer, style: Style, room: float) -> Run:
    """Writing of about `room` digit heights at most. Its text is empty if it says "none"."""
    for _ in range(4):
        kind = random.choices(list(_KINDS), list(_KINDS.values()))[0]
        run = _of_kind(random, synthesizer, style, kind, room)
        if run.placed and run.end <= room:
            break
    else:
        kind, run = "count", synthesizer.written(random, style, texts.ANY_DIGIT)
    chance = {"count": _GUARDED, "none": 0.4}.get(kind, 0)
    if random.random() < chance and room > run.end + 2 and not style.printed:
        run = _guarded(random, run, min((room - run.end) / 2 - 0.4, 3.5))
    if kind == "none":
        run.text = ""
    elif random.random() < _STRUCK and not run.cells:
        corrections.strike_out(random, run, random.choice([0, 0, random.random()]))
        if room > run.end + 2 and random.random() < 0.55:
            correction = entry(random, synthesizer, style, room - run.end - 0.8)
            run, second = (run, correction)[:: random.choice([1, 1, 1, -1])]
            run.append(second, random.uniform(0.3, 1.2))
    return run


def _of_kind(
    random: Random, synthesizer: LineSynthesizer, style: Style, kind: str, room: float
) -> Run:
    run = Run(style)
    if kind == "count":
        digits = random.choices("0011111123456789nnn", k=random.choice([1, 1, 1, 2, 2, 3, 3, 3, 4]))
        return synthesizer.written(random, style, "".join(digits))
    if kind in ("sum", "format"):
        format_ = (texts.amount_format if kind == "sum" else texts.number_format)(random)
        return synthesizer.written(random, style, format_) if len(format_) < 2.5 * room else run
    if kind == "line":
        line = compose(random, synthesizer, style, room, 0.95)
        return run if line.cells else line
    if kind == "word":
        for _ in range(random.choice([1, 1, 2, 3])):
            run.append(synthesizer.word(random, style), synthesizer.space(random, style))
        return run
    if style.printed or random.random() < 0.45:
        synthesizer.spell(random, run, random.choice(_NONES + ("-",) * 5 * style.printed))
    else:
        run = _dash(random, style, random.uniform(0.5, max(min(room, 7), 0.6)), random.random())
    return run


def _dash(random: Random, style: Style, length: float, kind: float) -> Run:
    y, run = -random.uniform(0.25, 0.65), Run(style)
    rise = random.gauss(0.04, 0.09) * min(length, 2)
    points = stroke((0, y), (length, y - rise), random.gauss(0, 0.08))
    if double := kind < 0.2:
        points = np.vstack([points, np.add(points, (0, -random.uniform(0.2, 0.35)))])
    place(random, run, Glyph("=" if double else "-", points, length), 0, width=1)
    return run


def _guarded(random: Random, run: Run, longest: float) -> Run:
    """With a dash after it, and mostly one before, so that nothing can be added."""
    length, kind = random.uniform(0.4, longest), random.random()
    before, after = (_dash(random, run.style, length * random.uniform(0.7, 1), kind) for _ in "ba")
    guarded = before if random.random() < 0.8 else Run(run.style)
    guarded.append(run, random.uniform(0, 0.5), "")
    guarded.append(after, random.uniform(0, 0.5), "")
    return guarded


def box_mark(random: Random, reach: float) -> tuple[str, list[np.ndarray]]:
    """How it is spelled, and the pen's paths in a box from -1 to 1. A cross ends at `reach`."""
    kind = random.choices(["cross", "tick", "stroke", "ring", "fill"], [10, 6, 1.2, 1.5, 4])[0]
    angle = random.gauss(0, 0.35 if kind == "cross" else 0.1)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])

    def line(*ends: tuple[float, float]) -> np.ndarray:
        start, end = ((x + random.gauss(0, 0.18), y + random.gauss(0, 0.18)) for x, y in ends)
        return np.asarray(reach * stroke(start, end, random.gauss(0, 0.35)) @ turn)

    cross = [line((-1, 1), (1, -1)), line((-1, -1), (1, 1))][:: random.choice([1, -1])]
    if kind == "fill":
        size = random.uniform(0.75, 1.35)
        passes = [corrections.scribble(random, -0.9, 0.9) for _ in range(random.randint(2, 7))]
        paths = [size * np.add(path, (0, 0.5)) * (1, 1.8) for paths in passes for path in paths]
        return FILLED, paths + cross * (random.random() < 0.5)
    if kind == "ring":
        angles = np.linspace(0, random.uniform(5.8, 7.5), 30) + random.uniform(0, math.tau)
        radii = [random.uniform(1.2, 1.9) for _ in "xy"] * np.linspace(1, 1.12, 30)[:, None]
        return TICK, [np.column_stack([np.cos(angles), np.sin(angles)]) * radii]
    if kind == "tick":
        tail = line((-0.2, 0.6), (random.uniform(0.6, 1.6), -random.uniform(0.7, 1.5)))
        foot = stroke(tail[0], tail[0] - [reach * random.uniform(0.2, 0.7) for _ in "xy"])
        return TICK, [path * (-1, 1) for path in (foot, tail)] if random.random() < 0.1 else [
            foot,
            tail,
        ]
    if kind == "cross" and random.random() < 0.35:  # the pen is not lifted
        second = cross[1][:: random.choice([1, -1])]
        return TICK, [cross[0], stroke(cross[0][-1], second[0], random.gauss(0, 1)), second]
    return TICK, cross[: 1 + (kind == "cross")]

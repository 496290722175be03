"""Put one more glyph at the end of a run, as its writer would size it, space it and join it."""

from random import Random

import numpy as np

from fieldfilter_training._synthesis.glyphs import Glyph
from fieldfilter_training._synthesis.punctuation import slashed, stroke
from fieldfilter_training._synthesis.runs import PlacedGlyph, Run

_LONGEST_LIGATURE = 1.3
_THIN = 0.25  # a glyph this narrow would vanish in a neighbour that it overlapped
_SMALLEST_TAPER = 0.65
_LONG_STROKES = 0.35  # of the plain 1s, which must not be taken for a frame


def place(
    random: Random, run: Run, glyph: Glyph, gap: float, size: float = 1, width: float | None = None
) -> None:
    style, text = run.style, glyph.text
    uneven = style.unevenness * (1 if len(text) == 1 else 0.4)
    size *= random.lognormvariate(0, 0.08 * uneven)
    drop, stretch = random.gauss(0, 0.05 * uneven), random.lognormvariate(0, 0.1 * uneven)
    if style.taper and text.isdecimal() and not run.cells:
        shrunk = max(1.12 - style.taper * run.end, _SMALLEST_TAPER)
        size, drop = size * shrunk, drop - style.raised * (1 - shrunk)
    if text == "0" and style.slashed:
        glyph = slashed(random, glyph)
    if style.printed:
        gap += 0.12 * (text == "1")  # figures share one width
        stretch *= random.choice([1, 1, random.uniform(1, 1.8)]) if text == "-" else 1  # a minus
    elif text == "0" and (style.zero < 1 or random.random() < 0.1):
        small = style.zero if style.zero < 1 else random.uniform(0.55, 0.9)
        small = small**0.4 if style.slashed or not run.placed else small
        size, drop = size * small, drop - style.raised * (1 - small)
        stretch, gap = stretch / small**0.5, gap * (small if run.text[-1:].isalnum() else 1)
    elif text == "1" and glyph.width < _THIN and random.random() < _LONG_STROKES:
        longer = random.uniform(1, 1.5)
        size, drop = size * longer, drop + (longer - 1) * random.uniform(0.2, 0.8)
    elif text in "34579" and random.random() < 0.12:
        drop += random.uniform(0.1, 0.35)
        size, stretch = size * (1 + drop * random.random()), stretch * 0.9
    elif text in ("(", ")"):
        size *= random.uniform(0.85, 1.5) / max(float(np.ptp(glyph.points[:, 1])), 0.7)
        drop += random.uniform(0, 0.15)
    may_run_on = text == "0" and run.text.endswith(("0", "5")) and not run.cells
    is_run_on = may_run_on and random.random() < style.joined_zeros
    if is_run_on:
        # A quick hand makes them narrow, and the stroke between them as long as they are wide.
        haste = random.random()
        stretch, gap = stretch * (1 - 0.4 * haste), gap + 0.3 * haste
    scale_x = size * stretch * (width or style.width)
    if run.placed and min(glyph.width, run.placed[-1].glyph.width) < _THIN:
        gap = max(gap, random.uniform(0.06, 0.16))
    left = run.end + gap if run.placed else 0.0
    placed = PlacedGlyph(glyph, left, scale_x, size, drop, random.gauss(0, 0.06 * uneven))
    if len(text) == 1 and text.isalnum() and not style.printed:
        placed = placed._replace(
            waist=style.waist + random.gauss(0, 0.04 * uneven),
            bow=random.gauss(0, 0.035 * uneven),
            tilt=random.gauss(-0.02, 0.09 * uneven),
        )
    if text.isdecimal() and run.text[-1:].isdecimal() and not run.cells:
        if is_run_on:
            run.placed += _ligature(random, run.placed[-1], placed, along_the_top=True)
        elif random.random() < style.joined:
            run.placed += _ligature(random, run.placed[-1], placed, along_the_top=False)
    run.placed.append(placed)
    run.text += text
    run.end = max(run.end, placed.right)


def _ligature(
    random: Random, before: PlacedGlyph, after: PlacedGlyph, along_the_top: bool
) -> list[PlacedGlyph]:
    """The pen's way from where it ends one digit to where it starts the next, if that is short."""
    leaves, enters = before.glyph.points, after.glyph.points
    if along_the_top:
        last = (leaves @ (random.uniform(-0.3, 0.6), -1)).argmax()
        first = (enters @ (random.uniform(-0.4, 0.4), -1)).argmax()
    else:
        last = -1 if before.glyph.in_order else (leaves @ (1, random.uniform(-1, 0.5))).argmax()
        first = 0 if after.glyph.in_order else (enters @ (1, random.uniform(0.5, 2))).argmin()
    start, end = (
        point * (one.scale_x, one.scale_y) + (one.left, one.drop)
        for one, point in ((before, leaves[last]), (after, enters[first]))
    )
    if np.hypot(*(end - start)) > _LONGEST_LIGATURE:
        return []
    points = stroke(start, end, random.uniform(-0.7, 0.15))
    return [PlacedGlyph(Glyph("", points, 0), 0, 1, 1, 0)]

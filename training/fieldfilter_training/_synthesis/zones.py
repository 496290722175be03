"""Compose a form's zone with its surroundings, as layers of ink that are yet to be scanned."""

from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._pool.zone_reader import HEIGHT
from fieldfilter_training._synthesis import clutter, corrections, frames, texts
from fieldfilter_training._synthesis.backgrounds import draw_background
from fieldfilter_training._synthesis.canvas import (
    FRAME,
    HIGHLIGHT,
    MARK,
    PEN,
    PRINT,
    SCREEN,
    SHADE,
    nib,
)  # fmt: skip
from fieldfilter_training._synthesis.entries import box_mark, entry
from fieldfilter_training._synthesis.runs import Run
from fieldfilter_training._synthesis.scene import FINER, MIN_SIZE, ROWS, ZONE, Scene
from fieldfilter_training._synthesis.strips import Strip, label_frames, no_marks, unknown_frames
from fieldfilter_training._synthesis.writing import LineSynthesizer

WIDTHS = 128, 320, 256, 448, 192, 320  # each holds a strip of the same turn
_EMPTY = 0.15
_SIGNS = *texts.CURRENCY_SIGNS, "$", "Rs.", "No.", "#", "EUR", "kg", "%"


class Geometry(NamedTuple):
    """In pixels of the window."""

    left: float  # of the zone
    right: float
    start: float  # of its writing; as `end` unless that is one line with digits
    end: float
    middle: float
    size: float
    typed: bool
    cut_out: bool


def compose_zone(
    random: Random, synthesizer: LineSynthesizer, width: int, zoom: int = 1
) -> tuple[Strip, Geometry]:
    """The strip's image is uint8 layers at `zoom`: writing, marks, print, rules, shade."""
    scene = Scene(random, synthesizer, FINER * width)
    tick_boxes = {WIDTHS[0]: 0.7, WIDTHS[4]: 0.06}.get(width, 0)
    if not scene.cut_out and random.random() < tick_boxes:
        _tick_box(scene)
    elif scene.frame == "cells":
        _cells(scene)
    else:
        _field(scene)
    _litter(scene)
    page, form, drawn = scene.page.layer, scene.form.layer, scene.drawn
    layers = (
        page(PEN) | page(PRINT), page(MARK) | page(HIGHLIGHT) // 3,
        form(PRINT), form(FRAME), form(SHADE) | form(SCREEN),
    )  # fmt: skip
    shape = zoom * width, zoom * HEIGHT
    image = np.stack([cv2.resize(layer, shape, interpolation=cv2.INTER_AREA) for layer in layers])
    targets, handwritten = unknown_frames(scene.page)
    if drawn and scene.text:
        label_frames(drawn, targets, handwritten)
    start, end = scene.extent if any(map(str.isdecimal, scene.text)) else (0, 0)
    lengths = np.array([*scene.zone, start, end, scene.level, scene.size]) / FINER
    strip = Strip(
        image, scene.text, (0, len(targets)), targets, handwritten, True, no_marks(targets)
    )
    return strip, Geometry._make([*lengths, scene.style.printed, scene.cut_out])


def _field(scene: Scene) -> None:
    """Free writing in a table's cell, in a box, or on a line."""
    random, tall, middle = scene.random, scene.tall, scene.middle
    is_wide = scene.right - scene.left > 3 * ZONE and not (scene.cut_out or scene.overrun)
    if is_wide and random.random() < 0.2:  # the zone takes in a label
        scene.left += random.uniform(0.4, 1.3) * ZONE
    scene.rows()
    left, right = scene.left + 0.04 * ZONE, scene.right - 0.04 * ZONE
    if is_wide and random.random() < 0.25:  # the form prints a sign or a unit inside the field
        scene.synthesizer.spell(random, sign := Run(scene.font), random.choice(_SIGNS))
        height, before = tall * random.uniform(0.25, 0.6), random.random() < 0.8
        length = sign.end * height + random.uniform(0.05, 0.4) * ZONE
        x = left + length - sign.end * height if before else right - length
        scene.draw(scene.form, sign, x, middle + random.uniform(0.2, 0.6) * height, height)
        if before and random.random() < 0.3:  # in a box of its own
            length += 0.2 * ZONE
            scene.box(scene.left, left + length - 2, middle)
        left, right = (left + length + 2, right) if before else (left, right - length - 2)
    if scene.cut_out:
        left, right = max(left, scene.zone[0]), min(right, scene.zone[1])
    if random.random() < _EMPTY * (0.3 if scene.cut_out else 1.3):
        if not scene.cut_out and random.random() < 0.3:
            scene.cancel_rows()
        return
    room = (right - left) / max(0.7 * scene.size, MIN_SIZE)
    run = entry(random, scene.synthesizer, scene.style, room)
    scene.size = size = min(scene.size, (right - left) / max(run.end, 0.3))
    scene.tip = nib(random, 0.75 * size + 11)
    x = left + (right - left - run.end * size) * random.betavariate(1.1, 1.7)
    if scene.overrun and run.end > 1.3:
        length = run.end * size
        # In a table, writing belongs to the cell that has most of it.
        beyond = random.uniform(
            0, min(0.9 * ZONE, (0.4 if scene.frame == "table" else 0.7) * length)
        )
        x = scene.zone[1] + beyond - length if scene.overrun > 0 else scene.zone[0] - beyond
    spread = 0.05 * tall + 0.13 * max(tall - size, 0)
    level = middle + float(np.clip(random.gauss(0.1, 1), -2.2, 2.2)) * spread
    slack = (ZONE - size) / 2 + (0.03 if scene.cut_out else 0.3) * size
    level = float(np.clip(level, ROWS / 2 - slack, ROWS / 2 + slack))
    if run.text[:1].isdecimal() and size < 0.5 * tall and random.random() < 0.04:
        return scene.corrected_above(run, x)
    scene.write(run, x, level)
    if scene.cut_out and random.random() < 0.6:  # cut close to the writing
        lead, trail = (size * random.uniform(0.1, 0.9) for _ in range(2))
        scene.zone = max(scene.zone[0], x - lead), min(scene.zone[1], scene.extent[1] + trail)


def _cells(scene: Scene) -> None:
    """A comb, or a box for each part of the value."""
    random, length = scene.random, scene.right - scene.left
    size = min(1.1 * scene.size, 0.7 * ZONE)
    run = scene.synthesizer.boxed_number(random, scene.style, length / max(0.75 * size, 24))
    scene.size = size = min(size, length / run.end)
    scene.tip = nib(random, 0.75 * size + 11)
    x = scene.left + (length - run.end * size) * random.random()
    baseline, design = scene.middle + size * random.gauss(0.5, 0.05), random.random()
    pitch = max(size * random.uniform(2.2, 3), 0.9 * ZONE)
    for row in (0, -1, 1)[: 3 if random.random() < 0.4 else 1]:
        y = baseline + row * pitch
        if design < 0.15 and not run.marks:  # the columns of a table
            for wall in {end for cell in run.cells for end in cell}:
                scene.rule((x + size * wall, 0), (x + size * wall, ROWS))
            scene.rule((0, y - (pitch + size) / 2), (scene.width, y - (pitch + size) / 2))
        else:
            frames.draw_cells(Random(design), scene.form, run, x, y, size)
        if row and random.random() < scene.busy:
            neighbour = scene.synthesizer.boxed_number(random, scene.style, run.end)
            scene.draw(scene.page, neighbour, x, y, size)
    if random.random() < 0.3 and scene.tall > 2.2 * size:
        scene.box(scene.left - 8, scene.right + 8, scene.middle)
    elif not scene.cut_out and random.random() < 0.15:  # the comb goes on, with other fields
        length = run.end * size
        ends = np.clip([x + random.gauss(-2, 3), x + length + random.gauss(2, 3)], *scene.zone)
        scene.zone = tuple(ends.tolist())
        for side in random.choice([(-1,), (1,), (-1, 1)]):
            start = x + side * (length + size * random.choice([0, random.random()]))
            frames.draw_cells(Random(design), scene.form, run, start, baseline, size)
            scene.draw(scene.page, run, start, baseline, size)
    elif not scene.cut_out and random.random() < 0.7:
        scene.label(x - random.uniform(0.15, 0.5) * ZONE, baseline, 0.6 * size, before=True)
    if random.random() < 0.09:
        corrections.strike_out(random, run, random.random() / 2)
    if random.random() > _EMPTY:
        scene.write(run, x, baseline - size / 2)


def _tick_box(scene: Scene) -> None:
    random, centre = scene.random, sum(scene.zone) / 2 + scene.random.gauss(0, 0.05 * ZONE)
    radius = ZONE * random.triangular(0.14, 0.52, 0.28)
    half = np.array([radius * max((scene.zone[1] - scene.zone[0]) / ZONE * 0.85, 1), radius])
    across = max(2.6 * half[0], scene.zone[1] - scene.zone[0]) * random.uniform(1, 2.5)
    down = max(2.4 * radius, 0.85 * ZONE) * random.uniform(1, 1.8)
    outline, pen = frames.cell_outline(random) * half, random.randint(2, min(round(radius / 3), 7))
    bold = random.choice([0, 0, 1, 2])
    lettered, scene.style = random.random() < 0.15, scene.style._replace(printed=False)
    for column in (0, -1, 1)[: random.choice([1, 3])]:
        for row in (0, -1, 1)[: random.choice([1, 3, 3])]:
            at = np.array([centre + column * across, scene.middle + row * down])
            clutter.path(scene.form.layer(FRAME), outline + at, scene.weight + bold)
            if lettered:
                scene.synthesizer.spell(random, name := Run(scene.font), random.choice("ABCD0125"))
                scene.draw(
                    scene.form, name, at[0] - name.end / 2 * radius, at[1] + radius / 2, radius
                )
            if random.random() < (0.4 if row or column else 0.55):
                text, paths = box_mark(random, random.uniform(0.6, 1 + 0.3 * ZONE / radius))
                at += [radius * random.gauss(0, 0.3) for _ in "xy"]
                for points in paths:
                    clutter.path(scene.page.layer(PEN), points * half + at, pen)
                scene.text = scene.text if row or column else text
    if random.random() < 0.6:
        side = random.choice([-1, 1, 1])
        x = centre + side * (half[0] + random.uniform(0.15, 0.5) * ZONE)
        scene.label(x, scene.middle + radius / 2, radius * random.uniform(0.9, 1.7), side < 0)
    for y in (scene.middle - down / 2, scene.middle + down / 2)[: random.choice([0, 0, 1, 2])]:
        scene.rule((0, y), (scene.width, y))
    scene.size = max(2 * radius, 0.5 * ZONE)


def _litter(scene: Scene) -> None:
    random, baseline = scene.random, scene.level + scene.size / 2
    if scene.frame != "table" and not scene.cut_out and random.random() < 0.35:  # a caption
        height, side = scene.tall * random.uniform(0.16, 0.36), random.choice([-1, -1, 1])
        y = scene.middle + side * (scene.tall / 2 + random.uniform(0.6, 1.1) * height)
        y += 1.7 * height * (side < 0 and scene.size < 0.5 * scene.tall and random.random() < 0.3)
        scene.label(scene.left + 4, y + height / 2, height, before=False)
    if not (scene.text or scene.cut_out) and random.random() < 0.15:  # the zone was drawn on print
        scene.label(random.uniform(0, scene.width / 2), baseline, 0.7 * scene.size, before=False)
    if random.random() < (0.35 if scene.cut_out else 0.14):
        draw_background(random, scene.form, baseline)
    if random.random() < 0.08:  # a bar code, a logo or a dark band
        x = random.choice([scene.zone[0] - 0.8 * ZONE, scene.zone[1] + 0.15 * ZONE])
        for y in random.sample(range(0, ROWS, 4), random.choice([12, 32])):
            scene.form.layer(PRINT)[y : y + 4, int(x) : int(x + 0.6 * ZONE)] = 255
    if scene.drawn and random.random() < 0.06:
        clutter.draw_mark(random, scene.page, scene.extent, baseline, scene.size)
    if random.random() < 0.08:  # a dot or a flick of the pen
        x, y = random.uniform(0, scene.width), random.uniform(0, ROWS)
        end = x + random.gauss(0, 2.5), y + random.gauss(0, 2.5)
        if not scene.extent[0] - scene.size < x < scene.extent[1]:
            clutter.path(scene.page.layer(PEN), [(x, y), end], random.randint(2, 4))

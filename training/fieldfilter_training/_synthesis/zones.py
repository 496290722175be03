"""Compose a form's zone with its surroundings, as layers of ink that are yet to be scanned."""

from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._pool.zone_reader import HEIGHT, MARGIN, STRUCK, ZONE_HEIGHT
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
    Canvas,
    draw_run,
    nib,
)  # fmt: skip
from fieldfilter_training._synthesis.entries import box_mark, entry
from fieldfilter_training._synthesis.lines import Drawn, draw_strikes
from fieldfilter_training._synthesis.runs import Run
from fieldfilter_training._synthesis.strips import Strip, label_frames, no_marks, unknown_frames
from fieldfilter_training._synthesis.writing import LineSynthesizer

WIDTHS = 128, 320, 256, 448, 192, 320  # each holds a strip of the same turn
FINER = 2  # a zone is drawn at this many times its size
_HEIGHT, _ZONE = FINER * HEIGHT, FINER * ZONE_HEIGHT
_MIN_SIZE = FINER * 10  # of digits
_CUT_OUT, _TYPED, _EMPTY = 0.24, 0.15, 0.12
_FRAMES = {"table": 32, "box": 18, "line": 16, "none": 6, "cells": 34}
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
    scene = _Scene(random, synthesizer, FINER * width)
    tick_boxes = {WIDTHS[0]: 0.55, WIDTHS[4]: 0.06}.get(width, 0)
    if not scene.cut_out and random.random() < tick_boxes:
        scene.tick_box()
    elif scene.frame == "cells":
        scene.cells()
    else:
        scene.field()
    scene.litter()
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


class _Scene:
    """What is on the page alone, and what the form prints. Lengths are in the canvases' pixels."""

    def __init__(self, random: Random, synthesizer: LineSynthesizer, width: int) -> None:
        self.random, self.synthesizer, self.width = random, synthesizer, width
        spare = FINER * random.uniform(0, 14 if width < 300 else 64)
        left = FINER * MARGIN + spare * random.random()
        self.zone = left, left + width - 2 * FINER * MARGIN - spare
        self.cut_out = random.random() < _CUT_OUT
        self.frame = random.choices(list(_FRAMES), list(_FRAMES.values()))[0]
        if self.frame == "cells" and (width < 400 or (self.cut_out and random.random() < 0.75)):
            self.frame = "none" if self.cut_out else "box"
        # The field that the form prints, round which somebody drew the zone.
        self.tall = _ZONE * random.triangular(0.8 if self.cut_out else 0.6, 1.25, 1)
        self.middle = _HEIGHT / 2 + random.gauss(0, 0.05 * _ZONE + 0.2 * max(_ZONE - self.tall, 0))
        self.left = self.zone[0] + _ZONE * random.gauss(0.06, 0.12)
        self.right = max(self.zone[1] - _ZONE * random.gauss(0.06, 0.12), self.left + _ZONE / 2)
        typed = random.random() < _TYPED
        self.style = (synthesizer.print if typed else synthesizer.handwriting)(random)
        size = self.tall * random.triangular(0.25, 1, 0.6 if self.cut_out else 0.42)
        self.size = float(np.clip(size * (0.75 if typed else 1), _MIN_SIZE, 0.95 * _ZONE))
        self.page, self.form = (Canvas((_HEIGHT, width), self.size) for _ in range(2))
        self.font, self.tip = synthesizer.print(random), nib(random, 0.75 * self.size + 11)
        self.weight = clutter.thickness_of(random, random.uniform(30, 70))
        self.busy = random.choice([0, 0.3, 0.6, 0.95])  # the share of neighbours that are filled in
        self.text, self.level, self.extent = "", self.middle, (0.0, 0.0)
        self.drawn: Drawn | None = None

    def field(self) -> None:
        """Free writing in a table's cell, in a box, or on a line."""
        random, tall, middle = self.random, self.tall, self.middle
        is_wide = self.right - self.left > 3 * _ZONE and not self.cut_out
        if is_wide and random.random() < 0.2:  # the zone takes in a label
            self.left += random.uniform(0.4, 1.3) * _ZONE
        self._rows()
        left, right = self.left + 0.04 * _ZONE, self.right - 0.04 * _ZONE
        if is_wide and random.random() < 0.25:  # the form prints a sign or a unit inside the field
            self.synthesizer.spell(random, sign := Run(self.font), random.choice(_SIGNS))
            height, before = tall * random.uniform(0.25, 0.6), random.random() < 0.8
            length = sign.end * height + random.uniform(0.05, 0.4) * _ZONE
            x = left + length - sign.end * height if before else right - length
            self._draw(self.form, sign, x, middle + random.uniform(0.2, 0.6) * height, height)
            if before and random.random() < 0.3:  # in a box of its own
                length += 0.2 * _ZONE
                self._box(self.left, left + length - 2, middle)
            left, right = (left + length + 2, right) if before else (left, right - length - 2)
        if self.cut_out:
            left, right = max(left, self.zone[0]), min(right, self.zone[1])
        elif random.random() < 0.12:  # the writing runs over
            left, right = (
                left - random.uniform(0, 0.2) * _ZONE,
                right + random.uniform(0, 0.6) * _ZONE,
            )
        if random.random() < _EMPTY * (0.3 if self.cut_out else 1.3):
            if not self.cut_out and random.random() < 0.25:
                self._cancel_rows()
            return
        room = (right - left) / max(0.7 * self.size, _MIN_SIZE)
        run = entry(random, self.synthesizer, self.style, room)
        self.size = size = min(self.size, (right - left) / max(run.end, 0.3))
        self.tip = nib(random, 0.75 * size + 11)
        x = left + (right - left - run.end * size) * random.betavariate(1.1, 1.7)
        spread = 0.05 * tall + 0.13 * max(tall - size, 0)
        level = middle + float(np.clip(random.gauss(0.1, 1), -2.2, 2.2)) * spread
        slack = (_ZONE - size) / 2 + (0.03 if self.cut_out else 0.3) * size
        level = float(np.clip(level, _HEIGHT / 2 - slack, _HEIGHT / 2 + slack))
        if run.text[:1].isdecimal() and size < 0.5 * tall and random.random() < 0.04:
            return self._corrected_above(run, x)
        self._write(run, x, level)
        if self.cut_out and random.random() < 0.6:  # cut close to the writing
            before, after = (size * random.uniform(0.1, 0.9) for _ in range(2))
            self.zone = max(self.zone[0], x - before), min(self.zone[1], self.extent[1] + after)

    def cells(self) -> None:
        """A comb, or a box for each part of the value."""
        random, length = self.random, self.right - self.left
        size = min(1.1 * self.size, 0.7 * _ZONE)
        run = self.synthesizer.boxed_number(random, self.style, length / max(0.75 * size, 24))
        self.size = size = min(size, length / run.end)
        self.tip = nib(random, 0.75 * size + 11)
        x = self.left + (length - run.end * size) * random.random()
        baseline, design = self.middle + size * random.gauss(0.5, 0.05), random.random()
        pitch = max(size * random.uniform(2.2, 3), 0.9 * _ZONE)
        for row in (0, -1, 1)[: 3 if random.random() < 0.4 else 1]:
            y = baseline + row * pitch
            if design < 0.15 and not run.marks:  # the columns of a table
                for wall in {end for cell in run.cells for end in cell}:
                    self._rule((x + size * wall, 0), (x + size * wall, _HEIGHT))
                self._rule((0, y - (pitch + size) / 2), (self.width, y - (pitch + size) / 2))
            else:
                frames.draw_cells(Random(design), self.form, run, x, y, size)
            if row and random.random() < self.busy:
                neighbour = self.synthesizer.boxed_number(random, self.style, run.end)
                self._draw(self.page, neighbour, x, y, size)
        if random.random() < 0.3 and self.tall > 2.2 * size:
            self._box(self.left - 8, self.right + 8, self.middle)
        if not self.cut_out and random.random() < 0.6:
            self._label(x - random.uniform(0.15, 0.5) * _ZONE, baseline, 0.6 * size, before=True)
        if random.random() < 0.05:
            corrections.strike_out(random, run, random.random() / 2)
        if random.random() > _EMPTY:
            self._write(run, x, baseline - size / 2)

    def tick_box(self) -> None:
        random, centre = self.random, sum(self.zone) / 2 + self.random.gauss(0, 0.05 * _ZONE)
        radius = _ZONE * random.triangular(0.14, 0.52, 0.28)
        half = np.array([radius * max((self.zone[1] - self.zone[0]) / _ZONE * 0.85, 1), radius])
        across = max(2.6 * half[0], self.zone[1] - self.zone[0]) * random.uniform(1, 2.5)
        down = max(2.4 * radius, 0.85 * _ZONE) * random.uniform(1, 1.8)
        outline, pen = frames.cell_outline(random) * half, random.randint(2, 7)
        lettered, self.style = random.random() < 0.15, self.style._replace(printed=False)
        for column in (0, -1, 1)[: random.choice([1, 3])]:
            for row in (0, -1, 1)[: random.choice([1, 3, 3])]:
                at = np.array([centre + column * across, self.middle + row * down])
                clutter.path(self.form.layer(FRAME), outline + at, self.weight + (pen > 5))
                if lettered:
                    self.synthesizer.spell(
                        random, name := Run(self.font), random.choice("ABCD0125")
                    )
                    self._draw(
                        self.form, name, at[0] - name.end / 2 * radius, at[1] + radius / 2, radius
                    )
                if random.random() < (0.4 if row or column else 0.55):
                    text, paths = box_mark(random, random.uniform(0.6, 1 + 0.3 * _ZONE / radius))
                    at += [radius * random.gauss(0, 0.2) for _ in "xy"]
                    for points in paths:
                        clutter.path(self.page.layer(PEN), points * half + at, pen)
                    self.text = self.text if row or column else text
        if random.random() < 0.6:
            side = random.choice([-1, 1, 1])
            x = centre + side * (half[0] + random.uniform(0.15, 0.5) * _ZONE)
            self._label(x, self.middle + radius / 2, radius * random.uniform(0.9, 1.7), side < 0)
        for y in (self.middle - down / 2, self.middle + down / 2)[: random.choice([0, 0, 1, 2])]:
            self._rule((0, y), (self.width, y))
        self.size = max(2 * radius, 0.5 * _ZONE)

    def litter(self) -> None:
        random, baseline = self.random, self.level + self.size / 2
        if self.frame != "table" and not self.cut_out and random.random() < 0.35:  # a caption
            height, side = self.tall * random.uniform(0.16, 0.36), random.choice([-1, -1, 1])
            y = self.middle + side * (self.tall / 2 + random.uniform(0.6, 1.1) * height)
            y += 1.7 * height * (side < 0 and self.size < 0.5 * self.tall and random.random() < 0.3)
            self._label(self.left + 4, y + height / 2, height, before=False)
        if random.random() < (0.35 if self.cut_out else 0.14):
            draw_background(random, self.form, baseline)
        if random.random() < 0.08:  # a bar code, a logo or a dark band
            x = random.choice([self.zone[0] - 0.8 * _ZONE, self.zone[1] + 0.15 * _ZONE])
            for y in random.sample(range(0, _HEIGHT, 4), random.choice([12, 32])):
                self.form.layer(PRINT)[y : y + 4, int(x) : int(x + 0.6 * _ZONE)] = 255
        if self.drawn and random.random() < 0.06:
            clutter.draw_mark(random, self.page, self.extent, baseline, self.size)
        if random.random() < 0.08:  # a dot or a flick of the pen
            x, y = random.uniform(0, self.width), random.uniform(0, _HEIGHT)
            end = x + random.gauss(0, 2.5), y + random.gauss(0, 2.5)
            if not self.extent[0] - self.size < x < self.extent[1]:
                clutter.path(self.page.layer(PEN), [(x, y), end], random.randint(2, 4))

    def _rows(self) -> None:
        """The field's frame, with the rows above and below and what is written in them."""
        random, in_table, size = self.random, self.frame == "table", self.size
        pitch = self.tall if in_table else max(self.tall, 0.85 * _ZONE) * random.uniform(1, 1.7)
        dash, drop = clutter.dash_of(random, size, 0.5), size * random.uniform(0.35, 0.8)
        for row in [0] + [row for row in (-1, 1) if in_table or random.random() < 0.45]:
            y = self.middle + row * pitch
            if self.frame == "line":
                self._rule((self.left, y + drop), (self.right, y + drop), dash)
            elif self.frame != "none":
                self._box(self.left, self.right, y)
            if in_table:
                self._rule((0, y + pitch / 2), (self.width, y + pitch / 2))
            if row and random.random() < self.busy:
                self._neighbour(self.left, self.right, y)
            elif row and random.random() < 0.25 and not self.cut_out:
                x = random.uniform(self.left, self.right)
                self._label(x, y + 0.2 * pitch, self.tall * random.uniform(0.25, 0.5), before=False)
            if in_table and random.random() < self.busy:
                start = max(self.right, self.zone[1] - 0.1 * _ZONE) + random.uniform(4, 30)
                self._neighbour(start, start + 3 * _ZONE, y, along=0)
        if in_table and random.random() < 0.35 * self.busy:
            end = min(self.left, self.zone[0] + 0.1 * _ZONE) - random.uniform(4, 30)
            self._neighbour(end - 3 * _ZONE, end, self.middle, along=1)
        elif not self.cut_out and random.random() < 0.7:
            x, y = self.left - random.uniform(0.05, 0.5) * _ZONE, self.middle + 0.25 * self.tall
            self._label(x, y, self.tall * random.uniform(0.25, 0.6), before=True)

    def _neighbour(self, left: float, right: float, y: float, along: float | None = None) -> None:
        random = self.random
        size = min(self.size * random.uniform(0.85, 1.15), 0.8 * self.tall)
        run = entry(random, self.synthesizer, self.style, (right - left) / size)
        along = random.betavariate(1.1, 1.7) if along is None else along
        y += size / 2 + self.tall * random.triangular(-0.25, 0.28, 0)
        self._draw(self.page, run, left + along * (right - left - run.end * size), y, size)

    def _corrected_above(self, run: Run, x: float) -> None:
        random, size = self.random, self.size
        wrong = self.synthesizer.written(random, self.style, "n" * max(len(run.text) - 1, 2))
        corrections.strike_out(random, wrong)
        wrong.scale(min(1, (self.right - x) / size / wrong.end))
        self._draw(self.page, wrong, x, self.middle + size * random.uniform(0.9, 1.1), size)
        self.size = max(size * random.uniform(0.7, 1), _MIN_SIZE)
        self._write(run, x + size * random.uniform(0, 0.6), self.middle - 0.65 * self.size)
        self.text, self.extent = f"{STRUCK} {self.text}", (0, 0)

    def _cancel_rows(self) -> None:
        """One long stroke, or a corner of a Z, says that several rows are empty."""
        random = self.random
        x, y = random.uniform(self.left, self.right), self.middle + random.gauss(0, 0.15 * _ZONE)
        way = np.array([random.choice([1, 1, 1, -1]) * random.uniform(0.3, 3), -1]) * _HEIGHT
        way *= random.choice([1, -1])
        corner = np.sign(way[0]) * _ZONE * random.uniform(0.8, 3), random.gauss(0, 5)
        points = np.array([way, (0, 0), corner if random.random() < 0.4 else -way])
        clutter.path(self.page.layer(PEN), np.add(points, (x, y)), len(self.tip))

    def _write(self, run: Run, x: float, level: float) -> None:
        """Draw the zone's own writing, with its middle at the row `level`."""
        size = self.size
        self._draw(self.page, run, x, level + size / 2, size)
        self.drawn, self.text, self.level = Drawn(run, x, size), texts.transcribe(run.text), level
        self.extent = x + size * run.placed[0].left, x + size * run.placed[-1].right

    def _draw(self, canvas: Canvas, run: Run, x: float, baseline: float, size: float) -> None:
        random = self.random
        tip = self.tip if canvas is self.page else nib(random, size)
        slope = random.gauss(
            0, (0.03 if run.style.printed or run.cells else 0.22) / max(run.end, 3)
        )
        origin = x, baseline - slope * run.end * size / 2
        draw_run(random, canvas, run, origin, size, tip, slope)
        draw_strikes(random, canvas, run.strikes, origin, size, len(tip), slope)

    def _label(self, x: float, baseline: float, height: float, before: bool) -> None:
        """Print that starts at `x`, or ends there if it stands `before` something."""
        random, synthesizer, run = self.random, self.synthesizer, Run(self.font)
        for _ in range(random.choice([1, 1, 2, 3])):
            write = random.choices(
                [synthesizer.word, synthesizer.foreign_word, synthesizer.day], [12, 1, 2]
            )[0]
            run.append(write(random, self.font), synthesizer.space(random, self.font))
        if before and random.random() < 0.2:
            synthesizer.spell(random, run, random.choice(texts.CURRENCY_SIGNS))
        run.strikes = []
        self._draw(self.form, run, x - before * run.end * height, baseline, height)

    def _box(self, left: float, right: float, middle: float) -> None:
        top, bottom = middle - self.tall / 2, middle + self.tall / 2
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        clutter.path(self.form.layer(FRAME), corners, self.weight)

    def _rule(
        self, start: clutter.Point, end: clutter.Point, dash: clutter.Span | None = None
    ) -> None:
        clutter.rule(self.form.layer(FRAME), start, end, self.weight, dash)

"""A form's zone while it is being composed: what the form prints, and what is on the page alone."""

from random import Random

import numpy as np

from fieldfilter._pool.zone_reader import HEIGHT, MARGIN, STRUCK, ZONE_HEIGHT
from fieldfilter_training._synthesis import clutter, corrections, texts
from fieldfilter_training._synthesis.canvas import (
    FRAME,
    PEN,
    Canvas,
    draw_run,
    nib,
)  # fmt: skip
from fieldfilter_training._synthesis.entries import entry
from fieldfilter_training._synthesis.lines import Drawn, draw_strikes
from fieldfilter_training._synthesis.runs import Run
from fieldfilter_training._synthesis.writing import LineSynthesizer

FINER = 2  # a zone is drawn at this many times its size
ROWS, ZONE = FINER * HEIGHT, FINER * ZONE_HEIGHT
MIN_SIZE = FINER * 10  # of digits
_CUT_OUT, _TYPED, _OVERRUN, _TIGHT = 0.24, 0.15, 0.14, 0.1
_FRAMES = {"table": 32, "box": 18, "line": 16, "none": 6, "cells": 34}


class Scene:
    """Lengths are in the canvases' pixels."""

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
        self.tall = ZONE * random.triangular(0.8 if self.cut_out else 0.6, 1.25, 1)
        if random.random() < _TIGHT and not self.cut_out:  # as a close-up is
            self.tall *= random.uniform(1, 1.5)
        self.middle = ROWS / 2 + random.gauss(0, 0.05 * ZONE + 0.2 * max(ZONE - self.tall, 0))
        self.left = self.zone[0] + ZONE * random.gauss(0.06, 0.12)
        self.right = max(self.zone[1] - ZONE * random.gauss(0.06, 0.12), self.left + ZONE / 2)
        typed = random.random() < _TYPED
        self.style = (synthesizer.print if typed else synthesizer.handwriting)(random)
        size = self.tall * random.triangular(0.25, 1, 0.6 if self.cut_out else 0.42)
        self.size = float(np.clip(size * (0.75 if typed else 1), MIN_SIZE, 0.95 * ZONE))
        self.page, self.form = (Canvas((ROWS, width), self.size) for _ in range(2))
        self.font, self.tip = synthesizer.print(random), nib(random, 0.75 * self.size + 11)
        self.weight = clutter.thickness_of(random, random.uniform(30, 70))
        self.busy = random.choice([0, 0.3, 0.6, 0.95])  # the share of neighbours that are filled in
        runs_over = random.random() < _OVERRUN and not self.cut_out
        self.overrun = random.choice([-1, 1, 1]) * runs_over  # the side where writing leaves it
        self.text, self.level, self.extent = "", self.middle, (0.0, 0.0)
        self.drawn: Drawn | None = None

    def rows(self) -> None:
        """The field's frame, with the rows above and below and what is written in them."""
        random, in_table, size = self.random, self.frame == "table", self.size
        pitch = self.tall if in_table else max(self.tall, 0.85 * ZONE) * random.uniform(1, 1.7)
        dash, drop = clutter.dash_of(random, size, 0.5), size * random.uniform(0.35, 0.8)
        for row in [0] + [row for row in (-1, 1) if in_table or random.random() < 0.45]:
            y = self.middle + row * pitch
            if self.frame == "line":
                self.rule((self.left, y + drop), (self.right, y + drop), dash)
            elif self.frame != "none":
                self.box(self.left, self.right, y)
            if in_table:
                self.rule((0, y + pitch / 2), (self.width, y + pitch / 2))
            if row and random.random() < self.busy:
                self._neighbour(self.left, self.right, y)
            elif row and random.random() < 0.25 and not self.cut_out:
                x = random.uniform(self.left, self.right)
                self.label(x, y + 0.2 * pitch, self.tall * random.uniform(0.25, 0.5), before=False)
            if in_table and random.random() < self.busy and (row or self.overrun <= 0):
                start = max(self.right, self.zone[1] - 0.1 * ZONE) + random.uniform(4, 30)
                self._neighbour(start, start + 3 * ZONE, y, along=0)
        if in_table and random.random() < 0.35 * self.busy and self.overrun >= 0:
            end = min(self.left, self.zone[0] + 0.1 * ZONE) - random.uniform(-0.3 * size, 30)
            self._neighbour(end - 3 * ZONE, end, self.middle, along=1)
        elif not self.cut_out and random.random() < 0.7:
            x, y = self.left - random.uniform(0.05, 0.5) * ZONE, self.middle + 0.25 * self.tall
            self.label(x, y, self.tall * random.uniform(0.25, 0.6), before=True)

    def _neighbour(self, left: float, right: float, y: float, along: float | None = None) -> None:
        random = self.random
        size = min(self.size * random.uniform(0.85, 1.15), 0.8 * self.tall)
        run = entry(random, self.synthesizer, self.style, (right - left) / size)
        along = random.betavariate(1.1, 1.7) if along is None else along
        y += size / 2 + self.tall * random.triangular(-0.25, 0.28, 0)
        self.draw(self.page, run, left + along * (right - left - run.end * size), y, size)

    def corrected_above(self, run: Run, x: float) -> None:
        random, size = self.random, self.size
        wrong = self.synthesizer.written(random, self.style, "n" * max(len(run.text) - 1, 2))
        corrections.strike_out(random, wrong)
        wrong.scale(min(1, (self.right - x) / size / wrong.end))
        self.draw(self.page, wrong, x, self.middle + size * random.uniform(0.9, 1.1), size)
        self.size = max(size * random.uniform(0.7, 1), MIN_SIZE)
        self.write(run, x + size * random.uniform(0, 0.6), self.middle - 0.65 * self.size)
        self.text, self.extent = f"{STRUCK} {self.text}", (0, 0)

    def cancel_rows(self) -> None:
        """One long stroke, or a corner of a Z, says that several rows are empty."""
        random = self.random
        x, y = random.uniform(self.left, self.right), self.middle + random.gauss(0, 0.15 * ZONE)
        way = np.array([random.choice([1, 1, 1, -1]) * random.uniform(0.3, 3), -1]) * ROWS
        way *= random.choice([1, -1])
        corner = np.sign(way[0]) * ZONE * random.uniform(0.8, 3), random.gauss(0, 5)
        points = np.array([way, (0, 0), corner if random.random() < 0.5 else -way])
        points[1] += random.gauss(0, 3), random.gauss(0, 3)
        clutter.path(self.page.layer(PEN), np.add(points, (x, y)), len(self.tip))

    def write(self, run: Run, x: float, level: float) -> None:
        """Draw the zone's own writing, with its middle at the row `level`."""
        size = self.size
        self.draw(self.page, run, x, level + size / 2, size)
        self.drawn, self.text, self.level = Drawn(run, x, size), texts.transcribe(run.text), level
        self.extent = x + size * run.placed[0].left, x + size * run.placed[-1].right

    def draw(self, canvas: Canvas, run: Run, x: float, baseline: float, size: float) -> None:
        random = self.random
        tip = self.tip if canvas is self.page else nib(random, size)
        slope = random.gauss(
            0, (0.03 if run.style.printed or run.cells else 0.22) / max(run.end, 3)
        )
        origin = x, baseline - slope * run.end * size / 2
        draw_run(random, canvas, run, origin, size, tip, slope)
        draw_strikes(random, canvas, run.strikes, origin, size, len(tip), slope)

    def label(self, x: float, baseline: float, height: float, before: bool) -> None:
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
        self.draw(self.form, run, x - before * run.end * height, baseline, height)

    def box(self, left: float, right: float, middle: float) -> None:
        top, bottom = middle - self.tall / 2, middle + self.tall / 2
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        clutter.path(self.form.layer(FRAME), corners, self.weight)

    def rule(
        self, start: clutter.Point, end: clutter.Point, dash: clutter.Span | None = None
    ) -> None:
        clutter.rule(self.form.layer(FRAME), start, end, self.weight, dash)

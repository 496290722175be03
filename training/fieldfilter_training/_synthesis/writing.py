"""Write numbers, freely or in cells, in one hand or font."""

import string
from functools import partial
from math import inf
from random import Random

from fieldfilter_training._synthesis import boxes, corrections, punctuation, texts
from fieldfilter_training._synthesis.glyphs import Glyph
from fieldfilter_training._synthesis.lettering import Lettering
from fieldfilter_training._synthesis.placing import place
from fieldfilter_training._synthesis.runs import PlacedGlyph, Run, Style

_IN_BRACKETS, _AFTER_A_SYMBOL = 0.04, 0.05
_CLOSED_UP = 0.25  # of the strokes that close a sum touch what is before them
_ATTEMPTS = 5
_STRUCK, _SCRIBBLED = 0.045, 0.03  # of the numbers


class LineSynthesizer(Lettering):
    def real_number(self, random: Random, style: Style) -> Run | None:
        """Digits as someone really wrote them, with their surroundings, or as a till did."""
        material, run = self._material, Run(style)
        if not (real := material.printed_numbers if style.printed else material.pen_numbers):
            return None
        place(random, run, real[random.randrange(len(real))].glyph(), 0, 1, style.width**0.5)
        run.numbers.append((0, run.end))
        return run

    def number(self, random: Random, style: Style, room: float = inf) -> Run:
        """A number of any kind that may fit in `room`, with what often stands against one."""
        format_ = _format_within(random, style, room)
        if format_[0] in texts.ANY_DIGIT + "12" and random.random() < _IN_BRACKETS:
            format_ = f"({format_})"
        run = Run(style)
        if style.printed and random.random() < _AFTER_A_SYMBOL:
            place(random, run, random.choice(self._material.symbols), 0)
        run.append(self.written(random, style, format_), random.uniform(0.05, 0.5), "")
        run.numbers.append((0, run.end))
        ending = random.random()
        if ending > 1 - _STRUCK and run.end > 1.5:
            corrections.strike_out(random, run)
        elif format_[-1] not in punctuation.MARKS:
            self._follow(random, run, ending)
        return run

    def written(self, random: Random, style: Style, format_: str) -> Run:
        """A value of `format_`, as `texts` makes them, and nothing else."""
        format_, _, cents = format_.partition(texts.RAISED)
        run, at, last, gap = Run(style), 0, "", 0.0
        loose = 0 if style.printed else random.expovariate(9)  # extra room round separators
        wrong = random.randrange(len(format_)) if random.random() < _SCRIBBLED else -1
        closing, cased = len(format_.rstrip(punctuation.MARKS)), texts.in_any_case(random, format_)
        while at < len(format_):
            if at == wrong and last.isdecimal() and not style.printed:
                self._scribbled_digit(random, run)
            if format_[at] == " ":
                run.text, gap, at = run.text + " ", self.space(random, style), at + 1
                continue
            digits = len(format_) - at - len(format_[at:].lstrip(texts.ANY_DIGIT))
            if at >= closing and not style.printed:
                glyph = punctuation.pen_mark(random, format_[at], style.comma, closing=True)
                gap = random.uniform(-0.35, -0.05) if random.random() < _CLOSED_UP else gap
            elif cased[at] != format_[at]:
                glyph = self._character(random, style, cased[at])
            else:
                glyph = self._next(random, style, format_, at, digits, last)
            if not gap and not (glyph.text[0].isalnum() and last.isalnum()):
                gap = max(style.spacing, 0.05) + loose * random.random() * 2
            place(random, run, glyph, gap or self._gap(random, style))
            last, gap, at = glyph.text[-1], 0.0, at + len(glyph.text)
        if cents:
            self._raise(random, run, self.written(random, style, cents[:2]))
        if rest := cents[2:].strip():
            run.append(self.written(random, style, rest), 0.3, " " * (cents[2] == " "))
        return run

    def _raise(self, random: Random, run: Run, cents: Run) -> None:
        if random.random() < 0.4:
            cents.strikes.append(punctuation.stroke((-0.1, 0.25), (cents.end + 0.1, 0.22)))
        size = random.uniform(0.45, 0.68)
        cents.scale(size * random.uniform(1, 1.2), size, random.uniform(0.95, 1.3) - size)
        run.imply(".")
        run.append(cents, random.uniform(0.08, 0.4), "")

    def _follow(self, random: Random, run: Run, ending: float) -> None:
        """Perhaps a stop, a currency or a word that crowds it. `ending` is uniform from 0 to 1."""
        style = run.style
        if ending < 0.2:
            self.spell(random, run, random.choice("...,,,):"))
        elif ending < 0.23:
            unit = Run(style)
            self.spell(random, unit, texts.currency_word(random))
            run.append(unit, self.space(random, style))
        elif ending > 0.82 and not style.printed:
            run.append(self._short_word(random, style), random.uniform(0.05, 0.6))
        elif ending < 0.3 and not style.printed:
            run.append(self._word_like_a_digit(random, style), random.uniform(0.04, 0.3))

    def day(self, random: Random, style: Style) -> Run:
        """One or two digits between words are the hardest to tell from letters."""
        run = Run(style)
        self.spell(random, run, str(random.randint(1, 31)))
        run.numbers.append((0, run.end))
        return run

    def boxed_number(self, random: Random, style: Style, room: float = inf) -> Run:
        return boxes.fill(random, style, partial(self.written, random, style), room)

    def _scribbled_digit(self, random: Random, run: Run) -> None:
        buried = self._character(random, run.style, random.choice(string.digits))._replace(text="")
        left = run.end + max(self._gap(random, run.style), 0.1)
        run.placed.append(PlacedGlyph(buried, left, run.style.width, 1, 0))
        right = max(run.placed[-1].right, left + 0.45)
        run.strikes += corrections.scribble(random, left, right)
        run.end = right + 0.1

    def _next(
        self, random: Random, style: Style, format_: str, at: int, digits: int, last: str
    ) -> Glyph:
        """The glyph for a place in a format, where `digits` of them follow in a row."""
        if format_[at] != texts.ANY_DIGIT:
            alone = format_[at] == texts.ANY_CAPITAL
            text = random.choice(string.ascii_uppercase) if alone else format_[at]
            return self._character(random, style, text)
        if style.digits.numbers and random.random() < 0.6:
            together = random.choice(style.digits.numbers)
            if len(together.text) <= digits:
                return together
        # Repeats are where CTC goes wrong, and real numbers are full of them.
        repeat = last.isdecimal() and random.random() < 0.1
        return self._character(
            random, style, last if repeat else random.choice("000111223344556778899")
        )


def _format_within(random: Random, style: Style, room: float) -> str:
    """One that will probably fit: it costs far less to reject a format than a written number."""
    for _ in range(_ATTEMPTS):
        format_ = texts.number_format(random)
        if len(format_) * (0.55 * style.width + style.spacing) <= room:
            break
    return format_

"""A run of glyphs along a baseline, and the style that it is written in."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fieldfilter_training._synthesis.glyphs import Glyph, Hand
from fieldfilter_training._synthesis.material import PenText


class PlacedGlyph(NamedTuple):
    glyph: Glyph
    left: float
    scale_x: float
    scale_y: float
    drop: float
    shear: float = 0
    waist: float = 0  # how far its middle is moved down, with the top and the foot held
    bow: float = 0  # and how far to the right
    tilt: float = 0

    @property
    def right(self) -> float:
        return self.left + self.scale_x * self.glyph.width


class Style(NamedTuple):
    digits: Hand
    spare_digits: list[Hand]  # for those that the writer never wrote
    letters: Hand
    words: list[PenText]
    printed: bool
    width: float  # of the glyphs, as a factor
    spacing: float  # between characters, in digit heights
    unevenness: float
    word_size: float
    joined: float  # the probability that the pen is dragged from one digit to the next
    waist: float = 0  # a low one makes a 9 look like an a
    zero: float = 1  # its size: many write it like an o
    raised: float = 0  # where a small digit stands: 0 on the baseline, 1 hung from the top
    joined_zeros: float = 0  # the probability that one is tied to the next along the top
    slashed: bool = False  # its zeros
    taper: float = 0  # how much smaller digits get for each digit height along a number
    comma: float = 0.35  # its length


@dataclass
class Run:
    """Lengths are in digit heights, from the start of the baseline."""

    style: Style
    placed: list[PlacedGlyph] = field(default_factory=list)
    text: str = ""
    numbers: list[tuple[float, float]] = field(default_factory=list)  # left and right
    cells: list[tuple[float, float]] = field(default_factory=list)  # of a form's comb or boxes
    strikes: list[np.ndarray] = field(default_factory=list)  # paths of a pen over the glyphs
    marks: list[tuple[float, str]] = field(default_factory=list)  # printed between its cells
    end: float = 0.0

    def imply(self, text: str) -> None:
        """Add to the text a mark that the writer did not write, such as the point before cents."""
        self.text += text
        if text.strip():
            self.placed.append(PlacedGlyph(Glyph(text, np.zeros((0, 2)), 0), self.end, 1, 1, 0))

    def scale(self, x: float, y: float = 1, lift: float = 0) -> None:
        self.placed = [
            one._replace(
                left=one.left * x, scale_x=one.scale_x * x,
                scale_y=one.scale_y * y, drop=one.drop * y - lift,
            )
            for one in self.placed
        ]  # fmt: skip
        self.strikes = [path * (x, y) - (0, lift) for path in self.strikes]
        self.end *= x

    def append(self, other: "Run", gap: float, separator: str = " ") -> None:
        shift = self.end + gap if self.placed else 0.0
        self.text += separator * bool(self.placed) + other.text
        self.placed += [one._replace(left=one.left + shift) for one in other.placed]
        self.numbers += [(left + shift, right + shift) for left, right in other.numbers]
        self.cells += [(left + shift, right + shift) for left, right in other.cells]
        self.strikes += [np.add(path, (shift, 0)) for path in other.strikes]
        self.marks += [(x + shift, mark) for x, mark in other.marks]
        self.end = shift + other.end

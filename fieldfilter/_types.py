"""The values that pass between the steps. All are immutable."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np


class Box(NamedTuple):
    """In pixels of the page as a viewer shows it."""

    x: int
    y: int
    width: int
    height: int


def overlap(a: Sequence[float], b: Sequence[float]) -> bool:
    return all(a[i] < b[i] + b[i + 2] and b[i] < a[i] + a[i + 2] for i in (0, 1))


def enclose(boxes: Iterable[Sequence[float]]) -> Box:
    """The whole-pixel box around all of `boxes`."""
    edges = [(x, y, x + width, y + height) for x, y, width, height in boxes]
    lefts, tops, rights, bottoms = zip(*edges, strict=True)
    left, top = math.floor(min(lefts)), math.floor(min(tops))
    return Box(left, top, math.ceil(max(rights)) - left, math.ceil(max(bottoms)) - top)


@dataclass(frozen=True, eq=False)
class Page:
    """One page of a scan, as `read_pages` gives it."""

    image: np.ndarray = field(repr=False)  # (height, width) uint8 grey, read-only
    source: str | None = None
    index: int = 0
    pixel_aspect: float = 1.0  # a pixel's height over its width: about 2 for a standard fax
    # (h, w, 2) uint8 Cb and Cr, 128 neutral, over the page at a reduced size; None without colour
    _chroma: np.ndarray | None = field(default=None, repr=False)

    @property
    def width(self) -> int:
        return int(self.image.shape[1])

    @property
    def height(self) -> int:
        return int(self.image.shape[0])


class Spelling(NamedTuple):
    """What the pool's speller reads along a line."""

    columns: np.ndarray  # (n,) where a digit may be
    digits: np.ndarray  # (n, 10) the odds of each one there; the rest is those of none
    frames: np.ndarray  # (m,) evenly spaced columns
    outside: np.ndarray  # (m,) the odds that each is in no number

    def within(self, width: float) -> tuple[np.ndarray, np.ndarray]:
        """The columns and digits that lie in an image of this width."""
        shown = (self.columns >= 0) & (self.columns <= width)
        return self.columns[shown], self.digits[shown]

    def parted(self, left: float, right: float) -> float:
        """The odds that something between two columns is in no number."""
        first, last = (np.abs(self.frames - column).argmin() for column in (left, right))
        return float(self.outside[first : last + 1].max())


class Pixels(Protocol):
    """Cuts images out of a page when they are asked for, since most never are."""

    @property
    def logits(self) -> np.ndarray: ...

    def component_image(self, box: Box) -> np.ndarray: ...
    def component_mask(self, index: int, box: Box) -> np.ndarray: ...
    def region_image(self, parts: tuple[int, ...]) -> np.ndarray: ...
    def region_size(self, parts: tuple[int, ...]) -> tuple[int, int]: ...
    def region_ink(self, parts: tuple[int, ...]) -> np.ndarray: ...
    def region_spelling(self, parts: tuple[int, ...]) -> Spelling: ...
    def careful_spelling(self, parts: tuple[int, ...]) -> Spelling: ...
    def ink_beside(self, parts: tuple[int, ...], columns: np.ndarray) -> list[int]: ...
    def in_order(self, parts: Iterable[int]) -> list[int]: ...


@dataclass(frozen=True)
class Component:
    """A connected piece of ink. It is accepted when its score is above 0."""

    box: Box
    score: float
    accepted: bool
    _index: int = field(repr=False, compare=False)
    _pixels: Pixels = field(repr=False, compare=False)

    @property
    def image(self) -> np.ndarray:
        """The page's grey pixels inside `box`."""
        return self._pixels.component_image(self.box)

    @property
    def mask(self) -> np.ndarray:
        """Which pixels of `image` are this component's ink."""
        return self._pixels.component_mask(self._index, self.box)


@dataclass(frozen=True)
class Region:
    """A run of accepted components, with the rejected ones that may be of the same number."""

    box: Box
    components: tuple[Component, ...] = field(repr=False)  # in reading order
    _room: float = field(repr=False, compare=False)  # how many digits it may well hold

    @cached_property
    def image(self) -> np.ndarray:
        """A padded grey crop for a reader: upright, level, and dark on white."""
        return self._pixels.region_image(self._parts)

    @property
    def _pixels(self) -> Pixels:
        return self.components[0]._pixels

    @cached_property
    def _parts(self) -> tuple[int, ...]:
        return tuple(component._index for component in self.components)

    @property
    def _size(self) -> tuple[int, int]:
        """The width and height of `image`, without cutting it."""
        return self._pixels.region_size(self._parts)

    @cached_property
    def _ink(self) -> np.ndarray:
        """Each component's left and right edge in `image`, as (n, 2)."""
        return self._pixels.region_ink(self._parts)

    @property
    def _spelling(self) -> Spelling:
        """By columns of `image`, and somewhat past its ends."""
        return self._pixels.region_spelling(self._parts)


@dataclass(frozen=True)
class FilterResult:
    """What one member of one pool decided about one page."""

    page: Page = field(compare=False)
    member: str
    pool: str
    rotation: int  # degrees clockwise by which the page was turned to be read
    components: tuple[Component, ...] = field(repr=False)
    regions: tuple[Region, ...] = field(repr=False)


@dataclass(frozen=True)
class Character:
    """One place in a reading. An empty text stands for "nothing here"."""

    text: str
    span: tuple[float, float]  # left and right, in pixels of the region's image
    alternatives: Mapping[str, float] = field(default_factory=dict)  # `text` too, by probability


@dataclass(frozen=True)
class Reading:
    """What a reader made of one region."""

    text: str
    confidence: float
    characters: Sequence[Character] | None = None


@dataclass(frozen=True)
class Field:
    """A value found on a page."""

    name: str
    value: str
    box: Box | None = None
    confidence: float = 1.0
    accepted: bool = True  # false under its rule's `min_confidence`: a person should look
    # The next likeliest values, by probability.
    alternatives: Mapping[str, float] = field(default_factory=dict, hash=False)
    handwritten: bool = True  # false for print


Reader = Callable[[Sequence[Region]], Iterable[Reading]]
Pipeline = Callable[[FilterResult], Iterable[Field]]
# Called with a stage's name and its number of steps; gives the function that counts steps done.
Progress = Callable[[str, int], Callable[[int], None]]

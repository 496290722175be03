"""The values that pass between the steps. All are immutable."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import cv2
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


class Ink(NamedTuple):
    """A component's own pixels."""

    place: int  # among the page's components
    image: np.ndarray
    rows: np.ndarray  # with `columns`, in the upright working image
    columns: np.ndarray
    rotation: int


@dataclass(frozen=True)
class Component:
    """A connected piece of ink. It is accepted when its score is above 0."""

    box: Box
    score: float
    accepted: bool
    _ink: Ink = field(repr=False, compare=False)

    @property
    def image(self) -> np.ndarray:
        """The page's grey pixels inside `box`."""
        return self._ink.image

    @property
    def mask(self) -> np.ndarray:
        """Which pixels of `image` are this component's ink."""
        _, _, rows, columns, rotation = self._ink
        mask = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), np.uint8)
        mask[rows - rows.min(), columns - columns.min()] = 255
        as_shown = np.ascontiguousarray(np.rot90(mask, rotation // 90))
        return np.asarray(cv2.resize(as_shown, self.box[2:]) > 127)


@dataclass(frozen=True)
class Region:
    """A run of accepted components, with the rejected ones between them."""

    box: Box
    components: tuple[Component, ...] = field(repr=False)  # in reading order
    # A padded grey crop for a reader: upright, level, and dark on white.
    image: np.ndarray = field(repr=False, compare=False)

    @classmethod
    def cropped_later(
        cls, box: Box, components: tuple[Component, ...], crop: Callable[[], np.ndarray]
    ) -> "Region":
        """Only a user's reader looks at a region's image, and cutting them all takes a while."""
        region = object.__new__(cls)
        vars(region).update(box=box, components=components, _crop=crop)
        return region

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> np.ndarray:
            if name != "image":
                raise AttributeError(f"'Region' object has no attribute {name!r}")
            return vars(self).setdefault(name, self._crop())

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Region, (self.box, self.components, self.image)


@dataclass(frozen=True)
class FilterResult:
    """What one member of one pool decided about one page."""

    page: Page = field(compare=False)
    member: str
    pool: str
    rotation: int  # degrees clockwise by which the page was turned to be read
    components: tuple[Component, ...] = field(repr=False)
    regions: tuple[Region, ...] = field(repr=False)
    _work: object = field(default=None, repr=False, compare=False)  # shared by the pool's members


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


class Objection(NamedTuple):
    """Why a value cannot be accepted, however sure its reading is."""

    code: str  # that of the reason for review
    detail: tuple[str, ...] = ()  # such as the other fields that it may be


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
    page: int = 0  # its page's index in the source
    form: str | None = None  # the known form in whose zone it stands
    _objection: Objection | None = field(default=None, repr=False, compare=False)
    _label: Box | None = field(default=None, repr=False, compare=False)  # that it was found by


class Zone(NamedTuple):
    """A form's zone, as it landed on a page."""

    field: str
    corners: np.ndarray  # (4, 2) in the page, clockwise from the form's top left
    fits: bool = True  # whether the print round it is the form's
    with_label: np.ndarray | None = None  # the corners of the zone together with its printed label
    on_form: Box | None = None  # in the form's image; None where the whole page is the zone
    option: str | None = None  # the name of a choice's box

    @property
    def box(self) -> Box:
        return enclose((x, y, 0, 0) for x, y in self.corners)


class ZoneReading(NamedTuple):
    """What a zone may hold. What `empty` and the candidates leave of 1 fits no value."""

    zone: Zone
    candidates: tuple[Field, ...]  # the surest first; a choice's box has one, its name
    empty: float  # the probability that nothing is written
    text: str = ""  # the likeliest reading, under no rule
    struck: float = 0.0  # the probability that all is struck out, or that a box is blacked out
    stray: Box | None = None  # digits just outside the zone, and in no other


class Doubt(NamedTuple):
    """A reason for review, before it is put in words."""

    code: str
    field: str | None = None
    box: Box | None = None
    detail: tuple[str, ...] = ()  # for its message
    page: int = 0
    confidence: float | None = None  # that all is well; at the field's threshold, the doubt lapses


@dataclass(frozen=True)
class PageReading:
    """All that was made of one page."""

    fields: tuple[Field, ...]
    form: str | None = None
    zones: tuple[Zone, ...] = field(default=(), compare=False)
    doubts: tuple[Doubt, ...] = ()
    zone_readings: tuple[ZoneReading, ...] = field(default=(), compare=False)
    regions: tuple[Region, ...] = field(default=(), repr=False, compare=False)  # that were read
    texts: tuple[str, ...] = field(default=(), compare=False)  # each one's likeliest
    seconds: float = field(default=0.0, compare=False)  # spent on reading them


Reader = Callable[[Sequence[Region]], Iterable[Reading]]
UserPipeline = Callable[[FilterResult], Iterable[Field]]
# Called with a stage's name and its number of steps; gives the function that counts steps done.
Progress = Callable[[str, int], Callable[[int], None]]

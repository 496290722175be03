"""Find keyed values on one page, and the ink that may be numbers that nobody keyed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._fields.decode import decode
from fieldfilter._fields.lines import characters_of, ink_between, read_checked
from fieldfilter._fields.rule import FieldRule
from fieldfilter._fields.syntax import SEPARATORS, Syntax
from fieldfilter._pool.detector import LOGIT, Described
from fieldfilter._pool.pool import Pool
from fieldfilter._regions.decide import result_of
from fieldfilter._regions.grouping import with_logits
from fieldfilter._types import Box, Reader, Reading, Region, overlap

# The search widens through these logits, and ends by reading every word on the page.
_DEPTHS = 0.0, -3.0, -np.inf
_LEAST_ROOM = 0.45  # of a value's length
_KNOWN_ODDS = 4.0  # for each character of a value that is known to be on the page
_SURE = 0.8
_SHORT = 3  # shorter values turn up by chance, so they need a surer reading
_SURE_OF_SHORT = 0.98
_MAYBE_DIGIT, _SURELY_DIGIT = -3.0, 3.0  # logits
_READ_AS_DIGIT = 0.15


class Placed(NamedTuple):
    value: str
    box: Box
    confidence: float


class PageSearch:
    def __init__(self, pool: Pool, described: Described, reader: Reader) -> None:
        self._pool, self._described, self._reader = pool, described, reader
        self._logits = described.features[:, LOGIT]
        self._readings: dict[tuple[int, ...], Reading] = {}
        self.doubtful: set[str] = set()

    def place(self, wanted: Counter[str]) -> list[Placed]:
        """Boxes for the values, which have no separators. One written twice gets both boxes."""
        placed: list[Placed] = []
        syntaxes = [_syntax(value) for value in wanted]
        for depth in _DEPTHS:
            for region in self._regions(depth):
                missing = wanted - Counter(one.value for one in placed)
                if depth < _DEPTHS[0] and not missing:
                    return placed
                if region._room < _LEAST_ROOM * min(map(len, missing or wanted), default=np.inf):
                    continue
                for field in decode(region, self._read(region), syntaxes, _KNOWN_ODDS):
                    assert field.box is not None
                    found = Placed(field.name, field.box, field.confidence)
                    if any(_same_ink(found.box, other.box) for other in placed):
                        continue
                    if self._convinces(found):
                        placed.append(found)
                    else:
                        self.doubtful.add(found.value)
        return placed

    def maybe_numbers(self, placed: Sequence[Placed], missing: Iterable[str]) -> list[Box]:
        """Ink that must not be taught as an outlier.

        What the network suspects but the reader takes for letters is left out of this: those
        are the outliers with the most to teach.
        """
        shortest = min(map(len, missing), default=np.inf)
        roomy = (r for r in self._regions(_MAYBE_DIGIT) if r._room >= _LEAST_ROOM * shortest)
        boxes = [component.box for region in roomy for component in region.components]
        for word in self._regions(-np.inf):
            logits = self._logits[list(word._parts)]
            if logits.max() < _MAYBE_DIGIT or word._room < 0.1:  # or only a dot or a dash
                continue
            unsure = logits > _SURELY_DIGIT
            for character in characters_of(word, self._read(word)):
                odds = character.alternatives or {character.text: 1.0}
                if sum(chance for text, chance in odds.items() if text.isdigit()) > _READ_AS_DIGIT:
                    unsure[ink_between(word, *character.span)] = True
            # A neighbour of a digit, if the network suspects it too, is likely one as well.
            unsure |= (logits > _MAYBE_DIGIT) & (np.convolve(unsure, [1, 1, 1])[1:-1] > 0)
            boxes += [part.box for part, flag in zip(word.components, unsure, strict=True) if flag]
        return [
            box
            for box in dict.fromkeys(boxes)
            if not any(_same_ink(box, one.box) for one in placed)
        ]

    def _regions(self, depth: float) -> list[Region]:
        """The regions that a filter at this logit would give, the likeliest first."""
        accepted = self._logits > depth
        lifted = np.where(accepted, self._logits.clip(-0.1), self._logits)
        regions = result_of(
            self._pool, "", with_logits(self._described, lifted), accepted - 0.5
        ).regions
        return sorted(regions, key=lambda region: -self._logits[list(region._parts)].mean())

    def _read(self, region: Region) -> Reading:
        if region._parts not in self._readings:
            self._readings[region._parts] = read_checked(self._reader, [region])[0]
        return self._readings[region._parts]

    def _convinces(self, found: Placed) -> bool:
        """Read surely, and in a box of the shape that so many digits have."""
        length = len(found.value)
        _, _, width, height = self._described.layout.working_boxes(np.array(found.box))[0]
        return bool(
            found.confidence >= (_SURE if length >= _SHORT else _SURE_OF_SHORT)
            and 0.22 * length <= width / height <= 1.5 * length
            and height <= 2.6 * self._described.layout.writing_height
        )


def _syntax(value: str) -> Syntax:
    pattern = f"{SEPARATORS}{{0,3}}".join(map(re.escape, value))
    compiled = re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE)
    return Syntax(FieldRule(value, pattern), compiled, len(value))


def _same_ink(a: Box, b: Box) -> bool:
    """Whether the middle of either box lies in the other."""
    middles = [(box.x + box.width / 2, box.y + box.height / 2, 0, 0) for box in (a, b)]
    return overlap(middles[0], b) or overlap(middles[1], a)

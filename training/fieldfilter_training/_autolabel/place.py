"""Find keyed values in a letter, and the ink that may be numbers that nobody keyed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from fieldfilter._decode.lines import RatedLine
from fieldfilter._decode.page import PageReader
from fieldfilter._locate.work import NO_FILTER, PageWork
from fieldfilter._pool.pool import Pool
from fieldfilter._read.lattice import Lattice, best_path
from fieldfilter._read.lines import FIRST, TextLine
from fieldfilter._rules.compiled import CompiledRule, compile_rule, parse_fields
from fieldfilter._rules.format import SEPARATORS, strip_separators
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Box, FilterResult, Page, Reader, overlap
from fieldfilter_training._autolabel.alignment import evidence, frames_of, likeliest_spelling

_KNOWN_ODDS = 4.0  # for each character of a value that is known to be on the page
_SURE = 0.8
_SHORT = 3  # shorter values turn up by chance, so they need a surer reading
_SURE_OF_SHORT = 0.98
_NARROWEST, _WIDEST = 0.22, 1.5  # a character's share of its value's box, in the box's heights
_MIN_PIECES = 0.45  # of a value's length, since digits may touch
_READ_AS_DIGIT = 0.15
_MAX_EXTRA = 2  # characters that a misreading may gain or lose
_ANY_DIGITS = [r"digits=\d+"]


class Wanted(NamedTuple):
    value: str  # normalised
    spellings: tuple[str, ...]  # as it may be written, without separators


class Placed(NamedTuple):
    wanted: Wanted
    text: str  # the spelling that is on the page
    box: Box
    confidence: float


class PageSearch:
    def __init__(self, pool: Pool, page: Page, reader: Reader | None) -> None:
        self._work, self._reader = PageWork(pool, page), reader
        self._results: dict[str, FilterResult] = {}
        members = pool.manifest.members
        self._permissive = max(members, key=lambda member: (member.tpr, member.fpr)).id
        self._strict = min(members, key=lambda member: member.fpr).id

    def place(self, wanted: Counter[Wanted]) -> list[Placed]:
        """Boxes for the values that are read right. One that is written twice gets both boxes."""
        placed: list[Placed] = []
        owners = {spelling: one for one in wanted for spelling in one.spellings}
        patterns = {spelling: _pattern(spelling) for spelling in owners}
        # A longer number that holds a value is another number, as where a leading zero was lost.
        longer = {f"in {text}": rf"\d{own}|{own}\d" for text, own in patterns.items()}
        rules = tuple(
            compile_rule(FieldRule(name, f"(?i){own}")) for name, own in (longer | patterns).items()
        )
        # What even the most permissive member rejects is read only for values still missing.
        for member in (self._permissive, NO_FILTER):
            if not wanted - Counter(one.wanted for one in placed):
                break
            seen: defaultdict[str, list[Box]] = defaultdict(list)
            for name, box, probability in self._sightings(member, rules):
                seen[name].append(box)
                taken = [*seen[f"in {name}"], *(other.box for other in placed)]
                if name not in owners or any(same_ink(box, other) for other in taken):
                    continue
                odds = probability * _KNOWN_ODDS ** len(name)
                found = Placed(owners[name], name, box, odds / (odds + max(1 - probability, 0)))
                least = _SURE if len(name) >= _SHORT else _SURE_OF_SHORT
                if found.confidence >= least and self._has_its_shape(found):
                    placed.append(found)
        return placed

    def misreadings(self, wanted: Iterable[Wanted]) -> list[Placed]:
        """Whole numbers that are more like a value than chance would have them."""
        found = []
        for line, *_ in self._lines(self._permissive, parse_fields(_ANY_DIGITS)):
            for read, left, right in _numbers_on(line):
                for one in wanted:
                    # A longer number that holds the value is another number.
                    spellings = [
                        text
                        for text in one.spellings
                        if len(text) >= _SHORT
                        and abs(len(text) - len(read)) <= _MAX_EXTRA
                        and (text == read or text not in read)
                    ]
                    if spellings:
                        frames = frames_of(_between(line.lattices[FIRST], left, right))
                        probability, text = likeliest_spelling(*frames, spellings)
                        confidence = (1 + np.tanh(evidence(probability, text) / 2)) / 2
                        found.append(
                            Placed(one, text, self._box(line, left, right), float(confidence))
                        )
        return [one for one in found if one.confidence > 0.5 and self._has_its_shape(one)]

    def maybe_numbers(self, missing: Iterable[Wanted]) -> list[Box]:
        """Ink that must not be taught as an outlier.

        What a permissive member accepts but the reader takes for letters is left out of this:
        those are the outliers with the most to teach.
        """
        result = self._result(self._permissive)
        boxes = [part.box for part in self._result(self._strict).components if part.accepted]
        if lengths := [len(text) for one in missing for text in one.spellings]:
            for region in result.regions:
                if sum(part.accepted for part in region.components) >= _MIN_PIECES * min(lengths):
                    boxes += [part.box for part in region.components]
        runs = self._sightings(self._permissive, parse_fields(_ANY_DIGITS))
        read = [box for _, box, probability in runs if probability > _READ_AS_DIGIT]
        boxes += [c.box for c in result.components if any(same_ink(c.box, box) for box in read)]
        return list(dict.fromkeys(boxes))

    def _sightings(
        self, member: str, rules: tuple[CompiledRule, ...]
    ) -> list[tuple[str, Box, float]]:
        """Each place where a rule may hold, with the probability that it does; likeliest first."""
        found = []
        for line, _, places in self._lines(member, rules):
            for place in places:
                box = self._box(line, place.best.span.left, place.best.span.right)
                found.append((place.rule.name, box, sum(c.probability for _, c in place.ranked)))
        return sorted(found, key=lambda one: -one[2])

    def _lines(self, member: str, rules: tuple[CompiledRule, ...]) -> list[RatedLine]:
        reader = self._work.once(rules, lambda: PageReader(rules, self._reader, False))
        return reader.lines_of_letter(self._work, self._result(member))[1]

    def _box(self, line: TextLine, left: float, right: float) -> Box:
        layout = self._work.features.layout
        return Box(*layout.page_boxes(np.array(line.box(left, right)))[0].tolist())

    def _result(self, member: str) -> FilterResult:
        if member not in self._results:
            self._results[member] = self._work.result(member)
        return self._results[member]

    def _has_its_shape(self, found: Placed) -> bool:
        """Whether the box is as long as so many characters are."""
        across = found.box.width / (found.box.height * self._work.page.pixel_aspect)
        along = 1 / across if self._work.features.layout.rotation % 180 else across
        return _NARROWEST <= along / len(found.text) <= _WIDEST


def _pattern(spelling: str) -> str:
    characters = map(re.escape, strip_separators(spelling))
    return f"{SEPARATORS}{{0,3}}".join(characters)


def _numbers_on(line: TextLine) -> Iterator[tuple[str, float, float]]:
    """Each run of whole groups of characters, without separators; with its two end columns."""
    text, columns = best_path(line.lattices[FIRST])
    for first, last in combinations_with_replacement(re.finditer(r"[^\W_]+", text), 2):
        read = "".join(filter(str.isalnum, text[first.start() : last.end()]))
        yield read, columns[first.start()], columns[last.end() - 1]


def _between(lattice: Lattice, left: float, right: float) -> Lattice:
    """The frames between two columns, and one beyond each."""
    first, last = np.searchsorted([frame.column for frame in lattice], [left, right])
    return lattice[max(first - 1, 0) : last + 2]


def same_ink(a: Box, b: Box) -> bool:
    """Whether the middle of either box lies in the other."""
    middles = [(box.x + box.width / 2, box.y + box.height / 2, 0, 0) for box in (a, b)]
    return overlap(middles[0], b) or overlap(middles[1], a)

"""Read the regions that may hold a field, each as a line of text with its hypotheses."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._fields import rapid
from fieldfilter._fields.closer import worth_reading
from fieldfilter._types import Box, Character, FilterResult, Page, Reader, Reading, Region, enclose

_SPELLINGS = 48
_LEAST_CHANCE = 0.002
# The filter has already judged this ink to be digits, and the user has said which numbers occur.
# A reader trained on running text knows neither.
_LOOKALIKES = {"0": "OoD", "1": "lI|i", "2": "Zz", "5": "Ss", "6": "Gb", "8": "B", "9": "gq"}
_LOOKALIKE_ODDS = 0.1
_DIGIT_ODDS = 2.0
_FIELD_ODDS = 1.5  # for each character, since a longer field turns up less often by chance
_DIGIT_OF = {letter: digit for digit, letters in _LOOKALIKES.items() for letter in letters}


# A text's chance, the text, and which Character each of its letters came from. Thousands are made
# for one reading, so it is a plain tuple.
_Spelling = tuple[float, str, tuple[int, ...]]


# The members of one page share its readings. The reader is held so that its id stays its own.
_READ: WeakKeyDictionary[Page, dict[Any, tuple[Reading, float, Reader]]] = WeakKeyDictionary()


class Hypothesis(NamedTuple):
    probability: float
    text: str
    columns: tuple[float, ...]  # each character's middle, along the line


class Line:
    """A region as it was read. Each opinion is a distribution over texts, the likeliest first."""

    def __init__(self, region: Region, reading: Reading, seconds: float = 0.0) -> None:
        self.region, self.seconds = region, seconds
        self.digit_odds = _FIELD_ODDS
        self._reading = reading
        self._characters = characters_of(region, reading)
        middles = [float(np.mean(character.span)) for character in self._characters]
        self._middles = np.array(middles)
        beam = _spellings(self._characters)
        total = sum(chance for chance, _, _ in beam)
        self.opinions: Sequence[Sequence[Hypothesis]] = [
            [Hypothesis(p / total, text, tuple(middles[i] for i in at)) for p, text, at in beam]
        ]

    def box(self, left: float, right: float) -> Box:
        first, last = (int(np.abs(self._middles - column).argmin()) for column in (left, right))
        return _locate(self.region, self._characters, first, last)

    def handwritten(self, left: float, right: float) -> bool:
        return True

    def confidence(self, probability: float) -> float:
        weighed = any(character.alternatives for character in self._characters)
        return probability if weighed else float(self._reading.confidence)


def read_lines(
    result: FilterResult, least_digits: int, reader: Reader | None, second_opinion: bool
) -> list[Line]:
    reader = reader_or_reference(reader)
    known = _READ.setdefault(result.page, {})
    regions = {(result.pool, id(reader), r._parts): r for r in worth_reading(result, least_digits)}
    new = [key for key in regions if key not in known]
    start = time.perf_counter()
    readings = read_checked(reader, [regions[key] for key in new])
    seconds = (time.perf_counter() - start) / (len(new) or 1)
    known |= {key: (reading, seconds, reader) for key, reading in zip(new, readings, strict=True)}
    return [Line(region, *known[key][:2]) for key, region in regions.items()]


def reader_or_reference(reader: Reader | None) -> Reader:
    if reader is not None:
        return reader
    rapid.model_path()  # a missing extra is reported now, and not once per page
    return rapid.read_regions


def read_checked(reader: Reader, regions: Sequence[Region]) -> list[Reading]:
    readings = list(reader(regions)) if regions else []
    if len(readings) != len(regions) or not all(
        isinstance(reading, Reading) and isinstance(reading.text, str) for reading in readings
    ):
        raise FieldFilterError(
            f"the reader must give one Reading with text per region; for {len(regions)} "
            f"regions it gave {len(readings)} value(s), starting with {readings[:1]!r}"
        )
    return readings


def characters_of(region: Region, reading: Reading) -> Sequence[Character]:
    """The reading's own; or, for a reader that gives only text, characters of equal width."""
    if reading.characters:
        return reading.characters
    edges = np.linspace(region._ink.min(), region._ink.max(), len(reading.text) + 1)
    return [Character(letter, (edges[i], edges[i + 1])) for i, letter in enumerate(reading.text)]


def _spellings(characters: Sequence[Character]) -> list[_Spelling]:
    """The likeliest texts, by beam search."""
    beam: list[_Spelling] = [(1.0, "", ())]
    for place, character in enumerate(characters):
        options = _options(character)
        best = max(options.values())
        longer: list[_Spelling] = []
        for option, odds in options.items():
            share, added = odds / best, (place,) * len(option)
            # The likeliest option keeps the whole beam, so nothing below its last can get in.
            least = beam[-1][0] if len(beam) == _SPELLINGS else _LEAST_CHANCE
            for chance, text, places in beam:
                if chance * share < least:
                    break
                longer.append((chance * share, text + option, places + added))
        beam = sorted(longer, reverse=True)[:_SPELLINGS]
    return beam


def _options(character: Character) -> dict[str, float]:
    options: dict[str, float] = defaultdict(float)
    for text, chance in character.alternatives.items():
        options[text] += chance * (_DIGIT_ODDS if text.isdigit() else 1)
        if text in _DIGIT_OF:
            options[_DIGIT_OF[text]] += chance * _LOOKALIKE_ODDS
    if not options.get(character.text):
        options[character.text] = max(1 - sum(character.alternatives.values()), _LEAST_CHANCE)
    return options


def ink_between(region: Region, left: float, right: float) -> np.ndarray:
    """Which of the region's components lie between two columns of its image; at least one."""
    starts, ends = region._ink.T
    shared = (np.minimum(ends, right) - np.maximum(starts, left)) / (ends - starts)
    return np.flatnonzero(shared >= min(0.3, shared.max()))


def _locate(region: Region, characters: Sequence[Character], first: int, last: int) -> Box:
    """Spans are rough, so ink also counts if no character outside the field is nearer to it."""
    middles = np.array([np.mean(character.span) for character in characters])
    written = np.array([bool(character.text.strip()) for character in characters])
    written[first : last + 1] = True
    distances = np.abs(region._ink.mean(axis=1, keepdims=True) - middles)
    nearest = np.where(written, distances, np.inf).argmin(axis=1)
    own = (first <= nearest) & (nearest <= last) & (distances.min(axis=1) < 0.6 * region._size[1])
    own &= region._pixels.logits[list(region._parts)] > 0
    own[ink_between(region, characters[first].span[0], characters[last].span[1])] = True
    return enclose(region.components[index].box for index in np.flatnonzero(own))

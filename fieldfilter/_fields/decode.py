"""Find the fields in a reading, among all the texts that its characters could spell."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fieldfilter._fields.syntax import Syntax, bare, find_matches
from fieldfilter._types import Box, Character, Field, Reading, Region, enclose

_SPELLINGS = 48
_LEAST_CHANCE = 0.002
_LEAST_CONFIDENCE = 0.5
# The filter has already judged this ink to be digits, and the user has said which numbers occur.
# A reader trained on running text knows neither.
_LOOKALIKES = {"0": "OoD", "1": "lI|i", "2": "Zz", "5": "Ss", "6": "Gb", "8": "B", "9": "gq"}
_LOOKALIKE_ODDS = 0.1
_DIGIT_ODDS = 2.0
_FIELD_ODDS = 1.5  # for each character, since a longer field turns up less often by chance
_MOST_WEIGHED = 100  # characters; the weight must not overflow
_DIGIT_OF = {letter: digit for digit, letters in _LOOKALIKES.items() for letter in letters}


# A text's chance, the text, and which Character each of its letters came from. Thousands are made
# for one reading, so it is a plain tuple.
_Spelling = tuple[float, str, tuple[int, ...]]


def decode(
    region: Region, reading: Reading, syntaxes: Sequence[Syntax], field_odds: float = _FIELD_ODDS
) -> list[Field]:
    """`field_odds` is how many times more a spelling weighs for each character in a field."""
    characters = characters_of(region, reading)
    weight: dict[tuple[str, str, int, int], float] = defaultdict(float)
    total = 0.0
    for chance, text, places in _spellings(characters):
        matches = find_matches(text, syntaxes)
        lengths = {match.start: len(bare(match.value)) for match in matches}
        chance *= field_odds ** min(sum(lengths.values()), _MOST_WEIGHED)
        total += chance
        for name, value, start, end in matches:
            weight[name, value, places[start], places[end - 1]] += chance

    # Spellings that differ only in their separators or their ends stand for the same field.
    merged: dict[tuple[str, str, int, int], float] = defaultdict(float)
    for key in sorted(weight, key=weight.__getitem__, reverse=True):
        here = (k for k in merged if k[0] == key[0] and k[2] <= key[3] and key[2] <= k[3])
        same = (k for k in here if bare(k[1]) == bare(key[1]))
        merged[next(same, key)] += weight[key]

    sure = any(character.alternatives for character in characters)
    return [
        Field(
            name,
            value,
            _locate(region, characters, first, last),
            float(share / total if sure else reading.confidence),
        )
        for (name, value, first, last), share in sorted(merged.items(), key=lambda i: i[0][2])
        if share / total > _LEAST_CONFIDENCE
    ]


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

"""Join a general recogniser's reading with the speller's.

The recogniser knows letters and punctuation, and the speller knows handwritten digits. Their
errors seldom fall together, so each place gets the product of the two opinions.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fieldfilter._types import Character, Reading, Region

# An opinion is the odds of nothing, of a character that is no digit, and of each digit.
_NOTHING, _OTHER, _ZERO = range(3)
# Neither is ever sure: this much is added to each of their odds.
_READER_DOUBT = np.array([0.02, 0.01] + [0.03] * 10)
_SPELLER_DOUBT = np.array([0.003, 0.003] + [0.001] * 10)
_SPELLER_WEIGHT = 0.5  # on hands unlike those that it learnt from, it is too sure
_MISSED_GAP = 0.15  # the recogniser often writes no space
_FARTHEST = 0.6  # between two opinions of one character, in heights of the crop
_WIDEST_HALF_DIGIT = 0.45  # in the same unit
_BEYOND_DOUBT = 0.85
_LEAST_ALTERNATIVE = 0.002
_SILENT = np.eye(12)[_NOTHING]


def beyond_doubt(region: Region) -> Reading | None:
    """The speller's own reading, if it is sure that the region is one number and nothing else."""
    width, height = region._size
    columns, digits = region._spelling.within(width)
    there = digits.sum(axis=1) > 0.5
    chance = np.where(there, digits.max(axis=1), 1 - digits.sum(axis=1)).prod()
    columns, digits = columns[there], digits[there]
    if not len(columns):
        return None
    chance *= 1 - region._spelling.parted(columns[0], columns[-1])
    unexplained = max(columns[0] - region._ink.min(), region._ink.max() - columns[-1])
    if chance < _BEYOND_DOUBT or unexplained > _WIDEST_HALF_DIGIT * height:
        return None
    characters = [
        _character(np.array([1 - odds.sum(), 0, *odds]), _span(column, height), None)
        for column, odds in zip(columns, digits, strict=True)
    ]
    return Reading("".join(character.text for character in characters), float(chance), characters)


def fuse(region: Region, characters: Sequence[Character]) -> Reading:
    spelling, (width, height) = region._pixels.careful_spelling(region._parts), region._size
    columns, digits = spelling.within(width)
    middles = np.array([np.mean(character.span) for character in characters])
    none = 1 - digits.sum(axis=1)

    read = np.reshape([_opinion(character) for character in characters], (-1, 12))
    spelled = np.column_stack([none, none * [spelling.parted(x, x) for x in columns], digits])
    # Where the speller sees no digit, a letter fits only if it is outside any number.
    unspelled = np.tile(_SILENT, (len(read), 1))
    unspelled[:, _OTHER] = [spelling.parted(x - 0.2 * height, x + 0.2 * height) for x in middles]

    both = _product(read[:, None], spelled)
    read_alone, spelled_alone = _product(read, unspelled), _product(_SILENT, spelled)
    gain = np.log(both.sum(axis=2) / np.outer(read_alone.sum(axis=1), spelled_alone.sum(axis=1)))
    gain -= (np.subtract.outer(middles, columns) / (0.5 * _FARTHEST * height)) ** 2

    fused: list[Character] = []
    last_digit = None
    for i, j in _align(gain, middles, columns):
        if j is None:
            assert i is not None
            fused.append(_character(read_alone[i], characters[i].span, characters[i]))
            last_digit = last_digit if not characters[i].text else None
            continue
        span = _span(columns[j], height)
        if last_digit is not None:
            gap = spelling.parted(columns[last_digit], columns[j])
            odds = np.zeros(12)
            odds[:_ZERO] = 1 - gap + _SPELLER_DOUBT[_NOTHING], gap * _MISSED_GAP
            if odds[_OTHER] > _LEAST_ALTERNATIVE:
                fused.append(_character(odds, (fused[-1].span[1], span[0]), None))
        last_digit = j
        if i is None:
            fused.append(_character(spelled_alone[j], span, None))
        else:
            fused.append(_character(both[i, j], span, characters[i]))
    chances = [c.alternatives[c.text] for c in fused if c.text]
    text = "".join(character.text for character in fused)
    return Reading(text, float(np.mean(chances)) if chances else 0.0, fused)


def _span(column: float, height: int) -> tuple[float, float]:
    return column - 0.17 * height, column + 0.17 * height


def _product(read: np.ndarray, spelled: np.ndarray) -> np.ndarray:
    return np.asarray((read + _READER_DOUBT) * (spelled + _SPELLER_DOUBT) ** _SPELLER_WEIGHT)


def _opinion(character: Character) -> np.ndarray:
    odds = np.zeros(12)
    for text, chance in character.alternatives.items():
        odds[_ZERO + int(text) if text.isdecimal() else _OTHER if text else _NOTHING] += chance
    return odds


def _character(odds: np.ndarray, span: tuple[float, float], read: Character | None) -> Character:
    """What is no digit is what the recogniser took it for, or else a space."""
    nothing, other, *digits = (odds / odds.sum()).tolist()
    given = read.alternatives.items() if read else ()
    others = {text: p for text, p in given if text and not text.isdecimal()} or {" ": 1.0}
    alternatives = {text: other * p / sum(others.values()) for text, p in others.items()}
    alternatives |= {"": nothing} | {str(digit): p for digit, p in enumerate(digits)}
    best = max(alternatives, key=alternatives.__getitem__)
    kept = {t: p for t, p in alternatives.items() if p >= _LEAST_ALTERNATIVE or t == best}
    return Character(best, (float(span[0]), float(span[1])), kept)


def _align(
    gain: np.ndarray, first: np.ndarray, second: np.ndarray
) -> Iterator[tuple[int | None, int | None]]:
    """Pair two rows of places in order, for the most `gain`. One left alone is paired with None."""
    best = np.zeros((len(first) + 1, len(second) + 1))
    for row in reversed(range(len(first))):
        choices = np.maximum(best[row + 1, :-1], best[row + 1, 1:] + gain[row])
        best[row, :-1] = np.maximum.accumulate(choices[::-1])[::-1]
    i = j = 0
    while i < len(first) and j < len(second):
        skips_first, skips_second = best[i, j] == best[i + 1, j], best[i, j] == best[i, j + 1]
        if skips_first and (not skips_second or first[i] < second[j]):
            yield i, None
            i += 1
        elif skips_second:
            yield None, j
            j += 1
        else:
            yield i, j
            i, j = i + 1, j + 1
    yield from ((rest, None) for rest in range(i, len(first)))
    yield from ((None, rest) for rest in range(j, len(second)))

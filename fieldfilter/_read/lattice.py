"""What every reader gives: CTC frames along a line, each with its few likely characters."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from fieldfilter._types import Character

BLANK = ""
# A check digit may need a faint doubt about a digit. One about anything else only costs time.
_MIN_OF_A_DIGIT, _MIN_OF_OTHERS = 1e-3, 0.015
_BEAM, _MIN_RATIO = 16, 1e-4  # of the rows that are kept, to the likeliest


class Frame(NamedTuple):
    column: float
    blank: float
    characters: list[tuple[float, str]]  # with their probabilities, the likeliest first


Lattice = Sequence[Frame]


def from_probabilities(
    columns: np.ndarray, probabilities: np.ndarray, alphabet: Sequence[str]
) -> Lattice:
    """From (frames, classes), where class 0 is the blank. A run of blank frames becomes one."""
    kept = probabilities * (probabilities >= _floors(tuple(alphabet)))
    kept /= kept.sum(axis=1, keepdims=True).clip(1e-12)
    frames, classes = np.nonzero(kept[:, 1:])
    values = kept[frames, classes + 1]
    order = np.lexsort((-values, frames))
    texts = [alphabet[index + 1] for index in classes[order].tolist()]
    characters = list(zip(values[order].tolist(), texts, strict=True))
    ends = np.searchsorted(frames, np.arange(len(columns) + 1)).tolist()
    lattice: list[Frame] = []
    for column, blank, start, end in zip(
        columns.tolist(), kept[:, 0].tolist(), ends, ends[1:], strict=False
    ):
        if start < end or (lattice and lattice[-1].characters):
            lattice.append(Frame(column, blank, characters[start:end]))
    return lattice


@cache
def _floors(alphabet: tuple[str, ...]) -> np.ndarray:
    floors = (_MIN_OF_A_DIGIT if text.isdigit() else _MIN_OF_OTHERS for text in alphabet[1:])
    return np.array([0, *floors], np.float32)


def from_characters(characters: Sequence[Character], columns: Sequence[float]) -> Lattice:
    """A blank follows each, so that two that are alike stay two."""
    lattice = []
    for character, column in zip(characters, columns, strict=True):
        options = {text: p for text, p in character.alternatives.items() if p > 0}
        if character.text not in options:
            options[character.text] = max(1 - sum(options.values()), _MIN_OF_A_DIGIT)
        # A reader may give a ligature, or a whole word, as one character.
        for place in range(max(map(len, options))):
            by_text: dict[str, float] = {}
            for text, p in options.items():
                by_text[text[place : place + 1]] = by_text.get(text[place : place + 1], 0) + p
            lattice += [_frame(column, by_text.pop(BLANK, 0.0), by_text), Frame(column, 1.0, [])]
    return lattice


def _frame(column: float, blank: float, characters: dict[str, float]) -> Frame:
    if not characters:
        return Frame(column, 1.0, [])
    total = blank + sum(characters.values())
    ranked = sorted([(p / total, text) for text, p in characters.items()], reverse=True)
    return Frame(column, blank / total, ranked)


def best_path(lattice: Lattice) -> tuple[str, list[float]]:
    """The text of each frame's likeliest class, and its characters' columns."""
    text, columns, previous = "", [], BLANK
    for column, blank, characters in lattice:
        likeliest = characters[0][1] if characters and characters[0][0] > blank else BLANK
        repeated = likeliest == (previous if likeliest.isalnum() else text[-1:])
        if likeliest and not repeated:
            text += likeliest
            columns.append(column)
        previous = likeliest
    return text, columns


def digits_in(lattice: Lattice) -> float:
    """Roughly: a digit that shows in several frames in a row counts once."""
    count, before = 0.0, (0.0, BLANK)
    for _, _, characters in lattice:
        for p, text in characters:
            if text.isdigit():
                count += max(p - before[0], 0) if text == before[1] else p
        before = characters[0] if characters else (0.0, BLANK)
    return count


def absence(lattice: Lattice, counts: Callable[[str], bool]) -> float:
    """The probability that no character that `counts` is written."""
    return math.prod(
        max(1 - sum([p for p, text in characters if counts(text)]), 0.0)
        for _, _, characters in lattice
    )


def digit_strings(lattice: Lattice) -> dict[str, float]:
    """The likeliest rows of digits, whatever else stands among them, by CTC prefix search."""
    beam = {"": (1.0, 0.0)}  # each row's probability if its last frame was no digit, and if it was
    for _, _, characters in lattice:
        digits = [(p, text) for p, text in characters if text.isdigit()]
        no_digit = max(1 - sum([p for p, _ in digits]), 0.0)
        longer: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for row, (closed, running) in beam.items():
            longer[row][0] += (closed + running) * no_digit
            for p, digit in digits:
                repeats = row.endswith(digit)
                longer[row][1] += running * p * repeats
                longer[row + digit][1] += (closed + running * (not repeats)) * p
        ranked = sorted([(a + b, row, a, b) for row, (a, b) in longer.items()], reverse=True)
        floor = _MIN_RATIO * ranked[0][0]
        beam = {row: (closed, running) for p, row, closed, running in ranked[:_BEAM] if p >= floor}
    return {row: sum(parts) for row, parts in beam.items()}

"""The likeliest texts of a line, from a recognizer's frames or from a reader's characters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from fieldfilter._pool.recognizer import Frames
from fieldfilter._types import Character

_BEAM = 16
_NEAR_MISS = 0.5  # a path this far under the beam may still add to a text that is in it
_LEAST_PROBABILITY = 1e-3  # of a class in a frame, and of a text against the likeliest
_LEAST_OF_A_MARK = 0.02  # a blank, a separator or a word
# The filter has already judged this ink to be digits, and the user has said which numbers occur.
# A reader trained on running text knows neither.
_LOOKALIKES = {"0": "OoD", "1": "lI|i", "2": "Zz", "5": "Ss", "6": "Gb", "8": "B", "9": "gq"}
_LOOKALIKE_ODDS, _DIGIT_ODDS = 0.1, 2.0
_DIGIT_OF = {letter: digit for digit, letters in _LOOKALIKES.items() for letter in letters}

_Prefix = list[Any]  # its parts are summed in place


class Hypothesis(NamedTuple):
    probability: float
    text: str
    columns: tuple[float, ...]  # each character's middle, along the line


def best_path(frames: Frames, alphabet: Sequence[str]) -> tuple[str, np.ndarray]:
    """The text of each frame's likeliest class, and its characters' columns."""
    classes = frames.probabilities.argmax(axis=1)
    new = np.flatnonzero((classes > 0) & (np.diff(classes, prepend=0) != 0))
    return "".join(alphabet[index] for index in classes[new]), frames.columns[new]


def from_frames(frames: Frames, alphabet: Sequence[str]) -> list[Hypothesis]:
    """CTC prefix beam search. A mark that is no letter or digit counts once, however often seen."""
    # For each text: its probability if its last frame was a blank, and if not; and its columns.
    beam: list[_Prefix] = [[1.0, 0.0, "", ()]]
    for column, choices in _choices(frames, alphabet):
        least = _LEAST_PROBABILITY * (beam[0][0] + beam[0][1]) * choices[0][0]
        if len(beam) == _BEAM:  # the likeliest choice alone will fill it again
            least = max(least, (beam[-1][0] + beam[-1][1]) * choices[0][0] * _NEAR_MISS)
        longer: dict[str, _Prefix] = {}
        for closed, running, text, columns in beam:
            for p, character in choices:
                if (whole := (closed + running) * p) < least:
                    break
                if not character:
                    longer.setdefault(text, [0.0, 0.0, text, columns])[0] += whole
                    continue
                new = whole
                if character == text[-1:]:
                    new = closed * p if character.isalnum() else 0.0
                    longer.setdefault(text, [0.0, 0.0, text, columns])[1] += whole - new
                if new >= least:
                    grown = text + character
                    longer.setdefault(grown, [0.0, 0.0, grown, (*columns, column)])[1] += new
        beam = sorted(longer.values(), key=_improbability)[:_BEAM]
    return _normalised([(closed + running, text, at) for closed, running, text, at in beam])


def _improbability(prefix: _Prefix) -> float:
    return -(prefix[0] + prefix[1])


def _choices(
    frames: Frames, alphabet: Sequence[str]
) -> Iterator[tuple[float, list[tuple[float, str]]]]:
    """Each frame's column, and its classes from the likeliest down."""
    at, classes = np.nonzero(frames.probabilities >= _floors(tuple(alphabet)))
    found = zip(
        at.tolist(), frames.probabilities[at, classes].tolist(), classes.tolist(), strict=True
    )
    columns, only_before = frames.columns.tolist(), None
    for frame, own in groupby(found, itemgetter(0)):
        choices = sorted([(p, alphabet[index]) for _, p, index in own], reverse=True)
        only = choices[0][1] if len(choices) == 1 else None
        if only is None or only != only_before:  # or else it would change nothing
            yield columns[frame], choices
        only_before = only


@cache
def _floors(alphabet: tuple[str, ...]) -> np.ndarray:
    """A rule may need a faint doubt about a digit; one about a mark only fills the beam."""
    return np.array(
        [_LEAST_PROBABILITY if text.isalnum() else _LEAST_OF_A_MARK for text in alphabet]
    )


def from_characters(characters: Sequence[Character], columns: Sequence[float]) -> list[Hypothesis]:
    """Beam search over each character's alternatives."""
    beam: list[tuple[float, str, tuple[float, ...]]] = [(1.0, "", ())]
    for character, column in zip(characters, columns, strict=True):
        options = _options(character)
        best = max(options.values())
        longer = [
            (weight, text + option, at + (column,) * len(option))
            for option, odds in options.items()
            for probability, text, at in beam
            if (weight := probability * odds / best) >= _LEAST_PROBABILITY
        ]
        beam = sorted(longer, reverse=True)[: 2 * _BEAM]
    return _normalised(beam)


def _options(character: Character) -> dict[str, float]:
    options: dict[str, float] = defaultdict(float)
    for text, probability in character.alternatives.items():
        options[text] += probability * (_DIGIT_ODDS if text.isdigit() else 1)
        if text in _DIGIT_OF:
            options[_DIGIT_OF[text]] += probability * _LOOKALIKE_ODDS
    if not options.get(character.text):
        options[character.text] = max(1 - sum(character.alternatives.values()), _LEAST_PROBABILITY)
    return options


def _normalised(beam: list[tuple[float, str, tuple[float, ...]]]) -> list[Hypothesis]:
    total = sum(probability for probability, _, _ in beam)
    return [Hypothesis(probability / total, text, columns) for probability, text, columns in beam]

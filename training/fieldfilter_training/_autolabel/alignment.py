"""How well a known value explains a line's frames, even where it was misread."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fieldfilter._read.lattice import BLANK, Lattice

# No reading is believed beyond these, so one wrong, missing or extra character has a bounded cost.
_MIN_CHARACTER, _MIN_BLANK = 3e-4, 3e-3
_LOOKALIKES = {"O": "0", "0": "O", "I": "1", "1": "I"}
_SILENT = 0.002  # a frame with less than this for all characters together says nothing


def text_probability(probabilities: np.ndarray, alphabet: Sequence[str], spelling: str) -> float:
    """The CTC probability that frames spell a text.

    `probabilities` is (frames, classes). Separators and words count as blank, and so do capitals
    unless the text has some.

    >>> frames = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]])
    >>> [round(text_probability(frames, ["", "1", "2"], text), 1) for text in ("12", "2")]
    [1.0, 0.0]
    """
    lettered = any(map(str.isalpha, spelling))
    spelled = [text.isdecimal() or (lettered and text.isalpha()) for text in alphabet]
    # The states are a blank, the first character, a blank, the second, and so on.
    emitted = np.empty((len(probabilities), 2 * len(spelling) + 1))
    emitted[:, ::2] = (1 - probabilities[:, spelled].sum(axis=1, keepdims=True)).clip(_MIN_BLANK)
    for position, character in enumerate(spelling):
        alike = (character, _LOOKALIKES.get(character)) if lettered else (character,)
        classes = [text in alike for text in alphabet]
        emitted[:, 2 * position + 1] = probabilities[:, classes].sum(axis=1).clip(_MIN_CHARACTER)
    may_skip = np.zeros(emitted.shape[1])
    may_skip[3::2] = [a != b for a, b in pairwise(spelling)]

    forward = np.eye(1, emitted.shape[1])[0]
    for frame in emitted:
        reached = forward.copy()
        reached[1:] += forward[:-1]
        reached[2:] += forward[:-2] * may_skip[2:]
        forward = reached * frame
    return min(float(forward[-2:].sum()), 1)


def frames_of(lattice: Lattice) -> tuple[np.ndarray, Sequence[str]]:
    """A lattice's probabilities (frames, classes), and their alphabet."""
    alphabet = [BLANK, *sorted({text for frame in lattice for _, text in frame.characters})]
    rows = [{BLANK: frame.blank} | {text: p for p, text in frame.characters} for frame in lattice]
    table = [[row.get(text, 0.0) for text in alphabet] for row in rows]
    return np.reshape(table, (-1, len(alphabet))), alphabet


def telling_frames(probabilities: np.ndarray, alphabet: Sequence[str]) -> np.ndarray:
    """The frames that may hold a character, each run with a blank to either side."""
    loud = probabilities[:, [text not in " .,:-=/'" for text in alphabet]].sum(axis=1) > _SILENT
    return probabilities[np.convolve(np.append(loud, 0), [1, 1, 1])[1:-2] > 0]


def likeliest_spelling(
    probabilities: np.ndarray, alphabet: Sequence[str], spellings: Sequence[str]
) -> tuple[float, str]:
    """Of those that may account for the whole line; with its probability."""
    frames = telling_frames(probabilities, alphabet)
    return max((text_probability(frames, alphabet, text), text) for text in spellings)


def evidence(probability: float, spelling: str) -> float:
    """The log odds that a text is written somewhere, against its being read there by chance."""
    return float(np.log(max(probability, 1e-300)) + len(spelling) * np.log(10))

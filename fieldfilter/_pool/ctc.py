"""From a network's frames, each with the odds of every class, to characters."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

_SURELY_BLANK = 0.98


def character_frames(frames: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Each character's first, clearest and last frame. Class 0 is the blank.

    Blank frames that are in doubt count as characters too.
    """
    letters = 1 + frames[:, 1:].argmax(axis=1)
    letters[frames[:, 0] > _SURELY_BLANK] = 0
    blanks = frames[:, 0].tolist()
    firm = (frames[np.arange(len(frames)), letters] > frames[:, 0]).tolist()
    for letter, group in groupby(range(len(frames)), letters.tolist().__getitem__):
        if letter:
            run = list(group)
            # A doubled letter has a blank between its two frames, however faint that blank is.
            repeats = [list(same) for is_firm, same in groupby(run, firm.__getitem__) if is_firm]
            for repeat in repeats or [run]:
                yield repeat[0], min(repeat, key=blanks.__getitem__), repeat[-1]

"""From a network's frames, each with the odds of every class, to characters."""

from collections.abc import Iterator

import numpy as np

_SURELY_BLANK = 0.98


def character_frames(frames: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Each character's first, clearest and last frame. Class 0 is the blank.

    Blank frames that are in doubt count as characters too.
    """
    letters = 1 + frames[:, 1:].argmax(axis=1)
    letters[frames[:, 0] > _SURELY_BLANK] = 0
    for run in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(letters)) + 1):
        if not letters[run[0]]:
            continue
        # A doubled letter has a blank between its two frames, however faint that blank is.
        firm = run[frames[run, letters[run[0]]] > frames[run, 0]]
        repeats = np.split(firm, np.flatnonzero(np.diff(firm) > 1) + 1) if len(firm) else [run]
        for repeat in repeats:
            yield int(repeat[0]), int(repeat[frames[repeat, 0].argmin()]), int(repeat[-1])

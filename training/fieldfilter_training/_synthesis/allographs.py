"""Invented hands: the ways in which people form each digit, as splines that every hand bends.

The corpora hold too few of the rare forms, and those are the ones that get misread.
"""

from functools import cache
from itertools import pairwise
from random import Random

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import block_diag

from fieldfilter_training._synthesis.augmentation import noise
from fieldfilter_training._synthesis.glyphs import RESOLUTION, Glyph, Hand

# A form is the points that the pen passes, each as x and y from 0 to 9, with y = 0 at the top.
# "!" marks a corner, and at "/" the pen is lifted.
_FORMS = {
    "0": """40 12 05 18 39 57 64 51 30, 30 03 07 29 57 63 40 11, 21 04 18 39 67 63 50,
        50 21 05 18 39 57 63 40 22 42 81, 41 13 06 29 58 64 41 21 33, 40 12 06 29 58 64 52,
        20 02 06 29 58 65 52 20 00, 12 06 29 58 64 51 20 03, 30 03 07 29 57 53 30! 80,
        11 05 18 39 57 63 51, 30 12 06 29 58 65 52 31 12, 12 30 52 56 39 18 05 13,
        50 22 06 19 47 63 50 41, 40 13 07 29 57 53 30 21 43, 21 05 19 48 64 51 31,
        41 13 06 29 58 65 52 21 01, 22 05 18 39 67 74 61 30 02, 09 38 65 51 30 13 27 49 88,
        31 13 17 39 57 53 31 23 52 91, 11 05 18 39 57 61 50 81, 10 04 18 39 57 51! 71 90,
        21 06 29 56 50! 90, 31 13 07 29 56 51 31 52 90, 01 20! 16 39 66 60 51 81""",
    "2": """02 20 41 44 09! 69, 00 50! 09! 69, 02 20 41 45 28 09 07 27 49 69,
        11 30 52 56 39 08 16 46 79, 10 30 32 07 19 59, 12 01 30 42 25 09! 38 69,
        01 30 43 18 19 48 77, 23 12 30 51 44 09! 28 59 68, 00 30 42 08! 68,
        11 30 43 37 19 07 26 58, 01 20 42 36 19 08 17 48 77, 01 40! 17 29 68,
        34 13 11 30 51 45 18 09 07 28 49 78, 24 02 20 42 36 09! 17 39 58 76, 10 30 33 08 19 68,
        00 30 31 07 19 69, 23 11 30 52 37 19 08 27 49 77, 01 21 50! 25 09! 38 78,
        33 14 02 20 50 53 27 09! 28 59, 11 30 41 35 08! 37 77, 02 10 31 26 09! 27 48 67,
        13 11 30 52 46 29 08 16 37 59 78, 00 40! 08! 49 68, 23 02 20 51 45 29 08 17 49 68 76,
        24 12 30 52 46 19 07 37 59 77, 22 10 31 34 18 09 17 48 67""",
    "3": """01 30 51 43 24! 55 57 39 08, 00 50! 23! 54 57 39 08, 01 20 41 33 24 45 47 19,
        10 40 42 14! 44 66 48 09, 01 30 42 24 13 44 57 39 19 07, 00 30 32 14! 35 37 09,
        11 30 41 23! 44 56 48 09, 02 20 51 34! 56 58 39 18, 10 40 41 23! 44 46 28 09,
        00 60! 33 54 56 38 09, 11 40 52 24! 45 47 29 07, 12 20 41 33! 54 57 29 08 27,
        01 30 41 24! 34 56 48 19, 20 50 52 34 45 37 19 08""",
    "4": """10 05! 65 / 50 59, 40 06! 76 / 40 49, 30 13 07 28 67 / 45 49, 20 07! 67 / 45 49,
        10 03 15 44 50! 49, 00 03 24 42 50! 45 39, 49 40! 06! 76, 30 05! 45! 39,
        20 06! 25 44! 49, 20 05! 55 53! 49, 20 04 15 74 / 41 49, 40 14 06 37 76 / 54 49,
        30 05 26 65 53 44 49, 10 04! 54 / 60 39, 30 05! 45 / 60 59, 30 07! 77 / 44 39,
        10 06 27 57 / 45 49, 40 05! 64 / 51 49, 10 04 16 35 52! 46 59, 00 04 17 46 51! 56 69,
        20 04 26 54 61! 55 49, 40 04! 34 45 29, 30 04 15 44! 39, 40 13 05 34 54 47 39,
        10 05! 34 54! 59, 00 14 34 50! 35 19, 50 06! 76 / 50 59, 49 50! 05! 75,
        30 06 17 66 / 55 49, 20 03 14 43! 41! 39, 40 07! 57 / 45 39, 10 04 25 55 / 52 59""",
    "5": """10 04! 33 55 48 29 08 / 10 60, 60 10! 04! 34 56 48 19 08, 50 20 02 24 46 38 09,
        20 23 36 38 19 07 / 31 80, 10 13 45 47 29 08 / 40 90, 10 04 24 45 47 19 / 21 70,
        20 14! 44 57 39 08 / 20 90, 30 23 35 28 09 / 30 70, 10 04! 33 56 39 08 16 / 10 50,
        10 03 34 47 29 09 / 12 60, 21 24 46 38 19 08 / 40 80, 70 21! 13 45 47 29 08,
        61 40 11 13 45 57 39 08, 70 30 12 34 47 29 08, 80 40 22 35 38 19 07, 90 30! 35 28 19 06,
        06 19 38 34 31! 90, 60 20 13 35 37 19 08, 20 24 37 29 07 / 20 80, 70 20! 24 46 39 19,
        50 11 03 44 66 48 09, 30 13! 44 47 19 08 / 31 91, 80 31 23 46 49 28,
        10 14 45 48 19 / 11 70, 06 29! 22 31 80, 05 18 39 35 21! 71, 17 29 37 22 41 90,
        07 19 37 33 41 80, 20 23 35 37 19 06 / 22 70""",
    "6": """40 12 06 18 39 57 45 25 07, 30 04 08 29 57 45 26 29, 50 23 07 19 48 46 17,
        40 12 06 29 58 64 34 17, 20 04 07 29 57 55 36 38, 50 20 03 07 29 58 55 26,
        40 14 08 19 38 36 08, 30 04 18 38 56 35 27 48 77, 10 04 08 39 57 45 16,
        50 22 06 19 48 56 35 17 09, 60 31 05 08 39 66 45 27 38, 10 05 19 48 56 35 16 76,
        40 12 06 29 57 55 36 39, 30 13 07 19 37 26 07, 51 30 03 07 39 68 65 36""",
    "8": """51 30 11 13 46 48 29 08 16 43 51, 30 11 13 34 53 51 30 / 34 06 18 39 58 56 34,
        40 10 02 35 48 29 07 24 70, 20 02 46 48 29 18 25 60, 11 30 51 43 16 08 29 58 46 13 11,
        50 20 12 35 38 19 07 34 62 41, 51 30 01 13 46 39 18 35 62 50, 40 11 23 56 49 19 06 33 50,
        41 20 02 25 38 19 07 24 52 81, 12 30 51 34 07 19 48 46 23 12,
        10 14 09! 12 30 51 24! 55 58 29 07, 50 21 23 46 39 08 16 54 61,
        30 12 34 57 39 17 34 51 30, 20 02 24 42 20 / 24 06 19 49 56 24,
        60 30 22 35 28 09 07 34 71, 11 13 45 48 19 07 34 50""",
    "(": """20 03 06 29, 40 12 05 18 39, 20 04 19, 30 13 06 19, 30 11 05 18 49, 50 21 05 18 48,
        40 13 07 29 58""",
    ")": """00 23 26 09, 10 32 45 38 09, 10 24 09, 20 33 26 09, 10 22 26 18 09, 00 31 35 09,
        20 42 36 09, 00 22 24 09, 10 22 25 19, 00 32 26 19""",
}
_STRAIGHT_NINES = """51 30 02 14 34 51! 59, 61 30 03 16 45 61! 69, 50 21 04 16 44 51! 56 69,
    40 11 03 24 43 51! 49, 60 30 12 24 61! 29, 54 24 02 20 51 55 59, 40 20 12 23 40! 45 39,
    51 30 02 14 51! 48 59 68, 50 10 02 24 52! 59, 62 40 11 04 25 53 62! 66 69,
    44 14 02 20 51 43 14! 29, 24 53 51 30 11 13 36 39, 34 62 50 21 13 25 19,
    23 44 62 40 11 14 19, 41 20 02 14 43 41! 35 29, 51 20 03 25 53! 57 79, 50 21 13 33 51! 35 09,
    33 52 40 11 02 24 36 29, 61 30 02 14 54 62! 55 49, 40 11 13 43 51 30 23 26 19,
    15 44 51 30 12 15 29, 14 34 52 40 21 15 19,
    14 43 51 30 11 15 29, 13 44 62 40 11 04 19, 24 43 41 20 02 15 28 49"""
_HOOKED_NINES = """51 30 02 14 44 51! 56 48 29 08, 40 11 03 24 52! 56 39 08,
    40 20 02 13 41! 45 38 09, 43 24 02 20 51 54 48 29 08, 50 20 02 24 52! 56 39 09,
    41 20 02 14 41! 47 29 08 26 65, 40 10 02 24 43 52! 56 49 19 07, 50 21 13 33 51! 46 29 09,
    51 30 12 24 52! 46 29 08 26 65, 41 20 02 24 44 47 29 08, 50 20 12 33 52 55 38 09,
    43 13 11 40 52 46 19 07, 51 20 02 14 42! 46 39 18 36 75, 40 21 23 42! 45 28 09 08"""
_PLAIN_ONES = "00 09, 00 09, 10 09, 10 04 19, 00 14 09, 01 10! 18 29, 10 07 19 28, 20 04 09"
_FOOTED_ONES = """02 20! 29 / 09 49, 02 20! 29! 09! 59, 03 30! 39 / 19 68, 04 30! 28! 09 69,
    05 40! 39 / 09 79"""
_FLAGGED_ONES = """03 30! 39, 06 23 40! 49, 08 24 40! 59, 04 22 30! 25 29 38, 03 13 30! 25 19,
    07 35 50! 45 49, 02 20! 29, 04 30! 29, 05 40! 49, 09 30! 59, 09 25 40! 45 59,
    08 17 40! 39 48, 06 30! 37 49 68, 09 35 60! 55 49, 05 14 30! 39, 08 35 50! 46 59 78,
    09 14 30! 45 59, 07 34 41 30 24 29 48, 06 25 50! 49"""
_PLAIN_SEVENS = """00 60! 29, 02 00! 60! 34 39, 03 10! 50! 49, 01 30 51 44 39,
    10 03! 11 60! 44 39, 01 60! 45 49, 00 21 60! 34 29"""
_CROSSED_SEVENS = """00 60! 29 / 15 65, 01 10 31 60! 35 29 / 05 74, 00 50! 29! 15! 75,
    00 21 50! 44 49 / 25 75, 01 40! 45 39 / 06 64, 00 50! 36 29 17 35 74, 02 10! 50! 39 / 15 85,
    11 40! 35 29 / 05 64, 10 30 32 29 / 05 74, 01 30! 39! 25 15 74, 00 40 43 29 / 06 75,
    01 20 41! 29 17 25 64, 21 50! 19 / 05 65, 00 21 40! 35 39 / 14 74, 10 31 34 39 / 05 75,
    20 30! 29 / 05 74, 00 20 33 29! 15 74, 02 30! 38 26 05 75"""
# Whoever puts a flag on a 1 crosses a 7, to tell them apart.
_SCHOOLS = (
    {"1": [_PLAIN_ONES] * 6 + [_FOOTED_ONES], "7": [_PLAIN_SEVENS] * 2 + [_CROSSED_SEVENS],
     "9": [_STRAIGHT_NINES] * 4 + [_HOOKED_NINES]},
    {"1": [_FLAGGED_ONES] * 6 + [_FOOTED_ONES], "7": [_CROSSED_SEVENS],
     "9": [_STRAIGHT_NINES] + [_HOOKED_NINES] * 3},
    {"1": [_FLAGGED_ONES, _PLAIN_ONES], "7": [_CROSSED_SEVENS],
     "9": [_STRAIGHT_NINES, _HOOKED_NINES]},
)  # fmt: skip
_GRID = 9
_STRAY = 0.02, 0.055  # the least and most that a hand moves a point, in digit heights
_DRAGGED = 0.15  # of the 4s and 7s: the pen is not lifted
_DENSITY = 1.4  # times what the form needs, since a hand may stretch it


def invent_hand(random: Random) -> Hand:
    hand, stray = Hand(), random.uniform(*_STRAY)
    own = {text: random.choice(kinds) for text, kinds in random.choice(_SCHOOLS).items()}
    for text, forms in (_FORMS | own).items():
        if text.isdecimal():
            hand.add(_bent(random, text, forms, stray))
    return hand


def invent_glyph(random: Random, text: str) -> Glyph:
    return _bent(random, text, _FORMS[text], random.uniform(*_STRAY))


def _bent(random: Random, text: str, forms: str, stray: float) -> Glyph:
    form = random.choice(forms.split(","))
    dragged = text in "47" and random.random() < _DRAGGED
    controls, basis = _spline(form.replace(" /", "!") if dragged else form)
    points = basis @ (controls + stray * noise(random, controls.shape))
    points[:, 0] -= points[:, 0].min()
    return Glyph(text, points, float(points[:, 0].max()), in_order=True)


@cache
def _spline(form: str) -> tuple[np.ndarray, np.ndarray]:
    """A form's control points, and the matrix that turns them into the pen's path."""
    controls, strokes = [], []
    for stroke in map(str.split, form.split("/")):
        own = np.array([[int(point[0]), int(point[1]) - _GRID] for point in stroke]) / _GRID
        corners = {at for at, point in enumerate(stroke) if point.endswith("!")}
        arcs = []
        for first, last in pairwise(sorted({0, *corners, len(own) - 1})):
            chords = np.hypot(*np.diff(own[first : last + 1], axis=0).T)
            knots = np.cumsum([0, *chords**0.5])  # centripetal, so that no arc overshoots
            ends = np.eye(len(own))[first : last + 1]
            arc = make_interp_spline(knots, ends, k=3, bc_type="natural")
            arcs.append(arc(np.linspace(0, knots[-1], int(_DENSITY * RESOLUTION * chords.sum()))))
        controls.append(own)
        strokes.append(np.vstack(arcs))
    return np.vstack(controls).astype(np.float32), block_diag(*strokes).astype(np.float32)

"""A word hard against a number may lend it a letter."""

from dataclasses import replace

import numpy as np
import pytest

from fieldfilter._decode.letter import rate
from fieldfilter._rules.compiled import parse_fields
from lines import HEIGHT, PITCH, line_of, shipped_confidence

YEAR_AND_A_WORD = ["1964", {"0": 0.6, "": 0.4}, "…"]
LAST = 4.5 * PITCH  # the column of the doubtful 0


def with_ink(last_width):
    widths = [PITCH - 4] * 4 + [last_width]
    ink = np.array([[PITCH * place + 2, 0, width, HEIGHT] for place, width in enumerate(widths)])
    return replace(line_of(YEAR_AND_A_WORD), ink=ink)


def test_the_room_beside_a_character():
    assert with_ink(PITCH - 4).room_beside(LAST, 1) == np.inf
    assert with_ink(4 * PITCH).room_beside(LAST, 1) == 0
    assert with_ink(PITCH - 4).room_beside(LAST, -1) == pytest.approx(12 / HEIGHT)


def test_ink_that_runs_on_from_a_last_digit_lowers_the_confidence():
    apart, joined = (
        rate(with_ink(width), parse_fields(["zip"]), shipped_confidence())[0].confidence
        for width in (PITCH - 4, 4 * PITCH)
    )
    assert joined < apart - 0.03

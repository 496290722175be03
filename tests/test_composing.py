"""What the networks are given to learn from."""

from random import Random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter._pool.recognizer import OUTSIDE, ZERO
from fieldfilter_training._network.pen import LETTERS, Pen
from fieldfilter_training._network.sheets import FIRST_DIGIT, NOT_DIGIT, mark_number
from fieldfilter_training._network.strips import spelling_of

numbers = st.text("0123456789", min_size=1, max_size=8)


@given(st.lists(numbers, max_size=2))
def test_a_spelling_map_gives_back_its_numbers(texts):
    spelling, expected = np.zeros((20, 400), np.uint8), [OUTSIDE]
    for left, text in zip((10, 200), texts, strict=False):
        columns = left + 8 + 16 * np.arange(len(text))
        mark_number(spelling, left, left + 16 * len(text), 10, 20, columns, text)
        expected += [*(ZERO + int(digit) for digit in text), OUTSIDE]
    assert spelling_of(spelling.max(axis=0)) == expected


@given(st.integers(0, 10**6), st.sampled_from("0123456789()/," + LETTERS))
def test_a_pen_writes_every_character_with_its_label(seed, character):
    glyph = Pen(Random(seed)).write(character)
    assert glyph.target == (FIRST_DIGIT + int(character) if character.isdigit() else NOT_DIGIT)
    assert (glyph.image > 40).sum() >= 5
    assert np.array_equal(glyph.image, Pen(Random(seed)).write(character).image)

"""The speller's three jobs: to mend regions, to screen them, and to be a second opinion."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldfilter import Character
from fieldfilter._fields import rapid
from fieldfilter._fields.closer import worth_reading
from fieldfilter._fields.decode import decode_line
from fieldfilter._fields.fusion import beyond_doubt, fuse
from fieldfilter._fields.lines import Line
from fieldfilter._fields.syntax import parse_fields
from fieldfilter._pool.ctc import character_frames
from fieldfilter._pool.pool import Pool
from fieldfilter._regions.decide import result_of
from fieldfilter._regions.grouping import with_logits
from helpers import iou, true_boxes

CODE = "17432483"


@pytest.fixture(scope="module")
def shipped():
    return Pool.load()


@pytest.fixture(scope="module")
def described(shipped, page):
    return shipped.describe(page)


@pytest.fixture(scope="module")
def code(result):
    """The components of the customer code, from left to right."""
    own = (c for c in result.components if iou(c.box, true_boxes()[CODE]) > 0.03)
    return [component._index for component in sorted(own, key=lambda c: c.box.x)]


def believing(shipped, described, parts):
    """The result of a filter that sees digits in these components alone."""
    logits = np.full(len(described.layout), -9.0)
    logits[parts] = 5
    return result_of(shipped, "", with_logits(described, logits), logits)


@pytest.mark.parametrize("seen", [[0, 1, 2], [5, 6, 7], [3, 4], [0, 1, 6, 7], [0, 1, 2, 5, 6]])
def test_a_number_that_the_filter_cut_is_read_whole_and_once(shipped, described, code, seen):
    result = believing(shipped, described, [code[place] for place in seen])
    assert all(len(region.components) < len(code) for region in result.regions)
    assert [list(region._parts) for region in worth_reading(result, 8)] == [code]


def test_a_word_taken_for_digits_is_not_read(shipped, described, result):
    boxes = true_boxes().values()
    words = [c for c in result.components if not any(iou(c.box, box) for box in boxes)]
    fooled = believing(shipped, described, [c._index for c in words[-12:]])
    assert max(region._room for region in fooled.regions) >= 4
    assert worth_reading(fooled, 5) == []


def test_a_field_without_digits_has_every_region_read(result):
    read = {part for region in worth_reading(result, 0) for part in region._parts}
    assert read >= {c._index for c in result.components if c.accepted}


@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(0.1, 1), st.integers(0, 8))
def test_no_ink_is_read_twice(shipped, described, seed, share, digits):
    parts = np.flatnonzero(np.random.default_rng(seed).random(len(described.layout)) < share)
    regions = worth_reading(believing(shipped, described, parts), digits)
    held = [part for region in regions for part in region._parts]
    assert len(held) == len(set(held))


@pytest.mark.parametrize(
    "fourth", [{"3": 1.0}, {"8": 0.6, "3": 0.3, "": 0.1}, {"B": 0.9, "3": 0.1}, None]
)
def test_the_speller_settles_the_recognisers_doubts(shipped, described, code, fourth):
    (region,) = believing(shipped, described, code).regions
    odds = [fourth if place == 3 else {digit: 1.0} for place, digit in enumerate(CODE)]
    characters = [
        Character(max(own, key=own.get), tuple(span), own)
        for own, span in zip(odds, region._ink, strict=True)
        if own
    ]
    reading = fuse(region, characters)
    assert [f.value for f in decode_line(Line(region, reading), parse_fields(None))] == [CODE]
    assert all(0.97 < sum(c.alternatives.values()) < 1.001 for c in reading.characters)


def test_letters_beside_a_number_stay_the_recognisers(shipped, described, code):
    (region,) = believing(shipped, described, code).regions
    digits = [Character(d, tuple(s), {d: 1.0}) for d, s in zip(CODE, region._ink, strict=True)]
    width, height = region.image.shape[::-1]
    letter = Character("A", (width + height, width + 2 * height), {"A": 1.0})
    assert fuse(region, [*digits, letter]).text == CODE + "A"


def test_only_what_is_in_doubt_goes_to_the_recogniser(
    shipped, described, code, result, monkeypatch
):
    (number,) = believing(shipped, described, code).regions
    word = min(result.components, key=lambda component: component.score)
    word = replace(number, box=word.box, components=(word,))
    asked = []
    monkeypatch.setattr(rapid, "recognise", lambda regions: asked.extend(regions) or [[]])
    assert [reading.text for reading in rapid.read_regions([word, number])] == ["", CODE]
    assert asked == [word]


def test_a_number_with_other_ink_is_never_beyond_doubt(shipped, described, code, result):
    (number,) = believing(shipped, described, code).regions
    x, y, _, height = number.box
    line = (c for c in result.components if abs(c.box.y - y) < height / 2 and c.box.x < x)
    held = (max(line, key=lambda c: c.box.x), *number.components)
    assert beyond_doubt(number).text == CODE
    assert beyond_doubt(replace(number, components=held)) is None


def test_either_opinion_may_be_empty(shipped, described, code, result):
    (region,) = believing(shipped, described, code).regions
    offered = (odds for c in fuse(region, []).characters for odds in c.alternatives.items())
    assert "".join(text for text, chance in offered if text.isdigit() and chance > 0.1) == CODE
    word = min(result.components, key=lambda component: component.score)
    assert fuse(replace(region, box=word.box, components=(word,)), []).text == ""


@pytest.mark.parametrize(
    ("blanks", "expected"),
    [
        ([1, 0.1, 0.0, 1], [(1, 2, 2)]),
        ([0.1, 0.6, 0.1], [(0, 0, 0), (2, 2, 2)]),  # a doubled letter
        ([1, 0.9, 0.8, 1], [(1, 2, 2)]),  # one in doubt
        ([1, 0.99], []),
    ],
)
def test_characters_from_frames(blanks, expected):
    frames = np.column_stack([blanks, np.subtract(1, blanks)])
    assert list(character_frames(frames)) == expected

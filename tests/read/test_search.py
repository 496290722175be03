"""The search against sums over every path."""

import re
from collections import Counter
from itertools import groupby, product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter._read.lattice import best_path, from_probabilities
from fieldfilter._read.search import search
from fieldfilter._rules.patterns import Pattern
from lines import lattice

ALPHABET = ["", "3", "7", "-"]


def lattice_of(probabilities):
    columns = 10.0 * np.arange(len(probabilities))
    return from_probabilities(columns, np.array(probabilities, float), ALPHABET)


def every_text(probabilities):
    for path in product(range(len(ALPHABET)), repeat=len(probabilities)):
        text = "".join(ALPHABET[index] for index, _ in groupby(path))
        yield re.sub("-+", "-", text), probabilities[range(len(path)), path].prod()


def frames(seed, count):
    return 0.02 + 0.92 * np.random.default_rng(seed).dirichlet([3, 2, 2, 2], count)


def by_text(spans):
    found = Counter()
    for span in spans:
        found[span.match.value] += span.probability
    return found


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_a_value_gets_every_path_on_which_no_digit_touches_it(seed, count):
    probabilities, exact = frames(seed, count), Counter()
    for text, probability in every_text(probabilities):
        for value in re.findall(r"(?<!\d)\d\d(?!\d)", text):
            exact[value] += probability
    found = by_text(search(lattice_of(probabilities), Pattern(r"\d\d"), "", min_probability=1e-9))
    assert dict(found) == pytest.approx(dict(exact), abs=1e-3)


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_in_a_zone_a_value_gets_the_paths_that_spell_nothing_else_but_dashes(seed, count):
    probabilities, exact = frames(seed, count), Counter()
    for text, probability in every_text(probabilities):
        if len(digits := text.replace("-", "")) == 2:
            exact[digits] += probability
    with patch("fieldfilter._read.search._BEAM", 100):  # these frames are far vaguer than real ones
        found = by_text(search(lattice_of(probabilities), Pattern(r"\d\d"), in_zone=True))
    assert dict(found) == pytest.approx(dict(exact), abs=1e-3)


def test_a_zone_finds_its_value_among_teeth_that_look_more_like_ones():
    tooth = {"1": 0.9, "": 0.1}
    comb = lattice([part for digit in "48305" for part in (digit, tooth)])
    assert best_path(comb)[0] == "4181310151"
    spans = search(comb, Pattern(r"\d{5}"), in_zone=True)
    assert max(spans, key=lambda span: span.probability).match.value == "48305"


def test_a_blank_parts_two_digits_but_a_dash_counts_once():
    line = lattice_of(np.eye(4)[[1, 1, 0, 1, 3, 0, 3, 2]])
    assert best_path(line) == ("33-7", [0, 30, 40, 70])
    (span,) = search(line, Pattern(r"\d\d-\d"))
    assert (span.written, span.left, span.right, span.probability) == ("33-7", 0, 70, 1)


def test_a_faint_doubt_is_kept_about_a_digit_but_not_about_a_mark():
    (frame,) = lattice_of([[0, 0.99, 0.005, 0.005]])
    assert [text for _, text in frame.characters] == ["3", "7"]


@pytest.mark.parametrize(
    ("text", "found"),
    [("4O5", ("405", 0, 1)), ("4 05", ("405", 1, 0)), ("IO5", ("105", 0, 2)), ("S05", None)],
)
def test_gaps_and_lookalikes_are_counted(text, found):
    spans = search(lattice(text), Pattern(r"\d{3}"))
    assert [(s.match.value, s.gaps, s.lookalikes) for s in spans] == [found] * bool(found)


def test_a_format_with_letters_takes_more_lookalikes():
    (span,) = search(lattice("8S 1S"), Pattern(r"[A-Z]{2} \d\d"))
    assert (span.match.value, span.lookalikes) == ("BS 15", 2)
    assert search(lattice("85 1S"), Pattern(r"[A-Z]{2} \d\d")) == []


def test_a_letter_inside_a_word_is_no_digit():
    assert search(lattice("HO12"), Pattern(r"\d{3}")) == []
    assert search([], Pattern(r"\d{3}")) == []

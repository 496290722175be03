import itertools
import re
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import tally
from fieldfilter import FieldRule, Form
from fieldfilter._config.config import parse_config
from fieldfilter._config.edit import with_member
from fieldfilter._rules.compiled import parse_fields
from fieldfilter_training._autolabel.alignment import span_probabilities
from fieldfilter_training._learn.blank import blank_of, wiped
from fieldfilter_training._learn.comparison import is_no_worse
from fieldfilter_training._learn.handwriting import WrittenLine
from fieldfilter_training._learn.history import KeyedDocument, merged
from fieldfilter_training._learn.rules import rule_for, with_presence
from fieldfilter_training._learn.zones import Copy, find_sites

ALPHABET = ["", *"0123456789"]


def test_span_probabilities_are_sums_over_paths():
    frames = np.random.default_rng(0).dirichlet([5] * 4, 5)
    alphabet = ["", "1", "2", ","]
    for text, (start, end) in itertools.product(["", "1", "11", "12"], [(0, 5), (1, 4), (2, 3)]):
        total = sum(
            frames[range(start, end), path].prod()
            for path in itertools.product(range(4), repeat=end - start)
            if "".join(alphabet[k] for k, _ in itertools.groupby(path)).replace(",", "") == text
        )
        assert span_probabilities(frames, alphabet, text)[start, end] == pytest.approx(total)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("student", ["12345"] * 19 + ["1234"], r"\d{5}"),
        ("total", ["7", "120", "45"], r"\d{1,3}"),
        ("spoilt", ["1", "0", "2"], r"\d{1,3}"),
        ("month", ["01", "11", "07"], r"\d{2}"),
        ("order", ["AB-1234", "cd-5678"], r"[A-Z]{2}-?\d{4}"),
        ("zip", ["70472", "02110"], None),
    ],
)
def test_a_column_gets_a_pattern(name, values, expected):
    assert rule_for(name, values, None) == FieldRule(name, expected)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("born", ["2016-01-25", "1999-12-01 00:00:00"], "date"),
        ("born", ["25/01/2016", "1/2/99"], "date"),
        ("paid", ["12.50", "1200", "3,20"], "amount"),
        ("Amount", ["1250", "30"], "amount"),
    ],
)
def test_a_date_or_an_amount_asks_for_its_country(name, values, kind):
    rule = rule_for(name, values, lambda *asked: {(name, kind): "FR"}[asked])
    assert rule == FieldRule(name, kind=kind, countries=["FR"])


def test_a_column_of_words_is_no_field():
    assert rule_for("name", ["Ada Sample", "Bo Example", "Flat 2b"], None) is None
    assert rule_for("fax", [], None) is None


@given(st.lists(st.text("0123456789", min_size=1, max_size=9), min_size=1, max_size=30))
def test_a_pattern_fits_nearly_all_of_its_column(values):
    pattern = rule_for("n", values, None).pattern
    assert np.mean([bool(re.fullmatch(pattern, value)) for value in values]) >= 0.9


def test_required_and_single_follow_the_history_and_not_a_stated_key():
    def shown(documents, stated=()):
        rule = with_presence(parse_fields([r"n=\d+"])[0], documents, stated).rule
        return rule.required, rule.single

    usual = [{"n": ["1", "1"]}] * 9
    assert shown([*usual, {"other": []}]) == (True, True)
    assert shown([*usual, {"n": []}]) == (False, True)
    assert shown([*usual, {"n": ["1", "2"]}]) == (True, False)
    assert shown(usual, ["required"]) == (False, True)
    assert shown(usual[:2]) == (False, False)


def document(number, writer=None, **values):
    return KeyedDocument(f"{number}.png", f"{number:012}", None, (), writer, values)


@given(st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=12), min_size=1, max_size=4))
def test_no_writer_ever_changes_sides(batches):
    history, numbers = merged([], [document(n, f"w{n}") for n in range(4)], []), itertools.count(4)
    for writers in batches:
        before = {one.key: one.held_out for one in history}
        history = merged(history, [document(next(numbers), f"w{w}") for w in writers], [])
        assert before.items() <= {one.key: one.held_out for one in history}.items()
        assert len({(one.writer, one.held_out) for one in history}) == len(
            {o.writer for o in history}
        )
        assert {one.held_out for one in history} == {True, False}


def test_new_keys_correct_old_ones_and_a_page_that_trained_never_rates():
    first = merged([], [document(n, a=["1"], b=["2"]) for n in range(8)], [])
    assert sum(one.held_out for one in first) == 2
    again = merged(first, [replace(document(3, a=["7"]), path="renamed.png")], [])
    assert [one.values for one in again if one.path == "renamed.png"] == [{"a": ["7"], "b": ["2"]}]
    assert [one.held_out for one in again] == [one.held_out for one in first]
    learnt = [f"{one.digest}/0" for one in first if one.held_out]
    afresh = merged([], [document(n) for n in range(8)], learnt)
    assert not [one for one in afresh if one.held_out and f"{one.digest}/0" in learnt]


def test_a_blank_keeps_no_ghost_of_a_digit_that_everyone_writes():
    printed, random, copies = 255 - tally.blank(), np.random.default_rng(0), []
    for _ in range(5):
        copies.append(printed.copy())
        centre, axes = random.integers(-1, 2, 2) + np.array([578, 222]), random.integers(-1, 2, 2)
        cv2.ellipse(
            copies[-1], centre.tolist(), (axes + np.array([8, 12])).tolist(), 0, 0, 360, 220, 3
        )
    assert (np.min(copies, axis=0)[204:240, 564:592] > 100).any()
    blank = blank_of(copies)
    inked = np.mean(
        [cv2.dilate(cv2.subtract(copy, blank), np.ones((15, 15))) > 100 for copy in copies], axis=0
    )
    blank = wiped(blank, [np.array([[565, 205, 591, 239]])], inked)
    assert not blank[204:240, 564:592].any()
    assert (blank[printed > 150] > 150).mean() > 0.99


def line(text, left, row):
    """Read surely, with a character every 20 pixels."""
    classes = [k for character in text for k in (0, ALPHABET.index(character.strip()), 0)]
    columns = left + np.arange(len(classes)) * 20 / 3
    marks = [(x - 7, row - 10, x + 7, row + 10) for x in columns[np.flatnonzero(classes)]]
    return WrittenLine(
        np.array(marks), np.full(len(columns), row), 20, columns, np.eye(11)[classes]
    )


def test_zones_come_from_all_pages_together():
    random, copies = np.random.default_rng(0), []
    for page in range(12):
        a, b, other, nowhere = map(str, random.integers(10, size=4))
        code = str(random.integers(10**6, 10**7))
        misread = code if page % 4 == 0 else code[:3] + str(9 - int(code[3])) + code[4:]
        lines = [
            line(f"{other} {a} {b}", 100, 50),
            line(misread, 100, 90),
            line("0123456789", 0, 200),
        ]
        values = {"a": a, "b": b, "code": code, "nowhere": nowhere}
        copies.append(Copy(lines, {name: [[value]] for name, value in values.items()}))
    sites = find_sites(copies, ALPHABET, ["a", "b", "code", "nowhere"])
    found = {name: (*np.median(site.writing, axis=0)[:2].round(),) for name, site in sites.items()}
    assert found == {"a": (140, 40), "b": (180, 40), "code": (100, 80)}


@pytest.mark.parametrize(
    "old",
    [
        "[forms.mine] # drawn\nimage = 'm.png'\nzones.n = [1, 2, 30, 40]\n",
        "forms.mine.image = 'm.png' # drawn\nforms.mine.zones.n = [1, 2, 30, 40]\n",
        "forms = {mine = {image = 'm.png', zones = {n = [1, 2, 30, 40]}}} # drawn\n",
    ],
)
def test_a_config_gains_forms_and_keeps_its_own(tmp_path, old):
    path, old = tmp_path / "f.toml", old + "[fields.n]\npattern = '1+'\n"
    path.write_text(old)
    config = parse_config(path, old.encode())
    forms = (
        *config.forms,
        Form("form_1", Path(tmp_path, "forms/form_1.png"), {"a b.c": [5, 6, 70, 80]}),
    )
    rules = (FieldRule("n", "1+", required=True),)
    content = with_member(path, "m", None, rules, type(config)(**vars(config) | {"forms": forms}))
    new = parse_config(path, content)
    assert (new.forms, new.fields) == (forms, rules)
    assert b"# drawn" in content


@pytest.mark.parametrize(
    ("values", "lost", "is_kept"),
    [(75, 1, True), (75, 2, False), (10, 0, True), (10, 1, False), (999, 4, True), (999, 6, False)],
)
def test_a_tuned_pool_is_not_dropped_for_one_value_among_dozens(values, lost, is_kept):
    def reading(right):
        rates = SimpleNamespace(f1=right / values, true=values)
        return SimpleNamespace(member="m", evaluation={"m": rates})

    assert is_no_worse(reading(values - 3 - lost), reading(values - 3)) == is_kept

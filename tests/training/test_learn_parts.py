import itertools
import os
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import tally
from fieldfilter import FieldRule, Form
from fieldfilter._config.config import Config, Context, parse_config
from fieldfilter._config.edit import with_member
from fieldfilter._config.policy import Policy
from fieldfilter._pool.versions import rights_of
from fieldfilter._pool.zone_reader import TICK
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Box
from fieldfilter_training._autolabel.alignment import text_probability
from fieldfilter_training._autolabel.document import PlacedDocument
from fieldfilter_training._job.split import Sample
from fieldfilter_training._learn.blank import blank_of, wiped
from fieldfilter_training._learn.candidates import Candidates, Copy, added_ink, find_candidates
from fieldfilter_training._learn.choices import find_choices
from fieldfilter_training._learn.history import merged
from fieldfilter_training._learn.labels import Sighting, labels_of, last_words
from fieldfilter_training._learn.rules import find_sums, rule_for, rules_for
from fieldfilter_training._learn.types import find_types
from fieldfilter_training._learn.zones import find_zones

ALPHABET = ["", *"0123456789", TICK]


def test_a_texts_probability_is_a_sum_over_paths():
    frames = np.random.default_rng(0).dirichlet([5] * 4, 5)
    alphabet = ["", "1", "2", ","]
    for text, (start, end) in itertools.product(["", "1", "11", "12"], [(0, 5), (1, 4), (2, 3)]):
        total = sum(
            frames[range(start, end), path].prod()
            for path in itertools.product(range(4), repeat=end - start)
            if "".join(alphabet[k] for k, _ in itertools.groupby(path)).replace(",", "") == text
        )
        assert text_probability(frames[start:end], alphabet, text) == pytest.approx(total)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("student", ["12345"] * 19 + ["1234"], r"\d{5}"),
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
        ("born", ["8 Jul 2017", "25 January 2016"], "date"),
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


def test_short_numbers_are_counts_and_so_is_an_empty_column_among_them():
    columns = {"a": ["7", "120"], "b": [], "c": ["1"], "how": ["fire", "theft"] * 2}
    rules, guessed = rules_for(columns | {"name": ["Ada", "Bo"], "fax": []}, None)
    counts = [FieldRule(name, kind="count", max=999) for name in "abc"]
    assert (rules, guessed) == ([*counts, FieldRule("how", kind="choice")], {"b", "how"})


@given(st.lists(st.text("0123456789", min_size=1, max_size=9), min_size=1, max_size=30))
def test_a_rule_fits_nearly_all_of_its_column(values):
    rule = rule_for("n", values, None)
    fits = [re.fullmatch(rule.pattern, v) if rule.pattern else int(v) <= rule.max for v in values]
    assert np.mean(list(map(bool, fits))) >= 0.9


@pytest.mark.parametrize(("slips", "expected"), [(1, {"total": ("a", "never", "b")}), (4, {})])
def test_a_sum_is_found_where_nearly_all_rows_add_up(slips, expected):
    rules = parse_fields(FieldRule(n, kind="count") for n in ("voters", "a", "never", "b", "total"))
    rows = [
        {"voters": ["50"], "a": [str(n)], "never": [], "b": ["7"], "total": [str(n + 7 + slip)]}
        for n, slip in enumerate([1] * slips + [0] * (10 - slips), 1)
    ]
    assert find_sums(rules, [*rows, rows[0] | {"total": []}]) == expected


def test_types_follow_the_order_of_pages_and_require_what_is_keyed_and_has_no_zone():
    forms = [
        Form(name, b"", {field: (0, 0, 9, 9)}) for name, field in zip("pqr", "abb", strict=True)
    ]
    config = Config(
        None, Policy(), Context(), tuple(FieldRule(n, "1") for n in "abc"), tuple(forms)
    )

    def documents(count, pages, **values):
        return [(document(0, **values), PlacedDocument(0, forms=pages))] * count

    placements = [
        *documents(19, ["p", "q"], a=["1"], b=["1"], c=[]),
        *documents(1, ["p", "q"], a=["1"], b=[], c=[]),
        *documents(2, ["p"], a=["1"], b=[], c=[]),  # they have lost a page
        *documents(3, ["r"], a=[], b=["1"], c=["1"]),
        *documents(5, [None, None], a=[], b=[], c=["1"]),
    ]
    found = {t.pages: (t.name, t.fields, t.required) for t in find_types(config, placements, ())}
    assert found == {
        ("p", "q"): ("type_1", None, ("a",)),
        ("r",): ("r", None, ("c",)),
        (): ("letter", ("c",), ("c",)),
    }
    assert find_types(config, placements[:20], ["a"])[0].required == ()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_copy_has_no_rights_that_its_source_or_that_ones_folder_withholds(tmp_path):
    (scan := tmp_path / "scan").touch()
    scan.chmod(0o444)
    tmp_path.chmod(0o700)
    assert rights_of(scan) == 0o400


def document(number, writer=None, **values):
    return Sample(f"{number}.png", f"{number:012}", None, (), writer, values)


@given(st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=12), min_size=1, max_size=4))
def test_no_writer_ever_changes_sides(batches):
    history, numbers = merged([], [document(n, f"w{n}") for n in range(4)], []), itertools.count(4)
    for writers in batches:
        before = {one.digest: one.held_out for one in history}
        history = merged(history, [document(next(numbers), f"w{w}") for w in writers], [])
        assert before.items() <= {one.digest: one.held_out for one in history}.items()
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
    learnt = [f"{one.checksum}/0" for one in first if one.held_out]
    afresh = merged([], [document(n) for n in range(8)], learnt)
    assert not [one for one in afresh if one.held_out and f"{one.checksum}/0" in learnt]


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
    added = [cv2.subtract(copy, blank) > 100 for copy in copies]
    blank = wiped(blank, [Box(*tally.boxes()[0])], added)
    assert not blank[204:240, 564:592].any()
    assert (blank[printed > 150] > 150).mean() > 0.99


def test_the_candidates_are_cells_combs_and_the_line_that_people_write_on():
    blank = 255 - tally.blank()
    cv2.line(blank, (100, 570), (420, 570), 220, 2)
    pages = [
        cv2.putText(blank.copy(), "4711", (150 + 9 * n, 562), 0, 0.9, 220, 2) for n in range(4)
    ]
    found = find_candidates(blank, [Copy(page, added_ink(page, blank), {}) for page in pages])
    for x, y, width, height in tally.boxes():
        for box in ((x, y, width, height), (x, y, tally.CELL, height)):
            assert np.abs(np.subtract(found.framed, box)).max(axis=1).min() <= 3
    ((x, y, width, height),) = found.written
    assert np.allclose((x, x + width, y + height), (100, 420, 569), atol=5)


@pytest.mark.parametrize(("rivals", "expected"), [(["Fax No."], ("Phone", "Tel")), ([], ())])
def test_labels_are_the_words_by_keyed_values_that_tell_them_from_other_numbers(rivals, expected):
    def sighting(is_keyed, text):
        return Sighting(is_keyed, set(last_words(text)))

    texts = ["Our phone No.:"] * 2 + ["PHONE NO"] * 3 + ["Tel."] * 3 + ["Ada Sample"] * 2
    letters = [document(n, phone=["1"]) for n in range(len(texts))]
    seen = [[sighting(True, t), *(sighting(False, rival) for rival in rivals * 2)] for t in texts]
    assert labels_of("phone", letters, seen) == expected


def frames(text):
    """Read surely."""
    return np.eye(len(ALPHABET))[[k for character in text for k in (ALPHABET.index(character), 0)]]


def test_zones_come_from_all_pages_and_the_tables_order_gives_away_the_rare_ones():
    random, copies, read = np.random.default_rng(0), [], []
    cells = [Box(100, 40 * row, 90, 40) for row in range(7)]
    for page in range(12):
        a, b, unkeyed, nowhere = map(str, random.integers(10, 99, size=4))
        code, once = str(random.integers(10**6, 10**7)), "" if page else "1"
        misread = code if page % 4 == 0 else code[:3] + str(9 - int(code[3])) + code[4:]
        read.append([frames(text) for text in (unkeyed, a, "", once, b, "", unkeyed, misread)])
        keyed = {"a": a, "never": "", "once": once, "b": b, "last": "", "nowhere": nowhere}
        values = {name: [[text]] if text else [] for name, text in (keyed | {"code": code}).items()}
        copies.append(Copy(None, None, values))
    candidates = Candidates(cells, cells, [Box(400, 0, 200, 40)])
    zones = find_zones(copies, read, ALPHABET, candidates, list(values)).zones
    in_table = dict(zip(("a", "never", "once", "b", "last"), cells[1:], strict=False))
    assert zones == in_table | {"code": candidates.written[0]}


@given(
    st.lists(st.lists(st.text("017", max_size=3), min_size=4, max_size=4), min_size=2, max_size=6)
)
def test_whatever_is_keyed_and_read_no_two_zones_share_a_cell(pages):
    cells = [Box(0, 40 * row, 90, 40) for row in range(4)]
    copies = [Copy(None, None, {n: [[t]] if t else [] for n, t in enumerate(p)}) for p in pages]
    read = [[frames(page[row // 2]) for row in range(4)] for page in pages]
    zones = find_zones(copies, read, ALPHABET, Candidates(cells, cells, []), range(4)).zones
    assert len(set(zones.values())) == len(zones)


def test_a_choice_gets_its_boxes_only_where_the_history_can_tell():
    boxes = [Box(100 * column, 200 * row, 20, 20) for row in range(3) for column in range(3)]
    random, copies, read = np.random.default_rng(0), [], []
    for page in range(30):
        marked = [random.integers(2), random.integers(2), random.integers(2) if page % 5 else -1]
        read.append([frames(TICK if marked[n // 3] == n % 3 else "") for n in range(9)])
        keyed = {
            "mark": [["ab"[marked[0]]]],
            "cause": [[("fire", "theft")[marked[1]]]],
            "optional": [[("cash", "card")[marked[2]]]] if page % 5 else [],
            "clerk": [[random.choice(["Ada", "Bo"])]],
        }
        copies.append(Copy(None, None, keyed))
    assert find_choices(copies, read, boxes, list(keyed)) == {
        "mark": dict(zip("abc", boxes, strict=False)),
        "cause": {"fire": boxes[3], "theft": boxes[4]},
    }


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

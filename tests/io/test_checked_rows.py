"""Which rows of a review table are truth, and their weights."""

import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import FieldFilterError, FieldRule
from fieldfilter._evaluate.checked import Review, sample_weights
from fieldfilter._evaluate.keyed import read_keyed
from fieldfilter._io.review_columns import AsRead
from fieldfilter._rules.compiled import parse_fields

HEADER = ["image", "needs review", "reason", "checked", "type", "n", "n confidence", "as read"]


def row(verdict, checked="", value="0125", audit=0.1):
    flag = "no" if verdict == "passed" else "yes"
    return [flag, "", checked, "", value, "0.99", AsRead(verdict, audit, {"n": ["0125"]}).cell()]


@pytest.fixture
def read(tmp_path):
    def run(rows, suffix=".csv", header=HEADER, rule=r"n=\d+"):
        path, names = tmp_path / f"review{suffix}", [f"{n}.png" for n in range(len(rows))]
        lines = [header, *([name, *cells] for name, cells in zip(names, rows, strict=True))]
        if suffix == ".csv":
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(lines)
        else:
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append(line)
            book.save(path)
        scans = read_keyed(path, names, rule and parse_fields([rule])).scans
        return {int(s.path.stem): ([value for _, value in s.values], s.weight) for s in scans}

    return run


def weights(truth):
    return {number: pytest.approx(weight) for number, (_, weight) in truth.items()}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("rule", [r"n=\d+", None])
def test_a_row_is_truth_once_it_is_marked_or_changed(read, suffix, rule, caplog):
    marks = ["x", "X ", "yes", 1, True, "AB", "✓", "", " ", "no", "No", 0, False]
    rows = [row("flagged", mark) for mark in marks]
    rows += [row("passed", value="0126"), row("flagged", "no", value=""), row("passed")]
    truth = {number: values for number, (values, _) in read(rows, suffix, rule=rule).items()}
    assert truth == {number: ["0125"] for number in range(7)} | {13: ["0126"], 14: []}
    assert "6 row(s) for review have no x" in caplog.text


def test_a_table_that_nobody_has_checked_is_refused(read):
    with pytest.raises(FieldFilterError, match=r"review.csv.*nobody has checked.*`checked`"):
        read([row("flagged"), row("audited"), row("passed")])


@pytest.mark.parametrize(
    ("suffix", "cell", "truth"),
    [(".csv", "125", {0: ["0125"]}), (".xlsx", 125, {0: ["0125"]}),
     (".xlsx", "125", {0: ["125"], 1: ["125"]})],
)  # fmt: skip
def test_what_a_spreadsheet_respells_is_no_change(read, suffix, cell, truth):
    found = read([row("flagged", "x", cell), row("passed", "", cell)], suffix)
    assert {number: values for number, (values, _) in found.items()} == truth


def test_another_spelling_of_the_same_value_is_no_change(read):
    assert list(read([row("flagged", "x"), row("flagged", "", "01 25")], rule=r"n=\d{4}")) == [0]


def test_a_row_that_is_no_truth_is_not_judged(read):
    unread = ["yes", "", "", "", "125", "0.1", AsRead("flagged", 0, {"n": ["125"]}).cell()]
    assert list(read([row("flagged", "x"), unread], rule=r"n=\d{4}")) == [0]


@pytest.mark.parametrize(
    ("rule", "cell", "values"),
    [
        (FieldRule("n", kind="count"), "0", ["0"]),
        (FieldRule("n", kind="choice"), "theft; fire", ["theft", "fire"]),
        (FieldRule("n", kind="amount"), "'-80.50", ["-80.50"]),
    ],
)
def test_every_kind_of_value_can_be_corrected(read, rule, cell, values):
    assert read([row("flagged", value=cell)], rule=rule) == {0: (values, 1)}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([row("flagged", "x"), row("audited", "x"), row("passed")], {0: 0.1, 1: 1}),
        ([row("flagged", "x"), row("audited", "x")], {0: 0.1, 1: 1}),  # the rest were deleted
        ([row("audited", "x"), row("passed", value="1"), row("passed", "x"), row("passed")],
         {0: 1, 1: 0, 2: 0}),
        ([row("flagged", "x"), row("flagged"), row("audited", "x"), row("passed")], {0: 0.2, 2: 1}),
        ([row("flagged", "x"), row("audited", "x"), row("passed", "x")], {0: 1, 1: 1, 2: 1}),
        ([row("flagged", "x"), row("flagged", "x")], {0: 1, 1: 1}),
        # No sample: no audit; one that was not done; only its errors; no flagged row.
        ([row("flagged", "x"), row("passed", value="1")], {0: 0, 1: 0}),
        ([row("flagged", "x"), row("audited"), row("passed")], {0: 0}),
        ([row("audited", value="1"), row("audited"), row("passed")], {0: 0}),
        ([row("flagged"), row("audited", "x"), row("passed")], {1: 0}),
        # Two runs in one table, of which one had no audit.
        ([row("audited", "x"), row("flagged", "x", audit=0), row("passed", audit=0)], {0: 1, 1: 0}),
    ],
)  # fmt: skip
def test_weights(read, rows, expected):
    assert weights(read(rows)) == expected


def test_a_table_of_version_1_gives_its_flagged_rows_and_those_that_show_a_change(read):
    header = ["image", "n", "n confidence", "needs review", "reason"]
    rows = [["1", "0.5", "no", "n 7 is doubtful"], ["2", "1", "yes", "audit: every value must"]]
    rows += [["3", "", "no", ""], ["", "1", "no", ""], ["4", "1", "no", ""]]
    assert weights(read(rows, header=header)) == {0: 0.25, 1: 1, 2: 0, 3: 0}


def test_a_document_of_several_rows_is_checked_as_one(tmp_path):
    rows = [["a.pdf", *row("flagged", mark, value), pages] for mark, value, pages in
            [("x", "0125", "0 to 1"), ("", "0125", "2"), ("", "7", "0 to 1")]]  # fmt: skip
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[*HEADER, "pages"], *rows])
    (scan,) = read_keyed(tmp_path / "t.csv", ["a.pdf"], None).scans
    assert (scan.pages, scan.values) == ((0, 1), [("n", "0125"), ("n", "7")])


verdicts = st.sampled_from([None, "passed", "audited", "flagged", "failed"])
rates = st.sampled_from([None, 0.02, 1.0])


@given(st.lists(st.builds(Review, verdicts, rates, st.booleans(), st.booleans())))
def test_only_truth_has_weight_and_the_greatest_is_1(reviews):
    found = sample_weights(reviews)
    assert max(found, default=0) in (0, 1)
    assert all(review.is_truth or not w for review, w in zip(reviews, found, strict=True))

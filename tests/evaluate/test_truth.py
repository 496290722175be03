"""The one judge, and which labelled numbers are which fields."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import Field, FieldRule
from fieldfilter._evaluate.truth import TrueField, judge, labelled_items
from fieldfilter._io.datasets.coco import LabelledPage
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._types import Box

HERE, THERE = Box(0, 0, 50, 20), Box(100, 0, 50, 20)


def test_a_value_in_the_wrong_column_is_wrong():
    true = [TrueField("phone", "111"), TrueField("fax", "222")]
    found = [Field("fax", "111"), Field("Fax", "2 22")]
    assert judge(found, true) == ([False, True], true[:1])


def test_a_doubtful_value_is_right_and_yet_missed():
    true = [TrueField("zip", "111")]
    assert judge([Field("zip", "111", accepted=False)], true) == ([True], true)


@pytest.mark.parametrize(
    ("numbers", "right"),
    [
        ([], False),
        ([Number(THERE, None)], False),
        ([Number(HERE, None)], None),
        ([Number(HERE, None, loose=True), Number(HERE, "1300")], False),
        ([Number(HERE, "991200", machine_placed=True)], None),
        ([Number(HERE, "991200")], False),
        ([Number((20, 0, 30, 20), "200"), Number((0, 0, 10, 20), "1")], None),
    ],
)
def test_where_the_labels_do_not_say(numbers, right):
    assert judge([Field("n", "1200", HERE)], [], numbers=numbers).right == [right]


@pytest.mark.parametrize(
    ("read", "keyed", "right", "missed"),
    [("0", "", [None], 0), ("", "00", [], 0), ("0", "0", [True], 0), ("0", "5", [False], 1),
     ("5", "0", [False], 1), ("5", "", [False], 0)],
)  # fmt: skip
def test_a_count_of_0_and_an_empty_one_stand_for_each_other(read, keyed, right, missed):
    found, true = [Field("n", read)] * bool(read), [TrueField("n", keyed)] * bool(keyed)
    judgement = judge(found, true, parse_fields([FieldRule("n", kind="count")]))
    assert (judgement.right, len(judgement.missed)) == (right, missed)


values, boxes = st.sampled_from(["1", "2", "3"]), st.sampled_from([None, HERE, THERE])


@given(
    st.lists(st.builds(Field, st.just("n"), values, boxes, st.floats(0, 1))),
    st.lists(st.builds(TrueField, st.just("n"), values, boxes)),
    st.floats(0, 1),
    st.booleans(),
)
def test_a_judgement_holds_at_any_threshold(found, true, least, once):
    right, missed = judge(found, true, once=once)
    assert right.count(True) + len(missed) == len(true)
    sure = [place for place, field in enumerate(found) if field.confidence >= least]
    assert judge([found[i] for i in sure], true, once=once).right == [right[i] for i in sure]


@pytest.mark.parametrize(
    ("categories", "expected"),
    [
        (["number", "other digits"], ["old zip 0", "new zip 0", "old zip 1", "new zip 1"]),
        (["Old-ZIP", "new_zip"], ["old zip 0", "new zip 1"]),
        (["old zip", "number"], ["old zip 0", "old zip 1", "new zip 1"]),
        (["old zip", "new zip", "order"], ["old zip 0", "new zip 1"]),
    ],
)
def test_a_category_that_names_a_field(categories, expected):
    numbers = [Number(HERE, str(n), category=name) for n, name in enumerate(categories)]
    page = LabelledPage(Path("a.png"), 0, None, tuple(numbers))
    (item,) = labelled_items([page], parse_fields([r"old zip=\d", r"new zip=\d"]))
    assert [f"{field.name} {field.value}" for field in item.fields] == expected

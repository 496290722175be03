"""Types of document: their pages, their fields, and a batch that is cut by them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import Field, FieldFilterError, FieldRule, Form
from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.types import DocumentType, check_types
from fieldfilter._types import Box
from sheets import codes, documents, letter, page, values, zone

RULES = [FieldRule(name, kind="count") for name in ("policy", "cost", "votes")]
RULES.append(FieldRule("total", kind="count", sum_of=["cost"], required=True))
CLAIM = DocumentType("claim", ("front", "back"), required=("policy",))
LETTER = DocumentType("letter", fields=("policy",))
PAGES = {
    "1": page("front", zone("policy", {"11": 0.99}), zone("cost", {"5": 0.8})),
    "2": page("back", zone("policy", {"11": 0.99}), zone("total", {"5": 0.99})),
    "3": page("back", zone("policy", {"22": 0.99}), zone("total", {"5": 0.99})),
    "p": page("poll", zone("votes", {"9": 0.99})),
    "L": letter(*(Field(name, "33", Box(0, 0, 9, 9), 0.99) for name in ("policy", "votes"))),
    "_": PageRecord(0, is_blank=True),
}


def read(layout, types=(CLAIM, LETTER), split=None):
    pages = [PAGES[sign] for sign in layout]
    return documents(RULES, pages, forms=PAGES.values(), types=types, split=split)


@pytest.mark.parametrize(
    ("layout", "kind", "reasons"),
    [
        ("12", "claim", []),
        ("_1_2_", "claim", []),
        ("2", "claim", ["its page front is missing"]),
        ("122", "claim", ["its page back is there 2 times"]),
        ("21", "claim", ["its pages are out of order: back, front"]),
        ("13", "claim", ["policy is 11 on page 0 and 22 on page 1"]),
        ("12p", "claim", ["page 2 is poll, which is no page of claim"]),
        ("12L", "claim", ["page 2 is no known form"]),
        ("p_", "poll", []),
        ("pp", "poll", ["its page poll is there 2 times"]),
        ("LL", "letter", []),
        ("_", "letter", ["no value was found"]),
    ],
)
def test_a_document_has_the_pages_of_its_type(layout, kind, reasons):
    (found,) = read(layout)
    assert (found.type, list(found.reasons)) == (kind, reasons)


def test_a_letter_passes_only_under_a_type_and_with_that_types_fields():
    assert values(read("L")[0]) == {"policy": "33"}
    (found,) = read("L", [CLAIM])
    assert (found.type, codes(found)) == (None, ["not_a_form"])
    assert [(field.value, field.accepted) for field in found.fields] == [("33", False)]
    (found,) = read("12L", [DocumentType("claim", CLAIM.pages, ("votes",))])
    assert (values(found)["votes"], values(found)["policy"], found.reasons) == ("33", "11", ())


def test_required_applies_to_its_type():
    assert read("L", [DocumentType("letter", fields=("policy", "total"))])[0].reasons == (
        "total is missing",
    )
    slip = DocumentType("slip", ("poll",), required=("policy",))
    assert read("p", [slip])[0].reasons == ("policy is missing",)


def test_a_required_field_that_no_type_can_have_is_missing_everywhere():
    rules = [*RULES, FieldRule("phone", required=True)]
    (found,) = documents(rules, [PAGES["p"]], forms=PAGES.values(), types=(CLAIM,))
    assert found.reasons == ("phone is missing",)


def test_an_enclosure_must_agree_with_the_form():
    (found,) = read("12L", [DocumentType("claim", CLAIM.pages, ("policy",))])
    assert found.reasons == ("policy has 2 different values",)


def test_a_lost_page_spoils_one_document_of_a_batch():
    found = read("_12_1p_12L12LL", split="type")
    assert [(d.pages, d.type, "page_missing" in codes(d)) for d in found] == [
        ((0, 1, 2, 3), "claim", False),
        ((4,), "claim", True),
        ((5, 6), "poll", False),
        ((7, 8), "claim", False),
        ((9,), "letter", False),
        ((10, 11), "claim", False),
        ((12, 13), "letter", False),
    ]
    assert [d.needs_review for d in found] == [False, True, *[False] * 4, True]


def test_in_a_batch_an_enclosure_may_be_the_next_letter():
    enclosing = DocumentType("claim", CLAIM.pages, ("votes",))
    assert [codes(d) for d in read("12L12", [enclosing, LETTER], "type")] == [["end_unknown"], []]
    assert [codes(d) for d in read("12L12", [enclosing], "type")] == [[], []]


def test_a_page_that_is_also_a_type_of_its_own_stays_with_the_page_before_it():
    found = read("122", [CLAIM, DocumentType("receipt", ("back",))], "type")
    assert [(d.pages, d.type) for d in found] == [((0, 1), "claim"), ((2,), "receipt")]


def test_a_term_of_an_enclosure_that_is_not_there_counts_as_empty():
    rules = [*RULES[:3], FieldRule("total", kind="count", sum_of=["cost", "votes"])]
    pages = [PAGES["1"], page("back", zone("policy", {"11": 0.99}), zone("total", {"80": 0.99}))]
    pages[0] = page("front", zone("policy", {"11": 0.99}), zone("cost", {"5": 0.999}))
    (found,) = documents(rules, pages, types=(DocumentType("claim", CLAIM.pages, ("votes",)),))
    assert "sum_fails" in codes(found)


@given(st.text("123pL_", min_size=1, max_size=8), st.sampled_from([None, "type", "blank", 2]))
def test_only_a_whole_document_of_one_type_passes(layout, split):
    for found in read(layout, split=split):
        written = "".join(layout[index] for index in found.pages).replace("_", "")
        assert found.needs_review or written in ("12", "p") or set(written) == {"L"}


@pytest.mark.parametrize(
    ("types", "cause"),
    [
        ([DocumentType("t", ("frnt",))], "names no form: 'frnt'; did you mean 'front'"),
        ([DocumentType("t", required=("polcy",))], "names no field: 'polcy'; did you mean"),
        ([DocumentType("t", ("front", "front"))], "a form twice"),
        ([DocumentType("front")], "the name of a form"),
        ([LETTER, DocumentType("t")], "have no pages, so nothing tells them apart"),
    ],
)
def test_a_faulty_type_is_named(types, cause):
    with pytest.raises(FieldFilterError, match=cause):
        check_types(types, RULES, [Form("front", b"", {"policy": (0, 0, 9, 9)})])


@pytest.mark.parametrize(
    ("kind", "zone"), [("choice", (0, 0, 9, 9)), ("count", {"a": (0, 0, 9, 9)})]
)
def test_boxes_go_with_a_choice(kind, zone):
    with pytest.raises(FieldFilterError, match="has a table of boxes"):
        check_types([], [FieldRule("cause", kind=kind)], [Form("f", b"", {"cause": zone})])

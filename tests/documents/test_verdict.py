"""The one verdict, and how pages become documents."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import Field, FieldFilterError, FieldRule
from fieldfilter._documents.collation import AUDIT_REASON, DocumentSettings, collate
from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.verdict import review_reasons
from fieldfilter._io.page_numbers import format_pages, parse_pages
from fieldfilter._types import Doubt

PLAIN, REQUIRED = FieldRule("zip"), FieldRule("zip", required=True)
SINGLE = FieldRule("zip", single=True)
SURE = Field("zip", "76801")


def doubtful(confidence, value="76807", **more):
    return Field("zip", value, confidence=confidence, accepted=False, **more)


@pytest.mark.parametrize(
    ("rule", "fields", "reasons"),
    [
        (PLAIN, [], []),
        (REQUIRED, [], ["zip is missing"]),
        (PLAIN, [SURE, Field("zip", "02110")], []),
        (SINGLE, [SURE, Field("zip", "02110")], ["zip has 2 different values"]),
        (SINGLE, [SURE, Field("zip", "76801", page=1)], []),
        (SINGLE, [doubtful(0.6, "76801"), SURE], []),
        (SINGLE, [SURE, doubtful(0.05)], []),
        (PLAIN, [doubtful(0.4)], ["zip 76807 is doubtful"]),
        (PLAIN, [doubtful(0.05)], []),
        (REQUIRED, [doubtful(0.05)], ["zip 76807 is doubtful"]),
        (PLAIN, [doubtful(0.05, form="reply")], ["zip 76807 is doubtful"]),
        (
            PLAIN,
            [doubtful(0.2, alternatives={"76809": 0.1, "76801": 0.15})],
            ["zip 76807 is doubtful (or 76801)"],
        ),
        (FieldRule("phone"), [doubtful(0.6)], ["zip 76807 is doubtful"]),
    ],
)
def test_the_reasons_for_review(rule, fields, reasons):
    assert review_reasons(fields, [rule]) == reasons


def test_a_doubt_or_a_failure_says_why_a_field_is_absent():
    doubt = Doubt("zip", "zip has ink that fits no value", None)
    assert review_reasons([], [REQUIRED], [doubt]) == [doubt.reason]
    assert review_reasons([], [REQUIRED], failures=["cut"]) == ["failed: cut"]


fields = st.builds(
    Field,
    st.sampled_from(["zip", "phone"]),
    st.sampled_from("12"),
    confidence=st.floats(0, 1),
    accepted=st.booleans(),
)


@given(st.lists(fields, max_size=4), st.booleans(), st.booleans())
def test_a_document_that_passes_holds_only_what_was_accepted(found, required, single):
    rules = [FieldRule("zip", required=required, single=single)]
    (document,) = collate(None, [PageRecord(0, tuple(found))], rules, DocumentSettings())
    accepted = {(field.name, field.value) for field in found if field.accepted}
    kept = {(field.name, field.value) for field in document.fields}
    assert accepted <= kept
    if not document.needs_review:
        assert kept == accepted
        assert required <= sum(name == "zip" for name, _ in kept) <= 2 - single


def documents(layout, split):
    """In `layout`, _ is a separator and ! a page that failed."""
    pages = [
        PageRecord(index, failure="cut" if sign == "!" else None, is_separator=sign == "_")
        for index, sign in enumerate(layout)
    ]
    return [(d.pages, *d.reasons) for d in collate(None, pages, [], DocumentSettings(split))]


def test_splitting():
    assert documents("aaa", None) == [((0, 1, 2),)]
    assert documents("_aa__a_", "blank") == [((1, 2),), ((5,),)]
    assert documents("a!a_a", "blank") == [((0, 1, 2), "failed: page 1: cut"), ((4,),)]
    assert documents("__", "blank") == [((0, 1), "every page is blank")]
    assert documents("!aaaa", 2) == [
        ((0, 1), "failed: cut"),
        ((2, 3),),
        ((4,), "it has 1 of 2 pages"),
    ]


@given(st.text("a!_", min_size=1), st.sampled_from([None, "blank", 1, 2, 3]))
def test_no_page_is_lost_and_the_numbers_come_back_from_the_table(layout, split):
    layout = layout if split == "blank" else layout.replace("_", "a")
    found = [pages for pages, *_ in documents(layout, split)]
    written = [index for index, sign in enumerate(layout) if sign != "_"]
    assert [page for pages in found for page in pages] == (written or list(range(len(layout))))
    assert [parse_pages(format_pages(pages)) for pages in found] == found


def test_pages_as_a_clerk_or_a_spreadsheet_leaves_them():
    assert [parse_pages(text) for text in ("", "'1 TO 2", "1–2", "2, 1", "3.0")] == [
        (),
        *[(1, 2)] * 3,
        (3,),
    ]
    for text in ("2 to 1", "-1", "0 to 999999999", "2026-01-02", "all"):
        with pytest.raises(FieldFilterError, match="counted from 0"):
            parse_pages(text)


def test_an_audit_takes_its_share_of_those_that_pass_by_their_content():
    digests = [hashlib.sha256(b"%d" % number).digest() for number in range(4000)]

    def audited(order, share, rules=()):
        pages = [PageRecord(index, digest=digest) for index, digest in enumerate(order)]
        found = collate(None, pages, rules, DocumentSettings(1, share))
        return {order[d.pages[0]] for d in found if AUDIT_REASON in d.reasons}

    assert 160 < len(audited(digests, 0.05)) < 240
    assert audited(digests, 0.05) == audited(digests[::-1], 0.05) < audited(digests, 0.1)
    assert (audited(digests, 0), audited(digests, 1)) == (set(), set(digests))
    assert audited(digests, 1, [REQUIRED]) == set()

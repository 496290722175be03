"""The one verdict, and how pages become documents."""

import hashlib
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import Field, FieldFilterError, FieldRule
from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.reasons import Code, Reason
from fieldfilter._io.page_numbers import format_pages, parse_pages
from fieldfilter._types import Box, Doubt, Objection
from sheets import codes, document, documents, letter

PLAIN, REQUIRED = FieldRule("zip"), FieldRule("zip", required=True)
SINGLE = FieldRule("zip", single=True)
SURE = Field("zip", "76801")


def doubtful(confidence, value="76807", **more):
    return Field("zip", value, confidence=confidence, **more)


def refused(code, *detail, name="zip"):
    return Field(name, "76807", accepted=False, _objection=Objection(code, detail))


@pytest.mark.parametrize(
    ("rule", "fields", "reasons"),
    [
        (PLAIN, [], ["no value was found"]),
        (REQUIRED, [], ["zip is missing"]),
        (PLAIN, [SURE, Field("zip", "02110")], []),
        (SINGLE, [SURE, Field("zip", "02110")], ["zip has 2 different values"]),
        (SINGLE, [SURE, Field("zip", "76801", page=1)], []),
        (SINGLE, [doubtful(0.6, "76801"), SURE], []),
        (SINGLE, [SURE, doubtful(0.05)], []),
        (PLAIN, [doubtful(0.4)], ["zip 76807 is doubtful"]),
        (PLAIN, [doubtful(0.05)], ["no value was found"]),
        (PLAIN, [doubtful(0.89), doubtful(0.9, "76801")], ["zip 76807 is doubtful"]),
        (PLAIN, [refused("check_failed")], ["zip 76807: its check digit fails"]),
        (
            PLAIN,
            [refused("ambiguous_field", "code"), refused("ambiguous_field", "zip", name="code")],
            ["76807 may be code or zip"],
        ),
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
    assert list(document([rule], [letter(*fields)]).reasons) == reasons


def test_a_doubt_or_a_failure_says_why_a_field_is_absent():
    labelled = PageRecord(0, doubts=(Doubt("label_without_value", "zip"),))
    assert codes(document([REQUIRED], [labelled])) == ["label_without_value"]
    assert document([REQUIRED], [PageRecord(0, failure="cut")]).reasons == ("failed: cut",)


@pytest.mark.parametrize("code", Code)
def test_a_reason_is_text_with_a_code_that_survives_pickling(code):
    reason = Reason.of(Doubt(code, "zip", Box(1, 2, 3, 4), ("{0}", "b", "c"), 5))
    copy = pickle.loads(pickle.dumps(reason))
    assert isinstance(copy, str)
    assert (copy, copy.code, copy.field, copy.box, copy.page) == (
        reason,
        code,
        "zip",
        (1, 2, 3, 4),
        5,
    )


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
    judged = document(rules, [letter(*found)])
    accepted = {
        (field.name, field.value) for field in found if field.accepted and field.confidence >= 0.9
    }
    kept = {(field.name, field.value) for field in judged.fields}
    assert accepted <= kept
    if not judged.needs_review:
        assert kept == accepted
        assert required <= sum(name == "zip" for name, _ in kept) <= 2 - single


def parted(layout, split):
    """In `layout`, _ is a separator and ! a page that failed."""
    pages = [
        {"a": letter(SURE), "!": PageRecord(0, failure="cut"), "_": PageRecord(0, is_blank=True)}[
            sign
        ]
        for sign in layout
    ]
    return [(d.pages, *d.reasons) for d in documents([PLAIN], pages, split=split)]


def test_splitting():
    assert parted("aaa", None) == [((0, 1, 2),)]
    assert parted("_aa__a_", "blank") == [((1, 2),), ((5,),)]
    assert parted("a!a_a", "blank") == [((0, 1, 2), "failed: page 1: cut"), ((4,),)]
    assert parted("__", "blank") == [((0, 1), "no value was found")]
    assert parted("!aaaa", 2) == [
        ((0, 1), "failed: cut"),
        ((2, 3),),
        ((4,), "it has 1 of 2 pages"),
    ]


@given(st.text("a!_", min_size=1), st.sampled_from([None, "blank", 1, 2, 3]))
def test_no_page_is_lost_and_the_numbers_come_back_from_the_table(layout, split):
    layout = layout if split == "blank" else layout.replace("_", "a")
    found = [pages for pages, *_ in parted(layout, split)]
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

    def audited(order, share, rules=(PLAIN,)):
        pages = [PageRecord(0, (SURE,), digest=digest) for digest in order]
        found = documents(rules, pages, split=1, audit=share)
        return {order[d.pages[0]] for d in found if Code.AUDIT in codes(d)}

    assert 160 < len(audited(digests, 0.05)) < 240
    assert audited(digests, 0.05) == audited(digests[::-1], 0.05) < audited(digests, 0.1)
    assert (audited(digests, 0), audited(digests, 1)) == (set(), set(digests))
    assert audited(digests, 1, [FieldRule("phone", required=True)]) == set()

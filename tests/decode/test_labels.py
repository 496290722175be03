"""Fields that are found by their labels, on pages that are typed here."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from fieldfilter import Extractor, FieldFilter, FieldFilterError, FieldRule
from fieldfilter._locate.work import work_of
from fieldfilter._read import labels, rapid
from fieldfilter._types import overlap

PHONE = FieldRule("phone", kind="phone", countries=["US"], labels=["Phone", "Tel"])
FAX = FieldRule("fax", kind="phone", countries=["US"], labels=["Fax", "Fax phone"])
DATE = FieldRule("date", kind="date", countries=["US"], labels=["Date"])
BORN = FieldRule("born", kind="date", countries=["US"], labels=["Date of birth"])
CUSTOMER = FieldRule("customer", r"\d{8}", labels=["Customer no", "Customer number"])
A, B, C = "(617) 555-0142", "(212) 555-0187", "(415) 555-0163"
VALUES = {A: "+16175550142", B: "+12125550187", C: "+14155550163"}


def typed(*lines):
    """A tab goes on to the second column."""
    page = Image.new("L", (1240, 880), 255)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(28)
    for row, line in enumerate(["Dear Sir or Madam,", "", *lines]):
        for column, text in enumerate(line.split("\t")):
            draw.text((80 + 520 * column, 80 + 50 * row), text, 0, font)
    return np.asarray(page)


def found(digits, rules, *lines, above=0.5, **options):
    fields = Extractor(rules, **options)(digits.filter(typed(*lines)))
    return sorted((field.name, field.value) for field in fields if field.confidence > above)


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        ([f"Phone: {A}   FAX NO. {B}"], {A: "phone", B: "fax"}),
        ([f"Fax#\t{A}", f"My phone number is {B}"], {A: "fax", B: "phone"}),
        ([f"Fax phone: {A}", f"Fox: {B}"], {A: "fax", B: "fax"}),
        ([f"Tax: {A}", f"Hotel {B}", C], {}),
        ([f"Fax: {A} or {B}", C], {A: "fax"}),
        (["Phone\tFax", f"{A}\t{B}", f"\t{C}"], {A: "phone", B: "fax", C: "fax"}),
        (["Fax\tPager", f"\t{A}"], {}),
    ],
    ids=["line", "apart", "longer, misread", "alike", "past a value", "columns", "next column"],
)
def test_a_number_goes_to_the_field_of_its_label(digits, lines, names):
    expected = sorted((name, VALUES[number]) for number, name in names.items())
    assert found(digits, [PHONE, FAX], *lines) == expected


def test_the_longer_label_wins_and_a_month_may_be_in_words(digits):
    lines = "Date: October 27, 2024", "Date of birth: 4 May 1961", "We met on 03/12/2024."
    expected = [("born", "1961-05-04"), ("date", "2024-10-27")]
    assert found(digits, [DATE, BORN], *lines, above=0.9) == expected


def test_a_label_takes_a_number_from_a_field_that_has_none(digits):
    rules = [FieldRule("phone", kind="phone", countries=["US"]), FAX]
    expected = [("fax", VALUES[B]), ("phone", VALUES[A])]
    assert found(digits, rules, f"Call {A}", f"Fax {B}", above=0.9) == expected


def test_a_label_in_a_sentence_is_not_trusted(digits):
    lines = "I lost my customer number.", "This is about invoice 77310452."
    assert found(digits, [CUSTOMER], *lines, above=0.9) == []


def test_a_number_with_two_labels_is_accepted_for_neither(digits):
    fields = Extractor([PHONE, FAX])(digits.filter(typed(f"Phone/Fax: {A}")))
    assert sorted((f.name, f.accepted) for f in fields) == [("fax", False), ("phone", False)]


def test_writing_after_a_label_that_fits_no_value_needs_review(tmp_path):
    (tmp_path / "a.toml").write_text(
        r"""fields.customer = {pattern='\d{8}', labels=["Customer"]}"""
    )
    with FieldFilter.from_config(tmp_path / "a.toml") as digits:
        (document,) = digits.read(typed("Customer no: 48213907", "Customer no: 482139"))
    assert [(r.code, r.field) for r in document.reasons] == [("label_without_value", "customer")]
    assert "482139" in document.reasons[0]


def test_a_field_knows_its_label_and_the_words_beside_it(digits):
    result = digits.filter(typed("\tHead office", f"Our fax:\t{A}"))
    (field,) = Extractor([FAX])(result)
    assert overlap(field._label, (145, 240, 10, 10))
    assert field._label.width < 70
    assert labels.words_beside(work_of(result), field.box) == ("Our fax:", "Head office")


def test_labels_match_in_any_case_and_with_any_accents():
    def match(written, label):
        text = "".join(map(labels._fold, written))
        words = labels.Words(text, [], [{character: 0} for character in text], written)
        return [written[m.start : m.end] for m in labels._matches(words, {"field": [label]})]

    assert match("N° de TELEPHONE :", "Téléphone") == ["TELEPHONE"]
    assert match("Né le", "NE LE") == ["Né le"]
    assert match("Cust0mer numher", "Customer number") == ["Cust0mer numher"]
    assert match("", "Fax") == match("Fax", "#") == []


def test_the_words_before_a_postcode_may_make_it_a_box(digits):
    rule = FieldRule("zip", kind="postcode", countries=["US"])
    lines = "Post Office Box 30412", "Lansing 48909"
    assert found(digits, [rule], *lines, second_opinion=True) == [("zip", "48909")]


def test_labels_say_at_once_that_they_need_the_extra(monkeypatch):
    monkeypatch.setattr(rapid, "_find_model", lambda: None)
    with pytest.raises(FieldFilterError, match=r"labels.*ocr"):
        Extractor([FAX])

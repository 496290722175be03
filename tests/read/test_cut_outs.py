import cv2
import numpy as np

from fieldfilter import Extractor, FieldFilter, FieldRule
from fieldfilter._types import Page


def scan(*lines):
    image = np.full((50 * len(lines), 40 + 26 * len(lines[0])), 255, np.uint8)
    for row, text in enumerate(lines):
        cv2.putText(image, text, (16, 38 + 50 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 30, 2)
    return Page(image)


def test_a_small_page_of_two_lines_gives_both(digits):
    fields = Extractor([r"n=\d{4}"])(digits.filter(scan("2357", "4468")))
    assert [field.value for field in fields] == ["2357", "4468"]


def test_a_second_field_leaves_it_a_cut_out(digits):
    """On a letter, bare digits would be no amount."""
    amount, date = (FieldRule(kind, kind=kind, countries=["US"]) for kind in ("amount", "date"))
    for rules in [amount], [date, amount]:
        (field,) = Extractor(rules)(digits.filter(scan("357")))
        assert (field.name, field.value, field.accepted) == ("amount", "357", True)


def test_a_number_that_two_fields_fit_is_accepted_as_neither(digits):
    fields = Extractor([r"a=\d{4}", r"b=\d+"])(digits.filter(scan("2357")))
    assert [(field.name, field.accepted) for field in fields] == [("a", False), ("b", False)]


def test_it_is_read_whatever_the_member_rejects(pool):
    result = FieldFilter.load(pool, member="blind").filter(scan("2357"))
    assert [field.value for field in Extractor([r"n=\d+"])(result)] == ["2357"]


def test_a_line_of_several_values_gives_them_all(digits):
    fields = Extractor([r"n=\d{4}"])(digits.filter(scan("1914-1918")))
    assert [field.value for field in fields] == ["1914", "1918"]


def test_a_sum_is_not_closed_up_into_a_postcode_or_a_code(digits):
    def values(text, field):
        return [found.value for found in Extractor([field])(digits.filter(scan(text)))]

    for field in ("zip", r"n=\d{5}"):
        assert values("47800", field) == ["47800"]
        assert values("478.00", field) == []

"""From a line's doubts to confidence, and what the rules do to it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import FieldRule
from lines import decoded, values, zone_read

LISTED, NEIGHBOUR = "17432485", "17432435"  # only the first passes Luhn's check


def customer(**more):
    return [FieldRule("customer", r"\d{8}", **more)]


def between(listed):
    """`NEIGHBOUR`, or with this probability `LISTED`."""
    return ["174324", {"3": 1 - listed, "8": listed}, "5"]


def test_the_likeliest_value_comes_with_its_alternatives():
    (field,) = decoded(["zip"], ["… 7500", {"9": 0.85, "8": 0.1, "4": 0.05}])
    assert (field.value, field.accepted) == ("75009", True)
    assert list(field.alternatives) == ["75008", "75004"]
    assert 0.6 < field.confidence < decoded(["zip"], "… 75009")[0].confidence


def test_a_second_view_that_disagrees_lowers_the_confidence():
    rule, first = [FieldRule("zip", min_confidence=0.9)], ["7500", {"9": 0.9, "8": 0.1}]
    agreed, differed = (decoded(rule, first, second)[0] for second in ("75009", "75008"))
    assert agreed.accepted
    assert not differed.accepted
    assert {differed.value, *differed.alternatives} == {"75009", "75008"}


def test_one_value_at_two_places_is_two_fields():
    assert values(["zip"], "75009 … 75009") == ["75009", "75009"]
    assert values([r"d=\d"], "3 … 3") == ["3", "3"]


def test_doubtful_letters_further_along_change_nothing():
    digit, letters = {"7": 0.9, "1": 0.1}, [{"A": 0.4, "H": 0.35, "R": 0.25}] * 5
    alone, beside = (decoded([r"d=\d"], [digit, " ", *rest]) for rest in ("…", letters))
    assert alone[0].confidence == pytest.approx(beside[0].confidence)
    assert alone[0].alternatives == pytest.approx(beside[0].alternatives)
    assert list(beside[0].alternatives) == ["1"]


@pytest.mark.parametrize(
    "text",
    [
        ["12500 ", {"€": 0.8, "…": 0.2}],
        ["42843", {"3": 0.9, " ": 0.1}, "42"],
        ["1964", {"": 0.9, "1": 0.1}, " …"],
        ["1", {"/": 0.8, " ": 0.2}, "05", {"/": 0.8, "": 0.2}, "202"],
    ],
)
def test_a_doubt_does_not_make_a_postcode_of_another_number(text):
    assert values(["zip"], text) == []


def test_a_threshold_brings_the_doubtful_fields_too():
    text = ["7500", {"9": 0.35, "8": 0.33, "4": 0.32}]
    assert values(["zip"], text) == []
    (field,) = decoded([FieldRule("zip", min_confidence=0.9)], text)
    assert (field.value, field.accepted, len(field.alternatives)) == ("75009", False, 2)
    assert decoded([FieldRule("zip", min_confidence=0.2)], text)[0].accepted
    assert values([FieldRule("zip", min_confidence=0)], ["7500", {"": 0.998, "9": 0.002}]) == []


def test_a_doubt_gives_way_to_a_likely_field_of_another_name():
    rules = [FieldRule(name, min_confidence=0.9) for name in ("zip", "customer_code")]
    assert values(rules, ["42843", {"3": 0.8, " ": 0.2}, "42"]) == ["42843342"]


@pytest.mark.parametrize("rule", [{"check": "luhn"}, {"values": [LISTED]}])
def test_a_check_or_a_list_repairs_a_doubtful_digit(rule):
    assert values(customer(), between(0.3)) == [NEIGHBOUR]
    (field,) = decoded(customer(**rule), between(0.3))
    assert field.value == LISTED
    assert field.confidence > 0.85


@pytest.mark.parametrize("check", [None, "luhn"])
@pytest.mark.parametrize("doubt", [0, 0.001, 0.02])
def test_a_list_never_invents_a_customer(check, doubt):
    rule = customer(check=check, values=[LISTED], min_confidence=0.9)
    (field,) = decoded(rule, between(doubt))
    assert not field.accepted
    assert NEIGHBOUR in (field.value, *field.alternatives)
    if doubt <= 0.001:
        assert values(customer(check=check, values=[LISTED]), between(doubt)) == []


def test_a_value_that_breaks_a_rule_only_ever_goes_to_a_person():
    assert values(customer(values=[LISTED]), NEIGHBOUR) == []
    (field,) = decoded(customer(values=[LISTED], min_confidence=0), NEIGHBOUR)
    assert (field.value, field.accepted) == (NEIGHBOUR, False)


def test_a_list_says_little_among_codes_that_were_issued_in_a_row():
    issued = {str(code) for code in range(17_430_000, 17_440_000)} - {NEIGHBOUR}
    assert values(customer(values=[LISTED]), between(0.2)) == [LISTED]
    assert values(customer(values=issued), between(0.2)) == []


def test_a_number_in_use_outweighs_one_that_is_not():
    rule = FieldRule("phone", kind="phone", countries=["US"])
    assert values([rule], [{"7": 0.5, "6": 0.5}, "83 555 0123"]) == ["+16835550123"]


def test_a_number_that_two_rules_fit_alike_is_accepted_for_neither():
    rules = [FieldRule(name, kind="phone", countries=["US"]) for name in ("phone", "fax")]
    found = decoded(rules, "(617) 555-0123")
    assert sorted((f.name, f.accepted) for f in found) == [("fax", False), ("phone", False)]


def test_a_check_settles_which_of_two_rules_a_number_is():
    found = decoded([*customer(check="luhn"), r"other=\d{8}"], f"{LISTED} … {NEIGHBOUR}")
    assert [(f.name, f.value, f.accepted) for f in found] == [
        ("customer", LISTED, True),
        ("other", NEIGHBOUR, True),
    ]


def test_a_zone_gives_one_value_at_most_whatever_marks_part_its_digits():
    assert values(["zip"], "… 75-0 09 XX", in_zone=True) == ["75009"]
    assert values(["zip"], "75009 75010", in_zone=True) == []
    amount = FieldRule("amount", kind="amount", countries=["FR"])
    assert (values([amount], "1250", in_zone=True), values([amount], "1250")) == (["1250"], [])


doubts = st.dictionaries(
    st.sampled_from(["", *"017 O"]), st.floats(0.01, 1), min_size=1, max_size=3
)


@given(st.lists(st.lists(doubts, min_size=3, max_size=7), min_size=1, max_size=2), st.booleans())
def test_a_value_and_its_alternatives_share_one_probability(views, in_zone):
    rule = FieldRule("n", r"\d{3,5}", min_confidence=0.5)
    for field in decoded([rule], *views, in_zone=in_zone):
        assert field.value not in field.alternatives
        assert field.confidence + sum(field.alternatives.values()) <= 1 + 1e-9
        assert field.accepted == (field.confidence >= 0.5)


def test_a_zone_in_the_wrong_ink_is_not_taken_for_empty():
    reading = zone_read([FieldRule("n", kind="count", handwritten=True)], "4093", pen=False)
    assert reading.candidates == ()
    assert reading.empty < 0.1

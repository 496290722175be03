"""How keyed values are compared, and what is said of a bad rule."""

import pytest

from fieldfilter import Field, FieldFilterError, FieldRule
from fieldfilter._evaluate.truth import judge, true_fields
from fieldfilter._rules import patterns
from fieldfilter._rules.compiled import parse_fields


def postcode(*countries, **more):
    return FieldRule("postcode", kind="postcode", countries=countries, **more)


def count(name="a", **more):
    return FieldRule(name, kind="count", **more)


def phone(*countries, **more):
    return FieldRule("phone", kind="phone", countries=countries, **more)


@pytest.mark.parametrize(
    ("rule", "keyed", "found"),
    [
        (phone("FR"), "01 99 00 12 34", "+33199001234"),
        (phone("FR"), "+33 (0)1 99 00 12 34", "+33199001234"),
        (phone("FR"), "33199001234", "+33199001234"),
        (phone("US", "FR"), "1-617-555-0123", "+16175550123"),
        (postcode("GB"), "ls14ab", "LS1 4AB"),
        (FieldRule("phone"), "+1 (617) 555-0123", "6175550123"),
    ],
)
def test_truth_is_compared_in_one_form(rule, keyed, found):
    rules = parse_fields([rule])
    true = true_fields([(rule.name.upper(), keyed)], rules)
    assert judge([Field(rule.name, found)], true, rules).missed == []
    assert judge([Field(rule.name, found[:-1] + "9")], true, rules).missed == true


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ([FieldRule("a", kind="postcod")], "did you mean 'postcode'"),
        ([FieldRule("a", kind="postcode")], "needs countries"),
        ([postcode("UK")], "did you mean 'GB'"),
        ([phone("France")], "did you mean 'FR'"),
        ([postcode("AE")], "no postcode format is known"),
        ([FieldRule("a", kind="date")], "needs countries"),
        ([phone("Atlantis")], "ISO code"),
        ([FieldRule("zip", single="yes")], "true or false"),
        ([FieldRule("zip", check="lunh")], "did you mean 'luhn'"),
        ([FieldRule("phone", countries=["FR"])], "needs kind"),
        ([FieldRule("a", r"\d", kind="phone")], "not both"),
        ([FieldRule("customer", check="luhn")], "unknown field 'customer'"),
        ([FieldRule("zip", ignore=["123"])], "'123' in ignore does not fit"),
        ([FieldRule("zip", ignore=[2110])], "list of text"),
        ([FieldRule("zip", min_confidence=95)], "0.95, not 95"),
        ([FieldRule("zip", handwritten="no")], "true or false"),
        ({"zip": {"check": "luhn"}}, "FieldRule"),
        ([5], "not 5"),
        ([FieldRule("zip", max=5)], "max needs kind, one of count, amount, date"),
        ([count(max=True)], "max must be a number, a date"),
        ([count(max=float("nan"))], "max must be a number"),
        ([count(max="today")], "max must be a number"),
        ([count(max="999")], "without quotes"),
        ([count(min=5, max=4)], "min is over max"),
        ([count(max="a")], "the field itself"),
        ([count(max="zip"), "zip"], "'zip', which is no count or amount"),
        ([count(sum_of=["vots"]), count("votes")], "did you mean 'votes'"),
        ([count(sum_of=["b", "b"]), count("b")], "twice"),
        ([count(sum_of=["b"]), count("b", sum_of=["a"])], "circle"),
        ([FieldRule("a", kind="date", countries="GB", min=1900)], "such as 1900-01-01"),
        ([FieldRule("a", kind="amount", currency="£")], "ISO code"),
        ([FieldRule("a", kind="choice", labels="Cause")], "takes no labels"),
        ([FieldRule("zip", labels=[""])], "list of text"),
        (["n=a)(b"], "bad pattern"),
        ([r"n=\b"], "empty"),
        ([r"n=((\d{999}){999}){999}|1"], "at most 1000"),
    ],
)
def test_a_bad_rule_is_named_with_its_remedy(fields, cause):
    with pytest.raises(FieldFilterError, match=cause):
        parse_fields(fields)


def test_two_fields_may_limit_each_other():
    assert len(parse_fields([count("low", max="high"), count("high", min="low")])) == 2


def test_a_pattern_cannot_hang(monkeypatch):
    monkeypatch.setattr(patterns, "_MAX_SECONDS", 0.05)
    with pytest.raises(FieldFilterError, match="repeat inside a repeat"):
        parse_fields(r"n=(\d|\d\d|\d{3})+[A-Z]")[0].format.read("1" * 200)


def test_a_kind_may_be_typed_in_any_case():
    (rule,) = parse_fields([FieldRule("born", kind="DATE", countries=["us"])])
    assert rule.format.value_of("06/23/1944") == "1944-06-23"
    assert rule.rule.kind == "date"

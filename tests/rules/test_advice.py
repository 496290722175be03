"""A rule that cannot do what its writer meant says so when it is loaded."""

import pytest

from fieldfilter import FieldFilterError, FieldRule
from fieldfilter._rules.advice import indistinguishable, warn_of_indistinguishable
from fieldfilter._rules.compiled import check_fields, parse_fields


@pytest.mark.parametrize(
    ("pattern", "check", "cause"),
    [
        (r"[a-z]{2}\d{6}", None, "no lower case"),
        (r"\d+(a|b)", None, "no lower case"),
        (r"\\d{8}", None, "doubled backslash"),
        (r"'\d{8}'", None, "quotes"),
        (r"/^\d{8}$/", None, "slashes"),
        (r"/\d{8}/g", None, "slashes"),
        (r"\d{4}_\d{4}", None, "only digits, capitals"),
        (r"(?<=K)\d{8}", None, "outside the value"),
        (r"\d{5}(?= EUR)", None, "outside the value"),
        (r"K\d{8}", "luhn", "wrong characters"),
        (r"\d{8}", "fr.siret", "wrong length"),
    ],
)
def test_a_rule_that_can_never_match(caplog, pattern, check, cause):
    parse_fields(FieldRule("n", pattern, check=check))
    assert "field 'n'" in caplog.text
    assert cause in caplog.text


@pytest.mark.parametrize(
    ("pattern", "check"),
    [
        (r"(?i)[a-z]{2}\d{6}", None),
        (r"[a-zA-Z]?\d{6}[a-z]?|x", None),
        (r"(?x) \d{4} - \d\d  # a year and a number", None),
        (r"(?P<a>\d)\d+(?P=a)\1", None),
        (r"(?=\d)[^a-z]{5}\s\w\.", None),
        (r"K?\d{8}", "luhn"),
        (r"[A-Z\d]{8}", "luhn"),
        (r"\d{4}-\d{4}", "verhoeff"),
        (r"\d{5,20}", "fr.siret"),
        (r"[A-Z\d]{10}", "in.pan"),
        (r"[A-Z]{2}\d\d[A-Z\d]{11,30}", "iban"),
    ],
)
def test_a_sound_rule_gets_no_warning(caplog, pattern, check):
    parse_fields(FieldRule("n", pattern, check=check))
    assert not caplog.text


def test_to_check_rules_loads_no_list_and_warns_of_nothing(tmp_path, caplog):
    check_fields([FieldRule("n", r"K\d{8}", check="luhn", values=tmp_path / "absent")])
    assert not caplog.text
    with pytest.raises(FieldFilterError, match="unknown check"):
        check_fields([FieldRule("zip", check="lunh")])


def test_checks_by_their_own_names():
    (rule,) = parse_fields(FieldRule("n", r"RF\d+", check="iso11649"))
    assert rule.admits("RF18539007547034")
    assert not rule.admits("RF18539007547035")
    for name, hint in [("siret", "'fr.siret'"), ("util", "unknown check"), ("os", "unknown check")]:
        with pytest.raises(FieldFilterError, match=hint):
            parse_fields(FieldRule("zip", check=name))


@pytest.mark.parametrize("kind", ["phone", "postcode", "date", "amount"])
@pytest.mark.parametrize(
    ("name", "code"),
    [("Germany", "DE"), ("Austria", "AT"), ("deutschland", "DE"), ("UK", "GB"), ("USA", "US")],
)
def test_a_countrys_name_gets_its_code(kind, name, code):
    with pytest.raises(FieldFilterError, match=f"did you mean '{code}'"):
        parse_fields(FieldRule("n", kind=kind, countries=name))


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ({"pattern": r"\d{5}"}, {"pattern": "^[0-9]{5}$"}, True),
        ({"pattern": r"\d{5}"}, {"name": "zip"}, True),
        ({"pattern": r"\d\d-\d\d"}, {"pattern": r"\d{2}-\d{2}"}, True),
        ({"kind": "date", "countries": "FR"}, {"kind": "date", "countries": "fr"}, True),
        ({"kind": "phone", "countries": "FR"}, {"kind": "phone", "countries": "FR"}, True),
        ({"kind": "amount"}, {"kind": "date", "countries": "FR"}, False),
        ({"pattern": r"\d{5}"}, {"pattern": r"\d{6}"}, False),
        ({"pattern": r"\d{5}"}, {"pattern": r"9\d{4}"}, False),
        ({"pattern": r"\d{5}"}, {"pattern": r"\d{5}", "check": "luhn"}, False),
        ({"pattern": r"\d{5}"}, {"name": "zip", "values": ["12345"]}, False),
        ({"pattern": r"\d{5}", "handwritten": True}, {"name": "zip", "handwritten": False}, False),
    ],
)
def test_rules_that_nothing_tells_apart(first, second, alike):
    rules = parse_fields([FieldRule("a", **first), FieldRule(**{"name": "b"} | second)])
    assert indistinguishable(rules) == [["a", rules[1].name]] * alike


def test_many_rules_that_nothing_tells_apart_give_one_warning(caplog):
    counts = [FieldRule(f"party {n}", kind="count", max=n) for n in range(19)]
    labelled = FieldRule("total", kind="count", labels="Total")
    warn_of_indistinguishable(parse_fields([*counts, labelled, "zip", r"code=\d{5}"]))
    (record,) = caplog.records
    assert all(name in record.message for name in ("'party 0'", "'party 18'", "'code'"))
    assert "total" not in record.message

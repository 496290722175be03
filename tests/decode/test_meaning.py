"""What a line's text means under each kind of rule."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import FieldRule
from fieldfilter._rules.compiled import parse_fields
from lines import decoded, values


def postcode(*countries, **more):
    return FieldRule("postcode", kind="postcode", countries=countries, **more)


def phone(*countries, **more):
    return FieldRule("phone", kind="phone", countries=countries, **more)


DATE = FieldRule("date", kind="date", countries=["US"])
AMOUNT = FieldRule("amount", kind="amount", countries=["US"])

POSTCODES = """
    US | …, CA 94305              | 94305
    US | CO80524                  | 80524
    US | MA 02110-1234 …          | 02110-1234
    US | MA O2110                 | 02110
    US | 9 4 3 0 5                | 94305
    US | 02110 617 555 0123       | 02110
    US | (617) 555-0123 02110     | 02110
    US | 94305 $20                | 94305
    US | PO BOX 12345             |
    US | 617 555 0123             |
    FR | F-75009 PARIS            | 75009
    FR | 06000 12/05/2024         | 06000
    FR | 06000 01 99 00 12 34     | 06000
    FR | 250 € 75009 …            | 75009
    FR | 75 008 …                 | 75008
    FR | 96123                    |
    DE | … 12 10115 …             | 10115
    ES | 28013 …                  | 28013
    ES | 53013                    |
    IT | 00184 ROMA               | 00184
    BE | B-1000 …                 | 1000
    CH | 8001 …                   | 8001
    CH | 12.05.2024               |
    CH | CHF 8001                 |
    CH | 8001.-                   |
    AU | NSW 2000                 | 2000
    AU | 02 5550 1234             |
    NL | 1012 AB …                | 1012 AB
    NL | 1012AB                   | 1012 AB
    NL | 1012 EUR                 |
    CA | ON K1A 0B1               | K1A 0B1
    CA | KIA OB1                  | K1A 0B1
    CA | D1A 0B1                  |
    GB | LEEDS LS1 4AB.           | LS1 4AB
    GB | ls14ab                   | LS1 4AB
    GB | LS 1 4 AB                | LS1 4AB
    GB | SW1A 1AA                 | SW1A 1AA
    GB | CFIO 1EP                 | CF10 1EP
    GB | 0X1 2JD                  | OX1 2JD
    GB | L51 4AB                  | L51 4AB
    GB | M11 4A8 020 7946 0123    | M11 4AB
    GB | QQ1 4AB                  |
    GB | 851 258                  |
"""


@pytest.mark.parametrize("row", POSTCODES.strip().splitlines())
def test_postcodes(row):
    country, text, value = map(str.strip, row.split("|"))
    assert values([postcode(country)], text) == [value] * bool(value)


PHONES = """
    US    | (617) 555-0123            | +16175550123
    US    | … 1 800 555 0123.         | +18005550123
    US    | 617/555-0123 02110        | +16175550123
    US    | 02110 6175550123          | +16175550123
    US    | 783-555-0187              | +17835550187
    US    | 7835550187                |
    US    | 617 555 0142 617 555 0143 | +16175550142 +16175550143
    US    | +33 1 99 00 12 34         | +33199001234
    US    | 011 33 1 99 00 12 34      | +33199001234
    US    | 01 99 00 12 34            |
    US    | 4000-617-555-0123         |
    FR    | 01.99.00.12.34            | +33199001234
    FR    | 02.11.20.12.34            | +33211201234
    FR    | 0033 (0)1 99 00 12 34     | +33199001234
    FR    | 33 1 99 00 12 34          | +33199001234
    FR    | +1 206 555 0100 75009     | +12065550100
    FR    | 199001234                 |
    GB    | +44 (0)20 7946 0123       | +442079460123
    GB    | (0161) 496 0123           | +441614960123
    GB    | 07700 900123              | +447700900123
    DE    | 030/1234567 10115         | +49301234567
    DE    | 01.02.2024                |
    DE    | 12345678                  |
    ES    | 612 345 678               | +34612345678
    ES    | 612 345 678 €             |
    IT    | 02 1234 5678              | +390212345678
    GB CH | 0446681800                | +41446681800
    FR CH | 0212345678                | +33212345678
    CH FR | 0212345678                | +41212345678
"""


@pytest.mark.parametrize("row", PHONES.strip().splitlines())
def test_phones(row):
    countries, text, found = map(str.strip, row.split("|"))
    assert values([phone(*countries.split())], text) == found.split()


@pytest.mark.parametrize("field", ["zip", postcode("FR"), postcode("US")])
@pytest.mark.parametrize(
    "text",
    """12500 EUR; 12500EUR; 12500 ¤; 12500 euros; 12500€; $12500; $ 12500; EUR 12500; 12500,00;
    12500.50; 3.14159; 12500 %; 2024-12500; 42843.342; 1914 1; 07700 900123;
    030 12500; 0171 12500 12; +49 30 123 12500; +91 98765 43210""".split(";"),  # noqa: SIM905
)
def test_an_amount_or_a_part_of_a_number_is_no_postcode(field, text):
    assert values([field], text.strip()) == []


@pytest.mark.parametrize(
    ("fields", "text", "found"),
    [
        (None, "02110-1234", "02110"),
        (None, "02110-123", "02110"),
        (None, ["02110-1234", {"": 0.8, "1": 0.2}], "02110"),
        (None, "1-800-555-0123", "8005550123"),
        (None, "12/05/2024 17432483", "17432483"),
        (["customer_code"], "15 17432483", "17432483"),
        (["zip"], "12/05/2024 07700 900123 75009", "75009"),
        (None, "12.05.2024 10", ""),
        (None, ["1576", {"-": 0.9, "": 0.1}, "1577"], ""),
        (None, "1914 1918", ""),
        (None, "40217 89305", "40217 89305"),
        (None, "21 22 23 24 25 26 27 28 29 30", ""),
        (None, "DE89 3704 0044 0532 0130 00", ""),
        ([phone("DE", "FR", "US")], "21 22 23 24 25 26 27 28 29 30", ""),
        ([phone("DE", "FR", "US")], "DE89 3704 0044 0532 0130 00", ""),
        (["zip"], "PO … 44120", ""),
        (["zip", AMOUNT], "478.00", "478.00"),
        (["zip", r"sum=\d+\.\d\d"], "478.00", "478.00"),
        ([DATE, AMOUNT], "06/23/1944 $1,250", "1944-06-23 1250"),
        ([r"day=\d\d/\d\d/\d{4}", r"sum=\d+([.,]\d+)*"], "06/23/1944", "06/23/1944"),
        ([r"n=\d{3}|\d{3}-\d{3}-\d{4}"], "262-555-0147", "262-555-0147"),
        (["customer_code"], "030 12345678", ""),
        (["customer_code"], "12345678 EUR", ""),
        (["phone"], "617 555 0142 76801", "6175550142"),
        ([r"n=\d{4}"], "12/05/1914 $1500", "1914 1500"),
        ([r"n=\d{5,7}|\d{3} \d{3}"], "123456", "123456"),
        ([phone("DE"), r"code=\d{8}"], "030 12345678", "+493012345678"),
        ([phone("DE"), r"code=\d{8}"], "03012345", "+493012345"),
        ({"year": r"\d{4}", "zip": None}, "1914 75009", "1914 75009"),
    ],
)
def test_a_number_has_one_meaning(fields, text, found):
    assert values(fields, text) == found.split()


@pytest.mark.parametrize(
    ("check", "pattern", "good", "written"),
    [
        ("luhn", r"\d{8}", "17432485", "1743 2485"),
        ("verhoeff", r"\d{4}", "2363", "2363"),
        ("damm", r"\d{4}", "5724", "5724"),
        ("mod97", r"\d{5}", "79444", "79444"),
        ("iban", r"[A-Z]{2}\d\d[A-Z\d]{11,30}", "BE71096123456769", "BE71 0961 2345 6769"),
        (lambda value: value.endswith("7"), r"\d\d-\d\d", "12-37", "12-37"),
    ],
)
def test_checks(check, pattern, good, written):
    rule = FieldRule("n", pattern, check=check)
    assert values([rule], written) == [good]
    assert not any(field.accepted for field in decoded([rule], written[:-1] + "0"))


def test_ignore_takes_any_spelling():
    rules = [phone("FR", ignore="+33 1 99 01 20 00"), postcode("US", ignore=["02110"])]
    assert values(rules, "02110-1234 … 01.99.01.20.00") == []
    assert values(rules, "02111 … 01.99.01.20.01") == ["02111", "+33199012001"]
    assert values(rules, ["01 99 01 20 0", {"6": 0.7, "0": 0.3}]) == []


@pytest.mark.parametrize("pen", [True, False])
def test_print_or_pen(pen):
    assert decoded(["zip"], "12345", pen=pen)[0].handwritten is pen
    assert values([FieldRule("zip", handwritten=pen)], "12345", pen=pen) == ["12345"]
    assert values([FieldRule("zip", handwritten=not pen)], "12345", pen=pen) == []


EVERY_KIND = parse_fields(
    [
        "zip",
        phone("US", "DE", "IT", min_confidence=0),
        postcode("GB", "CH", "NL", "US", min_confidence=0),
        FieldRule("code", r"[A-Z]?\d{4,8}", check="luhn", values=["5678", "1230"]),
    ]
)


@given(
    st.lists(st.sampled_from([*"0123456789 O.,-/(+$A…é²٣", "0171", "617", "12500"]), max_size=16)
)
def test_any_text_gives_fields_that_fit_their_rules(pieces):
    rules = {rule.name: rule for rule in EVERY_KIND}
    for field in decoded(EVERY_KIND, "".join(pieces)):
        normalise = rules[field.name].normalise
        assert rules[field.name].fits_loosely(field.value)
        assert normalise(normalise(field.value)) == normalise(field.value)
        assert 0 < field.confidence <= 1


def test_compiled_rules_go_to_another_process():
    copy = pickle.loads(pickle.dumps(EVERY_KIND))
    assert copy == EVERY_KIND
    assert values(copy, "LS1 4AB … 617 555 0123") == ["LS1 4AB", "+16175550123"]

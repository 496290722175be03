"""What a whole text means under each format, and that a search can reach it."""

import pickle
import random
import re
import string
from datetime import date, timedelta

import i18naddress
import phonenumbers
import pytest
from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldfilter import FieldRule
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._rules.countries import all_countries, locales
from fieldfilter._rules.format import strip_separators
from fieldfilter._rules.rivals import AnyRival, rivals_of

RIVALS = AnyRival(rivals_of(""))


def compiled(rule, **more):
    """From a built-in name, NAME=PATTERN, or a kind and its countries."""
    kind, *countries = rule.split()
    if "=" in rule or (not countries and kind != "amount"):
        return parse_fields(rule)[0]
    return parse_fields(FieldRule("n", kind=kind, countries=countries, **more))[0]


def reachable(format, text):
    return all(format.begins(text[:end]) for end in range(len(text) + 1))


def read(format, text):
    """The value, if a search could spell the text."""
    match = format.read(text)
    assert match is None or reachable(format, text), text
    return match and match.value


def table(text):
    return [[cell.strip() for cell in row.split(" | ")] for row in text.strip().splitlines()]


# The flags are vouched, unusual and needs a zone.
WRITTEN = table("""
    zip            | 53045                 | 53045            | -
    zip            | 53045-1234            | 53045            | -
    zip            | 53045 - 123           | 53045            | -
    zip            | 53045-12              | -                | -
    customer_code  | 17432483              | 17432483         | -
    phone          | (617) 555-0123        | 6175550123       | v
    phone          | +1 617 555 0123       | 6175550123       | -
    phone          | 1-800-555-0123        | 8005550123       | v
    phone          | 01 99 00 12 34        | 0199001234       | -
    phone          | 76801 53045           | 7680153045       | u
    phone          | 18005550123           | -                | -
    postcode US    | 02110-1234            | 02110-1234       | -
    postcode US    | 02110-123             | 02110            | u
    postcode US    | 02110 2016            | -                | -
    postcode US    | 021101234             | -                | -
    postcode FR    | 75 008                | 75008            | u
    postcode FR    | 96123                 | -                | -
    postcode GB    | GIR 0AA               | GIR 0AA          | v
    postcode GB    | ls14ab                | LS1 4AB          | v
    postcode GB    | LS14 AB               | LS1 4AB          | vu
    postcode GB    | EC1A 1HQ              | EC1A 1HQ         | v
    postcode GB    | CF1O 1EP              | -                | -
    postcode NL    | 1012AB                | 1012 AB          | v
    postcode CA    | K1A0B1                | K1A 0B1          | v
    postcode PL    | 00-950                | 00-950           | -
    postcode SE    | 114 55                | 11455            | u
    postcode JP    | 1540023               | 154-0023         | -
    postcode IE    | PARKING               | -                | -
    postcode CH DE | 10115                 | 10115            | -
    phone FR       | 01.99.00.12.34        | +33199001234     | v
    phone FR       | 01990 01234           | +33199001234     | vu
    phone FR       | 33 1 99 00 12 34      | +33199001234     | vu
    phone FR       | 06 92 12 34 56        | +262692123456    | v
    phone FR       | +49 30 1234 5678 901  | +493012345678901 | v
    phone FR       | 199001234             | -                | -
    phone IN       | 98765 43210           | +919876543210    | v
    phone CN       | 131 2345 6789         | +8613123456789   | v
    phone US       | 131 2345 6789         | -                | -
    phone US CN    | 131 2345 6789         | +8613123456789   | v
    phone US       | 1 800 555 0123        | +18005550123     | v
    phone US       | 783-555-0187          | +17835550187     | -
    phone US       | 7835550187            | +17835550187     | z
    phone AU       | 1300 123 456          | +611300123456    | v
    phone DE       | 030/1234567 10115     | -                | -
    date IN        | 25/01/2016            | 2016-01-25       | v
    date IN        | 5-1-16                | 2016-01-05       | v
    date IN        | 25012016              | 2016-01-25       | -
    date IN        | 2 5 0 1 2 0 1 6       | 2016-01-25       | u
    date IN        | 2501/2016             | 2016-01-25       | u
    date IN        | 250116                | 2016-01-25       | z
    date IN        | 2016-01-25            | 2016-01-25       | v
    date FR        | 29.02.2024            | 2024-02-29       | v
    date FR        | 29.02.2023            | -                | -
    date FR        | 06/23/1944            | -                | -
    date FR        | 1/1216                | -                | -
    date FR        | 14/07/89              | 1989-07-14       | v
    date FR        | 14/07/1789            | 1789-07-14       | vu
    date US        | 06/07/1944            | 1944-06-07       | v
    date FR US     | 06/07/1944            | 1944-07-06       | v
    date FR US     | 06/23/1944            | 1944-06-23       | v
    date JP        | 16/01/25              | 2016-01-25       | v
    amount IN      | 5,70,400/-            | 570400           | v
    amount IN      | Rs. 1,20,000          | 120000           | v
    amount IN      | ₹1200=                | 1200             | v
    amount IN      | 10,000                | 10000            | -
    amount IN      | 570,400               | 570400           | u
    amount IN      | 5,70,40               | -                | -
    amount US      | $1,250.50             | 1250.50          | v
    amount US      | 478.00                | 478.00           | v
    amount US      | 47800                 | 47800            | z
    amount US      | 1.250                 | 1250             | u
    amount DE      | 1.250                 | 1250             | -
    amount DE      | 1.250,- €             | 1250             | v
    amount DE      | 12,5                  | 12.50            | vu
    amount FR      | 1 250,50 euros        | 1250.50          | v
    amount FR      | 1250 ¤                | 1250             | v
    amount FR      | 12€50                 | 12.50            | v
    amount FR      | 250 € 75              | -                | -
    amount FR      | 478.00                | 478.00           | vu
    amount CH      | CHF 1'250.-           | 1250             | v
    amount SE      | 250 kr                | 250              | v
    amount KW      | 1.250                 | 1.250            | v
    amount         | 1.250,50              | 1250.50          | v
    amount         | 12,50                 | 12.50            | v
    amount         | 12.50                 | 12.50            | v
""")


@pytest.mark.parametrize(("rule", "text", "value", "flags"), WRITTEN)
def test_what_is_written(rule, text, value, flags):
    rule = compiled(rule)
    assert (read(rule.format, text) or "-") == value
    if match := rule.format.read(text):
        assert ("".join(f for f, on in zip("vuz", match[1:4], strict=True) if on) or "-") == flags
        assert rule.normalise(value) == rule.format.key(value)
        assert not rule.format.begins(" " + text)


@pytest.mark.parametrize(
    ("rule", "keyed", "value"),
    table("""
    zip         | 53045-1234                 | 53045
    phone       | (617) 555-0123 ext. 12     | 6175550123
    phone US    | 617-555-0123 x123          | +16175550123
    phone FR    | +33 (0)1 99 00 12 34       | +33199001234
    phone FR    | 33199001234                | +33199001234
    phone FR    | 442079460123               | +442079460123
    phone DE    | 4915123456789              | +4915123456789
    phone FR    | 131 2345 6789              | -
    phone DE    | 15123456789                | -
    postcode DE | D-10115                    | 10115
    postcode NL | NL-1012 AB                 | 1012 AB
    postcode LU | l-4750                     | 4750
    postcode DE | F-75009                    | -
    postcode US | 021101234                  | 02110-1234
    date FR     | 2016-01-05 00:00:00        | 2016-01-05
    date US     | 1/5/2016                   | 2016-01-05
    amount DE   | 1250.5                     | 1250.50
    amount DE   | 1,250.00                   | 1250.00
    amount US   | 478.0000                   | 478.00
    amount US   | -478                       | -478
    """),
)
def test_what_is_keyed(rule, keyed, value):
    assert (compiled(rule).format.value_of(keyed) or "-") == value


def test_amounts_are_compared_as_numbers():
    key = compiled("amount FR").normalise
    assert key("478.00") == key("478") == key("478,00 €") != key("47800")
    assert key("478,5") == key("478.50") != key("4785")


def test_a_pattern_is_compared_without_its_commas():
    rule = compiled(r"n=\d+,?\d+\.?\d")
    assert {rule.normalise(text) for text in ("1250", "1,250", "125.0")} == {"1250"}


def test_a_pattern_is_compared_with_its_sign():
    key = compiled(r"n=-?\d+").normalise
    assert key("-12") != key("12")


def test_spellings():
    days = {"05012016", "050116", "5012016", "50116", "0512016", "05116", "512016", "5116"}
    assert days | {"20160105"} <= set(compiled("date FR").format.spellings("05/01/2016"))
    assert compiled("amount FR").format.spellings("1 250,00") == ["1250", "125000"]
    assert compiled("amount FR").format.spellings("12.55") == ["1255"]
    assert {"0199001234", "33199001234"} <= set(compiled("phone FR").format.spellings("0199001234"))
    assert "9876543210" in compiled("phone IN").format.spellings("+919876543210")


@pytest.mark.parametrize(
    "pattern",
    [
        r"^\d{8}$|^\d{5}$",
        r"\A\d{8}\Z",
        r"(^\d{8}$)",
        r"\b\d{8}\b",
        r"\d{3}|\d{8}",
        r"(?x) \d{4} \d{4}  # two halves",
        r"(?!0000)\d{8}",
        r"(?=\d*3$)\d{8}",
        r"\d{8}(?<!0)",
        r"(\d)\d{3}\d{2}\d{2}(?:\1)?",
    ],
)
def test_a_pattern_is_for_the_whole_value(pattern):
    format = compiled(f"n={pattern}").format
    assert read(format, "17432483") == "17432483"
    assert not format.read("174324830")
    assert not format.begins("17432483A")


def test_every_kind_of_phone_number_in_every_region():
    abroad, styles, count = compiled("phone FR").format, phonenumbers.PhoneNumberFormat, 0
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        home = compiled(f"phone {region}").format
        for kind in phonenumbers.supported_types_for_region(region):
            number = phonenumbers.example_number_for_type(region, kind)
            value, national, international = (
                phonenumbers.format_number(number, style)
                for style in (styles.E164, styles.NATIONAL, styles.INTERNATIONAL)
            )
            for format, text in ((home, national), (home, international), (abroad, international)):
                assert read(format, text) == format.value_of(text) == value, (region, text)
                assert not format.read(text).unusual, (region, text)
            count += 1
    assert count > 1000


def test_every_countrys_postcodes():
    data = i18naddress.load_validation_data()
    examples = {c: d["zipex"].split(",") for c, d in data.items() if len(c) == 2 and "zip" in d}
    assert len(examples) > 150
    for country, codes in examples.items():
        rule = compiled(f"postcode {country}")
        for code in filter(lambda code: not strip_separators(code).isalpha(), codes):
            value = read(rule.format, code)
            assert strip_separators(value or "") == strip_separators(code), (country, code)
            assert value == code or code.isalnum(), (country, code)
            assert rule.format.value_of(strip_separators(code).lower()) == value
            assert sum(map(str.isdigit, code)) >= rule.min_digits


def test_dates_and_amounts_as_cldr_writes_them():
    draw = random.Random(0)
    for country in ["US", "IN", "CH", "HU", "KR", "AQ", *draw.sample(sorted(all_countries()), 20)]:
        locale = locales(country)[0]
        dates, amounts = compiled(f"date {country}").format, compiled(f"amount {country}").format
        for _ in range(5):
            day = date(1990, 1, 1) + timedelta(draw.randrange(12000))
            text = format_date(day, "short", locale).replace("\u200f", "").replace("\u202f", " ")
            assert read(dates, re.sub(r"\D+$", "", text)) == day.isoformat(), (country, text)
            value = f"{draw.randrange(10**7)}.{draw.randrange(10)}{draw.randrange(1, 10)}"
            text = format_decimal(value, locale=locale)
            assert amounts.key_of(text) == value, (country, text)


@pytest.mark.parametrize(
    ("kinds", "texts"),
    table("""
    amount         | 12500 EUR; 12500EUR; 12500 ¤; 12500 euros; $ 12500; EUR 12500; 12 500; 8001.-
    amount decimal | 12500,00; 478.00; 1,250
    decimal        | 3.14159; 12500 %; 42843.342
    date           | 12/05/2024; 1.5.24; 2024-05-12
    years          | 1914-1918
    phone          | 07700 900123; 030 12500; +91 98765 43210; (617) 555-0123; 01 99 00 12 34
    phone          | 0033 1 99 00 12 34; 030/12345678; 1-800-555-0123; 020 7946 0123
    row            | 21 22 23 24 25 26; 8 9 10 11 12
    iban           | DE89 3704 0044 0532 0130 00; DE89370400440532013000
    box            | PO BOX 44120; P.O. Box 44120; PO … 44120; BP 70; Postfach 12345; #44120
    -              | 12500; 17432483; 02110-1234; 02110 1234; 31/31/2024; 1 7 4 3 2 4 8 3; LS1 4AB
    """),
)
def test_rivals(kinds, texts):
    for text in texts.split("; "):
        found = [rival for rival in RIVALS.rivals if rival.read(text)]
        assert (" ".join(rival.kind for rival in found) or "-") == kinds, text
        assert all(reachable(format, text) for format in found and [RIVALS, *found])


def test_a_rule_is_not_its_own_rival():
    def kinds(rule):
        return {rival.kind for rival in parse_fields(rule)[0].rivals}

    every = kinds("zip")
    assert kinds(r"n=\d{5}") == set()
    assert kinds(FieldRule("n", r"\d{5}", check="luhn")) == every
    assert every - kinds("phone") == {"phone"}
    assert every - kinds(FieldRule("n", kind="date", countries="FR")) == {"date"}
    assert every - kinds(FieldRule("n", kind="amount")) == {"amount", "decimal"}
    assert every - kinds(FieldRule("n", r"[A-Z\d]{15,34}", check="iban")) == {"iban"}


EVERY_FORMAT = [compiled(rule) for rule in dict.fromkeys(row[0] for row in WRITTEN)]


@settings(max_examples=60)
@given(st.sampled_from(WRITTEN), st.randoms(use_true_random=False))
def test_whatever_is_read_can_be_reached_and_keyed(row, draw):
    characters = list(row[1])
    for _ in range(draw.randrange(3)):
        place = draw.randrange(len(characters))
        new = draw.choice([*string.digits, *" .,-/()+€AO…é²٣\0\n", "", ""])
        characters[place : place + draw.randrange(2)] = [new]
    text = "".join(characters)
    read(RIVALS, text)
    for rule in EVERY_FORMAT:
        if value := read(rule.format, text):
            key = rule.format.key(value)
            assert rule.format.key_of(value) == rule.format.key_of(key) == key
            assert rule.format.spellings(value)


def test_formats_go_to_another_process():
    for copy, rule in zip(pickle.loads(pickle.dumps(EVERY_FORMAT)), EVERY_FORMAT, strict=True):
        assert copy == rule
        assert all(copy.format.read(row[1]) == rule.format.read(row[1]) for row in WRITTEN)


def test_a_short_number_of_a_neighbour_is_no_national_one():
    us, canada = (FieldRule("phone", kind="phone", countries=[code]) for code in ("US", "CA"))
    assert parse_fields(us)[0].format.read("310-1234") is None
    assert parse_fields(canada)[0].format.read("310-1234").value == "+13101234"

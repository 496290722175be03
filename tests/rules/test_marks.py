"""Only what cannot change a value is left out. A ? marks a value that a person must look at."""

from datetime import date, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import FieldFilterError, FieldRule
from fieldfilter._decode.candidates import spans_of
from fieldfilter._evaluate.keyed_cells import cell_values
from fieldfilter._io.tables import NumberCell
from fieldfilter._read.search import search
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._rules.dates import is_date
from lines import lattice, line_of


def compiled(rule, **more):
    """From a built-in name, NAME=PATTERN, or a kind with its countries and its currency."""
    kind, *codes = rule.split()
    if "=" in rule or kind in ("zip", "customer_code"):
        return parse_fields(rule)[0]
    countries, currency = [c for c in codes if len(c) == 2], [c for c in codes if len(c) == 3]
    more["currency"] = currency[0] if currency else None
    return parse_fields(FieldRule("n", kind=kind, countries=countries, **more))[0]


def shown(rule, spans):
    matches = [span.match for span in sorted(spans, key=lambda span: span.left)]
    return " ".join(m.value + "?" * bool(m.ambiguous or rule.objection(m)) for m in matches)


def in_zone(rule, text):
    return shown(rule, search(lattice(text), rule.format, rule.gaps, in_zone=True))


def on_letter(rule, text):
    spans = spans_of(line_of(text), lattice(text), rule)
    return shown(rule, [span for span in spans if not span.gaps and not span.lookalikes])


def cases(table):
    """Each row has a rule, what its texts give, and the texts."""
    rows = ([cell.strip() for cell in row.split(" | ")] for row in table.strip().splitlines())
    return [
        (rule, text, value.strip("_")) for rule, value, texts in rows for text in texts.split("; ")
    ]


ANYWHERE = """
    amount US     | 125.50      | 125.50; $125.50.; 125 50/100; $125 … 50/100; 125.50-; -125.50-
    amount US     | -125.50     | -125.50; -$125.50; $-125.50; (125.50); ($125.50); $(125.50)
    amount US     | -125.50     | 125.50 CR; $125.50CR; 125.50 cr; CR 125.50
    amount US     | -125.50     | …: -125.50; …: (125.50)
    amount US     | 0.50        | $.50; $0.50
    amount US     | 125.00      | $125 XX/100; 125 NO/100
    amount US     | 1250.50     | $1,250.50; 1.250,50; 1,250,50; 1 2 5 0 . 5 0
    amount US     | 1235?       | $1.235
    amount US     | 125.50?     | $125 50
    amount US     | -125.50     | 125.50 (CR); $125.50 (credit); 125.50 C/R; MINUS 125.50
    amount US     | -125.50     | (-) 125.50; 125.50(-); (-$125.50); <125.50>; (125.50) CR
    amount US     | 125.50      | $*125.50; DR 125.50; $125·50
    amount US     | -0.50       | $-.50
    amount CH     | 0.50?       | Fr. -.50
    amount CH     | 1250.50     | Fr. 1`250.50; SFR 1'250.50
    amount SE     | 1250        | 1 250:-
    amount PL     | 125.50      | 125,50 zł; 125,50 ZL
    amount        | 1250500?    | 1250.500
    amount TN     | 1250500?    | 1.250.500
    amount KW     | 0.250       | KD .250
    amount USD    | 1235?       | $1.235
    amount USD    | 125.50      | USD $125.50; US $125.50
    amount USD    | 125.50?     | CAD $125.50
    amount CH     | 4658.76     | CHF 4'658.76; 4 658.76
    amount DE     | 1250.50     | 1 250,50; 1.250,50 €; 1.250€50
    amount DE     | 12500?      | 12,500 €
    amount DE     | -80.50      | -80,50 €
    amount FR     | 1250.50     | 1.250,50 EUR
    amount ZA     | 1250.50     | R1,250.50; R 1 250,50
    amount TN     | 12.500      | 12,500; 12.500; 12,5 TND
    amount KWD    | 1250.500    | 1,250.500
    amount KW     | 1250?       | 1,250
    amount IN     | 570400      | ¤ 5,70,400/-; 570,400/-; 5.70,400/-; 5,70400/-; Rs.570400 only
    amount IN     | -5?         | ¤5 CR
    amount IN     | -500?       | -500/-
    amount GBP    | 125.50      | £125.50; 125.50; 125.50 GBP; 125.50 pounds; 125.50 ¤
    amount GBP    | 125.50?     | $125.50; 125.50 €; EUR 125.50; ¤125.50; 125.50 DOLLARS
    amount CAD    | 125.50      | $125.50; C$125.50; $125.50 CAD
    amount CAD    | 125.50?     | US$125.50; $125.50 USD
    amount CL CLP | 12500       | $12,500; $12.500
    amount JPY    | 125.50?     | 125.50
    date GB       | 2025-02-27  | 27 FEB 2025; 27 February 2025; 27-FEB-25; 27FE82025; 27… FEB 2025
    date GB       | 2025-02-27  | 27TH OF FEB. 2025; FEB 27, 2025; 2025-FEB-27; 27 FEB '25; 27/2/25.
    date FR       | 2025-02-01  | 1er février 2025; 1 FEVRIER 2025; 1 FÉVR. 2025; 1 FEB 2025
    date DE       | 2025-03-03  | 3. März 2025; 3. MARZ 2025
    date ES       | 2017-07-08  | 8 de julio de 2017
    date FR       | _           | 3 JUI 2025; 27 … 2025; 30 FEB 2025; MAY 2012; 27 FEBX 2025
    date CA US    | 2024-06-07  | 06/07/24; 2024-06-07
    date ZA GB    | 2016-01-25  | 25/01/16
    date PY       | 2016-01-25  | 25/01/16
    date US       | 2025-06-03  | 3RD DAY OF JUNE, 2025; JUNE THE 3RD 2025; JUN-03-25; JUN 3, 25
    date US       | 2025-06-03  | JUN032025; 6-3-'25; TUESDAY, JUNE 3, 2025; TUE 6/3/25
    date US       | 2015-05-01? | MAY 1-15; MAY 1 - 15; MAY 1.15
    date DE       | 2025-03-03  | 3. MAERZ 2025; 3. Mrz 25; 3.III.2025; 3 III 2025
    date PL       | 2025-02-27? | 27.II.2025
    date TR       | 2025-05-03  | 3 MAYIS 2025
    date ES       | 2025-05-01  | 1º DE MAYO DE 2025
    date JP       | 2027-02-25? | 25 FEB 27
    date ZA       | 2016-01-25  | 25/01/2016; 2016/01/25
    date ZA       | 2016-01-05? | 05/01/2016
    date JP       | 2016-01-25  | 16/01/25
    date CA       | 2006-07-24? | 06/07/24
    count         | 1250        | 1250; 1,250; 1250.; 01250; 1 250
    count         | 1250?       | 1.250
    count DE      | 1250        | 1.250
    count         | _           | 12K; A12
    n=\\d{8}      | _           | HK12345678; 12345678A; 04/05/1961
    customer_code | _           | HK12345678
"""
IN_A_ZONE = """
    amount US     | 125.50      | 125-50; =125.50=; ▒ 125.50; :125.50/; … $125.50; 125.50/-…
    amount US     | 125.50      | 125-50/100
    amount US     | 0.50        | .50
    amount US     | -125.50     | - 125.50
    amount US     | 12550       | 1 2 5 5 0; -12550-; 12550.-
    amount US     | 125.50?     | 125 50; 125.50 …; … 125.50
    amount US     | 125130?     | 125 130
    amount US     | _           | 12K; 1.5M; 12/5; 12%; 125.50 130.50; (125.50
    amount US     | _           | 3.14159; ▒; -; 1,2500; 12B; 12S
    amount IN     | 2630000     | 26 30 000/-; 26,30,000/
    date GB       | 2022-08-07  | 7 8 2022; 782022; 0 7 0 8 2 2; … 07.08.2022:; ▒ 7/8/22
    date GB       | 2022-12-01  | 1 122022
    date GB       | 2022-02-11? | 1122022
    date US       | 2012-12-20? | … 122012; 12 2012
    date GB       | 2025-02-27  | 2 7 F E B 2 0 2 5
    date US       | 2022-12-20? | 122022; 1 2 2 0 2 2
    date US       | 2025-06-03  | JUN 3 25
    date GB       | 2025-01-11? | 1 1 1 25
    date GB       | 2025-01-01? | … 1 1 2025; DEZ 1 1 2025
    date GB       | 2025-05-10? | 1O MAY 2025
    date GB       | _           | Z2/3/25
    zip           | _           | PO BOX 30412; P.O. Box 30412; P.O. … 30412
    count         | 12          | -12-; =12=; 012; ▒12; … 12; 12:
    count         | 12?         | 12 …
    count         | 125?        | 12 5
    count         | _           | 1234.5; 12/5; .5; $12; 12%; NIL
    n=\\d{1,6}    | 125         | 1 2 5; 125.; -125-; $125; 125▒
    n=\\d{1,6}    | 125?        | 12 5; -125; 125…
    n=\\d{1,6}    | _           | 12K; 12B; 1234.5; 12/5; .5; 12-5; 12,5; 12…5
    n=\\d{6}      | 123456      | 12 34 56; 123-456; …: 123456 …
    n=\\d{6}      | _           | 123456 654321; 12/34/56; 1234.56
    postcode GB   | LS1 4AB     | LEEDS LS1 4AB.; L S 1 4 A B
    postcode GB   | _           | QLS1 4AB
    zip           | 02110       | MA 02110; 02110-1234
    phone US      | +16175550123 | TEL: 617,555,0123
"""
ON_A_LETTER = """
    amount US     | 125.50      | … ($125.50) …; … (125.50).; … $125.50 …; … 125.50 - …
    amount US     | -125.50     | … -125.50 …; …: ($125.50)
    amount US     | -125.50?    | … ($125.50); …-$125.50; $125.50 CREDIT CARD
    amount US     | 125.50?     | … - $125.50; $125-50; -$125.50 - …
    amount US     | 12?         | $12K; $12…; $12 million; $12 M
    amount US     | 1.50?       | $1.5 …
    amount US     | 3250.00?    | … 3 250.00
    amount US     | 20 30       | $20 … $30
    amount US     | _           | 12.50%; .50; 10-20; 125 50; (12)
    amount US     | 125?        | $125 1/2; $125:50; $125 MIL; $125 GRAND; $125 IN CREDIT
    amount US     | 125         | $125 12/05/2024
    amount US     | -125.50     | … (-$125.50) …; … (-$125.50)
    amount DE     | 80.50?      | 80,50 H; ./. 80,50; T€ 80,50
    amount FR     | 12?         | 12 EUROS 50
    amount USD    | 125.50?     | MX$125.50; $125.50 SGD; $125.50 (CAD); SEK 125.50; 125.50 ₽
    amount USD    | 125.50 5.00 | ALL $125.50 $5.00 DUE
    date US       | 2010-05-05? | MAY 5, 10 …
    date GB       | 2025-02-01 2025-02-03 | 1/2/2025-3/2/2025
    count         | 5?          | .5; 5 K; 5 MILLION; 5½
    n=\\d+\\.\\d\\d | 125.50?   | … -125.50; 125.50 CR
    date GB       | 2010-05-03? | 3 MAY 10 AM
    date GB       | _           | 782022; 3, 4, 2022
    n=\\d{1,6}    | 1234? 5?    | 1234.5
    n=\\d{8}      | 10511961?   | 04/10511961
    count         | 12? 5?      | 12/5
    n=\\d{4}      | 1914 1918   | 1914-1918; …1914 … 1918…
"""


@pytest.mark.parametrize(("rule", "text", "value"), cases(ANYWHERE) + cases(IN_A_ZONE))
def test_in_a_zone(rule, text, value):
    assert in_zone(compiled(rule), text) == value


@pytest.mark.parametrize(("rule", "text", "value"), cases(ANYWHERE) + cases(ON_A_LETTER))
def test_on_a_letter(rule, text, value):
    assert on_letter(compiled(rule), text) == value


@given(
    st.text("0123456789", min_size=1, max_size=3), st.sampled_from("KM./,…%("), st.integers(0, 99)
)
def test_no_mark_between_digits_is_dropped(head, mark, tail):
    text, joined = f"{head}{mark}{tail}", int(f"{head}{tail}")
    for rule in ("count", r"n=\d{1,6}", "amount US"):
        found = in_zone(compiled(rule), text)
        assert not found or found[-1] == "?" or not joined or Decimal(found) != joined


def test_a_code_with_a_check_may_be_written_in_any_groups():
    (rule,) = parse_fields(FieldRule("n", r"\d{13,19}", check="luhn"))
    assert in_zone(rule, "4111 1111.1111/1111") == "4111111111111111"


def test_limits_settle_the_century():
    today = date.today()
    past, soon = today - timedelta(40), today + timedelta(40)
    past, soon = past.replace(day=1), soon.replace(day=1)
    born, ahead = compiled("date GB", max="today"), today.year + 5
    assert in_zone(born, f"21/11/{ahead % 100}") == f"{ahead - 100}-11-21"
    assert in_zone(born, f"{past:%d/%m/%y}") == str(past)
    assert in_zone(born, f"{soon:%d/%m/%y}") == f"{soon.replace(year=soon.year - 100)}?"
    assert in_zone(born, f"21/11/{ahead}") == f"{ahead}-11-21?"
    assert in_zone(compiled("date GB", min="today"), "21/11/75") == "2075-11-21"


def test_objections():
    def objection(rule, text, **more):
        rule = compiled(rule, **more)
        return rule.objection(rule.format.read(text))

    assert objection("count", "999", min=0, max=999) is None
    assert objection("count", "1000", max=999) == ("out_of_range", ("max", "999"))
    assert objection("amount", "-0.10", min=0) == ("out_of_range", ("min", "0"))
    assert objection("amount", "0.10", max=0.1) is None
    assert objection("amount GBP", "$1") == ("other_currency", ("GBP",))
    assert objection("count", "3", values=["4"]).code == "not_listed"
    assert objection("count", "3", check="luhn").code == "check_failed"


@pytest.mark.parametrize(
    ("rule", "cell", "key"),
    [
        ("amount US", NumberCell("254.125"), "254.13"),
        ("amount DE", NumberCell("-1.5"), "-1.5"),
        ("amount TN", NumberCell("254.125"), "254.125"),
        ("amount TN", "12,5", "12.5"),
        ("amount TN", "12500", "12500"),
        ("amount US", "-12.50", "-12.5"),
        ("amount US", "1,012.50-", "-1012.5"),
        ("amount US", "($12.00)", "-12"),
        ("amount US", "$1,012.50-", "-1012.5"),
        ("amount US", "+12.50", "12.5"),
        ("amount US", "$125⁵⁰", "125.5"),
        ("date US", "2/27/2025 12:00:00 AM", "20250227"),
        ("date GB", "2025-02-27T14:30:00Z", "20250227"),
        ("date GB", "Thu 27/2/25", "20250227"),
        ("date HU", "2025. 02. 27.", "20250227"),
        ("date ES", "1º de mayo de 2025", "20250501"),
        ("count", NumberCell("12.000"), "12"),
        ("count", "1,200.00", "1200"),
        ("count", "007", "7"),
        ("date GB", "8 Jul 2017", "20170708"),
        ("date US", "Saturday, July 8, 2017", "20170708"),
        ("choice", "Water_Damage", "water damage"),
        ("choice", "Fire, THEFT; none", "fire theft none"),
    ],
)
def test_a_keyed_cell(rule, cell, key):
    rule = compiled(rule)
    assert " ".join(map(rule.normalise, cell_values(cell, rule))) == key


@pytest.mark.parametrize(
    ("rule", "cell", "cause"),
    [
        ("amount US", "254.125", "may be 254125 or another value"),
        ("date ZA", "25/01/16", "may be 2025-01-16 or another value; .*year-month-day"),
        (r"n=\d{1,6}", NumberCell("1234.5"), "decimals"),
        ("count", NumberCell("1.125"), "decimals"),
    ],
)
def test_a_keyed_cell_that_may_be_another_value_is_refused(rule, cell, cause):
    with pytest.raises(FieldFilterError, match=cause):
        cell_values(cell, compiled(rule))


def test_a_keyed_number_loses_no_mark_that_changes_it():
    assert not any(map(compiled(r"n=\d{1,6}").fits_loosely, ["1234.5", "12/5", "-12", ".5"]))


def test_which_keyed_texts_are_dates():
    assert all(map(is_date, ["8 Jul 2017", "8-Jul-17", "8 juillet 2017", "2017-07-08 00:00:00"]))
    assert not any(map(is_date, ["08072017", "12.50", "AB-12-2017", "31/31/2017", "Jul 2017"]))

"""What a spreadsheet does to keyed values is undone where that is sure, and else is named."""

from datetime import datetime

import openpyxl
import pytest

from fieldfilter import Field, FieldFilterError, FieldRule
from fieldfilter._evaluate.truth import judge, read_truth
from fieldfilter._rules.compiled import parse_fields

MOBILE = FieldRule("n", kind="phone", countries=["DE"])
CARD = FieldRule("n", r"\d{16}", check="luhn")
CODE = FieldRule("n", r"\d{8}")


def date(country):
    return FieldRule("n", kind="date", countries=[country])


def amount(country):
    return FieldRule("n", kind="amount", countries=[country])


def truth_of(folder, rule, rows, number_format=None):
    """From a CSV, or with a number format, from a workbook."""
    (folder / "a.png").touch()
    table, rows = folder / "keyed", [["image", "n"], *rows]
    if number_format is None:
        table.write_text("\n".join("\t".join(row) for row in rows))
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.active["B2"].number_format = number_format
        book.save(table)
    return read_truth([folder / "a.png"], table, parse_fields([rule]))


@pytest.mark.parametrize(
    ("rule", "cell", "number_format", "found"),
    [
        (MOBILE, "0151 23456789", None, "+4915123456789"),
        (MOBILE, 4915123456789, "0", "+4915123456789"),
        (CARD, "4111111111111111", "@", "4111111111111111"),
        (date("DE"), "05.01.2016", None, "2016-01-05"),
        (date("DE"), "25-Jan-2016", None, "2016-01-25"),
        (amount("DE"), 254.125, "0.00", "254.13"),
        (date("US"), "1/5/2016", None, "2016-01-05"),
        (date("FR"), "2016-01-05", None, "2016-01-05"),
        (date("FR"), "2016-01-05 00:00:00", None, "2016-01-05"),
        (date("US"), datetime(2010, 12, 19), "dd/mm/yy", "2010-12-19"),
        (amount("DE"), "1.250,50 €", None, "1250.50"),
        (amount("DE"), "1.250", None, "1250"),
        (amount("DE"), "1250.50", None, "1250.50"),
        (amount("DE"), 1250.5, "General", "1250.50"),
        (amount("US"), "$1,250.00", None, "1250"),
        (amount("US"), 478, "General", "478.00"),
        (amount("IN"), "1,25,000/-", None, "125000"),
        (amount("FR"), 1250, '#,##0.00" €"', "1250.00"),
    ],
)
def test_a_keyed_value_is_the_one_that_is_read(tmp_path, caplog, rule, cell, number_format, found):
    (item,) = truth_of(tmp_path, rule, [["a.png", cell]], number_format).items
    assert judge([Field("n", found)], item.fields, parse_fields([rule])) == ([True], [])
    assert not caplog.text


@pytest.mark.parametrize(
    ("rule", "cell", "number_format", "cause"),
    [
        (MOBILE, "15123456789", None, "leading zero"),
        (MOBILE, 15123456789, "0", "leading zero"),
        (CARD, "4111111111111110", None, "rounded"),
        (CARD, 4111111111111110, "0", "rounded"),
        (CODE, "=C2", "General", "no saved result"),
        (CODE, "#REF!", None, "#REF!"),
        (date("DE"), "########", None, "#"),
        (date("DE"), "1/25/2016", None, "another order"),
        (date("US"), "25.01.2016", None, "another order"),
        (date("DE"), 42394, "General", "year-month-day"),
    ],
)
def test_a_spoilt_value_is_refused(tmp_path, rule, cell, number_format, cause):
    with pytest.raises(FieldFilterError, match=f" 2, n: .*{cause}"):
        truth_of(tmp_path, rule, [["a.png", cell]], number_format)


@pytest.mark.parametrize("number_format", [None, "@"])
def test_a_footer_is_no_scan_and_has_lost_no_zeros(tmp_path, number_format):
    rows = [["a.png", "12345678"], ["Total", "2"], ["Total général", "2"]]
    truth = truth_of(tmp_path, CODE, rows, number_format)
    assert (len(truth.items), truth.errors) == (1, [])
    with pytest.raises(FieldFilterError, match=r"keyed: \w+ 3: values, but no image.*totals"):
        truth_of(tmp_path, CODE, [rows[0], ["", "2"]], number_format)


def test_a_scan_that_is_absent_is_no_footer(tmp_path):
    rows = [[name, "12345678"] for name in ("smith", "a.png", "scan7", "b.png")]
    assert len(truth_of(tmp_path, CODE, rows).errors) == 3

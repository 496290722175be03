"""Lists of the values that exist, as people save them."""

import io

import openpyxl
import pytest

from fieldfilter import FieldFilterError, FieldRule
from fieldfilter._rules import lists
from fieldfilter._rules.compiled import parse_fields

CODES = {"00529053", "17432485"}


def workbook(*rows, number_format="General"):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on a sheet of their own"])
    sheet = book.create_sheet("Customers")
    for row in rows:
        sheet.append(row)
    sheet.cell(2, 1).number_format = number_format
    book.save(content)
    return content.getvalue()


def load(path, content, **rule):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rule = rule or {"pattern": r"\d{8}"}
    return parse_fields([FieldRule("customer", values=path, **rule)])[0].listed.keys


@pytest.mark.parametrize(
    "content",
    [
        "00529053\n17432485",
        "\n 00529053 \r\n\r\n1743 2485\r\n",
        "00529053\r17432485\r",
        "Code\r\n00529053\r\n17432485\r\n".encode("utf-16"),
        "Clients 2024;;\n;;\nN°;Nom;Code\n1;Müller, A;00529053\n2;Noël;17432485\n".encode("cp1252"),
        'name,customer,order\n"Lee,\nAnn",00529053,11111111\nKim,17432485,22222222\n',
        "Customer\tNumber\nLee\t00529053\nKim\t17432485\nTotal\t\n".encode("utf-8-sig"),
        'sep=;\n="00529053";a\n\'17432485;b\n',
        'code\n00529053\n"17,432,485"\n',
        "name,code\nLee,00529053\nKim,17432485\nTotal,2\n",
        "name,code\nLee,00529053\nKim,17432485\nAantal,2\n",
        "code,since\n00529053,2002-01-15\n17432485,2020-03-01\n",
        "Customer,\n\nrow,code\n1,00529053\n2,17432485\n",
        '"Our customers\ncode,name\n00529053,Lee\n17432485,Kim\n',
        pytest.param(workbook(["code"], [529053], [17432485], number_format="0" * 8), id="xlsx"),
    ],
)
def test_a_list_as_it_is_saved(tmp_path, caplog, content):
    assert load(tmp_path / "list.csv", content) == CODES
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("17432485\n529053\n", "line 2: '529053' .* leading zeros"),
        ("code;name\n529053;Lee\n17432485;Kim\n", "line 2: '529053' .* leading zeros"),
        ("code\n529053\n", "leading zeros"),
        ("17432485.0\n2355808.0\n", "line 2: '2355808' .* leading zeros"),
        ("17432485\n1.74E+07\n", "rounded"),
        ("", "empty"),
        ("Lee\nKim\n", "no value fits"),
        ("a,b\n00529053,17432485\n", "columns 1 and 2 .* head the right one 'customer'"),
        ('00529053,"Lee\n17432485,Kim\n', "quote"),
        (b"PK\x03\x04\x14\x00\x06\x00", "save it as .xlsx or CSV"),
        ("customer,since\n191734,2002-01-15\n2355808,2020-03-01\n", "line 2: '191734' .* zeros"),
        ("id,since\n191734,2002-01-15\n2355808,2020-03-01\n", "line 2: '191734' .* zeros"),
        ("customer,since\nLee,2002-01-15\n", "no value fits"),
        ("customer,order\n123456789,17432485\n", "no value fits"),
        ("17432485\n#REF!\n", "line 2: .* #REF!"),
        pytest.param(workbook(["17432485"], ["=A1+1"]), "row 2: .*no saved result", id="formula"),
    ],
)
def test_a_list_that_cannot_be_used_says_why(tmp_path, content, cause):
    with pytest.raises(FieldFilterError, match=rf"list\.csv.*{cause}"):
        load(tmp_path / "list.csv", content)


def test_what_does_not_fit_is_not_left_out_in_silence(tmp_path, caplog):
    assert load(tmp_path / "list.txt", "00529053\n17432485\n174324851\n") == CODES
    assert "1 value(s) do not fit the field and are left out, such as '174324851'" in caplog.text
    load(tmp_path / "list.txt", "17432483\n", pattern=r"\d{8}", check="luhn")
    assert "fail its check" in caplog.text


def test_phones_and_postcodes_are_listed_in_any_spelling(tmp_path):
    listed = load(
        tmp_path / "a", "01 99 00 12 34\n+44 (0)20 7946 0123", kind="phone", countries="FR"
    )
    assert listed == {"+33199001234", "+442079460123"}
    rule = FieldRule("zip", kind="postcode", countries="US", values=["02110"])
    assert [parse_fields(rule)[0].admits(code) for code in ("02110-1234", "02111")] == [True, False]


def test_a_zip_plus_four_covers_its_zip_code():
    us = {"kind": "postcode", "countries": "US"}
    listed, ignoring = parse_fields(
        [FieldRule("a", **us, values=["53045-1234"]), FieldRule("b", **us, ignore=["53045-1234"])]
    )
    for key, covered in [("53045", True), ("530451234", True), ("530459999", False)]:
        assert listed.is_listed(key) is ignoring.ignores(key) is covered


def test_a_mobile_that_lost_its_zero_is_not_from_abroad(tmp_path):
    with pytest.raises(FieldFilterError, match=r"line 2: '15123456789' .* leading zeros"):
        load(tmp_path / "a", "+16175550123\n15123456789", kind="phone", countries="DE")


def test_dates_and_amounts_in_a_list(tmp_path):
    assert load(tmp_path / "a", "12,50\n7,00", kind="amount", countries="DE") == {"12.5", "7"}
    assert load(tmp_path / "a", "1;25.01.2016", kind="date", countries="DE") == {"20160125"}
    assert load(tmp_path / "a", "Ann;2\nBob;3\nTotal;5", kind="count") == {"2", "3"}
    with pytest.raises(FieldFilterError, match=r"line 2: .* another order"):
        load(tmp_path / "a", "05/04/1961\n01/25/2016", kind="date", countries="GB")


def test_long_codes_that_a_spreadsheet_rounded(tmp_path, caplog):
    path, cards = tmp_path / "cards.csv", {"pattern": r"\d{16}"}
    with pytest.raises(FieldFilterError, match=r"line 1: .* rounded"):
        load(path, "4111111111111110", check="luhn", **cards)
    rounded = "4111111111111110\n4012888888881880\n5555555555554440\n"
    with pytest.raises(FieldFilterError, match=r"line 1: .* rounded"):
        load(path, rounded, **cards)
    assert len(load(path, "5105105105105100", check="luhn", **cards)) == 1
    assert len(load(path, "4111111111111111\n5105105105105100", **cards)) == 2
    assert len(load(path, "'" + rounded, **cards)) == 3
    assert not caplog.text
    load(path, "4111111111111110", **cards)
    assert "may have been rounded" in caplog.text


def test_an_unchanged_list_is_kept(tmp_path):
    def listed(pattern=r"\d{8}", **more):
        return parse_fields(FieldRule("n", pattern, values=tmp_path / "a", **more))[0].listed

    (tmp_path / "a").write_text("00529053\n1743248X")
    first = listed()
    assert listed(min_confidence=0.9) is first
    assert listed(r"\d{7}[\dX]").keys == {"00529053", "1743248X"}
    (tmp_path / "a").write_text("00529053\n17432485")
    assert listed().keys == CODES


def test_too_long_a_list_is_refused(tmp_path):
    with pytest.raises(FieldFilterError, match="more than 5,000,000 rows"):
        load(tmp_path / "a", "1\n" * (lists.MAX_VALUES + 2))
    with pytest.raises(FieldFilterError, match="more than 5,000,000"):
        parse_fields(FieldRule("zip", values=range(lists.MAX_VALUES + 1)))


def test_what_a_list_says_of_a_value():
    plain, rule = parse_fields(["zip", FieldRule("n", r"\d{3}", values=range(100, 150))])
    assert (plain.is_listed("12345"), plain.passes_check("12345")) == (None, None)
    assert (plain.list_density, plain.listed_neighbours("12345")) == (0, 0)
    assert rule.list_density == 0.05
    assert rule.listed_neighbours("123") == 13 / 27
    assert rule.listed_neighbours("153") == 5 / 27


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("4111111111111111", None),
        ("Lee", None),
        ("12", None),
        ("4111111111111110", "rounded"),
        ("4.11E+15", "rounded"),
        ("411111111111111", "leading zeros"),
        ("2026-01-02 00:00:00", "made the date"),
        ("=B2&C2", "no saved result"),
    ],
)
def test_what_a_spreadsheet_did_to_a_cell(cell, cause):
    fault = parse_fields(FieldRule("card", r"\d{16}", check="luhn"))[0].fault(cell)
    assert fault is None if cause is None else cause in fault


def test_numbers_in_a_collection_have_lost_their_zeros():
    assert parse_fields(FieldRule("zip", values=[75009]))[0].admits("75009")
    with pytest.raises(FieldFilterError, match="leading zeros"):
        parse_fields([FieldRule("zip", values=[2110])])

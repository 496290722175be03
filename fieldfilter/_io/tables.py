"""The rows of a CSV file or an Excel workbook, as text."""

import csv
import io
import logging
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._io.files import decode_text, read_limited
from fieldfilter._io.pages.metadata import quietly

log = logging.getLogger("fieldfilter")

NumberedRows = Iterator[tuple[int, list[str]]]  # counted from 1, as an editor shows them

MAX_BYTES = 256 * 2**20
MAX_ROWS = 2**20  # as many as Excel holds
EXACT_DIGITS = 15  # a spreadsheet rounds a longer number
_TOP_ROWS = 200
_ROWS_AT_ONCE = 512
_SEPARATORS = "\t;,|"
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_STRICT = b"purl.oclc.org/ooxml"  # its namespace, in which openpyxl finds no sheet
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)  # a control character, or a _
_LAST_SPACES = re.compile(r" (?<!  ) *+(?=[\r\n]|\Z)")
_RAISED_CENTS = re.compile("(?<=[0-9])(?=[⁰¹²³⁴-⁹]{2})")
_LINE_END = re.compile(r"\r\n?|\n")


class NumberCell(str):
    """A workbook's number. Its point is the decimal mark in any country, and it has no groups."""

    __slots__ = ()


class Table(NamedTuple):
    """One way to read a file: a sheet of a workbook, or a text split at one separator."""

    sheet: str | None
    top: list[list[str]]  # the first rows, by which to choose a table and the row to start at
    rows: Callable[[int], NumberedRows]  # from this index in `top` to the end

    @property
    def unit(self) -> str:
        return "line" if self.sheet is None else "row"


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip()).casefold()


def plain(cell: str) -> str:
    """Without what a spreadsheet adds to keep a cell text."""
    if isinstance(cell, NumberCell):
        return cell
    # NFKC would lower raised cents into the digits before them.
    text = unicodedata.normalize("NFKC", _RAISED_CENTS.sub(".", cell)).strip()
    return re.sub(r'^="(.*)"$', r"\1", text).removeprefix("'")


def read_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """A keyed table from its header down: each row that is not empty, after where it is."""
    content = read_limited(path, MAX_BYTES)
    try:
        tables = read_tables(content)
        headed = [
            (start, table)
            for table in tables
            for start, cells in enumerate(table.top)
            if len(cells) > 1 and "image" in map(column_key, cells)
        ]
        if not headed:
            wanted = "a column `image` and a column per field"
            raise FieldFilterError(
                f"no sheet has {wanted}"
                if content.startswith(_ZIP)
                else f"no header with {wanted}; is it saved as CSV or .xlsx?"
            )
        del content
        start, table = headed[0] if headed[0][1].sheet else min(headed, key=lambda pair: pair[0])
        warn_of_other_sheets(path, table, [other for _, other in headed])
        for number, cells in table.rows(start):
            if any(map(str.strip, cells)):
                yield f"{table.unit} {number}", cells
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from error


def warn_of_other_sheets(path: Path, chosen: Table, fitting: Sequence[Table]) -> None:
    if unread := [table.sheet for table in fitting if table.sheet != chosen.sheet]:
        log.warning("%s: only the sheet %r is read, and not %r", path, chosen.sheet, unread[0])


def read_tables(content: bytes, max_rows: int = MAX_ROWS) -> list[Table]:
    """Every way to read a file. Rows are made one by one, to spare memory."""
    if content.startswith(_OLD_EXCEL):
        raise FieldFilterError("an old or encrypted workbook; save it as .xlsx or CSV")
    if content.startswith(_ZIP):
        return _sheets(content)
    text = decode_text(content)
    if max(text.count("\n"), text.count("\r")) > max_rows:
        raise _too_long(max_rows)
    content = _LAST_SPACES.sub("", text).encode()
    top = list(islice(_lines(content), _TOP_ROWS))
    with _as_csv():
        # Each line starts afresh, so that a stray quote in a title hides nothing.
        return [
            Table(
                None,
                [next(_split(top[start:], separator)) for start in range(len(top))],
                partial(_csv_rows, content, separator),
            )
            for separator in _SEPARATORS
        ]


def _too_long(max_rows: int) -> FieldFilterError:
    return FieldFilterError(f"more than {max_rows:,} rows; keep only those that are needed")


@contextmanager
def _as_csv() -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise FieldFilterError(f"not a CSV table; is a quote missing? ({error})") from error


def _split(lines: Any, separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _lines(content: bytes) -> Iterator[str]:
    """From UTF-8, since StringIO takes four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _csv_rows(content: bytes, separator: str, start: int) -> NumberedRows:
    rows = _split(islice(_lines(content), start, None), separator, strict=True)
    with _as_csv():
        yield from ((start + rows.line_num, cells) for cells in rows)  # a cell may span lines


@contextmanager
def _as_workbook() -> Iterator[None]:
    """Never across a yield."""
    try:
        with quietly():
            yield
    except FieldFilterError:
        raise
    except Exception as error:  # zip, XML and openpyxl each raise their own
        raise FieldFilterError(
            f"not an .xlsx workbook, or damaged ({describe(error)}); save it as .xlsx or CSV"
        ) from error


def _sheets(content: bytes) -> list[Table]:
    """The visible ones."""
    import openpyxl  # slow to load

    @cache
    def book(results: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=results)

    with _as_workbook():
        archive = zipfile.ZipFile(io.BytesIO(content))
        parts = archive.infolist()
        if sum(part.file_size for part in parts if "media/" not in part.filename) > MAX_BYTES:
            raise FieldFilterError(f"unpacks to over {MAX_BYTES // 2**20} MB; save it as CSV")
        if "_rels/.rels" in archive.namelist() and _STRICT in archive.read("_rels/.rels"):
            raise FieldFilterError("a Strict Open XML workbook; save it as a plain .xlsx or CSV")
        titles = [sheet.title for sheet in book(False).worksheets if sheet.sheet_state == "visible"]
    sheets = {title: partial(_sheet_rows, book, title) for title in titles}
    return [
        Table(title, [cells for _, cells in islice(rows(0), _TOP_ROWS)], rows)
        for title, rows in sheets.items()
    ]


def _sheet_rows(book: Callable[[bool], Any], title: str, start: int) -> NumberedRows:
    rows = enumerate(_shown_rows(book, title, start), start + 1)
    for _ in range(MAX_ROWS // _ROWS_AT_ONCE + 1):
        with _as_workbook():
            batch = list(islice(rows, _ROWS_AT_ONCE))
        if not batch:
            return
        yield from batch
    raise _too_long(MAX_ROWS)


def _shown_rows(book: Callable[[bool], Any], title: str, start: int) -> Iterator[list[str]]:
    """openpyxl gives either formulas or their results, so a sheet with formulas is read twice."""

    def cells(results: bool, first: int) -> Iterator[Any]:
        sheet = book(results)[title]
        sheet.reset_dimensions()  # some programs state them wrongly
        return islice(sheet.iter_rows(), first, None)

    results = None
    for index, row in enumerate(cells(False, start), start):
        if results is None and any(cell.data_type == "f" for cell in row):
            results = cells(True, index)
        yield list(map(_shown, row) if results is None else map(_result, row, next(results)))


def _result(cell: Any, result: Any) -> str:
    """A formula with no saved result stays a formula, so that it is not taken for a blank."""
    if cell.data_type == "f" and result.value is None and result.data_type == "n":
        return cell.value if isinstance(cell.value, str) else "="
    return _shown(result)


def _shown(cell: Any) -> str:
    """A number has the zeros that its format shows, such as a ZIP code's "00000"."""
    value = cell.value
    if type(value) not in (int, float):
        text = "" if value is None else str(value)
        return _LINE_END.sub("\n", _ESCAPED.sub(lambda code: chr(int(code[1], 16)), text))
    if abs(value) >= 10**EXACT_DIGITS:
        return f"{value:E}"
    # Without literals, colours and conditions. A format may have cases: take the shortest.
    form = re.sub(r'"[^"]*"|[\\_*].|\[[^]]*]', "", cell.number_format or "")
    cases = [case for case in form.split(";") if "0" in case]
    whole, _, decimals = min(cases, key=len, default="").partition(".")
    places = len(re.findall("[0#]", whole.lstrip("#,? ()-")))
    digits, _, fraction = f"{Decimal(f'{value:.{EXACT_DIGITS}g}'):f}".partition(".")
    fraction = fraction.ljust(decimals.count("0"), "0")
    return NumberCell(digits.zfill(places + (value < 0)) + (f".{fraction}" if fraction else ""))

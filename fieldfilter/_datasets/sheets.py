"""The rows of a CSV file or an Excel workbook, as text, from the header down."""

import csv
import io
import logging
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

from fieldfilter._datasets.problems import MAX_LABEL_BYTES
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._files import decode_text, read_limited
from fieldfilter._pages.metadata import quietly

log = logging.getLogger("fieldfilter")

Row = tuple[str, list[str]]  # where it is, such as "line 3", and its cells

MAX_ROWS = 2**20  # as many as Excel holds
_TITLE_ROWS = 100  # how far down the header is looked for
_ROWS_AT_ONCE = 512
_EXACT_DIGITS = 15  # a spreadsheet rounds a longer number
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_TOO_LONG = f"more than {MAX_ROWS:,} rows; keep those about these scans"


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip()).casefold()


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and "image" in map(column_key, cells)


def read_rows(path: Path) -> Iterator[Row]:
    """Those that are not empty, a header first. They are made one by one, to spare memory."""
    content = read_limited(path, MAX_LABEL_BYTES)
    if content.startswith(_OLD_EXCEL):
        raise FieldFilterError(f"{path}: an old or encrypted workbook; save it as .xlsx or CSV")
    rows = (
        _workbook_rows(path, content)
        if content.startswith(_ZIP)
        else _csv_rows(decode_text(content))
    )
    del content
    try:
        yield from (row for row in rows if any(map(str.strip, row[1])))
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from error


def _lines(text: str) -> Iterator[str]:
    for line in re.finditer(r"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)", text):
        yield line[1].rstrip(" ") + "\n"


def _csv_rows(text: str) -> Iterator[Row]:
    """The header sets the separator."""
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise FieldFilterError(_TOO_LONG)
    top = list(islice(_lines(text), _TITLE_ROWS))
    try:
        for start, separator in product(range(len(top)), ",;\t|"):
            if _is_header(
                next(csv.reader(top[start:], delimiter=separator, skipinitialspace=True))
            ):
                lines = islice(_lines(text), start, None)
                rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
                yield from ((f"line {start + rows.line_num}", row) for row in rows)
                return
    except csv.Error as error:
        raise FieldFilterError(f"not a CSV table; is a quote missing? ({error})") from error
    raise FieldFilterError(
        "no header with a column `image` and a column per field; is it saved as CSV or .xlsx?"
    )


def _workbook_rows(path: Path, content: bytes) -> Iterator[Row]:
    """Those of the first visible sheet that has a header."""
    import openpyxl  # slow to load

    try:
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(part.file_size for part in parts if "media/" not in part.filename) > MAX_LABEL_BYTES:
            raise FieldFilterError(f"unpacks to over {MAX_LABEL_BYTES // 2**20} MB; save it as CSV")
        with quietly():
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        tables = {
            sheet.title: rows
            for sheet in book.worksheets
            if sheet.sheet_state == "visible" and (rows := _from_header(sheet))
        }
        if not tables:
            raise FieldFilterError("no sheet has a column `image` and a column per field")
        first, *others = tables
        if others:
            log.warning("%s: only the sheet %r is read, and not %r", path, first, others[0])
        yield from tables[first]
    except FieldFilterError:
        raise
    except Exception as error:  # zip, XML and openpyxl each raise their own
        raise FieldFilterError(
            f"not an .xlsx workbook, or damaged ({describe(error)}); save it as .xlsx or CSV"
        ) from error


def _from_header(sheet: Any) -> Iterator[Row] | None:
    rows = _sheet_rows(sheet)
    header = next((row for row in islice(rows, _TITLE_ROWS) if _is_header(row[1])), None)
    return chain([header], rows) if header else None


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows = enumerate(sheet.iter_rows(), 1)
    for _ in range(MAX_ROWS // _ROWS_AT_ONCE + 1):
        with quietly():  # never across a yield
            batch = [(f"row {n}", list(map(_shown, row))) for n, row in islice(rows, _ROWS_AT_ONCE)]
        if not batch:
            return
        yield from batch
    raise FieldFilterError(_TOO_LONG)


def _shown(cell: Any) -> str:
    """A number has the zeros that its format shows, such as a ZIP code's "00000"."""
    value = cell.value
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    if abs(value) >= 10**_EXACT_DIGITS:
        return f"{value:E}"
    # Without literals, colours and conditions. A format may have cases: take the shortest.
    form = re.sub(r'"[^"]*"|[\\_*].|\[[^]]*]', "", cell.number_format or "")
    cases = [case for case in form.split(";") if "0" in case]
    whole, _, decimals = min(cases, key=len, default="").partition(".")
    places = len(re.findall("[0#]", whole.lstrip("#,? ()-")))
    digits, _, fraction = f"{value:.{_EXACT_DIGITS}g}".partition(".")
    fraction = fraction.ljust(decimals.count("0"), "0")
    return digits.zfill(places) + (f".{fraction}" if fraction else "")

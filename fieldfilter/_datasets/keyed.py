"""Read the values that operators keyed, as a spreadsheet saves them."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from fieldfilter._datasets.names import ScanIndex
from fieldfilter._datasets.problems import MAX_LABEL_BYTES, raise_problems
from fieldfilter._errors import FieldFilterError
from fieldfilter._fields.syntax import Syntax, bare
from fieldfilter._files import read_text

log = logging.getLogger("fieldfilter")

EATEN_ZERO = "a spreadsheet has probably dropped a leading zero; format the column as text"
_NOT_FIELDS = "image", "page", "writer"
_ABSENT = "", "-", "n/a", "na", "#n/a", "null", "none", "nan"


@dataclass
class KeyedScan:
    path: Path
    index: int | None  # None where the rows are about the whole file
    writer: str | None = None
    values: list[tuple[str, str]] = field(default_factory=list)  # (field, value)


@dataclass(frozen=True)
class Keyed:
    fields: list[str]
    scans: list[KeyedScan]
    unmatched: list[str]  # image names that are not among the scans


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip()).casefold()


def read_keyed(path: Path, scans: Iterable[str], syntaxes: Sequence[Syntax] | None) -> Keyed:
    """The columns of `syntaxes`, or every column where there are none to go by."""
    (_, header), *rows = _table(path)
    keys = [column_key(name) for name in header]
    known = {column_key(syntax.name): syntax for syntax in syntaxes or ()}
    columns = {
        position: known[key].name if key in known else header[position].strip()
        for position, key in enumerate(keys)
        if key and key not in _NOT_FIELDS and (key in known or syntaxes is None)
    }
    problems = [f"two columns are named {key!r}" for key in _NOT_FIELDS if keys.count(key) > 1]
    if not columns:
        wanted = f" named {' or '.join(known)}" if known else ""
        problems.append(f"no column of values{wanted}; the header has {', '.join(header)}")

    index = ScanIndex(scans)
    keyed: dict[tuple[Path, int | None], KeyedScan] = {}
    unmatched = []
    for line, row in rows:
        cells = dict(zip(keys, row, strict=False))
        if column_key(cells.get("image", "")) == "image":
            continue  # the header again, where two exports were joined
        values = []
        for position, name in columns.items():
            try:
                cell = row[position] if position < len(row) else ""
                if value := _value(cell, known.get(keys[position]), f"{path}, line {line}"):
                    values.append((name, value))
            except FieldFilterError as error:
                problems.append(f"line {line}, {name}: {error}")
        try:
            if any(cell.strip() for cell in row[len(header) :]):
                raise FieldFilterError("more cells than the header has; is a quote missing?")
            image, page = cells.get("image", "").strip(), _page(cells.get("page", ""))
            if not image:
                if values:
                    raise FieldFilterError("values, but no image")
            elif scan := index.find(image) or index.find(image.removeprefix("'")):
                entry = keyed.setdefault((scan, page), KeyedScan(scan, page))
                entry.writer = entry.writer or cells.get("writer", "").strip() or None
                entry.values += values
            elif values or len([cell for cell in row if cell.strip()]) > 1 or "." in image:
                unmatched.append(image)  # and not a footer, such as "Total"
        except FieldFilterError as error:
            problems.append(f"line {line}: {error}")
    problems += [
        f"{scan.name} has rows both with and without a page"
        for scan, page in keyed
        if page is not None and (scan, None) in keyed
    ]
    if not keyed and not problems:
        example = f", such as {unmatched[0]!r}," if unmatched else ""
        problems.append(f"none of its rows{example} names one of the scans")
    raise_problems(path, list(dict.fromkeys(problems)))
    fields = list(dict.fromkeys(columns.values()))
    return Keyed(fields, list(keyed.values()), list(dict.fromkeys(unmatched)))


def _table(path: Path) -> list[tuple[int, list[str]]]:
    """The rows from the header down, with their line numbers. The header sets the separator."""
    lines = list(io.StringIO(read_text(path, MAX_LABEL_BYTES), newline=None))
    try:
        for (start, line), separator in product(enumerate(lines[:100]), ",;\t|"):
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if "image" in map(column_key, header) and len(header) > 1:
                trimmed = (line.rstrip(" \n") + "\n" for line in lines[start:])
                rows = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
                return [(start + rows.line_num, row) for row in rows if any(map(str.strip, row))]
    except csv.Error as error:
        raise FieldFilterError(f"{path}: not a CSV table; is a quote missing? ({error})") from error
    raise FieldFilterError(
        f"{path}: no header with a column `image` and a column per field; is it saved as CSV?"
    )


def _page(cell: str) -> int | None:
    number = re.fullmatch(r"([0-9]{1,9})([.,]0*)?", cell.strip())
    if cell.strip() and not number:
        raise FieldFilterError(f"page {cell!r} is not a whole number, counted from 0")
    return int(number[1]) if number else None


def _value(cell: str, syntax: Syntax | None, where: str) -> str:
    """The cell's text, without what a spreadsheet adds to keep it text or to show a number."""
    text = unicodedata.normalize("NFKC", cell).strip()
    text = re.sub(r'^="(.*)"$', r"\1", text).removeprefix("'")
    if text.casefold() in _ABSENT:
        return ""
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", text, re.I):
        raise FieldFilterError(
            f"a spreadsheet has rounded the number to {text}; format the column as text"
        )
    if syntax and syntax.fits(text):
        return text
    if re.fullmatch(r"\d{1,3}([,'’]\d{3})+(\.00?)?|\d+[.,]00?", text):
        text = re.sub(r"[.,]00?$|[,'’]", "", text)
    if syntax and not syntax.fits_loosely(text):
        if bare(text).isdigit() and any(
            syntax.fits_loosely(zeros + text) for zeros in ("0", "00", "000")
        ):
            raise FieldFilterError(f"{text!r} is too short: {EATEN_ZERO}")
        log.warning(
            "%s: %r does not fit the field %s, so it counts as missed", where, text, syntax.name
        )
    return text

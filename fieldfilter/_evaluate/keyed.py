"""Read the values that operators keyed, or corrected in a review table."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.keyed_cells import cell_values, is_absent
from fieldfilter._io.datasets.names import ScanIndex, as_macintosh
from fieldfilter._io.datasets.problems import MOST_SHOWN, raise_problems
from fieldfilter._io.page_numbers import parse_pages
from fieldfilter._io.tables import column_key, read_rows
from fieldfilter._rules.compiled import CompiledRule

log = logging.getLogger("fieldfilter")

EATEN_ZERO = "a spreadsheet has probably dropped a leading zero; format the column as text"
_NOT_FIELDS = "image", "page", "writer"
_REVIEW_COLUMNS, _REVIEW_SUFFIX = ("needs_review", "reason"), re.compile("_(confidence|crop)$")
_DOCUMENT_COLUMNS = "pages", "form"  # unless a field has that name
_RANGE = re.compile(r"\d\s*(to|[-–;]|\.\.)\s*\d", re.IGNORECASE)
_FOOTER = re.compile(r"[^\d./\\]+")  # such as "Total", which no scanner would call a file


@dataclass
class KeyedScan:
    path: Path
    index: int | None  # None where the rows are about a document
    writer: str | None = None
    values: list[tuple[str, str]] = field(default_factory=list)  # (field, value)
    pages: tuple[int, ...] = ()  # the document's; none for the whole file


@dataclass(frozen=True)
class KeyedTable:
    fields: list[str]
    scans: list[KeyedScan]
    unmatched: list[str]  # image names that are not among the scans
    is_review_table: bool = False


class _Entry(NamedTuple):
    """What one row says."""

    where: str
    page: int | None
    pages: str  # the cell
    writer: str | None
    values: tuple[tuple[str, str], ...]


class _Header:
    def __init__(self, cells: list[str], rules: Sequence[CompiledRule] | None) -> None:
        known = {column_key(as_macintosh(rule.name)): rule for rule in rules or ()}
        known |= {column_key(rule.name): rule for rule in rules or ()}
        # A wrapped cell may have a remark in brackets under the name.
        names = [" ".join(re.sub(r"(?s)\n\s*\(.*\)\s*$", "", cell).split()) for cell in cells]
        # An apostrophe is what keeps a spreadsheet from taking a name for a formula.
        names = [name if column_key(name) in known else name.removeprefix("'") for name in names]
        self.keys = [column_key(name) for name in names]
        self.is_review_table = "needs_review" in self.keys
        self.fields: dict[int, tuple[str, CompiledRule | None]] = {}
        for position, key in enumerate(self.keys):
            if key in known and key not in _NOT_FIELDS:
                self.fields[position] = known[key].name, known[key]
            elif rules is None and self._is_field(key):
                self.fields[position] = names[position], None
        self.has_pages = "pages" in self.keys and self.keys.index("pages") not in self.fields
        self.problems = [
            f"two columns are named {key!r}" for key in _NOT_FIELDS if self.keys.count(key) > 1
        ]
        if not self.fields:
            wanted = f" named {' or '.join(s.name for s in rules)}" if rules else ""
            self.problems.append(f"no column of values{wanted}; the header has {', '.join(names)}")

    def _is_field(self, key: str) -> bool:
        about = _REVIEW_SUFFIX.sub("", key)
        is_remark = key in _REVIEW_COLUMNS or (about != key and about in self.keys)
        if key in _DOCUMENT_COLUMNS and self.is_review_table:
            return f"{key}_confidence" in self.keys
        return bool(key) and key not in _NOT_FIELDS and not is_remark


class _Table:
    """Takes a table's rows in turn, and keeps only those that may be about the scans."""

    def __init__(self, header: _Header, index: ScanIndex) -> None:
        self._header, self._index = header, index
        self.entries: dict[str, list[_Entry]] = defaultdict(list)  # by image name
        self.unmatched: dict[str, None] = {}
        self.footer: set[str] = set()  # those of them that are mere words, below the last scan
        self.problems = list(header.problems)
        self.misfits: list[str] = []

    def add(self, where: str, row: list[str]) -> None:
        cells = dict(zip(self._header.keys, map(str.strip, row), strict=False))
        image = cells.get("image", "")
        if image.casefold() == "image":
            return  # the header again, where two exports were joined
        try:
            if any(cell.strip() for cell in row[len(self._header.keys) :]):
                raise FieldFilterError("more cells than the header has; is a quote missing?")
            # A file that could not be read has empty cells, though it may well hold fields.
            has_failed = cells.get("reason", "").casefold().startswith("failed:")
            own = (row[position] for position in self._header.fields if position < len(row))
            has_values = not all(map(is_absent, own))
            if has_failed and not has_values:
                return
            if image and not self._index.has_file_name(image):
                if "." in image or sum(bool(cell.strip()) for cell in row) > 1:
                    self.unmatched[image] = None  # and not a heading or a remark
                    if _FOOTER.fullmatch(image):
                        self.footer.add(image)
                return
            if not image and has_values:
                raise FieldFilterError("values, but no image; if it is a row of totals, delete it")
            values = self._values(where, row)
            page, writer = _page(cells.get("page", "")), cells.get("writer") or None
            pages = cells.get("pages", "") if self._header.has_pages else ""
        except FieldFilterError as error:
            self.problems.append(f"{where}: {error}")
            return
        if image:
            self.footer.clear()
            self.entries[image].append(_Entry(where, page, pages, writer, values))

    def _values(self, where: str, row: list[str]) -> tuple[tuple[str, str], ...]:
        values = []
        for position, (name, rule) in self._header.fields.items():
            try:
                for value in cell_values(row[position] if position < len(row) else "", rule):
                    values.append((name, value))
                    if rule and not rule.fits_loosely(value):
                        self.misfits.append(f"{where}: {value!r} does not fit the field {name}")
            except FieldFilterError as error:
                self.problems.append(f"{where}, {name}: {error}")
        return tuple(values)


def read_keyed(
    path: Path,
    scans: Iterable[str],
    rules: Sequence[CompiledRule] | None,
    roots: Iterable[str | os.PathLike[str]] = (),
) -> KeyedTable:
    """The columns of `rules`, or every column of values where there are none to go by.

    `roots` are the folders in which the scans were found.
    """
    index = ScanIndex(scans, roots)
    rows = read_rows(path)
    header = _Header(next(rows)[1], rules)
    table = _Table(header, index)
    for where, row in rows:
        table.add(where, row)

    problems = table.problems
    unmatched = [image for image in table.unmatched if image not in table.footer]
    matches = index.match(table.entries)
    by_scan: dict[Path, list[_Entry]] = defaultdict(list)
    for image, entries in table.entries.items():
        match = matches.get(image)
        if match is None:
            unmatched.append(image)
        elif isinstance(match, FieldFilterError):
            problems.append(f"{entries[0].where}: {match}")
        else:
            by_scan[match] += entries
    has_documents = header.is_review_table or _names_pages(by_scan.values())
    keyed = []
    for scan, entries in by_scan.items():
        try:
            keyed += _parts_of(scan, entries, has_documents)
        except FieldFilterError as error:
            problems.append(str(error))
    if not keyed and not problems:
        example = f", such as {unmatched[0]!r}," if unmatched else ""
        problems.append(f"none of its rows{example} names one of the scans")
    raise_problems(path, list(dict.fromkeys(problems)))
    for misfit in table.misfits[:MOST_SHOWN]:
        log.warning("%s, %s, so it counts as missed", path, misfit)
    if more := len(table.misfits[MOST_SHOWN:]):
        log.warning("%s: %d more values do not fit their fields", path, more)
    fields = list(dict.fromkeys(name for name, _ in header.fields.values()))
    return KeyedTable(fields, keyed, unmatched, header.is_review_table)


def _names_pages(scans: Iterable[Sequence[_Entry]]) -> bool:
    """Whether the column `pages` says which they are. One plain number a file says how many."""
    cells = [{entry.pages for entry in entries} - {""} for entries in scans]
    return any(len(own) > 1 or any(map(_RANGE.search, own)) for own in cells)


def _parts_of(scan: Path, entries: Sequence[_Entry], has_documents: bool) -> list[KeyedScan]:
    """The whole file, its pages or its documents, each with the values of all its rows."""
    parts: dict[tuple[int | None, tuple[int, ...]], KeyedScan] = {}
    taken: set[int] = set()
    for entry in entries:
        try:
            pages = parse_pages(entry.pages) if has_documents and entry.page is None else ()
        except FieldFilterError as error:
            raise FieldFilterError(f"{entry.where}: {error}") from None
        if (entry.page, pages) not in parts:
            own = set(pages) if entry.page is None else {entry.page}
            if parts and not (own and taken):
                raise FieldFilterError(f"{scan.name} has rows both with and without a page")
            if own & taken:
                raise FieldFilterError(
                    f"{entry.where}: page {min(own & taken)} of {scan.name} is in two documents"
                )
            taken |= own
            parts[entry.page, pages] = KeyedScan(scan, entry.page, pages=pages)
        part = parts[entry.page, pages]
        part.writer = part.writer or entry.writer
        part.values += entry.values
    return list(parts.values())


def _page(cell: str) -> int | None:
    number = re.fullmatch(r"([0-9]{1,9})([.,]0*)?", cell)
    if cell and not number:
        raise FieldFilterError(f"page {cell!r} is not a whole number, counted from 0")
    return int(number[1]) if number else None

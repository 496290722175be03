"""Read the values that operators keyed, or checked in a review table."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.checked import Review, ReviewColumns, merged, sample_weights
from fieldfilter._evaluate.keyed_cells import cell_values, is_absent
from fieldfilter._io.datasets.names import ScanIndex
from fieldfilter._io.datasets.problems import MAX_SHOWN, raise_problems
from fieldfilter._io.page_numbers import parse_pages
from fieldfilter._io.tables import column_key, read_rows
from fieldfilter._rules.compiled import CompiledRule

log = logging.getLogger("fieldfilter")

EATEN_ZERO = "a spreadsheet has probably dropped a leading zero; format the column as text"
_NOT_FIELDS = "image", "page", "writer"
_RANGE = re.compile(r"\d\s*(to|[-–;]|\.\.)\s*\d", re.IGNORECASE)
_FOOTER = re.compile(r"[^\d./\\]+")  # such as "Total", which no scanner would call a file
_KEYED = Review("flagged", None, is_marked=True, is_changed=False)  # a row of a plain table


@dataclass
class KeyedScan:
    path: Path
    index: int | None  # None where the rows are about a document
    writer: str | None = None
    values: list[tuple[str, str]] = field(default_factory=list)  # (field, value)
    pages: tuple[int, ...] = ()  # the document's; none for the whole file
    weight: float = 1.0  # see `sample_weights`


@dataclass(frozen=True)
class KeyedTable:
    fields: list[str]
    scans: list[KeyedScan]  # those whose rows are truth
    unmatched: list[str]  # image names that are not among the scans


class _Row(NamedTuple):
    where: str
    cells: list[str]
    review: Review


def read_keyed(
    path: Path,
    scans: Iterable[str],
    rules: Sequence[CompiledRule] | None,
    roots: Iterable[str | os.PathLike[str]] = (),
) -> KeyedTable:
    """The truth in a table: the columns of `rules`, or without rules every column of values.

    `roots` are the folders in which the `scans` were found.
    """
    rows = read_rows(path)
    table = _Table(next(rows)[1], rules)
    by_scan, unmatched = table.by_scan(rows, ScanIndex(scans, roots))
    has_documents = bool(table.reviewed) or table.names_pages(by_scan.values())
    parts = [part for scan in by_scan for part in table.parts(scan, by_scan[scan], has_documents)]
    reviews = [merged([row.review for row in rows]) for _, rows in parts]
    keyed = []
    for (scan, part), review, weight in zip(parts, reviews, sample_weights(reviews), strict=True):
        if review.is_truth:
            scan.values, scan.weight = [pair for row in part for pair in table.values(row)], weight
            keyed.append(scan)

    problems = list(dict.fromkeys(table.problems))
    if not keyed and not problems:
        example = f", such as {unmatched[0]!r}," if unmatched else ""
        problems.append(
            "nobody has checked a row; compare each that needs review with its scan, correct it, "
            "and put an x under `checked`"
            if parts
            else f"none of its rows{example} names one of the scans"
        )
    raise_problems(path, problems)
    if left := sum(review.verdict != "passed" and not review.is_truth for review in reviews):
        log.warning("%s: %d row(s) for review have no x under `checked`: left out", path, left)
    for misfit in table.misfits[:MAX_SHOWN]:
        log.warning("%s, %s, so it counts as missed", path, misfit)
    if more := len(table.misfits[MAX_SHOWN:]):
        log.warning("%s: %d more values do not fit their fields", path, more)
    return KeyedTable(list(dict.fromkeys(n for n, _ in table.fields.values())), keyed, unmatched)


class _Table:
    """Reads the rows under one header, and gathers what is wrong with them."""

    def __init__(self, header: list[str], rules: Sequence[CompiledRule] | None) -> None:
        known = {column_key(rule.name): rule for rule in rules or ()}
        # A wrapped cell may have a remark in brackets under the name.
        names = [" ".join(re.sub(r"(?s)\n\s*\(.*\)\s*$", "", cell).split()) for cell in header]
        # An apostrophe is what keeps a spreadsheet from taking a name for a formula.
        names = [name if column_key(name) in known else name.removeprefix("'") for name in names]
        self.keys = [column_key(name) for name in names]
        is_review = "needs_review" in self.keys or "as_read" in self.keys
        self.reviewed = ReviewColumns(names, known) if is_review else None
        remarks = self.reviewed.remarks if self.reviewed and rules is None else ()
        self.fields = {
            place: (known[key].name, known[key]) if key in known else (names[place], None)
            for place, key in enumerate(self.keys)
            if (key in known if rules else key) and key not in _NOT_FIELDS and place not in remarks
        }
        self._places = {key: n for n, key in enumerate(self.keys) if n not in self.fields}
        self.misfits: list[str] = []
        self.problems = [
            f"two columns are named {key!r}" for key in _NOT_FIELDS if self.keys.count(key) > 1
        ]
        if not self.fields:
            wanted = f" named {' or '.join(rule.name for rule in rules)}" if rules else ""
            self.problems.append(f"no column of values{wanted}; the header has {', '.join(names)}")

    @contextmanager
    def _noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except FieldFilterError as error:
            self.problems.append(f"{where}: {error}")

    def _cell(self, cells: list[str], key: str) -> str:
        return cells[self._places[key]].strip() if key in self._places else ""

    def by_scan(
        self, rows: Iterable[tuple[str, list[str]]], index: ScanIndex
    ) -> tuple[dict[Path, list[_Row]], list[str]]:
        """Each scan's rows, and the names in rows of truth that match no scan."""
        by_image: dict[str, list[_Row]] = defaultdict(list)
        unmatched: dict[str, None] = {}
        footer: set[str] = set()  # those of them that are mere words, below the last scan
        for where, cells in rows:
            cells += [""] * (len(self.keys) - len(cells))
            image, is_csv = self._cell(cells, "image"), where.startswith("line")
            if image.casefold() == "image":
                continue  # the header again, where two exports were joined
            with self._noting(where):
                if _count_filled(cells[len(self.keys) :]):
                    raise FieldFilterError("more cells than the header has; is a quote missing?")
                review = self.reviewed.review(cells, is_csv) if self.reviewed else _KEYED
                has_values = not all(is_absent(cells[place]) for place in self.fields)
                if review.verdict == "failed" and not has_values:
                    continue  # a file that could not be read may well hold fields
                if not image and has_values:
                    raise FieldFilterError(
                        "values, but no image; if it is a row of totals, delete it"
                    )
                if image and index.has_file_name(image):
                    footer.clear()
                    by_image[image].append(_Row(where, cells, review))
                elif image and review.is_truth and ("." in image or _count_filled(cells) > 1):
                    unmatched[image] = None  # and not a heading or a remark
                    footer.update([image] if _FOOTER.fullmatch(image) else ())

        by_scan: dict[Path, list[_Row]] = defaultdict(list)
        matches = index.match(by_image)
        for image, image_rows in by_image.items():
            match = matches.get(image)
            if isinstance(match, FieldFilterError):
                self.problems.append(f"{image_rows[0].where}: {match}")
            elif match is not None:
                by_scan[match] += image_rows
            elif any(row.review.is_truth for row in image_rows):
                unmatched[image] = None
        return by_scan, [image for image in unmatched if image not in footer]

    def names_pages(self, scans: Iterable[Sequence[_Row]]) -> bool:
        """Whether the column `pages` says which they are. One plain number a file says how many."""
        cells = [{self._cell(row.cells, "pages") for row in rows} - {""} for rows in scans]
        return any(len(texts) > 1 or any(map(_RANGE.search, texts)) for texts in cells)

    def parts(
        self, scan: Path, rows: Sequence[_Row], has_documents: bool
    ) -> list[tuple[KeyedScan, list[_Row]]]:
        """The whole file, its pages or its documents, each with its rows."""
        parts: dict[tuple[int | None, tuple[int, ...]], tuple[KeyedScan, list[_Row]]] = {}
        taken: set[int] = set()
        for row in rows:
            with self._noting(row.where):
                page = _page(self._cell(row.cells, "page"))
                is_document = has_documents and page is None
                pages = parse_pages(self._cell(row.cells, "pages")) if is_document else ()
                if (page, pages) not in parts:
                    covered = set(pages) if page is None else {page}
                    if parts and not (covered and taken):
                        raise FieldFilterError(f"{scan.name} has rows both with and without a page")
                    if twice := covered & taken:
                        raise FieldFilterError(
                            f"page {min(twice)} of {scan.name} is in two documents"
                        )
                    taken |= covered
                    parts[page, pages] = KeyedScan(scan, page, pages=pages), []
                part, part_rows = parts[page, pages]
                part.writer = part.writer or self._cell(row.cells, "writer") or None
                part_rows.append(row)
        return list(parts.values())

    def values(self, row: _Row) -> Iterator[tuple[str, str]]:
        for place, (name, rule) in self.fields.items():
            with self._noting(f"{row.where}, {name}"):
                for value in cell_values(row.cells[place], rule):
                    if rule and not rule.fits_loosely(value):
                        self.misfits.append(f"{row.where}: {value!r} does not fit the field {name}")
                    yield name, value


def _count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _page(cell: str) -> int | None:
    number = re.fullmatch(r"([0-9]{1,9})([.,]0*)?", cell)
    if cell and not number:
        raise FieldFilterError(f"page {cell!r} is not a whole number, counted from 0")
    return int(number[1]) if number else None

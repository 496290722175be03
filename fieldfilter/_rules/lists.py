"""Load the values that exist, from a collection or from a file as a spreadsheet saves it."""

import hashlib
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sized
from numbers import Integral
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.files import read_limited
from fieldfilter._io.tables import (
    EXACT_DIGITS,
    MAX_BYTES,
    Table,
    read_tables,
    warn_of_other_sheets,
)
from fieldfilter._rules.cells import (
    AS_TEXT,
    as_typed,
    damage,
    is_fraction,
    may_be_rounded,
    rounded,
)
from fieldfilter._rules.checks import Check, passes
from fieldfilter._rules.dates import YEAR
from fieldfilter._rules.format import Format, count_digits
from fieldfilter._rules.rule import FieldRule
from fieldfilter._rules.values import ValueSet

log = logging.getLogger("fieldfilter")

MAX_VALUES = 5_000_000  # they take about 100 bytes each
_SURELY_ROUNDED = 3  # so many long codes all end in a zero once in a thousand lists
_DATE = re.compile(rf"{YEAR}([-./])\d\d?\1\d\d?( 00:00:00)?|\d\d?([-./])\d\d?\3{YEAR}")
_TOTAL = re.compile(r"(?i)\s*((grand |sub-?)?tota+l\w?|sum(me)?|count|somme|gesamt|anzahl)\b")

# A list that some rule still holds is not loaded again, as when a config's threshold changes.
_in_use: WeakValueDictionary[object, ValueSet] = WeakValueDictionary()

_Row = tuple[int, list[str]]


class _Column(NamedTuple):
    """Where a table has the field's values."""

    named: bool  # it is headed by the field's name
    whole: int  # how many of its first cells fit
    damaged: int
    position: int
    start: int  # the first row with a value, under any titles and header
    rivals: list[int]  # other columns that fit as well

    @property
    def merit(self) -> tuple[int, ...]:
        return self.named and self.whole + self.damaged > 0, self.whole, self.damaged, self.named


def load_values(rule: FieldRule, format: Format, check: Check | None) -> ValueSet:
    values = rule.values
    if isinstance(values, str | os.PathLike):
        content = read_limited(Path(values), MAX_BYTES)
        source = hashlib.sha256(content).digest(), rule.name, format, str(rule.check)
        if (listed := _in_use.get(source)) is None:
            keys = _file_keys(Path(values), content, rule.name, format, check)
            listed = _in_use[source] = ValueSet(keys, format)
        return listed
    if not isinstance(values, Iterable) or isinstance(values, bytes):
        raise FieldFilterError(f"values must be a collection or a file's path, not {values!r}")
    if isinstance(values, Sized) and len(values) > MAX_VALUES:
        raise FieldFilterError(f"values has more than {MAX_VALUES:,} items")
    rows = enumerate(([_as_text(value)] for value in values), 1)
    try:
        return ValueSet(frozenset(_keys(rows, 0, format, "values", "item")), format)
    except FieldFilterError as error:
        raise FieldFilterError(f"values: {error}") from error


def _as_text(value: object) -> str:
    if not isinstance(value, str | Integral):
        raise FieldFilterError(f"each must be text, not {value!r}")
    return str(value)


def _file_keys(
    path: Path, content: bytes, name: str, format: Format, check: Check | None
) -> frozenset[str]:
    try:
        columns = [(t, _column(t, name, format)) for t in read_tables(content, MAX_VALUES)]
        if not columns:
            raise FieldFilterError("it is empty")
        # The separator is the one that sets the most values apart.
        table, column = max(columns, key=lambda pair: pair[1].merit)
        if column.rivals:
            which = " and ".join(
                str(index + 1) for index in sorted([column.position, *column.rivals])
            )
            raise FieldFilterError(f"columns {which} all fit; head the right one {name!r}")
        warn_of_other_sheets(path, table, [t for t, other in columns if other.whole])
        keys = _keys(table.rows(column.start), column.position, format, str(path), table.unit)
        if max(map(len, keys)) > EXACT_DIGITS and table.sheet is None:
            _refuse_rounded(path, table.rows(column.start), column.position, check)
        return frozenset(keys)
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from error


def _keys(rows: Iterator[_Row], column: int, format: Format, source: str, unit: str) -> list[str]:
    keys: list[str] = []
    misfits, first_misfit = 0, ""
    is_quantity = format.kind in ("amount", "count")
    for number, row in rows:
        cell = row[column] if column < len(row) else ""
        if not cell or (is_quantity and any(map(_TOTAL.match, row))):  # a sum fits them too
            continue
        # Most cells are values as they stand. But in 2110.0, the point is no separator.
        key = format.key_of(cell) if "." not in cell and cell[0] != "-" else None
        text = cell if key else as_typed(cell, format)
        if key := key or (None if is_fraction(text, format) else format.key_of(text)):
            keys.append(key)
        elif text and not _is_total(row, text, len(keys)):
            if cause := damage(text, format):
                raise FieldFilterError(f"{unit} {number}: {cause}")
            misfits += 1
            first_misfit = first_misfit or f"{text[:40]!r} ({unit} {number})"
    if not keys:
        cause = f"no value fits the field; it starts with {first_misfit}"
        raise FieldFilterError(cause if misfits else "it is empty")
    if misfits:
        message = "%s: %d value(s) do not fit the field and are left out, such as %s"
        log.warning(message, source, misfits, first_misfit)
    return keys


def _is_total(cells: list[str], cell: str, count: int) -> bool:
    """A footer says so, or has beside a label the number of values above it."""
    labelled = any(other[:1].isalpha() for other in cells)
    return any(map(_TOTAL.match, cells)) or (labelled and count > 1 and cell == str(count))


def _refuse_rounded(path: Path, rows: Iterable[_Row], column: int, check: Check | None) -> None:
    """One code in ten ends in a zero by right, so only a check or the whole list can tell."""
    long, suspects, kept_as_text = 0, [], False
    for number, cells in rows:
        cell = cells[column].strip() if column < len(cells) else ""
        kept_as_text = kept_as_text or cell.startswith(("'", '="'))
        long += len(cell) > EXACT_DIGITS and cell.isdigit()
        if may_be_rounded(cell):
            if (passed := passes(check, cell)) is False:
                raise FieldFilterError(f"line {number}: {rounded(cell)}")
            suspects += [f"line {number}: {cell}"] * (passed is None)
    if kept_as_text:
        return
    if len(suspects) == long >= _SURELY_ROUNDED:
        raise FieldFilterError(
            f"{suspects[0]} and all other long codes end in zeros, so a spreadsheet has rounded "
            f"them; {AS_TEXT} (if they are right, put a ' before one of them)"
        )
    if 2 * len(suspects) > long:
        log.warning("%s, %s may have been rounded by a spreadsheet; %s", path, suspects[0], AS_TEXT)


def _column(table: Table, name: str, format: Format) -> _Column:
    """The one that is headed by the field's name, or else the one whose cells fit."""
    whole, damaged = Counter[int](), Counter[int]()
    first: dict[int, int] = {}
    for row, index, cell in _cells(table.top):
        text = as_typed(cell, format)
        fits = format.value_of(text)
        if fits or ((count_digits(text) or text[:1] == "=") and damage(text, format)):
            first.setdefault(index, row)
            # Without its marks, a date would fit any code of eight digits.
            if not _DATE.fullmatch(text) or format.kind == "date" or format.read(text):
                (whole if fits else damaged)[index] += 1
    # Row numbers look like codes without their zeros, so those count only if nothing else does.
    fitting = whole or damaged
    for row, index in _headed(table.top, name):
        below = [cell for _, i, cell in _cells(table.top[row + 1 :]) if i == index]
        numbers = sum(2 * count_digits(cell) >= len(cell) for cell in below)
        # A column headed `customer` may as well hold the customers' names.
        if index in first or 2 * numbers > len(below) or not fitting:
            return _Column(True, whole[index], damaged[index], index, row + 1, [])
    index, most = max(fitting.items(), key=lambda pair: pair[1], default=(0, 0))
    rivals = [other for other, count in fitting.items() if other != index and 2 * count > most]
    return _Column(False, whole[index], damaged[index], index, first.get(index, 0), rivals)


def _cells(rows: list[list[str]]) -> Iterator[tuple[int, int, str]]:
    """Those that are not empty, after their row and column."""
    every = ((row, i, cell) for row, cells in enumerate(rows) for i, cell in enumerate(cells))
    return (found for found in every if found[2].strip())


def _headed(rows: list[list[str]], name: str) -> Iterator[tuple[int, int]]:
    """The row and column of each header cell with the name. A title stands alone in its row."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text)).casefold()

    widths = Counter(row for row, _, _ in _cells(rows))
    for row, index, cell in _cells(rows):
        is_title = widths[row] == 1 and not index and max(widths.values()) > 1
        if letters(cell) == letters(name) and not is_title:
            yield row, index

"""The review queue as an Excel workbook, with the ink beside each value to look at."""

import io
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import PIL.Image
from openpyxl import Workbook
from openpyxl.drawing.image import Image
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, TwoCellAnchor
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.utils.units import pixels_to_EMU, pixels_to_points

from fieldfilter._documents.document import Document, distinct_values, values_to_check
from fieldfilter._documents.reasons import Code, Reason
from fieldfilter._evaluate.uncorrected import cells_checksum, is_uncorrected_workbook
from fieldfilter._report.queue import (
    IMAGE,
    JOINER,
    NEEDS_REVIEW,
    REASON,
    UNWRITABLE,
    QueuedDocument,
    cells,
    confidence_of,
    crop_of,
    field_cells,
    header,
)
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Field

T = TypeVar("T")

_DOUBTFUL = PatternFill("solid", fgColor="FFE699")
_ABSENT = PatternFill("solid", fgColor="F8CBAD")
_RULED = Border(bottom=Side("thin", color="999999"))  # a fill hides the grid
_PLACED = Alignment(horizontal="left", vertical="center", wrap_text=True)
_TITLE = Font(name="Calibri", size=11, bold=True)
_LINK = Font(name="Calibri", size=11, underline="single", color="0563C1")
_CROP_WIDTH, _CROP_HEIGHT, _GAP = 360, 84, 3  # pixels on the screen: room for a zone's label
_LINE_HEIGHT, _CHARACTER_WIDTH = 20, 7  # likewise, of the default font
_WIDEST_COLUMN = 48  # characters; longer text wraps
# Excel's limits.
_TALLEST_ROW = 545  # pixels, or 409 points
_LONGEST_CELL = 32_767
_MOST_LINKS = 65_530
_CUT = " [cut: the rest does not fit in a cell]"


class _SheetRow(NamedTuple):
    document: Document
    texts: Mapping[str, str]  # by column, as are the next two
    fills: Mapping[str, PatternFill]
    crops: Mapping[str, list[bytes]]


def as_workbook(queue: Sequence[QueuedDocument], rules: Sequence[FieldRule], folder: Path) -> bytes:
    """`folder` is where it will be saved, since the links to the scans start from there."""
    titles = header(rules)
    for rule in rules:
        titles.insert(titles.index(confidence_of(rule.name)) + 1, crop_of(rule.name))
    rows = [row for queued in queue for row in _rows(queued, rules)]
    widths = {title: _width(title, rows) for title in titles}
    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "Review", "B2"
    for column, title in enumerate(titles, 1):
        _write(sheet.cell(1, column), title).font = _TITLE
        sheet.column_dimensions[get_column_letter(column)].width = widths[title]

    confidences = {confidence_of(rule.name) for rule in rules}
    for line, row in enumerate(rows, 2):
        height = _LINE_HEIGHT * max(1 + len(row.texts[t]) // (widths[t] - 1) for t in row.texts)
        for column, title in enumerate(titles, 1):
            cell = _write(sheet.cell(line, column), row.texts.get(title, ""))
            if title in confidences and cell.value and JOINER not in cell.value:
                cell.value, cell.number_format = float(cell.value), "0.0000"
            if title in row.fills:
                cell.fill = row.fills[title]
            if title == IMAGE and row.document.source and line <= _MOST_LINKS:
                cell.hyperlink, cell.font = _link(row.document.source, folder), _LINK
            height = max(height, _stack(sheet, line, column, row.crops.get(title, ())))
        sheet.row_dimensions[line].height = pixels_to_points(min(height, _TALLEST_ROW))

    sheet.auto_filter.ref = sheet.dimensions
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    book.properties.creator = "fieldfilter"
    book.properties.identifier = cells_checksum(sheet.values)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _rows(queued: QueuedDocument, rules: Sequence[FieldRule]) -> Iterator[_SheetRow]:
    """One, unless the document's text or crops are more than a row holds."""
    document, crops = queued
    doubts = [doubt for doubt in crops if isinstance(doubt, Reason)]
    to_check = {*values_to_check(document), *doubts}
    has_failed = any(reason.code is Code.FAILED for reason in document.reasons)

    def share_of_row(item: Field | Reason) -> float:
        texts = field_cells(item.name, [item]).values() if isinstance(item, Field) else ()
        height = (item in crops) * (_CROP_HEIGHT + _GAP) / (_TALLEST_ROW - _GAP)
        return max([height, *map(_share_of_cell, texts)])

    def items_of(name: str) -> list[Field | Reason]:
        return [*distinct_values(document.fields, name), *(d for d in doubts if d.field == name)]

    items = {rule: _parts(items_of(rule.name), share_of_row) for rule in rules}
    reasons, whole = _parts(document.reasons, _share_of_cell), cells(document, rules)
    for part in range(max(1, len(reasons), *map(len, items.values()))):
        texts = whole | {REASON: JOINER.join(reasons[part] if part < len(reasons) else ())}
        fills = {NEEDS_REVIEW: _ABSENT if has_failed else _DOUBTFUL} if reasons else {}
        pictures = {}
        for rule, parts in items.items():
            own = parts[part] if part < len(parts) else []
            texts |= field_cells(rule.name, [item for item in own if isinstance(item, Field)])
            pictures[crop_of(rule.name)] = [crops[item] for item in own if item in crops]
            if to_check.intersection(own):
                fills[rule.name] = _DOUBTFUL
            elif rule.required and not parts:
                fills[rule.name] = _ABSENT
        yield _SheetRow(document, texts, fills, pictures)


def _parts(items: Iterable[T], share: Callable[[T], float]) -> list[list[T]]:
    """Runs of items whose shares come to 1 at most."""
    parts: list[list[T]] = []
    used = 0.0
    for item in items:
        used += share(item)
        if used > 1 or not parts:
            parts.append([])
            used = share(item)
        parts[-1].append(item)
    return parts


def _length(text: str) -> int:
    """As Excel counts it."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _share_of_cell(text: str) -> float:
    return _length(text + JOINER) / _LONGEST_CELL


def _width(title: str, rows: Sequence[_SheetRow]) -> int:
    if any(row.crops.get(title) for row in rows):
        return (_CROP_WIDTH + 2 * _GAP) // _CHARACTER_WIDTH + 1
    longest = max((len(row.texts.get(title, "")) for row in rows), default=0)
    return min(_WIDEST_COLUMN, 2 + max(len(title) + 2, longest))  # the filter's button takes room


def _write(cell: Any, text: str) -> Any:
    """As text, which is no formula and keeps its zeros, also once a clerk has typed over it."""
    if _length(text) > _LONGEST_CELL:
        text = text[: _LONGEST_CELL // 2 - len(_CUT)] + _CUT
    if text:
        cell.value = UNWRITABLE.sub("\ufffd", text)
        cell.data_type = "s"
    cell.number_format, cell.alignment, cell.border = "@", _PLACED, _RULED
    return cell


def _link(scan: str, folder: Path) -> str:
    """Relative, so that it holds wherever a share with both is mounted."""
    with suppress(ValueError):  # on another drive
        relative = os.path.relpath(os.path.realpath(scan), os.path.realpath(folder))
        return quote(os.fsencode(Path(relative).as_posix()))
    return Path(scan).absolute().as_uri()


def _stack(sheet: Any, line: int, column: int, crops: Iterable[bytes]) -> int:
    """Put pictures one under another in a cell, and give their height.

    Both corners are tied to the cell, so that they are hidden and sorted with its row.
    """
    top = float(_GAP)
    for crop in crops:
        picture = Image(PIL.Image.open(io.BytesIO(crop)))
        scale = min(_CROP_WIDTH / picture.width, _CROP_HEIGHT / picture.height)
        corners = (_GAP, top), (_GAP + scale * picture.width, top + scale * picture.height)
        markers = (
            AnchorMarker(column - 1, pixels_to_EMU(x), line - 1, pixels_to_EMU(y))
            for x, y in corners
        )
        picture.anchor = TwoCellAnchor("twoCell", *markers)
        sheet.add_image(picture)
        top += scale * picture.height + _GAP
    return round(top)


def is_untouched_workbook(content: bytes) -> bool:
    """Whether `as_workbook` wrote it, and it has gained no correction, note or sheet.

    One that a spreadsheet has saved may hold colours or drawings too, so that counts as touched.
    """
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        with archive.open("docProps/app.xml") as part:
            saved_by = part.read(4096).lower()
    except Exception:  # a damaged archive raises many types
        return False
    names = [name.lower() for name in archive.namelist()]
    return (
        b"openpyxl" in saved_by
        and sum(name.startswith("xl/worksheets/sheet") for name in names) == 1
        and not any("comment" in name for name in names)
        and is_uncorrected_workbook(content)
    )

"""The review queue as an Excel workbook, with the ink beside each value to look at."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from openpyxl import Workbook
from openpyxl.drawing.image import Image
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, TwoCellAnchor
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.utils.units import pixels_to_EMU, pixels_to_points
from openpyxl.worksheet.datavalidation import DataValidation

from fieldfilter._documents.document import distinct_values, values_to_check
from fieldfilter._documents.reasons import Code, Reason
from fieldfilter._io.review_columns import IMAGE, JOINER, NEEDS_REVIEW, confidence_of, crop_of
from fieldfilter._report.queue import UNWRITABLE, Columns, QueuedDocument
from fieldfilter._types import Field

_DOUBTFUL = PatternFill("solid", fgColor="FFE699")
_ABSENT = PatternFill("solid", fgColor="F8CBAD")
_RULED = Border(bottom=Side("thin", color="999999"))  # a fill hides the grid
_PLACED = Alignment(horizontal="left", vertical="center", wrap_text=True)
_TITLE = Font(name="Calibri", size=11, bold=True)
_LINK = Font(name="Calibri", size=11, underline="single", color="0563C1")
_CROP_WIDTH, _CROP_HEIGHT, _GAP = 360, 84, 3  # pixels on the screen: room for a zone's label
_LINE_HEIGHT, _CHARACTER_WIDTH = 20, 7  # likewise, of the default font
_MAX_COLUMN_WIDTH = 48  # characters; longer text wraps
# Excel's limits.
_MAX_ROW_HEIGHT = 545  # pixels, or 409 points
_MAX_CELL_LENGTH = 32_767
_MAX_TEXT = _MAX_CELL_LENGTH - 100  # leaves room for the verdict beside the values as read
_MAX_LINKS = 65_530
_CUT = " [cut: the rest does not fit in a cell]"
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_CHECKED_HINT = "Put yes once every value in this row is right. Only such rows are learnt from."


class _Row(NamedTuple):
    source: str | None
    texts: Mapping[str, str]  # by column, as are the next two
    fills: Mapping[str, PatternFill]
    crops: Mapping[str, Sequence[Image]]


def as_workbook(queue: Sequence[QueuedDocument], columns: Columns, folder: Path) -> bytes:
    """`folder` is where it will be saved, since the links to the scans start from there."""
    titles = list(columns.header)
    for name in columns.names:
        titles.insert(titles.index(confidence_of(name)) + 1, crop_of(name))
    rows = [row for queued in queue for row in _rows(queued, columns)]
    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "Review", "B2"
    confidences, crop_titles = (set(map(of, columns.names)) for of in (confidence_of, crop_of))
    heights = [_LINE_HEIGHT] * len(rows)

    for column, title in enumerate(titles, 1):
        _write(sheet.cell(1, column), title).font = _TITLE
        texts = [row.texts.get(title, "") for row in rows]
        has_crops = any(row.crops.get(title) for row in rows)
        shape = sheet.column_dimensions[get_column_letter(column)]
        shape.hidden = title == columns.as_read or (title in crop_titles and not has_crops)
        # The filter's button takes room beside the title.
        width = min(_MAX_COLUMN_WIDTH, 2 + max([len(title) + 2, *map(len, texts)]))
        shape.width = (_CROP_WIDTH + 2 * _GAP) // _CHARACTER_WIDTH + 1 if has_crops else width
        for index, (row, text) in enumerate(zip(rows, texts, strict=True)):
            cell = _write(sheet.cell(index + 2, column), text)
            if title in confidences and text and JOINER not in text:
                cell.value, cell.number_format = float(text), "0.0000"
            if title in row.fills:
                cell.fill = row.fills[title]
            if title == IMAGE and row.source and index < _MAX_LINKS:
                cell.hyperlink, cell.font = _link(row.source, folder), _LINK
            lines = 1 if shape.hidden else 1 + len(text) // (width - 1)
            stacked = _stack(cell, row.crops.get(title, ()))
            heights[index] = max(heights[index], _LINE_HEIGHT * lines, stacked)
    for line, height in enumerate(heights, 2):
        sheet.row_dimensions[line].height = pixels_to_points(min(height, _MAX_ROW_HEIGHT))

    letter = get_column_letter(titles.index(columns.checked) + 1)
    offer = DataValidation("list", '"yes,no"', prompt=_CHECKED_HINT, showInputMessage=True)
    offer.add(f"{letter}2:{letter}{len(rows) + 2}")
    sheet.add_data_validation(offer)
    sheet.auto_filter.ref = sheet.dimensions
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    book.properties.creator = "fieldfilter"
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _rows(queued: QueuedDocument, columns: Columns) -> Iterator[_Row]:
    """One, unless the document's text or crops are more than a row holds."""
    document = queued.document
    pictures = {subject: _picture(crop) for subject, crop in queued.crops.items()}
    fields = [field for name in columns.names for field in distinct_values(document.fields, name)]
    to_check = set(values_to_check(document))
    parts: list[list[Field | Reason]] = [[]]
    used: dict[object, int] = defaultdict(int)  # of the last part's cells, and of its crop columns
    subjects: list[Field | Reason] = [*document.reasons, *fields]
    for subject in subjects:
        needs: list[tuple[object, int, int]] = [(type(subject), _length(_text(subject)), _MAX_TEXT)]
        if subject in pictures:
            needs.append((_name(subject), pictures[subject].height + _GAP, _MAX_ROW_HEIGHT - _GAP))
        if parts[-1] and any(used[key] + size > limit for key, size, limit in needs):
            parts.append([])
            used.clear()
        parts[-1].append(subject)
        for key, size, _ in needs:
            used[key] += size

    for part in parts:
        values = tuple(subject for subject in part if isinstance(subject, Field))
        reasons = tuple(subject for subject in part if isinstance(subject, Reason))
        fills = {NEEDS_REVIEW: _DOUBTFUL} if document.needs_review else {}
        fills |= {field.name: _DOUBTFUL for field in values if field in to_check}
        for reason in reasons:
            is_absent = reason.code in (Code.MISSING, Code.FAILED)
            if is_absent or reason.field:
                fills[reason.field or NEEDS_REVIEW] = _ABSENT if is_absent else _DOUBTFUL
        crops = defaultdict(list)
        for subject in filter(pictures.__contains__, part):
            crops[crop_of(_name(subject))].append(pictures[subject])
        texts = columns.cells(document, replace(document, fields=values, reasons=reasons))
        yield _Row(document.source, texts, fills, crops)


def _name(subject: Field | Reason) -> str:
    return subject.name if isinstance(subject, Field) else subject.field or ""


def _text(subject: Field | Reason) -> str:
    """What it adds to the fullest cell, at the most. For a value, that is the one `as read`."""
    if isinstance(subject, Field):
        return f'"{subject.name}":["{subject.value}"],'
    return subject + JOINER


def _length(text: str) -> int:
    """As Excel counts it."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _write(cell: Any, text: str) -> Any:
    """As text, which is no formula and keeps its zeros, also once a clerk has typed over it."""
    if _length(text) > _MAX_CELL_LENGTH:
        text = text[: _MAX_CELL_LENGTH // 2 - len(_CUT)] + _CUT
    if text:
        cell.value = _LIKE_AN_ESCAPE.sub("_x005F_", UNWRITABLE.sub("\ufffd", text))
        cell.data_type = "s"
    cell.number_format, cell.alignment, cell.border = "@", _PLACED, _RULED
    return cell


def _link(scan: str, folder: Path) -> str:
    """Relative, so that it holds wherever a share with both is mounted."""
    with suppress(ValueError):  # on another drive
        relative = os.path.relpath(os.path.realpath(scan), os.path.realpath(folder))
        return quote(os.fsencode(Path(relative).as_posix()))
    return Path(scan).absolute().as_uri()


def _picture(crop: bytes) -> Image:
    """At its size on the screen. A tall one, such as a column of boxes, gets twice the room."""
    picture = Image(io.BytesIO(crop))
    height = _CROP_HEIGHT if picture.width > 2 * picture.height else 2 * _CROP_HEIGHT
    scale = min(_CROP_WIDTH / picture.width, height / picture.height)
    picture.width, picture.height = round(scale * picture.width), round(scale * picture.height)
    return picture


def _stack(cell: Any, pictures: Sequence[Image]) -> int:
    """Put pictures one under another in a cell, and give their height.

    Both corners are tied to the cell, so that they are hidden and sorted with its row.
    """
    top = _GAP
    for picture in pictures:
        markers = (
            AnchorMarker(cell.column - 1, pixels_to_EMU(x), cell.row - 1, pixels_to_EMU(y))
            for x, y in ((_GAP, top), (_GAP + picture.width, top + picture.height))
        )
        picture.anchor = TwoCellAnchor("twoCell", *markers)
        cell.parent.add_image(picture)
        top += picture.height + _GAP
    return top

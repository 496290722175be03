"""The review table's columns, as they are written and as they are read back once corrected."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Annotated, Literal

import msgspec

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.tables import EXACT_DIGITS, column_key, plain

IMAGE, NEEDS_REVIEW, REASON, CHECKED = "image", "needs review", "reason", "checked"
TYPE, PAGES, FORM, AS_READ = "type", "pages", "form", "as read"
JOINER = "; "  # between the values in one cell

_PREFIX = "document "  # of a column whose title a field has
_UNCHECKED = "", "-", "0", "n", "no", "non", "nein", "nee", "false", "falsch", "faux", "falso", "☐"
_NUMBER = re.compile(r"[-+]?\d+(?:\.(\d+))?(E\+\d{1,3})?", re.IGNORECASE)
_DATE = re.compile(r"(\d{1,4})[-./] ?(\d\d?)[-./] ?(\d{1,4})\.?( 0?0:00(:00)?)?")


class AsRead(msgspec.Struct, frozen=True):
    """A row before anybody touched it. It stands in the row, so it follows a sort or a copy."""

    verdict: Literal["passed", "audited", "flagged", "failed"]  # an audited one had passed
    audit: Annotated[float, msgspec.Meta(ge=0, le=1)]  # the run's rate
    values: dict[str, list[str]]  # by field; one with none is left out

    def cell(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def parse(cls, cell: str) -> "AsRead | None":
        """None for an empty cell, as in a row that a person added."""
        try:
            return msgspec.json.decode(cell, type=cls) if cell.strip() else None
        except msgspec.DecodeError as error:
            raise FieldFilterError(f"the cell under `{AS_READ}` was edited ({error})") from error


def confidence_of(field: str) -> str:
    return f"{field} confidence"


def crop_of(field: str) -> str:
    return f"{field} crop"


def free_title(title: str, fields: Collection[str]) -> str:
    """The title for CHECKED, TYPE or AS_READ. A field of that name keeps its own column.

    >>> free_title("type", ["zip"]), free_title("type", ["Type"])
    ('type', 'document type')
    """
    is_taken = column_key(title) in map(column_key, fields)
    return free_title(_PREFIX + title, fields) if is_taken else title


def find_column(title: str, header: Sequence[str]) -> int | None:
    """The position in a review table's header of CHECKED, TYPE or AS_READ, if it has that."""
    keys = [column_key(cell) for cell in header]
    for key in (column_key(_PREFIX * times + title) for times in (2, 1, 0)):
        if key in keys and column_key(confidence_of(key)) not in keys:
            return keys.index(key)
    return None


def is_checked(cell: str) -> bool:
    """Whether a cell under CHECKED is set: by `x`, `yes`, initials or anything else but a no."""
    return plain(cell).casefold() not in _UNCHECKED


def is_respelling(cell: str, value: str) -> bool:
    """Whether a spreadsheet may have made `cell` of `value`, with nobody changing it.

    >>> is_respelling("1234", "01234"), is_respelling("1/25/16", "2016-01-25")
    (True, True)
    >>> is_respelling("12,5", "12.50"), is_respelling("1250", "12.50")
    (True, False)
    """
    cell, value = plain(cell), plain(value)
    if cell == value:
        return True
    if (shown := _DATE.fullmatch(cell)) and (day := _DATE.fullmatch(value)):
        first, middle, last = map(int, shown.groups()[:3])
        year, *rest = map(int, day.groups()[:3])
        if len(shown[1]) == 4:
            return [first, middle, last] == [year, *rest]
        return last in (year, year % 100) and rest in ([first, middle], [middle, first])
    number = _NUMBER.fullmatch(cell.replace(",", "."))
    if not (number and _NUMBER.fullmatch(value)):
        return False
    shown_number, exact = Decimal(number[0]), Decimal(value)
    if number[2]:  # 6.17E+09
        return 2 * abs(shown_number - exact) <= 10 ** (exact.adjusted() - len(number[1] or ""))
    if exact.adjusted() >= EXACT_DIGITS and not number[0].lstrip("+-")[EXACT_DIGITS:].strip("0"):
        return abs(shown_number - exact) < 10 ** (exact.adjusted() + 1 - EXACT_DIGITS)
    return shown_number == exact and not re.match(r"0\d", cell)  # it never adds a leading zero

"""What spreadsheets do to a value that is keyed or listed in them."""

import re
from decimal import Decimal

from fieldfilter._io.tables import EXACT_DIGITS, NumberCell, plain
from fieldfilter._rules.amounts import Amount
from fieldfilter._rules.format import Format, strip_separators

AS_TEXT = "format the column as text"
AS_ISO = "save the column as year-month-day, such as 2016-01-25"
MAX_KEYED_ZEROS = 3  # an operator may key any number; one that is far too short is just wrong
_MAX_ZEROS = 11
SHOWN_NUMBER = re.compile(r"\d{1,3}([,'’]\d{3})+(\.00?)?|\d+[.,]00?")
_EXPONENT = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_DATE_CELL = re.compile(r"(\d{4}-\d\d-\d\d) 00:00:00")
_DAY_AND_MONTH = re.compile(r"^(\d\d?)(\W+)(\d\d?)\b")
_ERROR = re.compile(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|#+)")


def as_typed(cell: str, format: Format | None) -> str:
    """The cell as it was typed, before a spreadsheet quoted it or showed it as a number."""
    text = plain(cell)
    if isinstance(format, Amount):
        return format.rounded(Decimal(text)) if isinstance(text, NumberCell) else text
    if format and format.kind == "pattern" and format.read(text):
        return text
    if isinstance(text, NumberCell):
        text = NumberCell(re.sub(r"\.0+$", "", text))
    elif SHOWN_NUMBER.fullmatch(text):
        text = re.sub(r"[.,]00?$|[,'’]", "", text)
    if format and format.kind in ("phone", "pattern") and not format.value_of(text):
        lost_plus = format.value_of("+" + text) and not format.value_of("0" + text)
        return "+" + text if lost_plus else text
    return text


def is_fraction(text: str, format: Format | None) -> bool:
    """Whether it is a workbook's number whose marks would be taken for separators."""
    if not format or not isinstance(text, NumberCell) or text.isdigit():
        return False
    return format.kind != "pattern" or not format.read(text)


def damage(text: str, format: Format | None, max_zeros: int = _MAX_ZEROS) -> str | None:
    """Why a text from `as_typed` does not fit, if a spreadsheet is the cause; and the remedy."""
    if _EXPONENT.fullmatch(text) and not (format and format.read(text)):
        return rounded(text)
    if is_fraction(text, format):
        return f"the number {text} has a sign or decimals, which the field has not"
    if format and format.value_of(text):
        return None
    if format and (match := format.read(text)) and match.ambiguous:
        remedy = AS_ISO if format.kind == "date" else "write it without groups"
        return f"{text!r} may be {match.value} or another value; {remedy}"
    # One date in another order shows that those which do fit may be other days than they seem.
    if format and format.kind == "date" and format.value_of(_DAY_AND_MONTH.sub(r"\3\2\1", text)):
        return f"{text!r} has its day and month in another order than the field's country; {AS_ISO}"
    if day := _DATE_CELL.fullmatch(text):
        return f"a spreadsheet has made the date {day[1]} of it; {AS_TEXT}"
    if text.startswith("="):
        return f"the formula {text[:40]!r} has no saved result; open the file and save it again"
    if _ERROR.fullmatch(text):
        return f"a spreadsheet shows the error {text} in place of a value"
    padded = ("0" * zeros + text for zeros in range(1, max_zeros + 1))
    if format and strip_separators(text).isdigit() and any(map(format.value_of, padded)):
        return f"{text!r} is too short, so it has probably lost its leading zeros; {AS_TEXT}"
    return None


def rounded(text: str) -> str:
    return f"a spreadsheet has rounded the number to {text}; {AS_TEXT}"


def may_be_rounded(text: str) -> bool:
    """Whether it has only zeros after the digits that a spreadsheet keeps."""
    is_long = len(text) > EXACT_DIGITS and text.isdigit() and text[0] != "0"
    return is_long and not text[EXACT_DIGITS:].strip("0")

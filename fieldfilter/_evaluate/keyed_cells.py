"""The values in one cell of a keyed table."""

import re

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.tables import plain
from fieldfilter._rules.cells import as_typed, damage
from fieldfilter._rules.compiled import CompiledRule

_ABSENT = "", "-", "n/a", "na", "#n/a", "null", "none", "nan"
_DAY_AND_MONTH = re.compile(r"^(\d\d?)(\W+)(\d\d?)\b")
_SHOWN_DATE = re.compile(r"\d{5}|(?=.*\d).*[^\W\d]{3}.*")  # as a day's number, or a month's name


def is_absent(cell: str) -> bool:
    return plain(cell).casefold() in _ABSENT


def cell_values(cell: str, rule: CompiledRule | None) -> list[str]:
    """Without what a spreadsheet adds to keep a cell text. Semicolons part its values."""
    text = plain(cell)
    if rule and rule.rule.kind == "choice":  # a box may well be named "none"
        names = map(plain, re.split("[;,]", text))
        return [name for name in names if name.casefold() == "none" or not is_absent(name)]
    parts = [plain(part) for part in text.split(";")] if ";" in text else [text]
    if len(parts) > 1 and rule and not any(map(rule.fits_loosely, parts)) and rule.fits(text):
        return [text]
    return [_value(part, rule) for part in parts if not is_absent(part)]


def _value(text: str, rule: CompiledRule | None) -> str:
    """The value as it was keyed, before a spreadsheet took it for a number."""
    if fault := (_date_fault(text, rule) or rule.fault(text)) if rule else damage(text, None):
        raise FieldFilterError(fault)
    return as_typed(text, rule.format if rule else None)


def _date_fault(text: str, rule: CompiledRule) -> str | None:
    """One date in another order shows that those which do fit may be other days than they seem."""
    if rule.rule.kind != "date" or rule.fits_loosely(text):
        return None
    remedy = "save the column as year-month-day, such as 2016-01-25"
    if rule.fits_loosely(_DAY_AND_MONTH.sub(r"\3\2\1", text)):
        return f"{text!r} has its day and month in another order than the field's country; {remedy}"
    return (
        f"{text!r} is no date that the field knows; {remedy}"
        if _SHOWN_DATE.fullmatch(text)
        else None
    )

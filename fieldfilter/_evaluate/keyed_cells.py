"""The values in one cell of a keyed table."""

import re

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.tables import plain
from fieldfilter._rules.cells import AS_ISO, as_typed, damage
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.dates import is_date

_ABSENT = "", "-", "n/a", "na", "#n/a", "null", "none", "nan"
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
    is_no_date = rule and rule.rule.kind == "date" and not rule.fits_loosely(text)
    if is_no_date and _SHOWN_DATE.fullmatch(text):
        raise FieldFilterError(f"{text!r} is no date that the field knows; {AS_ISO}")
    if not rule and is_date(text):  # its column may yet get a date's rule
        return text
    if fault := rule.fault(text) if rule else damage(text, None):
        raise FieldFilterError(fault)
    return as_typed(text, rule.format if rule else None)

"""Days that exist, written in digits."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import product

import regex

from fieldfilter._rules.countries import locales
from fieldfilter._rules.format import DASH, Match, RegularFormat, compile_grammar

YEAR = r"(?:1[5-9]|20)\d\d"
# Digits in boxes stand apart, so a space may fall inside a part.
_PARTS = {
    "d": "0 ?[1-9]|[12] ?[0-9]|3 ?[01]",
    "m": "0 ?[1-9]|1 ?[0-2]",
    "Y": r"(?:1 ?[5-9]|2 ?0) ?\d ?\d",
    "y": r"(?:(?:1 ?[5-9]|2 ?0) ?)?\d ?\d",
}
_YEAR_FIRST = "Ymd"
_MARK = rf" ?(?:[./]|{DASH}) ?"
_GAP = rf"{_MARK}| "
_YEARS_AHEAD = 10  # a year of two digits that would lie further ahead is of the last century
_FIRST_USUAL_YEAR = 1900
_DATE_CELL = re.compile(r"(\d{4}-\d\d-\d\d)[ T]\d\d:\d\d(:\d\d(\.\d+)?)?", re.ASCII)


def orders_of(countries: Sequence[str]) -> list[str]:
    """Such as "dmy", from each country's short date."""
    patterns = (locale.date_formats["short"].pattern for c in countries for locale in locales(c))
    return ["".join(dict.fromkeys(re.findall("[dmy]", p.lower()))) for p in patterns]


def _separated(order: str, gap: str) -> str:
    """With both gaps, a day or a month may have one digit."""
    parts = (f"(?P<{p.lower()}>{_PARTS[p]}{'|[1-9]' * (p in 'dm')})" for p in order)
    return f"(?P<gap>{gap})".join(parts)


def _packed(order: str) -> str:
    return f"(?P<gap>{_GAP}|)".join(f"(?P<{part.lower()}>{_PARTS[part]})" for part in order)


class Date(RegularFormat):
    """In the first of `orders` that fits, or year first. With `marked`, only as in 25/01/2016."""

    kind, joiners = "date", "-./"

    def __init__(self, orders: Iterable[str], marked: bool = False) -> None:
        self._orders = list(dict.fromkeys([*orders, _YEAR_FIRST]))
        grammars = [
            _separated(order, _MARK) if marked else f"{_separated(order, _GAP)}|{_packed(order)}"
            for order in self._orders
        ]
        super().__init__("|".join(grammars))
        self._in_order = [compile_grammar(grammar) for grammar in grammars]
        self.min_digits = 4

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        for grammar in self._in_order:
            if (parts := grammar.fullmatch(match[0])) and (day := _day(parts)):
                return _describe(day, parts)
        return None

    def value_of(self, text: str) -> str | None:
        cell = _DATE_CELL.fullmatch(text.strip())
        return super().value_of(cell[1] if cell else text)

    def spellings(self, value: str) -> list[str]:
        if not (iso := self.value_of(value)):
            return super().spellings(value)
        year, month, day = iso.split("-")
        written = {
            "d": (day, day.lstrip("0")),
            "m": (month, month.lstrip("0")),
            "y": (year, year[2:]),
            "Y": (year,),
        }
        every = (parts for order in self._orders for parts in product(*(written[p] for p in order)))
        return list(dict.fromkeys(map("".join, every)))


def _day(parts: regex.Match[str]) -> date | None:
    year, month, day = (int(parts[part].replace(" ", "")) for part in "ymd")
    if year < 100:
        last = date.today().year + _YEARS_AHEAD
        year = last - (last - year) % 100
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _describe(day: date, parts: regex.Match[str]) -> Match:
    first, second = (gap.strip() or gap for gap in parts.captures("gap"))
    marked = bool(first.strip() and second.strip())
    split = any(" " in parts[part] for part in "ymd")
    remote = not _FIRST_USUAL_YEAR <= day.year <= date.today().year + _YEARS_AHEAD
    return Match(
        day.isoformat(),
        vouched=marked,
        unusual=first != second or split or remote,
        needs_zone=not marked and len(parts["y"].replace(" ", "")) == 2,
    )

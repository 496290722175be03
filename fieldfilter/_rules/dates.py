"""Days that exist, in digits or with the month in words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cache
from itertools import product

import regex

from fieldfilter._rules.countries import locales
from fieldfilter._rules.format import (
    DASH,
    MARGIN,
    WORD,
    Context,
    Match,
    RegularFormat,
    compile_grammar,
)
from fieldfilter._rules.rule import Limit, fixed_limit

YEAR = r"(?:1[5-9]|20)\d\d"
# Digits in boxes stand apart, so a space may fall inside a part. Y is a year of four digits.
_PARTS = {
    "d": "0 ?[1-9]|[12] ?[0-9]|3 ?[01]",
    "m": "0 ?[1-9]|1 ?[0-2]",
    "Y": r"(?:1 ?[5-9]|2 ?0) ?\d ?\d",
    "y": r"(?:(?:1 ?[5-9]|2 ?0) ?)?\d ?\d",
}
_MARK = rf" ?(?:[./,]|{DASH}) ?"
_GAP = rf"{_MARK}| "
_YEARS_AHEAD = 10  # a year of two digits that would lie further ahead is of the last century
_FIRST_USUAL_YEAR = 1900
_DATE_CELL = re.compile(r"(\d{4}-\d\d-\d\d)[ T]\d\d:\d\d(:\d\d(\.\d+)?)?", re.ASCII)
_WEEKDAY = re.compile(r"^[^\W\d]+\.?,? (?=.*[^\W\d]{3})")
_MONTH_AND_YEAR = re.compile(r"(0[1-9]|1[0-2])\W+(19|20)\d\d")
_AS_LETTERS = str.maketrans("08", "ob")  # as a reader may spell 0CT and FE8
_MANY_COUNTRIES = "GB", "US", "FR", "DE", "ES", "IT", "NL", "PT"


def _fold(text: str) -> str:
    """In lower case and without accents, as our readers have none."""
    if text.isascii():
        return text
    return "".join(
        c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c)
    ).lower()


def _orders(country: str) -> list[str]:
    """Such as "dmy": those of the country's short dates, that of the most locales first."""

    def orders(length: str) -> list[str]:
        patterns = (locale.date_formats[length].pattern.lower() for locale in locales(country))
        letters = (re.findall("[dmy]", re.sub("'.*?'", "", pattern)) for pattern in patterns)
        return ["".join(dict.fromkeys(order)) for order in letters]

    # Many a short date is ISO's, with the full year. Only the long one shows how people think.
    if set(orders("short") + orders("long")) == {"ymd"}:
        return ["ymd"]
    return [order for order, _ in Counter(orders("short")).most_common() if order != "ymd"]


def _months(countries: Sequence[str]) -> dict[str, int]:
    """The months of `countries` and of English, by each name and each clear abbreviation."""
    numbers: dict[str, set[int]] = {}
    for locale in (locale for country in (*countries, "GB") for locale in locales(country)):
        for use, width in product(("format", "stand-alone"), ("wide", "abbreviated")):
            for number in range(1, 13):
                name = _fold(locale.months[use][width][number]).lower()
                name = re.sub(r"^d[e’] ?(?<=\W)|\.$", "", name)
                for end in range(3, len(name) + 1) if name.isalpha() else ():
                    numbers.setdefault(name[:end], set()).add(number)
    return {name: min(found) for name, found in numbers.items() if len(found) == 1}


def _part(part: str, may_be_short: bool) -> str:
    return f"(?P<{part.lower()}>{_PARTS[part]}{'|[1-9]' * (may_be_short and part in 'dm')})"


def separated(order: str, gap: str) -> str:
    """The grammar of a date with both gaps, where a day or a month may have one digit."""
    return f"(?P<gap>{gap})".join(_part(part, True) for part in order)


def _packed(order: str) -> str:
    return f"(?P<gap>{_GAP}|)".join(_part(part, False) for part in order)


def _boxed(order: str, first: str) -> str:
    """A day and a month in boxes of their own, whose walls are not read."""
    return rf"(?P<{order[0]}>{first})(?P<gap> ?)(?P<{order[1]}>\d\d?)(?P<gap> ?)(?P<y>{YEAR})"


def _named(names: Iterable[str]) -> str:
    starts = "|".join(sorted({name[:3] for name in names}))
    starts = starts.replace("oc", "(?:o|0)c").replace("ov", "(?:o|0)v").replace("eb", "e(?:b|8)")
    month = rf"(?P<name>(?:{starts})[a-zß-ӿ]{{0,9}})"
    day = rf"{_part('d', True)}(?: ?(?:ST|ND|RD|TH|ER|[O°]|{WORD}))?"
    gap, filler = rf"\.?(?:{_GAP}|)", rf"(?:(?:OF|DEL?|{WORD}) )?"
    year = rf"['’]?{_part('y', False)}"
    # Without a mark, the 20 of MAY 2012 is no day.
    after_day = rf"(?:(?:{_MARK}| ?['’]){year}| {_part('Y', False)})"
    return (
        rf"{day}{gap}{filler}{month}{gap}{filler}{year}"
        rf"|{month}{gap}{day}{after_day}|{_part('Y', False)}{gap}{month}{gap}{day}"
    )


class Date(RegularFormat):
    """In the order of the first of `countries` that fits, or with the full year first."""

    kind, joiners, min_digits = "date", "-./", 3
    before = after = MARGIN + ".,/()"

    def __init__(self, countries: Sequence[str], min: Limit = None, max: Limit = None) -> None:
        self._limits, self._months = (min, max), _months(countries)
        orders = [order for country in countries for order in _orders(country)]
        self._is_guess = not orders  # CLDR does not say how a year of two digits is written
        self._orders = list(dict.fromkeys([*orders, "Ymd", *["ymd"] * self._is_guess]))
        digits = [f"{separated(order, _GAP)}|{_packed(order)}" for order in self._orders]
        self._usual = [*digits, _named(self._months)]  # in the order in which they are tried
        year_last = [order for order in self._orders if order[2] == "y"]
        self._boxed = [_boxed(o, first) for o in year_last[:1] for first in (r"\d\d", r"\d")]
        super().__init__("|".join(self._usual + self._boxed))

    def begins(self, text: str) -> bool:
        return super().begins(_fold(text))

    def may_end(self, text: str) -> bool:
        return super().may_end(_fold(text))

    def read(self, text: str) -> Match | None:
        return super().read(_fold(text))

    def _interpret(self, whole: regex.Match[str]) -> Match | None:
        text = whole[0]
        if match := next(self._matches(text, self._usual), None):
            return match._replace(ambiguous=True) if _MONTH_AND_YEAR.fullmatch(text) else match
        if not (matches := list(self._matches(text, self._boxed))):
            return None
        may_be_a_month = re.fullmatch(rf"1[0-2] ?{YEAR}", text) is not None
        ambiguous = len({match.value for match in matches}) > 1 or may_be_a_month
        return Match(matches[0].value, unusual=True, needs_zone=True, ambiguous=ambiguous)

    def _matches(self, text: str, grammars: Iterable[str]) -> Iterator[Match]:
        found = filter(None, (compile_grammar(grammar).fullmatch(text) for grammar in grammars))
        return filter(None, map(self._day, found))

    def _day(self, parts: regex.Match[str]) -> Match | None:
        name, year = parts.groupdict().get("name"), parts["y"].replace(" ", "")
        month = (
            self._months.get(name.translate(_AS_LETTERS).lower(), 0)
            if name
            else int(parts["m"].replace(" ", ""))
        )
        try:
            day, ambiguous = self._settle(year, month, int(parts["d"].replace(" ", "")))
        except ValueError:
            return None
        gaps = [] if name else [gap.strip() or gap for gap in parts.captures("gap")]
        marked = all(gap.strip(" ,") for gap in gaps)
        split = " " in parts["d"] + parts["y"] + (name or parts["m"])
        remote = not _FIRST_USUAL_YEAR <= day.year <= date.today().year + _YEARS_AHEAD
        return Match(
            day.isoformat(),
            vouched=marked,
            unusual=len(set(gaps)) > 1 or split or remote,
            needs_zone="," in gaps or (not marked and len(year) == 2),
            ambiguous=ambiguous or (self._is_guess and len(year) == 2 and not name),
        )

    def _settle(self, year: str, month: int, day: int) -> tuple[date, bool]:
        """The day, in the century that the limits allow; and whether that may be the wrong one."""
        if len(year) == 4:
            return date(int(year), month, day), False
        last = date.today().year + _YEARS_AHEAD
        usual = date(last - (last - int(year)) % 100, month, day)
        low, high = (fixed_limit(limit) for limit in self._limits)
        low = low if isinstance(low, date) else date.min
        high = high if isinstance(high, date) else date.max
        other = (
            usual
            if low <= usual <= high
            else date(usual.year + (100 if usual < low else -100), month, day)
        )
        if other == usual or not low <= other <= high:
            return usual, False
        # A day just past the limit is as likely a slip as it is a hundred years old.
        return other, timedelta(0) < usual - high < timedelta(365)

    def in_context(self, match: Match, context: Context) -> Match | None:
        before, written, after, in_zone = context
        if in_zone:  # the word may be the month, and the digits only a day and a year
            doubtful = match.needs_zone and WORD in before + after
        else:  # in `3 MAY 10 AM`, the 10 is no year
            doubtful = bool(re.search(r"[^\W\d] \d\d$", written)) and bool(
                re.match(rf"[:.,]\d| ?(?:{WORD}|[^\W\d])", after)
            )
        return match._replace(ambiguous=True) if doubtful else match

    def value_of(self, text: str) -> str | None:
        cell = _DATE_CELL.fullmatch(text := " ".join(text.split()))
        match = self.read(cell[1] if cell else text) or self.read(_WEEKDAY.sub("", text))
        return match.value if match else None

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


def is_date(text: str, countries: Sequence[str] = ()) -> bool:
    """Whether a keyed text is plainly a day: a date cell, or one with marks or a month's name.

    >>> [is_date(text) for text in ("8 Jul 2017", "2017-07-08 00:00:00", "7/23/17", "08072017")]
    [True, True, True, False]
    """
    format = _any_order(*countries)
    return format.value_of(text) is not None and not text.replace(" ", "").isdigit()


@cache
def _any_order(*countries: str) -> Date:
    return Date((*countries, *_MANY_COUNTRIES))

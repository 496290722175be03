"""Days that exist, in digits or with the month in words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import cache
from itertools import product

import regex

from fieldfilter._rules.countries import locales
from fieldfilter._rules.format import (
    DASH,
    MARGIN,
    WORD,
    WORDY_MARGIN,
    Context,
    Match,
    RegularFormat,
    compile_grammar,
    count_digits,
)
from fieldfilter._rules.months import ROMAN, fold, month_numbers, name_grammar
from fieldfilter._rules.numbers import is_tied
from fieldfilter._rules.rule import Limit, fixed_limit

YEAR = r"(?:1[5-9]|20)\d\d"
# Digits in boxes stand apart, so a space may fall inside a part. Y is a year of four digits.
_PARTS = {
    "d": "0 ?[1-9]|[12] ?[0-9]|3 ?[01]",
    "m": "0 ?[1-9]|1 ?[0-2]",
    "Y": r"(?:1 ?[5-9]|2 ?0) ?\d ?\d",
    "y": r"(?:(?:1 ?[5-9]|2 ?0) ?|['’])?\d ?\d",
}
_MARK = rf" ?(?:[./,]|{DASH}) ?"
_GAP = rf"{_MARK}| "
_YEARS_AHEAD = 10  # a year of two digits that would lie further ahead is of the last century
_FIRST_USUAL_YEAR = 1900
_TIME = re.compile(r"(?i),?[ T]\d\d?:\d\d[\d:.]*(?: ?[AP]M|Z| ?[+-]\d\d:?\d\d)?$")
_WEEKDAY = re.compile(r"^[^\W\d]+\.?,? ")
# A month and a year; or two boxes of one digit and a year, which are six digits too.
_MAY_HAVE_NO_DAY = re.compile(
    r"(?:(?:0[1-9]|1[0-2])\W+|1[0-2])(?:19|20)\d\d|1 [0-2] (?:1 9|2 0) \d \d"
)
# A day and a year after a month, which the numbers of MAY 1-15 and MAR 12.50 need not be.
_PLAIN_DAY_AND_YEAR = re.compile(r"\w+([./-])\d\d?\1\d\d|.*[,'’] ?\d\d")
_MANY_COUNTRIES = "GB", "US", "FR", "DE", "ES", "IT", "NL", "PT"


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


def _part(part: str, may_be_short: bool) -> str:
    short = "|[1-9]" if may_be_short and part in "dm" else ""
    return f"(?P<{part.lower()}>{_PARTS[part]}{short})"


def separated(order: str, gap: str) -> str:
    """The grammar of a date with both gaps, where a day or a month may have one digit."""
    return f"(?P<gap>{gap})".join(_part(part, True) for part in order)


def _packed(order: str) -> str:
    return f"(?P<gap>{_GAP}|)".join(_part(part, False) for part in order)


def _boxed(order: str, first: str) -> str:
    """A day and a month in boxes of their own, whose walls are not read."""
    return rf"(?P<{order[0]}>{first})(?P<gap> ?)(?P<{order[1]}>\d\d?)(?P<gap> ?)(?P<y>{YEAR})"


def _named(month: str) -> str:
    day = rf"{_part('d', True)}(?: ?(?:ST|ND|RD|TH|ER|[°º]|{WORD}))?"
    gap, filler = rf"\.?(?:{_GAP}|)", rf"(?:(?:(?:DAY )?OF|THE|DEL?|{WORD}) )?"
    year = _part("y", False)
    return (
        rf"{day}{gap}{filler}{month}{gap}{filler}{year}"
        rf"|{month}{gap}{filler}{day}(?:{_GAP}|){year}|{_part('Y', False)}{gap}{month}{gap}{day}"
    )


class Date(RegularFormat):
    """In the order of the first of `countries` that fits, or with the full year first."""

    kind, joiners, min_digits = "date", "-./", 3
    before, after = WORDY_MARGIN, MARGIN + ".,/()"  # a weekday or a town may come first

    def __init__(self, countries: Sequence[str], min: Limit = None, max: Limit = None) -> None:
        self._limits, self._months = (min, max), month_numbers(countries)
        orders = [order for country in countries for order in _orders(country)]
        self._is_guess = not orders  # CLDR has only the full year first, so no order goes first
        self._orders = list(dict.fromkeys([*(orders or ["ymd", "dmy", "mdy"]), "Ymd"]))
        # In the order in which they are tried.
        self._usual = [f"{separated(order, _GAP)}|{_packed(order)}" for order in self._orders]
        self._usual.append(_named(name_grammar(self._months)))
        if self._orders[0] == "dmy":
            self._usual.append(separated("dmy", _GAP).replace(_PARTS["m"] + "|[1-9]", ROMAN))
        year_last = [order for order in orders if order[2] == "y"]
        self._boxed = [_boxed(o, first) for o in year_last[:1] for first in (r"\d\d", r"\d")]
        super().__init__("|".join(self._usual + self._boxed))

    def begins(self, text: str) -> bool:
        return super().begins(fold(text))

    def may_end(self, text: str) -> bool:
        return super().may_end(fold(text))

    def read(self, text: str) -> Match | None:
        return super().read(fold(text))

    def _interpret(self, whole: regex.Match[str]) -> Match | None:
        text = whole[0]
        if not (matches := self._matches(text, self._usual)):
            boxed = self._matches(text, self._boxed)
            matches = [Match(match.value, unusual=True, needs_zone=True) for match in boxed]
        elif not self._is_guess:
            del matches[1:]
        if len({match.value for match in matches}) > 1 or _MAY_HAVE_NO_DAY.fullmatch(text):
            matches = [match._replace(ambiguous=True) for match in matches]
        return next(iter(matches), None)

    def _matches(self, text: str, grammars: Iterable[str]) -> list[Match]:
        found = filter(None, (compile_grammar(grammar).fullmatch(text) for grammar in grammars))
        return list(filter(None, map(self._day, found)))

    def _day(self, parts: regex.Match[str]) -> Match | None:
        day, month, year = (re.sub("[ '’]", "", parts[part]) for part in "dmy")
        number = int(month) if month.isdigit() else self._months.get(month.lower(), 0)
        try:
            found, ambiguous = self._settle(year, number, int(day))
        except ValueError:
            return None
        match = self._in_digits(parts) if "gap" in parts.re.groupindex else self._in_words(parts)
        split = " " in parts["d"] + parts["m"] + parts["y"]
        remote = not _FIRST_USUAL_YEAR <= found.year <= date.today().year + _YEARS_AHEAD
        return match and match._replace(
            value=found.isoformat(),
            unusual=match.unusual or split or remote,
            ambiguous=match.ambiguous or ambiguous,
        )

    def _in_digits(self, parts: regex.Match[str]) -> Match:
        """What the gaps of a date say of it."""
        gaps = [gap.strip() or gap for gap in parts.captures("gap")]
        marked = all(gap.strip(" ,") for gap in gaps)
        # In 1 1 1 25, either the day or the month may have one digit.
        is_uneven = not marked and " " in parts["d"] + parts["m"] and count_digits(parts[0]) % 2
        return Match(
            "",
            vouched=marked,
            unusual=len(set(gaps)) > 1,
            needs_zone="," in gaps or (not marked and count_digits(parts["y"]) == 2),
            ambiguous=bool(is_uneven) or parts["m"].lower() == "ii",  # February, or 11
        )

    def _in_words(self, parts: regex.Match[str]) -> Match | None:
        """What the layout of a date with a month's name says of it."""
        if count_digits(parts["y"]) == 4:
            return Match("", vouched=True)
        if parts.start("m"):  # where the year comes first, so may it in 25 FEB 27
            is_year_first = self._orders[0] == "ymd" and not self._is_guess
            return Match("", vouched=True, ambiguous=is_year_first)
        day_and_year = parts[0][parts.start("d") :].replace(" ", "")
        if day_and_year.isdigit():  # the 20 of MAY 2012 is no day
            return None if re.fullmatch(YEAR, day_and_year) else Match("", needs_zone=True)
        return Match("", vouched=True, ambiguous=not _PLAIN_DAY_AND_YEAR.fullmatch(parts[0]))

    def _settle(self, year: str, month: int, day: int) -> tuple[date, bool]:
        """The day, in the century that the limits allow; and whether that may be the wrong one."""
        if len(year) == 4:
            return date(int(year), month, day), False
        last = date.today().year + _YEARS_AHEAD
        usual = date(last - (last - int(year)) % 100, month, day)
        low, high = (fixed_limit(limit) for limit in self._limits)
        low = low if isinstance(low, date) else date.min
        high = high if isinstance(high, date) else date.max
        if low <= usual <= high:
            return usual, False
        other = date(usual.year + (100 if usual < low else -100), month, day)
        if not low <= other <= high:
            return usual, False
        # A day just past the limit is as likely a slip as it is a hundred years old.
        return other, timedelta(0) < usual - high < timedelta(365)

    def in_context(self, match: Match, context: Context) -> Match | None:
        before, written, after, in_zone = context
        if in_zone:
            if re.search(r"(?i)\b[a-z]\b|[a-z]$", before):  # it may be a misread digit
                return None
            # A word may be the month, and the digits only a day and a year.
            has_word = re.search(rf"(?i)[a-z{WORD}]", before + after) is not None
            doubtful = has_word and not match.vouched and count_digits(written) <= 6
        elif is_tied(context):
            return None if match.unusual else match._replace(ambiguous=True)
        else:  # in `3 MAY 10 AM`, the 10 is no year
            has_short_year = re.search(r"[^\W\d](?: \d\d?,)? \d\d$", written) is not None
            doubtful = has_short_year and bool(re.match(rf" ?(?:{WORD}|[^\W\d])", after))
        may_be_the_first = re.match(r"1[Oo]\b", written) is not None  # 1º, or 10
        return match._replace(ambiguous=True) if doubtful or may_be_the_first else match

    def value_of(self, text: str) -> str | None:
        text = _TIME.sub("", " ".join(text.split())).removesuffix(".")
        text = re.sub(r"^1o ", "1 ", text)  # as a cell gives 1º
        if self.read(text) or not (weekday := _WEEKDAY.match(text)):
            return super().value_of(text)
        match = self.read(text[weekday.end() :])
        return match.value if match and match.vouched and not match.ambiguous else None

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

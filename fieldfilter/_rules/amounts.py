"""Sums of money, written in digits."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import regex

from fieldfilter._rules.countries import locales
from fieldfilter._rules.format import DASH, GroupedFormat, Match

_MOST_DIGITS = 12  # before the cents
# What mail from anywhere may have. Our recognizer spells a currency's word as ¤.
_SIGNS = "[$€£¥₹¤]"
_BEFORE = rf"{_SIGNS}|EUR|USD|GBP|CHF|CAD|AUD|INR|RS\.?"
_AFTER = rf"{_SIGNS}|EUR(?:OS?)?|USD|GBP|CHF|CAD|AUD|INR|(?:DOLLAR|POUND|FRANC|RUPEE)S?|FRANKEN"
_CLOSE = rf"/ ?(?:{DASH}|=)|[.,]{DASH}{{1,2}}|="
# People write one mark where CLDR has several that look the same.
_SAME_MARK = {"\xa0": " ", "\u202f": " ", "’": "'"}
_WRITTEN_AS = {" ": "[ \xa0\u202f]", "'": "['’]", ".": r"\."}


class Notation(NamedTuple):
    """One way to write a number."""

    group: str
    decimal: str
    group_size: int = 3  # of all groups but the last; 2 in India
    cents: int = 2


_ANYWHERE = (
    Notation(",", "."),
    Notation(".", ","),
    Notation(" ", ","),
    Notation("'", "."),
    Notation(",", ".", 2),
)


def amount_of(countries: Sequence[str]) -> "Amount":
    """As these countries write it, or as any does if none is given."""
    from babel.numbers import get_currency_precision, get_territory_currencies

    notations, units = [], []
    for country in countries:
        currencies = get_territory_currencies(country)
        cents = max([2, *map(get_currency_precision, currencies)])
        for locale in locales(country):
            marks = locale.number_symbols["latn"]
            group = marks.get("currencyGroup", marks["group"])
            decimal = marks.get("currencyDecimal", marks["decimal"])
            size = locale.decimal_formats[None].grouping[1]
            notations.append(Notation(_SAME_MARK.get(group, group), decimal, min(size, 3), cents))
            units += [*currencies, *(locale.currency_symbols.get(c, c) for c in currencies)]
    return Amount(notations or _ANYWHERE, units)


def _number(notation: Notation) -> str:
    """Two digits after a dot or a comma are cents anywhere, unless that mark also groups."""
    group, own = _WRITTEN_AS.get(notation.group, notation.group), re.escape(notation.decimal)
    usual = rf"(?P<mark>{own})(?P<cents>\d{{1,{notation.cents}}})"
    other = r"(?P<mark>[.,])(?P<cents>\d\d)"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}}){{1,3}}"
    if notation.group_size == 2:
        grouped = rf"[1-9]\d?(?:{group}\d\d){{0,4}}{group}\d{{3}}|{grouped}"
    return (
        rf"(?P<whole>\d{{1,{_MOST_DIGITS}}})(?:{usual}|{other})?"
        rf"|(?P<whole>{grouped})(?:{usual}{f'|{other}' * (notation.group not in '.,')})?"
    )


class Amount(GroupedFormat):
    kind, joiners, min_digits = "amount", "-.,/", 1

    def __init__(self, notations: Iterable[Notation] = _ANYWHERE, units: Iterable[str] = ()):
        notations = list(dict.fromkeys(notations))
        self._marks = {None, *(notation.decimal for notation in notations)}
        self._in_threes = any(notation.group_size == 3 for notation in notations)
        own = "".join(f"|{re.escape(unit)}" for unit in dict.fromkeys(units))
        number = "|".join(map(_number, notations))
        after = rf"(?P<unit>{_AFTER}{own})|(?P<unit>[€¤]) ?(?P<late_cents>\d\d)"  # as in 12€50
        super().__init__(
            rf"(?:(?P<unit>{_BEFORE}{own}) ?)?(?:{number})"
            rf"(?: ?(?P<close>{_CLOSE}))?(?: ?(?:{after}))?"
        )

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        whole, cents, late = match["whole"], match["cents"], match["late_cents"]
        # Digits after a sign and a space are another number.
        if late and (cents or match["close"] or match[0][-3] == " "):
            return None
        cents = cents or late
        value = str(int(re.sub(r"\D", "", whole))) + (f".{cents:0<2}" if cents else "")
        vouched = bool(cents or match["unit"] or match["close"])
        padded = len(whole) > 1 and whole[0] == "0"
        foreign = match["mark"] not in self._marks or (
            not self._in_threes and re.search(r"\d{3}\D", whole) is not None
        )
        unusual = foreign or padded or len(cents or "") == 1 or len(match.captures("unit")) > 1
        return Match(value, vouched, unusual, needs_zone=not vouched and whole.isdigit())

    def value_of(self, text: str) -> str | None:
        """A table may well come from a program that is set to another country."""
        text = re.sub(r"^(\d{4,}[.,]\d\d|\d+[.,]\d\d(?=00))0+$", r"\1", text.strip())
        match = self.read(text) or _any_amount().read(text)
        return match.value if match else None

    def key(self, value: str) -> str:
        whole, _, cents = value.partition(".")
        return value if cents.strip("0") else whole

    def spellings(self, value: str) -> list[str]:
        whole, _, cents = self.key(self.value_of(value) or value).partition(".")
        if cents:
            return list(dict.fromkeys([whole + cents, whole + cents.rstrip("0")]))
        return [whole, whole + "00"]


@cache
def _any_amount() -> Amount:
    return Amount()

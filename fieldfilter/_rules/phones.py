"""Phone numbers: one grammar for how they are written, and `phonenumbers` for what they mean."""

import re
from collections.abc import Sequence

import regex

from fieldfilter._rules import numbering
from fieldfilter._rules.format import (
    DASH,
    WORDY_MARGIN,
    Match,
    RegularFormat,
    strip_separators,
)
from fieldfilter._rules.numbering import USUAL_DIGITS, PhoneNumber

GAP = rf"(?>(?: ?[)\]])?(?: ?(?:[./]|{DASH}))? ?(?:[(\[] ?)?)"  # between digits; may be empty
OPEN = r"(?:[(\[] ?)?"
PLUS = rf"{OPEN}\+ ?{OPEN}"
_GROUP = re.compile(r"\d+", re.ASCII)
_KEYED = re.compile(r"(\+?)(\d+)", re.ASCII)
_MIN_ABROAD, _MAX_DIGITS = 6, 20  # with the country's code; and with an exit code and a (0)
_MIN_WITHOUT_PLUS = 11  # more than most national numbers have
# These have codes of their own, yet dial each other as national numbers.
_FRENCH_PLAN = "FR", "RE", "YT", "GP", "MQ", "GF"


def more_digits(min_count: int, max_count: int) -> str:
    """The grammar of so many further digits, in any groups."""
    return rf"(?>\d|{GAP}\d){{{min_count},{max_count}}}+"


def _usual_groups(groups: Sequence[str]) -> bool:
    """An area code, and then either one run or groups of two to four digits."""
    area, *rest = map(len, groups)
    one_run = len(rest) == 1 and rest[0] >= 6
    return not rest or (area <= 5 and (one_run or all(2 <= size <= 4 for size in rest)))


def _keyed_digits(text: str) -> re.Match[str] | None:
    """Any +, and the digits."""
    if match := _KEYED.fullmatch(strip_separators(text)):
        return match
    if len(_GROUP.findall(text)) < 2:
        return None
    return _KEYED.fullmatch(strip_separators(numbering.without_extension(text)))


class TenDigits(RegularFormat):
    """The built-in `phone`: ten digits in any groups, perhaps after North America's 1."""

    kind, joiners, min_digits = "phone", "-.", 10
    zone_gaps, before, after = ",:", WORDY_MARGIN, WORDY_MARGIN

    def __init__(self) -> None:
        rest = more_digits(9, 9)
        super().__init__(rf"{OPEN}(?P<ten>\d{rest})|(?:{PLUS})?1{GAP}(?P<ten>[2-9]{rest})")

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        groups = _GROUP.findall(match["ten"])
        before = match[0][: match.start("ten")]
        if "1" in before and "+" not in before and (before == "1" or len(groups[0]) != 3):
            return None  # eleven digits, and nothing to say that the first is a prefix
        is_usual = _usual_groups(groups)
        marks = sum(map(match["ten"].count, ")-."))
        is_marked = marks >= (1 if len(groups) <= 3 else len(groups) - 1)
        return Match("".join(groups), vouched=is_usual and is_marked, unusual=not is_usual)

    def value_of(self, text: str) -> str | None:
        keyed = _keyed_digits(text)
        match = keyed and re.fullmatch(r"(?:\+?1(?=[2-9]))?([0-9]{10})", keyed[0])
        return match[1] if match else None


class Phone(RegularFormat):
    """A number of any country with a + or an exit code, or a national one of `countries`."""

    kind, joiners = "phone", "-."
    zone_gaps, before, after = ",:", WORDY_MARGIN, WORDY_MARGIN

    def __init__(self, countries: Sequence[str]) -> None:
        self._plans = [numbering.numbering_plan(country) for country in countries]
        overseas = _FRENCH_PLAN if set(countries) & set(_FRENCH_PLAN) else ()
        self._overseas = [numbering.numbering_plan(c) for c in overseas if c not in countries]
        self.min_digits = min([_MIN_ABROAD + 1, *(plan.min_digits for plan in self._plans)])
        rest = more_digits(min(self.min_digits, _MIN_ABROAD) - 1, _MAX_DIGITS - 1)
        super().__init__(rf"(?:(?P<plus>{PLUS})|{OPEN})\d{rest}")

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        groups = _GROUP.findall(match[0])
        digits = "".join(groups)
        number = numbering.parse(digits) if match["plus"] else self._dialled(digits, groups[0])
        if not number:
            abroad = _without_plus(digits, groups[0]) if len(groups[0]) <= 3 else None
            return Match(abroad.e164, vouched=True, unusual=True) if abroad else None
        return Match(
            number.e164,
            vouched=number.in_use and len(number.national) >= USUAL_DIGITS,
            unusual=not _grouped_as_usual(groups, number),
            needs_zone=not number.in_use and match[0] == number.national and digits[0] != "0",
        )

    def _dialled(self, digits: str, first_group: str) -> PhoneNumber | None:
        """In the first country where it is in use, or else in the first where it is possible."""
        possible = None
        for plan in self._plans:
            if exit_code := plan.exit.match(digits):
                number = numbering.parse(digits[exit_code.end() :])
                if number and number.in_use:  # many an account starts with 00
                    return number
            # North America's prefix stands alone or with the area code: 131 2345 6789 is China's.
            if plan.code == 1 and digits[0] == "1" and len(first_group) not in (1, 4, len(digits)):
                continue
            if plan.possible.fullmatch(digits) and (
                number := numbering.parse(digits, plan.country)
            ):
                if number.in_use:
                    return number
                possible = possible or number
        for plan in self._overseas:
            if digits.startswith(plan.trunk) and plan.in_use.fullmatch(digits, len(plan.trunk)):
                return PhoneNumber(plan.code, digits[len(plan.trunk) :], True)
        return possible

    def value_of(self, text: str) -> str | None:
        if plain := self._plain_value(text):
            return plain
        if not (keyed := _keyed_digits(text)):
            return None
        plus, digits = keyed.groups()
        first = _GROUP.findall(text)[0]
        number = numbering.parse(digits) if plus else self._dialled(digits, first)
        number = number or (None if plus else self._abroad(digits, first))
        return number.e164 if number else None

    def _plain_value(self, text: str) -> str | None:
        """That of a number which needs no parsing. The library takes a minute for a million."""
        number = strip_separators(text)
        for plan in self._plans:
            prefixed = plan.code == 1 and number[:1] == "1" and text[1:2] in (" ", "-", ".", "(")
            if plain := plan.plain.fullmatch("+" + number if prefixed else number):
                return f"+{plan.code}{plain['n']}"
            if plan.possible.fullmatch(number) or plan.exit.match(number):
                break  # it may be this country's, which goes before the next
        return None

    def _abroad(self, digits: str, first_group: str) -> PhoneNumber | None:
        """A spreadsheet drops a +, but also a zero. Where it may be either, nothing is guessed."""
        number = _without_plus(digits, first_group)
        if number and all(number.code != plan.code for plan in self._plans):
            national = self._dialled("0" + digits, "0")
            return None if national and national.in_use else number
        return number

    def spellings(self, value: str) -> list[str]:
        if not (e164 := self.value_of(value)):
            return super().spellings(value)
        national, international = numbering.layouts(e164)
        code, _, rest = international.removeprefix("+").partition(" ")
        rest = strip_separators(rest)
        written = [f"00{code}{rest}", f"{code}0{rest}", code + rest, strip_separators(national)]
        return written + [rest] * (rest not in written and self.value_of(rest) == e164)


def _without_plus(digits: str, first_group: str) -> PhoneNumber | None:
    number = numbering.parse(digits) if len(digits) >= _MIN_WITHOUT_PLUS else None
    return (
        number if number and number.in_use and first_group in (str(number.code), digits) else None
    )


def _grouped_as_usual(groups: list[str], number: PhoneNumber) -> bool:
    # From the area code on: the groups before it hold only prefixes.
    while sum(map(len, groups[1:])) >= len(number.national):
        groups = groups[1:]
    if _usual_groups(groups):
        return True
    gaps = numbering.gaps(" ".join(groups))
    return number.in_use and any(gaps <= numbering.gaps(t) for t in numbering.layouts(number.e164))

"""What else a number on a page may be, whichever fields were asked for."""

from collections.abc import Iterable
from functools import cache

import regex

from fieldfilter._rules.amounts import Amount
from fieldfilter._rules.dates import YEAR, Date
from fieldfilter._rules.format import DASH, GroupedFormat, Match, RegularFormat, count_digits
from fieldfilter._rules.phones import GAP, OPEN, PLUS, more_digits

_BREAK = rf"(?:\) ?| ?(?:[./]|{DASH}) ?| ){OPEN}"  # a gap in a phone number that is not empty


class Rival(RegularFormat):
    def __init__(self, kind: str, grammar: str, min_digits: int, joiners: str = "-./") -> None:
        super().__init__(grammar)
        self.kind, self.min_digits, self.joiners = kind, min_digits, joiners

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        return Match(match[0]) if count_digits(match[0]) >= self.min_digits else None


class Year(Rival):
    def __init__(self) -> None:
        super().__init__("year", YEAR, 4)

    def _interpret(self, match: regex.Match[str]) -> Match:
        return Match(match[0], vouched=True)


class MarkedAmount(Amount):
    """An amount of any country that is more than a bare run of digits."""

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        amount = super()._interpret(match)
        return None if amount is None or amount.needs_zone else amount


def _phone() -> str:
    abroad = rf"{PLUS}[1-9]{more_digits(7, 14)}|00 ?[1-9]\d{{0,2}}{_BREAK}\d{more_digits(6, 12)}"
    north_american = rf"(?:1{_BREAK})?{OPEN}\d{{3}}(?:\)?{_BREAK})\d{{3}}{_BREAK}\d{{4}}"
    # Five digits with a zero first may be a postcode, unless one long run follows.
    national = (
        rf"{OPEN}0[1-9](?:\d{{0,2}}{_BREAK}\d\d(?:{GAP}\d\d\d?){{1,4}}|\d{{3}}{_BREAK}\d{{6,8}})"
    )
    return f"{abroad}|{north_american}|{national}"


@cache
def _every_rival() -> tuple[RegularFormat, ...]:
    small = r"[1-9]\d?"
    box = r"(?:P\.? ?O\.? ?(?:BOX|…)|BOX|B\.?P|CS|TSA|POSTFACH|POSTBUS)\.?"
    return (
        Date(["dmy", "mdy"], marked=True),
        MarkedAmount(),
        Rival("phone", _phone(), 8, "-."),
        Rival("iban", r"[A-Z]{2} ?\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?", 12, ""),
        Rival("decimal", r"\d{1,12}(?:[.,]\d{1,9}(?: ?%)?| ?%)", 1, "-.,/"),
        # Five pairs may be a French phone number, but that starts with a zero.
        Rival("row", rf"{small}(?: {small}){{2,}}(?: [1-9]\d){{2}}|\d\d(?: \d\d){{5,}}", 7, ""),
        Year(),
        Rival("years", rf"{YEAR} ?(?:{DASH}|/) ?{YEAR}", 8),
        Rival("box", rf"(?:{box}|#) ?\d{{1,6}}", 1, ""),
    )


@cache
def rivals_of(kind: str) -> tuple[RegularFormat, ...]:
    """The same instances for every rule, so that a line is searched once for each."""
    own = (kind, "decimal") if kind == "amount" else (kind,)
    return tuple(rival for rival in _every_rival() if rival.kind not in own)


class AnyRival(GroupedFormat):
    """Several rivals as one format, for one search."""

    kind, joiners = "rival", ""

    def __init__(self, rivals: Iterable[RegularFormat]) -> None:
        self.rivals = tuple(dict.fromkeys(rivals))
        super().__init__("|".join(rival.grammar for rival in self.rivals) or "(?!)")
        self.min_digits = min((rival.min_digits for rival in self.rivals), default=1)

    def read(self, text: str) -> Match | None:
        return next((match for _, match in self.readings(text)), None)

    def readings(self, text: str) -> list[tuple[RegularFormat, Match]]:
        """Every rival that reads the whole text, with what it reads."""
        if not self.begins(text):
            return []
        return [(rival, match) for rival in self.rivals if (match := rival.read(text))]

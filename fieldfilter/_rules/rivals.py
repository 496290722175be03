"""What else a number on a page may be, whichever fields were asked for."""

from collections.abc import Iterable
from functools import cache

import regex

from fieldfilter._rules.amounts import Amount
from fieldfilter._rules.dates import YEAR, separated
from fieldfilter._rules.format import DASH, Match, RegularFormat, count_digits
from fieldfilter._rules.phones import GAP, OPEN, PLUS, more_digits

_DATE_MARK = rf" ?(?:[./]|{DASH}) ?"
_BREAK = rf"(?:\) ?| ?(?:[./]|{DASH}) ?| ){OPEN}"  # a gap in a phone number that is not empty


class Rival(RegularFormat):
    def __init__(self, kind: str, grammar: str, min_digits: int, vouched: bool = False) -> None:
        super().__init__(grammar)
        self.kind, self.min_digits, self._vouched = kind, min_digits, vouched

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        return Match(match[0], self._vouched) if count_digits(match[0]) >= self.min_digits else None


class MarkedAmount(Amount):
    """An amount of any country that is more than a bare run of digits, and grouped as usual."""

    def __init__(self) -> None:
        super().__init__(number=r"\d{1,12}(?:(?:[.,' ]\d\d)*[.,' ]\d{3})*(?:[.,]\d\d?)?")

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        amount = super()._interpret(match)
        is_misgrouped = amount and amount.unusual and not amount.vouched
        return None if amount is None or amount.needs_zone or is_misgrouped else amount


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
    box = r"(?:P\.? ?(?:O|0)\.? ?(?:B(?:O|0)X|…)|B(?:O|0)X|B\.?P|CS|TSA|POSTFACH|POSTBUS)\.?"
    return (
        Rival(
            "date",
            "|".join(separated(order, _DATE_MARK) for order in ("dmy", "mdy", "Ymd")),
            4,
            vouched=True,
        ),
        MarkedAmount(),
        Rival("phone", _phone(), 8),
        Rival("iban", r"[A-Z]{2} ?\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?", 12),
        Rival("decimal", r"\d{1,12}(?:[.,]\d{1,9}(?: ?%)?| ?%)", 1),
        # Five pairs may be a French phone number, but that starts with a zero.
        Rival("row", rf"{small}(?: {small}){{2,}}(?: [1-9]\d){{2}}|\d\d(?: \d\d){{5,}}", 7),
        Rival("year", YEAR, 4, vouched=True),
        Rival("years", rf"{YEAR} ?(?:{DASH}|/) ?{YEAR}", 8),
        Rival("box", rf"(?:{box}|#) ?\d{{1,6}}", 1),
    )


@cache
def rivals_of(kind: str) -> tuple[RegularFormat, ...]:
    """The same instances for every rule, so that a line is searched once for each."""
    same = kind, {"amount": "decimal", "count": "year"}.get(kind)
    return tuple(rival for rival in _every_rival() if rival.kind not in same)


class AnyRival(RegularFormat):
    """Several rivals as one format, for one search."""

    kind = "rival"

    def __init__(self, rivals: Iterable[RegularFormat]) -> None:
        self.rivals = tuple(dict.fromkeys(rivals))
        super().__init__("|".join(rival.grammar for rival in self.rivals) or "(?!)")
        self.min_digits = min((rival.min_digits for rival in self.rivals), default=1)

    def may_end(self, text: str) -> bool:
        return super().may_end(text) and any(rival.may_end(text) for rival in self.rivals)

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        return next(filter(None, (rival.read(match[0]) for rival in self.rivals)), None)

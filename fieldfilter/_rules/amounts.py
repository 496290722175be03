"""Sums of money, written in digits: their sign, their cents and their currency."""

import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

import regex

from fieldfilter._rules.currencies import SIGNS, UNREAD, WORDS, Currencies, home_of
from fieldfilter._rules.format import DASH, DASHES, STRUCK, WORD, Context, Match, RegularFormat
from fieldfilter._rules.numbers import (
    MAX_DIGITS,
    NUMBER,
    Number,
    is_scaled,
    is_tied,
    notation_of,
    parse_number,
)

_CLOSE = rf"/ ?(?:{DASH}|=)|[.,:]{DASH}{{1,2}}|="
_CENTS = (
    rf"[ .-]?(?:(?:{WORD}|AND|&) ?)?(?:(?P<cents>\d\d)|XX|NO) ?/ ?(?:100|XX)"  # 125 50/100
    rf"|(?P<tie>{DASH}|=)(?P<cents>\d\d)"  # 125-50
    r"| ?(?P<unit>[€¤])(?P<cents>\d\d)"  # 125€50
)
_LONE_MINUS = rf"\({DASH}\)"
# What some ledgers mark a credit or thousands with, and others mean nothing by.
_MORE_BEFORE = re.compile(r"(?:\./\.|[▲△]) ?$|\b[KMT]$")
_MORE_AFTER = re.compile(r" ?(?:[CH]|O/?D|(?i:IN CREDIT))\b")
_WORD_BEFORE = re.compile(r"(?:([^\W\d]+|[^\w\s])\.? ?)?$")
_WORD_AFTER = re.compile(r" ?\(?([^\W\d]+\b|[^\w\s](?! ?\d)|)")
_ENDS_IN_A_WORD = re.compile(rf"(?:[^\W\d]|{WORD})[.,]? ?$")
_GOES_ON = re.compile(rf"[.,;]| ?(?:[^\W\d]|{WORD})")


class Amount(RegularFormat):
    """As `countries` write it, or as any does if none is given."""

    kind, joiners, min_digits = "amount", "-.,/", 1
    gaps = STRUCK
    before = f" {WORD}{STRUCK}:=_*|#+"  # a dash, a bracket or a point changes the value

    def __init__(
        self, countries: Sequence[str] = (), currency: str | None = None, number: str = NUMBER
    ) -> None:
        self._currencies = Currencies(countries, currency)
        self._notation = notation_of(countries or home_of(currency))
        self._decimals = max(self._currencies.max_decimals, 2)
        if not self._currencies.max_decimals:  # so that 12,500 can only be whole
            self._notation = self._notation._replace(group_marks=frozenset(".,' "))
        signs = "|".join([SIGNS, *map(re.escape, self._currencies.signs)])
        minus, opening = rf"(?P<minus>(?:{DASH}|{_LONE_MINUS}|MINUS) ?)", r"(?P<open>[(<] ?)"
        unit, credit = rf"(?P<unit>{signs}|{WORDS})", "(?P<credit>C/?R)"
        super().__init__(
            rf"{opening}?(?:{minus}|(?:{credit}|DR)\.? ?)?"
            rf"(?:(?P<unit>{signs})(?P<stop>(?<![$€£])[.:])? ?\**(?:{minus}|{opening})?)?"
            rf"(?:(?P<number>{number})(?P<apart>{_CENTS})?|[.,](?P<cents>\d{{1,{self._decimals}}}))"
            rf"(?: ?(?P<close>{_CLOSE})|(?P<dash> ?{DASH}))?"
            rf"(?: ?{unit})?(?: ?(?P<shut>[)>])(?: ?{unit})?)?"
            rf"(?: ?(?:{credit}(?:EDIT)?|(?P<credit>\(CR(?:EDIT)?\)|{_LONE_MINUS})"
            r"|D[RB]|TTC|HT|(?P<close>ONLY)))?"
        )

    def may_end(self, text: str) -> bool:
        return not text.isdigit() and super().may_end(text)

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        number, units = self._number(match), match.captures("unit")
        if not number or len(number.whole) > MAX_DIGITS:
            return None
        if len(match.captures("open")) != len(match.captures("shut")):
            return None
        negative, sign_in_doubt = self._sign(match, number)
        value = self._value(Decimal(f"{'-' * negative}{number.whole}.{number.decimals}"))
        is_marked = bool(units or match["close"])
        # Without more, these are on a letter a date's end, a range, or two numbers.
        is_rough = not match["number"] or match["tie"] or (number.decimals and number.ambiguous)
        vouched = is_marked or bool(number.decimals and not is_rough) or bool(match["credit"])
        is_bare = is_rough or (match["number"] or "").isdigit()
        # The stop in `¤.50` may be that of `Rs.`.
        stop_in_doubt = match["stop"] and units[0] == "¤" and len(match["number"] or "") == 2
        spare_cents = not self._currencies.max_decimals and number.decimals.strip("0")
        return Match(
            value,
            vouched,
            unusual=number.unusual or len(units) > 1,
            needs_zone=number.needs_zone or bool(is_bare and not vouched),
            ambiguous=bool(number.ambiguous or sign_in_doubt or stop_in_doubt or spare_cents),
            other_currency=self._currencies.has_other(
                units, match[0].lstrip("(-").startswith(UNREAD)
            ),
        )

    def _number(self, match: regex.Match[str]) -> Number | None:
        if not match["number"]:
            return Number("0", match["cents"], unusual=True)
        if not match["apart"]:
            return parse_number(match["number"], self._notation, self._decimals)
        number = parse_number(match["number"], self._notation, 0)
        return number and number._replace(
            decimals=match["cents"] or "00", unusual=number.unusual or bool(match["tie"])
        )

    def _sign(self, match: regex.Match[str], number: Number) -> tuple[bool, bool]:
        """Whether the amount is negative, and whether that is in doubt."""
        minus, dash, close = match["minus"], match["dash"], match["close"] or ""
        if minus and dash:  # on both sides, it is a guard
            return False, len(minus) != len(dash) and bool(number.decimals or match["unit"])
        stands_for_zero = (
            minus and not match["number"] and match.end("minus") + 1 == match.start("cents")
        )
        if stands_for_zero and self._notation.group_marks != {","}:  # as in the Swiss Fr. -.50
            return False, True
        may_be_guard = minus and close[-1:] in tuple(DASHES + "=")
        may_be_hyphen = minus and re.match(r"(?i)(RS|¤)\.?" + DASH, match[0])
        # In India, CR also stands for ten million.
        may_be_crore = match["credit"] and self._notation.group_sizes == {2}
        in_doubt = may_be_guard or may_be_hyphen or (may_be_crore and len(number.whole) <= 3)
        return bool(minus or match["open"] or match["credit"]), bool(in_doubt)

    def _value(self, amount: Decimal) -> str:
        """With decimals only if it is written with some, and then with all of its currency's."""
        decimals = -int(amount.as_tuple().exponent)
        if decimals:
            decimals = max(decimals, self._currencies.min_decimals, 2)
        return f"{amount or abs(amount):.{decimals}f}"

    def in_context(self, match: Match, context: Context) -> Match | None:
        before, written, after, in_zone = context
        if in_zone:
            # A word that is not read may be a sign or a multiplier, unless the sum is fenced off.
            is_open = written[-1].isdigit() and after.lstrip().startswith(WORD)
            doubtful = is_open or (written[0].isdigit() and before.rstrip().endswith(WORD))
            return match._replace(ambiguous=True) if doubtful else match
        if after.lstrip().startswith("%") or (match.ambiguous and re.match(r"/\d", after)):
            return None  # the 12 of $125 12/05/2024 is no cents
        match = match._replace(other_currency=match.other_currency or self._is_foreign(context))
        is_prose = _ENDS_IN_A_WORD.search(before) is not None
        doubtful = self._may_be_more(context)
        if written[0] == "(" and not re.match(_LONE_MINUS, written):
            inner = self.read(written[1:].replace(")", "", 1).strip())
            if inner and is_prose and _GOES_ON.match(after):  # a remark
                return match._replace(value=inner.value)
            may_be_remark = is_prose or bool(_GOES_ON.match(after.lstrip(".,;")))
            doubtful = doubtful or (may_be_remark and not (inner and inner.value == match.value))
        elif match.value[0] == "-" and re.match(rf"\D*{DASH} ", written):
            # Standing apart, a dash is likelier to part a label from its sum.
            match, doubtful = match._replace(value=match.value[1:]), True
        elif written[0] in DASHES and match.value[0] == "-" and before[-1:].strip(" :(="):
            doubtful = True  # it may be a hyphen
        return match._replace(ambiguous=True) if doubtful else match

    def _is_foreign(self, context: Context) -> bool:
        """Whether another currency is named beside an amount, as in MX$5 and 5.00 SEK."""
        before, written, after, _ = context
        first, last = _WORD_BEFORE.findall(before[-8:])[0], _WORD_AFTER.findall(after)[0]
        if written[0] == "$" and before[-1:].isalpha():
            first += "$"
        return self._currencies.is_other(first) or self._currencies.is_other(last)

    def _may_be_more(self, context: Context) -> bool:
        """Whether an amount on a letter may be two numbers, a part of one, or a multiple."""
        before, written, after, _ = context
        if is_tied(context) or _MORE_BEFORE.search(before) or _MORE_AFTER.match(after):
            return True
        if written[-1].isdigit() and (is_scaled(context) or re.search(r"\.\d$", written)):
            return True
        is_whole_with_unit = re.fullmatch(r"\d+(?:\D\d{3})* ?[\w€¤]+(?<!\d)", written)
        if is_whole_with_unit and re.match(rf"\.? \d{{{self._decimals}}}\b(?![.,/]\d)", after):
            return True  # the cents of 12 € 50
        if written.upper().endswith("CREDIT") and _GOES_ON.match(after.lstrip(".,;")):
            return True  # a credit card
        if not re.search(r"\d\d", written):  # in boxes
            return False
        spaced = " " not in self._notation.group_marks and re.search(r"\d \d+(?![\d/])", written)
        return bool(spaced or re.search(rf"\d(?:[.,] | [.,]|{DASH})\d", written))

    def value_of(self, text: str) -> str | None:
        text = re.sub(r"^(-?\d{4,}[.,]\d\d|-?\d+[.,]\d\d(?=00))0+$", r"\1", " ".join(text.split()))
        # Ledgers export a credit with its minus last.
        text = re.sub(r"^([^-]*[.,]\d\d(?: \D+)?|[\d.,' ]+[.,]\d+)-$", r"-\1", text)
        return super().value_of(text.removeprefix("+").removesuffix("."))

    def rounded(self, amount: Decimal) -> str:
        """The value of a workbook's number, which may have more decimals than it shows."""
        decimals = self._currencies.max_decimals
        if -int(amount.as_tuple().exponent) > decimals:
            amount = amount.quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)
        return self._value(amount)

    def key(self, value: str) -> str:
        return value.rstrip("0").rstrip(".") if "." in value else value

    def spellings(self, value: str) -> list[str]:
        whole, _, decimals = self.key(self.value_of(value) or value).lstrip("-").partition(".")
        padded = decimals.ljust(max(self._currencies.min_decimals, 2), "0")
        return list(dict.fromkeys([whole + decimals, whole + padded][:: -1 if decimals else 1]))

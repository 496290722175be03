"""Numbers as people write them: which marks part the groups, and which one the decimals."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

from fieldfilter._rules.countries import locales
from fieldfilter._rules.format import STRUCK, WORD, Context, Match, RegularFormat

NUMBER = r"\d{1,12}(?:(?: ?[.,'’`·] ?| )\d{1,6}){0,13}"
MAX_DIGITS = 12  # before the decimals
_MARK = re.compile(r"(\D)")
_PLAIN_MARKS = str.maketrans("’`·", "''.")
_SPACED_MARK = re.compile(r" ?([.,']) ?")
_IN_BOXES = re.compile(r"\d(?:\D+\d){2,}")
_GROUPS = {3: re.compile(r"[1-9]\d?\d?(?:\D\d{3})+"), 2: re.compile(r"[1-9]\d?(?:\D\d\d)*\D\d{3}")}
# A group mark is often left out or misplaced. A last group of four is a digit too many.
_ROUGH_GROUPS = re.compile(r"[1-9]\d{0,3}(?:\D\d{2,3})*\D(?:\d{3}|\d{5,6})")
_SHORT_RUN = re.compile(r"\d\d?(?: \d{2,3})* \d{3}")
_MULTIPLIER = re.compile(
    rf"[^\W\d]|{WORD}| (?:[KLMBT]|M[DIMN]|MDS|MLN|MRD|MIO|BN|TSD|[MB]IL|(?:[MB]|TR)IL[LJH]\w*"
    r"|THOU\w*|HUNDRED|DOZEN|GRAND(?! TOTAL)|LA[CK]H?S?|CRORES?)\b",
    re.IGNORECASE,
)
_FRACTION = re.compile(r" \d\d?/\d{1,3}\b(?!/)| ?[¼½¾]")


class Notation(NamedTuple):
    """How some countries write numbers. By default, how any does."""

    decimal_marks: frozenset[str] = frozenset(".,")
    group_marks: frozenset[str] = frozenset(".,' ")
    group_sizes: frozenset[int] = frozenset((2, 3))  # of all groups but the last; 2 in India


class Number(NamedTuple):
    whole: str
    decimals: str = ""
    unusual: bool = False
    ambiguous: bool = False
    needs_zone: bool = False  # on a letter, its spaces part two numbers


def notation_of(countries: Sequence[str]) -> Notation:
    decimal_marks, group_marks, sizes = set[str](), set[str](), set[int]()
    for locale in (locale for country in countries for locale in locales(country)):
        marks = locale.number_symbols["latn"]
        decimal_marks.add(marks.get("currencyDecimal", marks["decimal"]))
        group = marks.get("currencyGroup", marks["group"]).replace("’", "'")
        # Where no comma parts the groups, a space will do too.
        group_marks |= {","} if group == "," else {" ", group.strip() or " "}
        sizes.add(min(locale.decimal_formats[None].grouping[1], 3))
    found = Notation(frozenset(decimal_marks), frozenset(group_marks), frozenset(sizes))
    return found if countries else Notation()


def parse_number(text: str, notation: Notation, max_decimals: int) -> Number | None:
    """What a `NUMBER` means, where it has at most `max_decimals`.

    >>> parse_number("1.250,5", Notation(), 2)[:2]
    ('1250', '5')
    """
    text = _SPACED_MARK.sub(r"\1", text.translate(_PLAIN_MARKS))
    if _IN_BOXES.fullmatch(text):
        text = text.replace(" ", "")
    *parts, last = _MARK.split(text)
    if not parts:
        return _whole(text, notation)
    head, mark, is_only_mark = "".join(parts[:-1]), parts[-1], len(parts) == 2
    is_decimal_mark = mark in notation.decimal_marks
    if len(last) == 3 and mark in ".,":
        is_group_mark = mark in notation.group_marks
        # Where a currency has three decimals, people write a point whatever CLDR says.
        if max_decimals == 3 and mark not in head and (is_decimal_mark or mark == "."):
            either = is_only_mark and is_decimal_mark and is_group_mark
            return _with_decimals(head, last, notation, ambiguous=either)
        is_odd_group = not is_group_mark or (is_only_mark and len(head) > 3)
        if max_decimals == 3 or (is_decimal_mark and is_odd_group and mark not in head):
            number = _whole(text, notation)
            return number and number._replace(ambiguous=True)
    if len(last) > 3 and is_decimal_mark:
        return None
    if len(last) <= min(max_decimals, 2) and mark in ".,":
        unusual = not is_decimal_mark or mark in head or len(last) == 1
        return _with_decimals(head, last, notation, unusual)
    if len(last) == 2 and max_decimals and mark == " " and (is_only_mark or " " not in head):
        return _with_decimals(head, last, notation, True, True)  # raised, or in their own box
    return _whole(text, notation)


def _with_decimals(
    whole: str, decimals: str, notation: Notation, unusual: bool = False, ambiguous: bool = False
) -> Number | None:
    if not (parsed := _whole(whole, notation)):
        return None
    unusual, ambiguous = parsed.unusual or unusual, parsed.ambiguous or ambiguous
    return parsed._replace(decimals=decimals, unusual=unusual, ambiguous=ambiguous)


def _whole(text: str, notation: Notation) -> Number | None:
    if text.isdigit():
        return Number(text, unusual=len(text) > 1 and text[0] == "0")
    digits, marks = _MARK.sub("", text), set(_MARK.findall(text))
    if any(mark in notation.decimal_marks for mark in re.findall(r"(\D)\d\d ", text)):
        return None  # cents, and then another number
    sizes = {size for size, groups in _GROUPS.items() if groups.fullmatch(text)}
    if marks == {" "} and not sizes:  # boxes of which some were seen, or two numbers
        in_boxes = text.count(" ") > 1 and not re.search(r"\d{3}", text)
        return Number(digits, unusual=True, ambiguous=not in_boxes, needs_zone=True)
    if not _ROUGH_GROUPS.fullmatch(text):
        return None
    is_usual = len(marks) == 1 and marks <= notation.group_marks and sizes & notation.group_sizes
    may_be_two = " " in marks - notation.group_marks and re.search(r"\d{3} ", text) is not None
    return Number(digits, unusual=not is_usual, ambiguous=may_be_two)


def is_tied(context: Context) -> bool:
    """Whether a mark joins a value to more digits, as it does the 12 of 12.5 and of 12/5."""
    before, _, after, _ = context
    return bool(re.match(r"[.,/':]\d", after) or re.search(r"\d[.,/':]$", before))


def is_scaled(context: Context) -> bool:
    """Whether a multiplier or a fraction follows a number on a letter, as in 12 K and 12 1/2."""
    _, written, after, _ = context
    is_whole = re.search(r"[.,]\d\d$", written) is None
    return bool(_MULTIPLIER.match(after) or (is_whole and _FRACTION.match(after)))


def may_be_another_number(digits: str, context: Context) -> bool:
    """Whether a run of digits of no fixed length may be two numbers, or only a part of one.

    >>> [may_be_another_number("125", Context("", t, "", True)) for t in ("1 2 5", "12 5")]
    [False, True]
    """
    before, written, after, in_zone = context
    is_one_run = _IN_BOXES.fullmatch(written) or _SHORT_RUN.fullmatch(written)
    if re.search(r"\d \d", written) and not is_one_run:
        return True
    is_short = len(digits) <= 3  # a longer number takes no multiplier
    if in_zone:
        return is_short and after.lstrip().startswith(WORD)
    is_decimals = before.rpartition(" ")[2] == "."
    return is_tied(context) or is_decimals or (is_short and is_scaled(context))


class Count(RegularFormat):
    """A whole number. It is never negative, so a dash before it is a guard."""

    kind, joiners, min_digits = "count", "-.,/", 1
    gaps, may_touch_capitals = STRUCK, False

    def __init__(self, countries: Sequence[str] = ()) -> None:
        super().__init__(NUMBER)
        # Without countries, only a point may be a decimal mark.
        self._notation = (
            notation_of(countries)
            if countries
            else Notation(frozenset("."), frozenset(",' "), frozenset((2, 3)))
        )

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        number = parse_number(match[0], self._notation, 0)
        if not number or len(number.whole) > MAX_DIGITS:
            return None
        return Match(
            str(int(number.whole)),
            unusual=number.unusual and not match[0].isdigit(),  # tally sheets pad with zeros
            needs_zone=number.needs_zone,
            ambiguous=number.ambiguous,
        )

    def in_context(self, match: Match, context: Context) -> Match:
        doubtful = may_be_another_number(match.value, context)
        return match._replace(ambiguous=True) if doubtful else match

    def value_of(self, text: str) -> str | None:
        return super().value_of(text.strip().removeprefix("+"))

    def spellings(self, value: str) -> list[str]:
        count = self.value_of(value) or value
        return list(dict.fromkeys([count, count.zfill(2), count.zfill(3)]))

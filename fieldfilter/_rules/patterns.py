"""Fields that a regular expression describes. A user's expression can never hang a page."""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

import regex

from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._rules.format import (
    DASH,
    DASHES,
    MARGIN,
    Context,
    Format,
    Match,
    RegularFormat,
    strip_separators,
)
from fieldfilter._rules.numbers import is_tied, may_be_another_number

MARKS = " .,-/():+#$%€£='"  # that the recognizer spells, beside digits and capitals
_SPELLED = string.digits + string.ascii_uppercase + MARKS
_MAX_SECONDS = 0.5  # on one text, where a sound pattern takes microseconds
_MAX_LENGTH = 1000  # no line is so long, and `regex` unrolls a repeat in memory
_TOKEN = re.compile(
    r"""
      (?P<nothing> \(\?\#[^)]*\) | \(\?[a-zA-Z]+\) | \\[AbBZz] | [$^] )
    | (?P<reference> \(\?P=\w+\) )
    | (?P<aside> \(\?<?[=!] | \(\?\(\w+\) )
    | (?P<open> \( (?: \?P?<\w+> | \?[a-zA-Z-]*: | \?> )? )
    | (?P<close> \) )
    | (?P<bar> \| )
    | (?P<repeat> (?: [*+?] | \{(?=[\d,])(?P<min>\d*)(?:,\d*)?\} ) [?+]? )
    | (?P<digit> \\d | \d | \[ (?: \\d | \d(?:-\d)? )+ \] )
    | \[ \^? \]? (?: \\. | [^]\\] )* \]
    | \\ (?: x.. | u.{4} | U.{8} | [NpP]\{[^}]*\} | \d{1,3} | . )
    | .
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)


class Size(NamedTuple):
    characters: int
    digits: int
    unreadable: int = 0  # characters that the recognizer does not spell


def min_size(pattern: str) -> Size:
    """What every match has at least. What is not understood is a character and no digit.

    >>> min_size(r"[A-Z]{2}-[0-9]{3,6}")
    Size(characters=6, digits=3, unreadable=0)
    """
    if re.match(r"\(\?[a-z]*x", pattern):
        pattern = re.sub(r"(\\.|\[[^]]*\])|\s|#.*", r"\1", pattern)
    any_case = bool(re.search(r"\(\?[a-z]*i", pattern))
    return _group_size(_TOKEN.finditer(pattern), _SPELLED + string.ascii_lowercase * any_case)


def _group_size(tokens: Iterator[re.Match[str]], spelled: str) -> Size:
    branches: list[list[Size]] = [[]]
    for token in tokens:
        items = branches[-1]
        match token.lastgroup:
            case "close":
                break
            case "bar":
                branches.append([])
            case "open":
                items.append(_group_size(tokens, spelled))
            case "aside":
                _group_size(tokens, spelled)
                items.append(Size(0, 0))
            case "nothing" | "reference":
                items.append(Size(0, 0))
            case "repeat" if items:
                times = int(token["min"] or token[0][0] == "+")
                items[-1] = Size(*(count * times for count in items[-1]))
                if items[-1].characters > _MAX_LENGTH:
                    raise ValueError(f"a value may have at most {_MAX_LENGTH} characters")
            case kind:
                items.append(Size(1, int(kind == "digit"), int(not _can_match(token[0], spelled))))
    sums = [map(sum, zip(Size(0, 0), *items, strict=True)) for items in branches]
    return Size(*map(min, zip(*sums, strict=True)))


def _can_match(token: str, characters: str) -> bool:
    try:
        return bool(regex.search(token, characters, regex.ASCII | regex.V0))
    except regex.error:  # it means something only in its place, as a reference does
        return True


def _may_be_negative(context: Context) -> bool:
    before, _, after, in_zone = context
    if in_zone:  # on both sides, a dash is a guard
        return bool(re.search(DASH, before) and not re.search(DASH, after))
    return bool(re.search(rf"(?:^|[ :(]){DASH}[$€£]?$", before) or re.match(r" ?CR\b", after))


class Pattern(Format):
    """The whole value matches it, so anchors change nothing."""

    kind, may_touch_capitals = "pattern", False
    before, after = MARGIN + "$€£¥₹¤+", Format.after + "$€£¥₹¤%"

    def __init__(self, pattern: str, is_code: bool = False) -> None:
        """With `is_code`, a check or a list confirms the values, so any marks may part them."""
        self._source = pattern
        try:
            size = min_size(pattern)
            self._compiled = regex.compile(pattern, regex.ASCII | regex.V0)
        except (regex.error, RecursionError, OverflowError, ValueError) as error:
            cause = getattr(error, "msg", error)
            raise UsageError(f"bad pattern {pattern!r}: {cause}") from error
        if not size.characters:
            raise UsageError(f"the pattern {pattern!r} matches an empty text")
        self.min_digits = size.digits
        # Where the length is fixed, no mark can make another value of the same digits.
        self._is_code = is_code or not re.search(r"(?<![(\\])[*+?|]|\{\d*,", pattern)
        self.zone_gaps = ".,/" + DASHES if is_code else DASHES if self._is_code else ""
        literal = re.sub(r"\\[dbsAZ]|\[0-9\]|\{[\d,]+\}", "", pattern)
        self.has_letters = re.search(r"[^\W\d]", literal) is not None
        self.is_digit_blind = re.search(r"\w", literal) is None

    def begins(self, text: str) -> bool:
        return text[:1] != " " and self._matches(text, partial=True)

    def read(self, text: str) -> Match | None:
        return Match(text) if text and text == text.strip() and self._matches(text) else None

    def in_context(self, match: Match, context: Context) -> Match:
        if not match.value.replace(".", "").replace(",", "").isdigit():
            return match
        if self._is_code:  # a year may well be taken from a date, but no code from a longer one
            doubtful = len(match.value) > 4 and is_tied(context)
        else:
            doubtful = _may_be_negative(context) or may_be_another_number(match.value, context)
        return match._replace(ambiguous=True) if doubtful else match

    def value_of(self, text: str) -> str | None:
        if self._matches(text):
            return text
        if not self._is_code and re.fullmatch(r"-\d+|\d*[./]\d\d?", text):
            return None  # without its mark, it is another number
        packed = strip_separators(text)
        return next(filter(self._matches, (packed, packed.upper())), None)

    def key(self, value: str) -> str:
        sign = "-" if value.startswith("-") and not self._is_code else ""
        return sign + super().key(value).replace(",", "")  # by hand, a comma and a dot look alike

    def _matches(self, text: str, partial: bool = False) -> bool:
        try:
            return bool(self._compiled.fullmatch(text, partial=partial, timeout=_MAX_SECONDS))
        except TimeoutError:
            raise FieldFilterError(
                f"the pattern {self._source!r} takes too long on {text[:60]!r}; "
                "write it without a repeat inside a repeat"
            ) from None


class Choice(Format):
    """The name of a marked box. It is keyed, but never written."""

    kind, min_digits = "choice", _MAX_LENGTH

    def begins(self, text: str) -> bool:
        return False

    def read(self, text: str) -> Match | None:
        return None

    def value_of(self, text: str) -> str | None:
        return text.strip() or None

    def key(self, value: str) -> str:
        return " ".join(value.replace("_", " ").casefold().split())


class Digits(RegularFormat):
    """A run of exactly so many digits."""

    kind, joiners, zone_gaps, may_touch_capitals = "code", "/", DASHES, False

    def __init__(self, count: int) -> None:
        super().__init__(rf"\d{{{count}}}")
        self.min_digits = count

    def value_of(self, text: str) -> str | None:
        return super().value_of(strip_separators(text))

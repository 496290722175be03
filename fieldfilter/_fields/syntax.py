"""What a field looks like, and where the fields are in a line of text."""

import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from re import _parser  # type: ignore[attr-defined]  # the only way to look inside a pattern
from typing import Any, NamedTuple

from fieldfilter._errors import UsageError, suggestion
from fieldfilter._fields.rule import FieldRule

SEPARATORS = r"[\s.\-‐-―()\[\]/]"  # noqa: RUF001
BUILT_IN = {"zip": r"\d{5}", "phone": r"\d{10}", "customer_code": r"\d{8}"}
_GROUPED = re.compile(r"(?<!\d)\d(?:[ .\-()\[\]]{0,3}\d){9}(?!\d)", re.ASCII)
_MORE_BEFORE = re.compile(r"\d[ .\-()\[\]]{1,3}$")
_MORE_AFTER = re.compile(r"[ .\-()\[\]]{1,3}\d")


class Match(NamedTuple):
    name: str
    value: str
    start: int
    end: int


@dataclass(frozen=True)
class Syntax:
    rule: FieldRule
    pattern: re.Pattern[str]  # for the whole value, not touching any other digit
    least_digits: int
    grouped: bool = False  # may be written in groups, as a phone number is

    @property
    def name(self) -> str:
        return self.rule.name

    def normalise(self, text: str) -> str:
        """The form in which keyed and found values are compared."""
        return bare(text)

    def with_threshold(self, min_confidence: float | None) -> "Syntax":
        return replace(self, rule=replace(self.rule, min_confidence=min_confidence))

    def fits(self, text: str) -> bool:
        return self.fits_loosely(text) if self.grouped else bool(self.pattern.fullmatch(text))

    def fits_loosely(self, text: str) -> bool:
        """As written, or without its separators."""
        return bool(self.pattern.fullmatch(text) or self.pattern.fullmatch(bare(text)))


def bare(value: str) -> str:
    """A value as it is compared: without separators."""
    return re.sub(SEPARATORS, "", value)


def parse_fields(
    specifications: str | Iterable[str | FieldRule | Syntax] | None,
) -> tuple[Syntax, ...]:
    """Syntaxes from built-in names and `NAME=PATTERN`s. None means every built-in one."""
    if isinstance(specifications, str):
        specifications = [specifications]
    wanted = dict.fromkeys(BUILT_IN if specifications is None else specifications)
    syntaxes = tuple(map(_parse_field, wanted))
    names = [syntax.name for syntax in syntaxes]
    if not names:
        raise UsageError("name at least one field")
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"field {twice[0]!r} is given twice; join its patterns with |")
    return syntaxes


def as_rule(specification: str | FieldRule) -> FieldRule:
    if isinstance(specification, FieldRule):
        return specification
    name, has_pattern, pattern = str(specification).partition("=")
    return FieldRule(name.strip(), pattern if has_pattern else None)


def _parse_field(specification: str | FieldRule | Syntax) -> Syntax:
    if isinstance(specification, Syntax):
        return specification
    rule = as_rule(specification)
    name, has_pattern, pattern = rule.name, rule.pattern is not None, rule.pattern or ""
    if not has_pattern:
        if name not in BUILT_IN:
            raise UsageError(
                f"unknown field {name!r}{suggestion(name, BUILT_IN)} (or give NAME=PATTERN)"
            )
        pattern = BUILT_IN[name]
    if not name:
        raise UsageError(f"field {specification!r} has no name; write NAME=PATTERN")
    try:
        tree = _parser.parse(pattern)
        # Anchors mean the ends of the value, which is seldom the whole of a reading.
        parts = re.fullmatch(r"(\(\?[a-z]+\))?\^?(.*?)(?:(?<!\\)\$)?", pattern, re.DOTALL)
        flags, body = parts.groups("") if parts else ("", pattern)
        compiled = re.compile(rf"{flags}(?<!\d)(?:{body})(?!\d)", re.ASCII)
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        raise UsageError(f"field {name!r}: bad pattern {pattern!r}: {error}") from error
    if not tree.getwidth()[0]:
        raise UsageError(f"field {name!r}: the pattern {pattern!r} matches an empty text")
    return Syntax(rule, compiled, _least_digits(tree), grouped=name == "phone" and not has_pattern)


def _least_digits(tree: Iterable[tuple[Any, Any]]) -> int:
    """How many digits every match of a parsed pattern has. What is not understood has none."""
    count = 0
    for kind, value in tree:
        match kind.name:
            case "LITERAL":
                count += chr(value) in string.digits
            case "RANGE":
                count += all(chr(end) in string.digits for end in value)
            case "CATEGORY":
                count += value.name == "CATEGORY_DIGIT"
            case "IN":
                count += min(_least_digits([choice]) for choice in value)
            case "BRANCH":
                count += min(map(_least_digits, value[1]))
            case "SUBPATTERN":
                count += _least_digits(value[3])
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                count += value[0] * _least_digits(value[2])
    return count


def find_matches(text: str, syntaxes: Sequence[Syntax]) -> list[Match]:
    """The fields in `text`. Where two overlap, the longer one stays."""
    matches = [
        Match(syntax.name, found[0], *found.span())
        for syntax in syntaxes
        for found in syntax.pattern.finditer(text)
    ]
    for syntax in syntaxes:
        if syntax.grouped:
            matches += _grouped_matches(text, syntax.name, matches)
    return [
        match
        for match in matches
        if not any(
            other.start <= match.start
            and match.end <= other.end
            and other.end - other.start > match.end - match.start
            for other in matches
        )
    ]


def _grouped_matches(text: str, name: str, whole: list[Match]) -> list[Match]:
    """Ten digits in groups, unless the groups go on: other than into a field of their own."""
    ends = {match.end for match in whole if len(match.value) >= 4}
    starts = {match.start for match in whole if len(match.value) >= 4}
    candidates = [
        found
        for digits in re.finditer(r"\d+", text)
        if (found := _GROUPED.match(text, digits.start())) and not found[0].isdigit()
    ]
    starts |= {found.start() for found in candidates}
    matches: list[Match] = []
    for found in candidates:
        before = _MORE_BEFORE.search(text, 0, found.start())
        after = _MORE_AFTER.match(text, found.end())
        opens = not before or before.start() + 1 in ends
        closes = not after or after.end() - 1 in starts
        if opens and closes and (not matches or matches[-1].end < found.start()):
            matches.append(Match(name, bare(found[0]), *found.span()))
            ends.add(found.end())
    return matches

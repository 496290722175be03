"""What every way of writing a field has in common."""

import re
import string
from abc import ABC, abstractmethod
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

DASHES = "-‐‑‒–—―−"  # noqa: RUF001
DASH = f"[\\{DASHES}]"
SEPARATORS = rf"[\s.\{DASHES}()\[\]/]"
WORD, STRUCK = "…", "▒"  # how our readers spell words in lower case, and what is struck out
# Beside a value in a zone: a label, a frame, a correction, or a stroke that guards or closes it.
MARGIN = f" {WORD}{STRUCK}{DASHES}:=_*|~#"
WORDY_MARGIN = f"{MARGIN}.,/(){string.ascii_letters}"  # a town, or TEL
_SEPARATOR = re.compile(SEPARATORS)
_DIGIT_IN_GRAMMAR = re.compile(r"(?P<repeat>\{[\d,]+\})|\[[\d-]+\]|\d")


def strip_separators(value: str) -> str:
    """A value without separators."""
    return value if value.isalnum() else _SEPARATOR.sub("", value)


def count_digits(text: str) -> int:
    plain = text.encode("ascii", "ignore")  # as bytes, since this runs on every candidate
    return len(plain) - len(plain.translate(None, b"0123456789"))


@lru_cache(maxsize=256)
def compile_grammar(grammar: str) -> regex.Pattern[str]:
    """One of our own expressions. Other readers than ours spell lower case."""
    return regex.compile(grammar, regex.ASCII | regex.IGNORECASE | regex.V0)


class Match(NamedTuple):
    """What a text means under a format."""

    value: str  # as it is reported
    vouched: bool = False  # more than its length speaks for it
    unusual: bool = False  # allowed, but seldom written so
    needs_zone: bool = False  # too plain to be this field outside a zone
    ambiguous: bool = False  # its marks allow another value, so a person must look
    other_currency: bool = False  # its sign or word is not that of the rule's currency


class Context(NamedTuple):
    """A value as it is written, with the rest of its zone or of its line."""

    before: str
    written: str
    after: str
    in_zone: bool


class Format(ABC):
    kind: str  # formats of one kind are no rivals
    min_digits: int
    # Digits that one of these characters ties to a value make it part of a longer number.
    joiners = ""
    # The characters that cannot change a value. The search leaves out no others.
    gaps = f" {STRUCK}"  # inside it
    zone_gaps = ""  # inside it too, in a zone
    before, after = MARGIN, MARGIN + ".,/"  # on its two sides, in a zone
    may_touch_capitals = True  # on a letter, as a ZIP code does its state
    has_letters = False  # then a reader may take them for digits, and digits for them
    is_digit_blind = False  # whether `begins` treats all digits alike
    has_broader = False  # whether `broader` ever gives another key

    @abstractmethod
    def begins(self, text: str) -> bool:
        """Whether a written form may start with this text, or be it. It may be too kind."""

    def may_end(self, text: str) -> bool:
        """Whether a text that `begins` a value may be all of one, on a letter."""
        return count_digits(text) >= self.min_digits

    @abstractmethod
    def read(self, text: str) -> Match | None:
        """What a whole text means, as it is written on a page."""

    def in_context(self, match: Match, context: Context) -> Match | None:
        """What `match` means, given all that is written in it and beside it."""
        return match

    def value_of(self, text: str) -> str | None:
        """The value that a whole text stands for, as someone may key or list it."""
        match = self.read(" ".join(text.split()))
        return match.value if match and not match.ambiguous else None

    def key(self, value: str) -> str:
        """The form in which values are compared, and checks see them."""
        return strip_separators(value).upper()

    def key_of(self, text: str) -> str | None:
        value = self.value_of(text)
        return value and self.key(value)

    def spellings(self, value: str) -> list[str]:
        """How a value may be written on a page, apart from separators."""
        return [strip_separators(value)]

    def broader(self, key: str) -> str:
        """The key of a value that takes in this one, as a ZIP code does its ZIP+4s."""
        return key


class RegularFormat(Format):
    """A format whose written forms all match one regular expression, its grammar."""

    is_digit_blind = True

    def __init__(self, grammar: str) -> None:
        self.grammar = grammar

    @cached_property
    def _written(self) -> regex.Pattern[str]:
        return compile_grammar(self.grammar)  # a long one takes a tenth of a second

    @cached_property
    def _outline(self) -> regex.Pattern[str]:
        """The grammar, with any digit in the place of each."""
        return compile_grammar(_DIGIT_IN_GRAMMAR.sub(lambda m: m["repeat"] or r"\d", self.grammar))

    def begins(self, text: str) -> bool:
        return self._outline.fullmatch(text, partial=True) is not None

    def may_end(self, text: str) -> bool:
        return self._outline.fullmatch(text) is not None

    def read(self, text: str) -> Match | None:
        match = self._written.fullmatch(text)
        return self._interpret(match) if match else None

    def _interpret(self, match: regex.Match[str]) -> Match | None:
        return Match(match[0])

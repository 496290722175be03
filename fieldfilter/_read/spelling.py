"""Which written texts may begin a value of a format, as a tree that grows while it is searched."""

from functools import lru_cache
from typing import NamedTuple

from fieldfilter._rules.format import Context, Format, Match

_MAX_SPELLINGS, _MAX_LOOKALIKES = 4, 2
_MAX_PREFIXES = 10_000  # that are kept for the next line
_SHAPES = "0OoD", "1Ili", "2Zz", "5Ss", "6Gb", "8B", "9gq"  # a digit, and the letters like it
_LOOKALIKES = {letter: shapes[0] for shapes in _SHAPES for letter in shapes[1:]}
_LOOKALIKES |= {shapes[0]: shapes[1] for shapes in _SHAPES}
_ZEROS_AND_ONES = {letter: _LOOKALIKES[letter] for letter in "OoIl"}  # else 12B would be 128
_SAME_AS_DIGITS = "OI"  # by hand, so the digit is tried even where the letter fits


class _Spelling(NamedTuple):
    """One way to take a written text."""

    text: str = ""  # what the format sees
    start: int = 0  # the characters before it, in a zone
    changes: tuple[tuple[int, str], ...] = ()  # by position; "" for a mark that is left out
    tail: str = ""  # the characters since its last one; or, before its first, the one before
    lookalikes: int = 0


class Prefix(dict[str, "Prefix | None"]):
    """The start of a written text. Each character leads on to a longer one, or to None."""

    __slots__ = "has_begun", "is_in_margin", "length", "may_end", "speller", "spellings"

    def __init__(self, speller: "Speller", spellings: list[_Spelling], length: int) -> None:
        self.speller, self.spellings, self.length = speller, spellings, length
        self.has_begun = bool(spellings[0].text)
        self.is_in_margin = speller.in_zone and bool(spellings[0].tail)
        ends = (speller.format.may_end(s.text) for s in spellings if not s.tail)
        self.may_end = not speller.in_zone and any(ends)

    def __missing__(self, new: str) -> "Prefix | None":
        speller = self.speller
        if speller.format.is_digit_blind and new in "123456789":
            child = self["0"]
        else:
            found = speller.extend(self.spellings, new, self.length)
            child = Prefix(speller, found, self.length + 1) if found else None
        self[new] = child
        return child


class Speller:
    """Leaves out of a text the marks in `gaps`, and in a zone the format's margins too."""

    def __init__(self, format: Format, gaps: str, in_zone: bool) -> None:
        self.format, self.in_zone = format, in_zone
        self._gaps = gaps + format.zone_gaps if in_zone else gaps
        self._before, self._after = (format.before, format.after) if in_zone else ("", "")
        self.forget()

    def forget(self) -> None:
        self.root, self.size = Prefix(self, [_Spelling()], 0), 0

    def extend(self, spellings: list[_Spelling], new: str, position: int) -> list[_Spelling]:
        """The ways to take one more character, that which keeps the most as written first."""
        self.size += 1
        begins, found = self.format.begins, []
        like = (_LOOKALIKES if self.format.has_letters else _ZEROS_AND_ONES).get(new)
        for text, start, changes, tail, lookalikes in spellings:
            # A value neither starts nor ends inside a word.
            is_in_a_word = new.isalpha() and (tail or text)[-1:].isalpha()
            if not tail.strip(self._gaps) if text else not is_in_a_word:
                made = changes + tuple((position - 1 - i, "") for i in range(len(text and tail)))
                if fits := begins(text + new):
                    found.append(_Spelling(text + new, start, made, "", lookalikes))
                may_swap = lookalikes < _MAX_LOOKALIKES and (not fits or new in _SAME_AS_DIGITS)
                if like and may_swap and begins(text + like):
                    made += ((position, like),)
                    found.append(_Spelling(text + like, start, made, "", lookalikes + 1))
            if not text:
                if new in self._before:
                    found.append(_Spelling(start=start + 1, tail=new))
            elif not (tail + new).strip(self._gaps) or (
                not (tail + new).strip(self._after) and (tail or not is_in_a_word)
            ):
                found.append(_Spelling(text, start, changes, tail + new, lookalikes))
        return found[:_MAX_SPELLINGS]

    def read(self, text: str, prefix: Prefix) -> tuple[str, Match, int, int] | None:
        """The part of `text` that is a value, its match, and its gaps and look-alikes."""
        for _, start, changes, tail, lookalikes in prefix.spellings:
            end = len(text) - len(tail)
            if start >= end or tail.strip(self._after):
                continue
            spelled = written = text[start:end]
            if changes:
                changed = dict(changes)
                spelled = "".join(changed.get(i, c) for i, c in enumerate(written, start))
            match = self.format.read(spelled)
            if match and self.in_zone:
                match = self.format.in_context(match, Context(text[:start], written, tail, True))
            if match and (self.in_zone or not match.needs_zone):
                return written, match, len(changes) - lookalikes, lookalikes
        return None


@lru_cache(maxsize=32)
def _speller(format: Format, gaps: str, in_zone: bool) -> Speller:
    return Speller(format, gaps, in_zone)


def speller_of(format: Format, gaps: str, in_zone: bool) -> Speller:
    """One that has met other lines. Most formats tell no digits apart, so little is new to it."""
    speller = _speller(format, gaps, in_zone)
    if speller.size > _MAX_PREFIXES:
        speller.forget()
    return speller

"""Postcodes, in the forms that Google's address data gives for each country."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import regex

from fieldfilter._rules.format import (
    DASH,
    DASHES,
    WORDY_MARGIN,
    Context,
    Format,
    Match,
    RegularFormat,
    compile_grammar,
    count_digits,
    strip_separators,
)
from fieldfilter._rules.patterns import min_size

_HYPHEN = rf" ?{DASH} ?"
# The four of a ZIP+4 are small and last, so one is often lost. The five are still a ZIP code.
_ROUGH_ZIP = rf"(?P<five>\d{{5}})(?:{_HYPHEN}(?P<four>\d{{3,4}}))?"
_ZIP = compile_grammar(_ROUGH_ZIP)
_PLUS_FOUR = r"[ \-]"  # how the library writes the gap in a ZIP+4
_GAPS = re.compile(rf"(?<=[A-Za-z0-9])(?:{_HYPHEN}|[ .])")
_KEYED_PREFIX = re.compile(rf"([A-Z]{{1,3}})(?:{_HYPHEN}| )(.+)")
_BOX = re.compile(r"(?i)\b(?:B[O0]X|P\.? ?O\.?|B\.?P|POSTFACH|POSTBUS)[\W_]*$")
# The library's forms allow these beginnings, which no post office has issued. They matter, since
# they are what a misread code looks like: CF1O for CF10.
_NEVER_ISSUED = {
    "AU": "0[^289]",
    "BE": "0",
    "CH": "0",
    "DE": "00",
    "ES": "00|5[3-9]|[6-9]",
    "FR": "00|96|99",
    "GB": r"(?!(?:[ENW]1|NW1|SE1|SW1|EC[1-4]|WC[12])[A-HJKMNPR-Y])[A-Z]+\d[A-Z]\d|.*\d.?O.?$",
    "IE": r"(?![A-Z]\d[\dW])",
    "IT": "0000",
    "US": "00000",
}


class _PostalFormat(Format):
    kind, joiners = "postcode", "-./"
    zone_gaps, before, after = DASHES, WORDY_MARGIN, WORDY_MARGIN

    def in_context(self, match: Match, context: Context) -> Match | None:
        # A zone has no rivals to claim the number of a post-office box.
        return None if context.in_zone and _BOX.search(context.before) else match


class Zip(_PostalFormat, RegularFormat):
    """The built-in `zip`: any five digits, and the first five of a ZIP+4."""

    min_digits = 5

    def __init__(self) -> None:
        super().__init__(_ROUGH_ZIP)

    def _interpret(self, match: regex.Match[str]) -> Match:
        return Match(match["five"])

    def value_of(self, text: str) -> str | None:
        match = _ZIP.fullmatch(strip_separators(text)) or _ZIP.fullmatch(text)
        return match["five"] if match and len(match["four"] or "1234") == 4 else None


class PostalSystem(NamedTuple):
    """One country's postcodes."""

    written: str  # the grammar of a code on a page
    packed: re.Pattern[str]  # matches a valid code without separators
    spelled: re.Pattern[str]  # matches it in its usual spelling
    packed_grammar: str
    lettered: bool
    plus_four: bool
    prefixes: tuple[str, ...]  # that stand before it in mail from abroad, as D does in D-10115

    def spell(self, code: str) -> str:
        cuts = range(len(code) - 1, 0, -1)
        ways = (code[:cut] + gap + code[cut:] for cut in cuts for gap in " -")
        usual = self.spelled.fullmatch
        return code if usual(code) else next(filter(usual, ways), code)


@cache
def postal_system(country: str) -> PostalSystem | None:
    import i18naddress

    try:
        data = i18naddress.load_validation_data(country.lower())[country]
    except (ValueError, KeyError):
        return None
    if not (form := data.get("zip")):
        return None
    plus_four = _PLUS_FOUR in form
    form = form.replace(_PLUS_FOUR, "-")
    # Outside brackets, a space or a hyphen is a gap; the examples tell whether it is usual.
    gap = re.compile(r"([ -])(?![^\[]*\])(\??)")
    usual = not data["zipex"].replace(",", "").isalnum()
    packed = gap.sub("", form)
    never = _NEVER_ISSUED.get(country)
    return PostalSystem(
        gap.sub(lambda m: f"(?:{_HYPHEN if m[1] == '-' else ' '}){m[2]}", form),
        re.compile(f"(?!{never})(?:{packed})" if never else packed, re.ASCII),
        re.compile(gap.sub(lambda m: m[1] if usual or not m[2] else "", form), re.ASCII),
        packed,
        any(map(str.isupper, form)),
        plus_four,
        (country, country[0], data.get("postprefix", "").strip("- ")),
    )


class Postcode(_PostalFormat):
    """Writers put the space in a code with letters anywhere, or nowhere."""

    def __init__(self, countries: Sequence[str]) -> None:
        self._systems = [system for country in countries if (system := postal_system(country))]
        self.has_broader = any(system.plus_four for system in self._systems)
        self._written = [compile_grammar(system.written) for system in self._systems]
        self._any = compile_grammar("|".join(system.written for system in self._systems))
        lettered = "|".join(system.packed_grammar for system in self._systems if system.lettered)
        self._lettered = compile_grammar(lettered) if lettered else None
        self.has_letters = bool(lettered)
        self.is_digit_blind = not re.search("[A-Z0-9]", re.sub("{.*?}", "", self._any.pattern))
        self.min_digits = max(1, min(min_size(s.packed_grammar).digits for s in self._systems))

    def begins(self, text: str) -> bool:
        if self._any.fullmatch(text, partial=True):
            return True
        return bool(self._lettered and self._lettered.fullmatch(_GAPS.sub("", text), partial=True))

    def read(self, text: str) -> Match | None:
        if not (text.isascii() or regex.search(DASH, text)) or not text[-1:].isalnum():
            return None
        code = _GAPS.sub("", text).upper()
        has_letters = not code.isdigit()
        for system, written in zip(self._systems, self._written, strict=True):
            if system.packed.fullmatch(code) and count_digits(code):
                if has_letters or written.fullmatch(text):
                    value = system.spell(code)
                    usual = text.upper() in (code, value) or system.plus_four
                    return Match(value, vouched=has_letters, unusual=not usual)
            elif system.plus_four and _ZIP.fullmatch(text) and system.packed.fullmatch(text[:5]):
                return Match(text[:5], unusual=True)
        return None

    def value_of(self, text: str) -> str | None:
        code = strip_separators(text).upper()
        for system in self._systems:
            if system.packed.fullmatch(code):
                return system.spell(code)
        if prefixed := _KEYED_PREFIX.fullmatch(text.strip().upper()):
            code = strip_separators(prefixed[2])
            for system in self._systems:
                if prefixed[1] in system.prefixes and system.packed.fullmatch(code):
                    return system.spell(code)
        return None

    def broader(self, key: str) -> str:
        return key[:5] if self.has_broader and len(key) == 9 and key.isdigit() else key

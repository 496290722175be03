"""Countries by their ISO codes, and the locales in which CLDR says how they write."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING

from fieldfilter._errors import UsageError

if TYPE_CHECKING:
    from babel import Locale

_NAMED_IN = "en", "fr", "de", "es"  # the languages in which a country's name gets a hint


def country_codes(
    given: Sequence[str], known: Callable[[str], object], kind: str
) -> tuple[str, ...]:
    codes = [country.strip().upper() for country in given]
    for country, code in zip(given, codes, strict=True):
        if known(code):
            continue
        meant = _meant(code)
        if meant and known(meant):
            raise UsageError(f"unknown country {country!r}; did you mean {meant!r}?")
        if meant:
            raise UsageError(f"no {kind} format is known for {country!r}; give a pattern instead")
        raise UsageError(f"unknown country {country!r}; give its ISO code, as 'FR'")
    return tuple(dict.fromkeys(codes))


def _meant(name: str) -> str | None:
    """The code for a country's name or its other codes, such as UK or DEU."""
    from babel import Locale
    from babel.core import get_global

    if name in all_countries():
        return name
    if aliases := get_global("territory_aliases").get(name):
        return str(aliases[0])
    codes = {
        country.upper(): code
        for language in _NAMED_IN
        for code, country in Locale(language).territories.items()
        if code in all_countries()
    }
    nearest = get_close_matches(name, codes, n=1, cutoff=0.75)
    return codes[nearest[0]] if nearest else None


@cache
def all_countries() -> frozenset[str]:
    from babel.core import get_global  # slow to load

    return frozenset(get_global("territory_languages")) - {"ZZ"}


@cache
def locales(country: str) -> tuple["Locale", ...]:
    """Those of its official languages, the most spoken first."""
    from babel import Locale, UnknownLocaleError
    from babel.languages import get_official_languages

    found = []
    for language in get_official_languages(country, de_facto=True):
        with suppress(UnknownLocaleError):  # CLDR does not describe every language
            found.append(Locale.parse(f"{language}_{country}"))
    return tuple(found) or (Locale("en", "001"),)  # as the world at large writes

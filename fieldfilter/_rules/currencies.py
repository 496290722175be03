"""The signs, codes and words of currencies, and their decimals."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from fieldfilter._errors import UsageError
from fieldfilter._rules.countries import all_countries, locales

UNREAD = "¤"  # how our readers spell a currency's word, and the signs that they lack
# What mail from anywhere may have.
SIGNS = (
    rf"[$€£¥₹{UNREAD}]|(?:(?:USD?|CAD|AUD|NZD) ?|CA?|AU?|NZ|HK|R)\$"
    "|EUR|USD|GBP|CHF|CAD|AUD|NZD|INR|JPY|CNY|RS"
)
WORDS = "(?:EURO|DOLLAR|POUND|FRANC|RUPEE)S?|FRANKEN"
_IN_ENGLISH = {"RS": "RUPEE", "FRANKEN": "FRANC"}
# Signs in Latin letters that people write, and CLDR lacks.
_INFORMAL = {
    "AED": "DH DHS", "BHD": "BD", "CHF": "FR SFR", "JOD": "JD", "KWD": "KD", "OMR": "RO",
    "PLN": "ZL",
}  # fmt: skip
_OTHER_WORDS = re.compile(r"KR|S?FR|Z[LŁ]|YEN|PESOS?|[A-Z]{1,3}\$")


class Currencies:
    """Those of some `countries` or, if its ISO code is given, the one `currency` of a rule."""

    def __init__(self, countries: Sequence[str], currency: str | None) -> None:
        from babel import Locale, numbers  # slow to load

        if currency is not None and not numbers.is_currency(currency):
            raise UsageError(f"unknown currency {currency!r}; give its ISO code, as 'EUR'")
        local = [code for c in countries for code in numbers.get_territory_currencies(c)]
        decimals = [numbers.get_currency_precision(code) for code in [currency] if code] or [
            max(numbers.get_currency_precision(code), 2) for code in local
        ]
        self.min_decimals, self.max_decimals = min(decimals, default=2), max(decimals, default=2)
        self.signs, self._wanted = _signs(local, countries), set[str]()
        if currency is not None:
            english = Locale("en")
            signs = _signs([currency], [*countries, *home_of(currency)])
            self.signs = list(dict.fromkeys(self.signs + signs))
            names = english.currencies.get(currency, "").upper().split()
            self._wanted = {*signs, *names, english.currency_symbols.get(currency, currency)}
            self._wanted |= {f"{currency[:size]}$" for size in (1, 2) if "$" in signs}

    def has_other(self, units: Iterable[str], starts_unread: bool) -> bool:
        """Whether one of an amount's signs or words is not that of the rule's currency."""
        if starts_unread and self._wanted & set("$€£"):  # so it is Rs, ₹, ¥ or the like
            return True
        return not all(map(self._is_wanted, units))

    def is_other(self, word: str) -> bool:
        """Whether a word or a mark beside an amount names a currency, and not the rule's."""
        from babel.numbers import is_currency

        if not word or self._is_wanted(word):
            return False
        is_code = word != "ALL" and is_currency(word)
        is_sign = unicodedata.category(word[0]) == "Sc"
        return is_code or is_sign or _OTHER_WORDS.fullmatch(word.upper()) is not None

    def _is_wanted(self, unit: str) -> bool:
        name = unit.upper().replace(" ", "")
        names = {_IN_ENGLISH.get(name, name), name, name.rstrip("S"), name.rstrip("$")}
        return not self._wanted or unit == UNREAD or bool(names & self._wanted)


def home_of(currency: str | None) -> list[str]:
    """The country that an ISO code starts with. The euro has none."""
    return [currency[:2]] if currency and currency[:2] in all_countries() else []


def _signs(codes: Sequence[str], countries: Sequence[str]) -> list[str]:
    symbols = (locale.currency_symbols for country in countries for locale in locales(country))
    signs = [known.get(code, code).upper() for known in symbols for code in codes]
    signs += [sign for code in codes for sign in _INFORMAL.get(code, "").split()]
    signs += [sign.lower() for sign in signs if not sign.isascii()]  # grammars fold only ASCII
    return list(dict.fromkeys(sign.replace("￥", "¥").rstrip(".") for sign in [*codes, *signs]))

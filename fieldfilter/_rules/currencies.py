"""The signs, codes and words of currencies, and their decimals."""

from collections.abc import Iterable, Sequence

from fieldfilter._errors import UsageError
from fieldfilter._rules.countries import all_countries, locales

UNREAD = "¤"  # how our readers spell a currency's word, and the signs that they lack
# What mail from anywhere may have.
SIGNS = rf"[$€£¥₹{UNREAD}]|(?:US|CA?|AU?|NZ|HK|R)\$|EUR|USD|GBP|CHF|CAD|AUD|NZD|INR|JPY|CNY|RS"
WORDS = "(?:EURO|DOLLAR|POUND|FRANC|RUPEE)S?|FRANKEN"
_IN_ENGLISH = {"RS": "RUPEE", "FRANKEN": "FRANC"}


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
            english, home = Locale("en"), [c for c in [currency[:2]] if c in all_countries()]
            signs = _signs([currency], [*countries, *home])
            self.signs = list(dict.fromkeys(self.signs + signs))
            names = english.currencies.get(currency, "").upper().split()
            self._wanted = {*signs, *names, english.currency_symbols.get(currency, currency)}
            self._wanted |= {f"{currency[:size]}$" for size in (1, 2) if "$" in signs}

    def has_other(self, units: Iterable[str], starts_unread: bool) -> bool:
        """Whether one of an amount's signs or words is not that of the rule's currency."""
        if starts_unread and self._wanted & set("$€£"):  # so it is Rs, ₹, ¥ or the like
            return True
        names = {_IN_ENGLISH.get(unit, unit) for unit in map(str.upper, units)} - {UNREAD}
        return bool(self._wanted) and any(not {n, n.rstrip("S")} & self._wanted for n in names)


def _signs(codes: Sequence[str], countries: Sequence[str]) -> list[str]:
    symbols = (locale.currency_symbols for country in countries for locale in locales(country))
    signs = [known.get(code, code).upper() for known in symbols for code in codes]
    return list(dict.fromkeys(sign.replace("￥", "¥").rstrip(".") for sign in [*codes, *signs]))

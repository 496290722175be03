"""Check the user's rules and compile them."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path

from fieldfilter._errors import FieldFilterError, UsageError, suggestion
from fieldfilter._rules.advice import advised
from fieldfilter._rules.amounts import Amount
from fieldfilter._rules.cells import MAX_KEYED_ZEROS, as_typed, damage, may_be_rounded, rounded
from fieldfilter._rules.checks import Check, as_check, passes
from fieldfilter._rules.countries import all_countries, country_codes
from fieldfilter._rules.dates import Date
from fieldfilter._rules.format import Format, Match, RegularFormat, strip_separators
from fieldfilter._rules.lists import load_values
from fieldfilter._rules.numbering import countries_with_phones
from fieldfilter._rules.numbers import Count
from fieldfilter._rules.patterns import Choice, Digits, Pattern
from fieldfilter._rules.phones import Phone, TenDigits
from fieldfilter._rules.postcodes import Postcode, Zip, postal_system
from fieldfilter._rules.rivals import rivals_of
from fieldfilter._rules.rule import FieldRule, check_references, check_rule, fixed_limit
from fieldfilter._rules.values import ValueSet
from fieldfilter._types import Objection

BUILT_IN: dict[str, Callable[[], Format]] = {
    "zip": Zip,
    "phone": TenDigits,
    "customer_code": partial(Digits, 8),
}


@dataclass(frozen=True)
class CompiledRule:
    """A rule, compiled. A key is a value as `normalise` gives it."""

    rule: FieldRule
    format: Format = field(compare=False)  # it follows from the rule
    check: Check | None = None
    listed: ValueSet | None = None
    ignored: ValueSet | None = None

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def min_digits(self) -> int:
        return self.format.min_digits

    @property
    def rivals(self) -> tuple[RegularFormat, ...]:
        """What else its digits may be. A bare pattern may well ask for amounts or dates."""
        if self.rule.pattern is not None and self.check is None and self.listed is None:
            return ()
        is_iban = getattr(self.check, "__module__", "").endswith(".iban")
        return rivals_of("iban" if is_iban else self.format.kind)

    @property
    def gaps(self) -> str:
        """The marks that may part a value's characters anywhere, for the search."""
        # Where a check or a list can confirm a value, it may be written in any groups.
        is_code = self.rule.kind not in ("amount", "count", "date")
        return self.format.gaps + (".-" if is_code and (self.check or self.listed) else "")

    @property
    def list_density(self) -> float:
        """The share of the possible values that are listed."""
        return self.listed.density if self.listed else 0.0

    def normalise(self, text: str) -> str:
        """The form in which keyed and found values are compared."""
        return self.format.key_of(text) or strip_separators(text).upper()

    def with_threshold(self, min_confidence: float | None) -> "CompiledRule":
        return replace(self, rule=replace(self.rule, min_confidence=min_confidence))

    def fits(self, text: str) -> bool:
        """Whether a text has the field's format just as it is written."""
        return self.format.read(text) is not None

    def fits_loosely(self, text: str) -> bool:
        """As written, or as someone may key it."""
        return self.format.value_of(text) is not None

    def fault(self, cell: str) -> str | None:
        """What a spreadsheet has done to a keyed cell, if anything; and the remedy."""
        text = as_typed(cell, self.format)
        if may_be_rounded(text) and self.passes_check(text) is False:
            return rounded(text)
        return damage(text, self.format, MAX_KEYED_ZEROS)

    def ignores(self, key: str) -> bool:
        return self.ignored is not None and key in self.ignored

    def passes_check(self, key: str) -> bool | None:
        """None without a check."""
        return passes(self.check, key)

    def is_listed(self, key: str) -> bool | None:
        """None without a list."""
        return None if self.listed is None else key in self.listed

    def listed_neighbours(self, key: str) -> float:
        """The share of the values one digit away that are listed."""
        return self.listed.neighbours(key) if self.listed else 0.0

    def quantity(self, value: str) -> Decimal | date:
        """A count, an amount or a date as it is reported, to add or to compare."""
        return date.fromisoformat(value) if self.rule.kind == "date" else Decimal(value)

    def objection(self, match: Match) -> Objection | None:
        """Why a value cannot be accepted, as far as the value alone can tell."""
        key = self.format.key(match.value)
        if self.passes_check(key) is False:
            return Objection("check_failed")
        if self.is_listed(key) is False:
            return Objection("not_listed")
        if match.other_currency:
            return Objection("other_currency", (str(self.rule.currency),))
        for name, is_beyond in ("min", operator.lt), ("max", operator.gt):
            limit = fixed_limit(getattr(self.rule, name))
            if limit is not None and is_beyond(self.quantity(match.value), limit):
                return Objection("out_of_range", (name, str(limit)))
        return None

    def admits(self, text: str) -> bool:
        """Whether a number that was read right would be reported as this field."""
        if not self.fits_loosely(text) or self.ignores(key := self.normalise(text)):
            return False
        return self.passes_check(key) is not False and self.is_listed(key) is not False


Fields = Iterable[str | FieldRule | CompiledRule]


def _wanted(fields: Fields | FieldRule | None) -> list[FieldRule | CompiledRule]:
    if fields is None:
        fields = list(BUILT_IN)
    elif isinstance(fields, str | FieldRule):
        fields = [fields]
    elif isinstance(fields, Mapping):
        fields = [_named(name, pattern) for name, pattern in fields.items()]
    wanted: dict[str, FieldRule | CompiledRule] = {}
    for given in fields:
        rule = given if isinstance(given, CompiledRule) else as_rule(given)
        if wanted.setdefault(str(rule.name), rule) != rule:
            raise UsageError(f"field {rule.name!r} is given twice; join its patterns with |")
    if not wanted:
        raise UsageError("name at least one field")
    return list(wanted.values())


def parse_fields(fields: Fields | FieldRule | None) -> tuple[CompiledRule, ...]:
    """Compile rules, built-in names and `NAME=PATTERN`s. None means every built-in one."""
    wanted = _wanted(fields)
    rules = [r if isinstance(r, CompiledRule) else advised(compile_rule(r)) for r in wanted]
    new = [rule for rule in wanted if isinstance(rule, FieldRule)]
    check_references(new, {rule.name: rule.rule for rule in rules})
    return tuple(rules)


def check_fields(rules: Iterable[FieldRule]) -> None:
    """Raise as `parse_fields` would, but load no file and leave the warnings to it."""
    wanted = [rule for rule in _wanted(rules) if isinstance(rule, FieldRule)]
    for rule in wanted:
        compile_rule(rule, with_list=not isinstance(rule.values, Path))
    check_references(wanted, {rule.name: rule for rule in wanted})


def as_rule(given: str | FieldRule) -> FieldRule:
    if isinstance(given, FieldRule):
        return given
    if not isinstance(given, str):
        raise UsageError(f"a field is a name, NAME=PATTERN or a FieldRule, not {given!r}")
    name, has_pattern, pattern = given.partition("=")
    return FieldRule(name.strip(), pattern if has_pattern else None)


def _named(name: str, pattern: object) -> FieldRule:
    if pattern is not None and not isinstance(pattern, str):
        raise UsageError(
            f"field {name!r}: a mapping gives each name's pattern, not {pattern!r}; "
            f"to say more, give a list with FieldRule({name!r}, ...)"
        )
    return FieldRule(name, pattern)


def compile_rule(rule: FieldRule, with_list: bool = True) -> CompiledRule:
    if not isinstance(rule.name, str) or not rule.name.strip():
        raise UsageError(f"the field with pattern {rule.pattern!r} has no name; write NAME=PATTERN")
    if rule.pattern is None and rule.kind is None and rule.name not in BUILT_IN:
        hint = suggestion(rule.name, BUILT_IN)
        raise UsageError(f"unknown field {rule.name!r}{hint} (or give NAME=PATTERN, or a kind)")
    try:
        check_rule(rule)
        compiled = CompiledRule(rule, _format(rule), as_check(rule.check))
        if misfits := [value for value in rule.ignore if not compiled.fits_loosely(value)]:
            raise UsageError(f"{misfits[0]!r} in ignore does not fit the field")
        if rule.ignore:
            keys = frozenset(map(compiled.normalise, rule.ignore))
            compiled = replace(compiled, ignored=ValueSet(keys, compiled.format))
        if with_list and rule.values is not None:
            compiled = replace(compiled, listed=load_values(rule, compiled.format, compiled.check))
    except FieldFilterError as error:
        raise type(error)(f"field {rule.name!r}: {error}") from error
    return compiled


def _format(rule: FieldRule) -> Format:
    if rule.pattern is not None:
        return _shared(Pattern, rule.pattern, rule.check is not None or rule.values is not None)
    if rule.kind is None or rule.kind == "choice":
        return _shared(Choice if rule.kind else BUILT_IN[rule.name])
    if not rule.countries and rule.kind in ("date", "postcode"):
        raise UsageError(f'a {rule.kind} needs countries, such as countries = ["FR"]')
    if rule.kind == "postcode":
        return _shared(Postcode, country_codes(rule.countries, postal_system, rule.kind))
    known = countries_with_phones() if rule.kind == "phone" else all_countries()
    countries = country_codes(rule.countries, known.__contains__, rule.kind)
    if rule.kind == "date":
        return _shared(Date, countries, rule.min, rule.max)
    if rule.kind == "amount":
        return _shared(Amount, countries, rule.currency)
    return _shared(Phone if rule.kind == "phone" else Count, countries)


@lru_cache(maxsize=1024)
def _shared(make: Callable[..., Format], *arguments: object) -> Format:
    """Rules that are written alike share their format, and what the search has learnt of it."""
    return make(*arguments)

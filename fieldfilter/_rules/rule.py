"""What the user says about a field: the one schema, for Python and for the config alike."""

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from datetime import date
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

from fieldfilter._errors import UsageError, suggestion

KINDS = "postcode", "phone", "date", "amount", "count", "choice"
TODAY = "today"
_KIND_MEANT = {"zip": "postcode", "tel": "phone", "money": "amount", "currency": "amount"}
_KINDS_OF_KEY = {
    "countries": ("postcode", "phone", "date", "amount", "count"),
    "currency": ("amount",),
    "min": ("count", "amount", "date"),
    "max": ("count", "amount", "date"),
    "sum_of": ("count", "amount"),
}

# Each note ends the sentence "KEY must be ...".
_Text = Annotated[str | None, "text in quotes"]
_Texts = Annotated[Sequence[str], "a list of text, each in quotes"]
_Flag = Annotated[bool | None, "true or false"]
Limit = Annotated[float | Decimal | date | str | None, 'a number, a date, "today" or a field']


@dataclass(frozen=True)
class FieldRule:
    """One field that is wanted, and what is known about it.

    Give a `pattern` (a regular expression) or a `kind` (`postcode`, `phone`, `date`, `amount`,
    `count` or `choice`), with ISO `countries`. With neither, `name` must be a built-in one.

    `check` is `luhn`, `verhoeff`, `damm`, `mod97`, a module of python-stdnum such as `iban` or
    `fr.siret`, or a function from a value to a truth value. `values` holds the values that exist,
    or is the path of a text file, CSV table or workbook of them.
    Values in `ignore` are never reported. `handwritten` asks for only pen, or only print.

    `min` and `max` limit a count, an amount or a date: a number, a `datetime.date`, `"today"` or
    another field's name. `currency` is an amount's ISO code. `sum_of` names the fields that add up
    to this one. Outside a zone, a field with `labels` follows one of them, or stands under it.

    A document without a `required` field needs review, and so does one with two different values
    of a `single` field. A value under `min_confidence` is reported, but not `accepted`.

    >>> rule = FieldRule("customer", pattern=r"[0-9]{8}", check="luhn", min_confidence=0.95)
    """

    name: str
    pattern: Annotated[str | None, "text in single quotes"] = None
    _: KW_ONLY
    kind: _Text = None
    countries: _Texts = ()
    check: Annotated[str | Callable[[str], bool] | None, "a check's name"] = None
    values: Annotated[
        Iterable[str] | str | os.PathLike[str] | None, "a list of text, or a path in quotes"
    ] = field(default=None, repr=False, hash=False)
    ignore: Annotated[Iterable[str], "a list of text, each in quotes"] = ()
    handwritten: _Flag = None
    required: _Flag = False
    single: _Flag = False
    min_confidence: Annotated[float | None, "a number from 0 to 1"] = None
    min: Limit = None
    max: Limit = None
    currency: _Text = None
    sum_of: _Texts = ()
    labels: _Texts = ()

    def __post_init__(self) -> None:
        for key in _LIST_KEYS:
            given = getattr(self, key)
            if isinstance(given, Iterable) and not isinstance(given, Mapping):
                object.__setattr__(self, key, (given,) if isinstance(given, str) else tuple(given))
        for key, normalise in ("kind", str.lower), ("currency", str.upper):
            if isinstance(given := getattr(self, key), str):
                object.__setattr__(self, key, normalise(given))


RULE_KEYS = tuple(key.name for key in fields(FieldRule)[1:])
_LIST_KEYS = "countries", "ignore", "sum_of", "labels"


def check_rule(rule: FieldRule) -> None:
    """Raise if one of the rule's keys has the wrong type, or does not go with its kind."""
    for key in RULE_KEYS:
        given = getattr(rule, key)
        hint, wanted = get_args(FieldRule.__annotations__[key])
        items = given if key in _LIST_KEYS else ()
        if not _is_a(given, hint) or not all(isinstance(i, str) and i.strip() for i in items):
            raise UsageError(f"{key} must be {wanted}, not {given!r}")
    if not 0 <= (confidence := rule.min_confidence or 0) <= 1:
        raise UsageError(f"min_confidence must be from 0 to 1 (0.95, not 95), not {confidence!r}")
    if isinstance(rule.values, os.PathLike) and any(c < " " for c in str(rule.values)):
        raise UsageError("values must be a path with / or doubled backslashes")
    if rule.kind is not None and rule.pattern is not None:
        raise UsageError("give a pattern or a kind, not both")
    if rule.kind is not None and rule.kind not in KINDS:
        hint = suggestion(_KIND_MEANT.get(rule.kind, rule.kind), KINDS)
        raise UsageError(f"unknown kind {rule.kind!r}{hint}")
    for key, kinds in _KINDS_OF_KEY.items():
        if getattr(rule, key) not in (None, ()) and rule.kind not in kinds:
            raise UsageError(f"{key} needs kind, one of {', '.join(kinds)}")
    if rule.kind == "choice" and rule.labels:
        raise UsageError("a choice is read only in its boxes, so it takes no labels")
    for key, limit in ("min", rule.min), ("max", rule.max):
        if limit is None or (isinstance(limit, str) and limit != TODAY):
            continue
        if rule.kind == "date" and type(limit) is not date and limit != TODAY:
            raise UsageError(f"{key} must be a date without a time, such as 1900-01-01")
        if rule.kind != "date" and not (_is_a(limit, float | Decimal) and limit == limit):
            raise UsageError(f"{key} must be a number, not {limit}")
    low, high = fixed_limit(rule.min), fixed_limit(rule.max)
    if low is not None and high is not None and operator.gt(low, high):
        raise UsageError(f"min is over max: {low} and {high}")


def _is_a(given: object, hint: Any) -> bool:
    if get_origin(hint) is UnionType:
        return any(_is_a(given, option) for option in get_args(hint))
    if isinstance(given, bool | bytes):  # else they would pass as a number and as a list
        return hint is type(given)
    return isinstance(given, Real if hint is float else get_origin(hint) or hint)


def fixed_limit(limit: Limit) -> Decimal | date | None:
    """A `min` or a `max` as a quantity. None if it is not set, or names a field."""
    if limit is None or isinstance(limit, str):
        return date.today() if limit == TODAY else None
    return limit if isinstance(limit, date) else Decimal(str(limit))


def named_limits(rule: FieldRule) -> dict[str, str]:
    """The fields that the rule's `min` and `max` name, by those keys."""
    limits = {"min": rule.min, "max": rule.max}
    return {key: name for key, name in limits.items() if isinstance(name, str) and name != TODAY}


def check_references(rules: Sequence[FieldRule], known: Mapping[str, FieldRule]) -> None:
    """Raise unless each field that `rules` name is another of the `known`, and of a like kind."""
    for rule in rules:
        for key, name in *named_limits(rule).items(), *(("sum_of", n) for n in rule.sum_of):
            start = f"field {rule.name!r}: {key} names"
            if name not in known:
                unquote = "; write a number or a date without quotes" if name[1:2].isdigit() else ""
                raise UsageError(f"{start} no field: {name!r}{unquote or suggestion(name, known)}")
            if name == rule.name:
                raise UsageError(f"{start} the field itself")
            kinds = ("date",) if rule.kind == "date" else ("count", "amount")
            if known[name].kind not in kinds:
                raise UsageError(f"{start} {name!r}, which is no {' or '.join(kinds)}")
            if len({rule.currency, known[name].currency} - {None}) > 1:
                raise UsageError(f"{start} {name!r}, which is in another currency")
        if len(set(rule.sum_of)) < len(rule.sum_of):
            raise UsageError(f"field {rule.name!r}: sum_of names a field twice")
    try:
        TopologicalSorter({rule.name: rule.sum_of for rule in rules}).prepare()
    except CycleError as error:
        raise UsageError(f"sum_of goes round in a circle: {', '.join(error.args[1])}") from None

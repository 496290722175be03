"""What the keyed columns say of their fields: each one's kind, and the sums among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fieldfilter._rules.compiled import BUILT_IN, CompiledRule, parse_fields
from fieldfilter._rules.dates import is_date
from fieldfilter._rules.rule import FieldRule

AskCountry = Callable[[str, str], str]  # from a column's name and kind to a country's code
Values = Mapping[str, Sequence[str]]  # by column

_MOSTLY = 0.9  # of a column's values; the rest may be slips of the keying
_RARE = 0.04  # a shape this rare is a slip
_SHORT, _FEW_VALUES = 3, 50  # a few counts do not show that the next will be as long
_MAX_OPTIONS = 12
_ADDS_UP, _MIN_SUMS = 0.8, 4  # the share of the rows, since people add wrongly; and their number
_AMOUNT = re.compile(r"-?(\d[\d ,.']*[.,]\d\d|[$€£¥₹] ?\d[\d ,.']*|\d[\d ,.']* ?[$€£¥₹])")
_AMOUNT_NAME = re.compile(r"amount|price|montant|betrag|importe|importo|bedrag", re.IGNORECASE)
_RUN = re.compile(r"(?P<digits>[0-9]+)|(?P<letters>[A-Z]+)|.", re.DOTALL)


def rules_for(columns: Values, ask_country: AskCountry) -> tuple[list[FieldRule], set[str]]:
    """The columns' rules; and the names of those that stand only if a form has a zone for them.

    Those are choices, and columns that nobody has filled, in a table with counts or amounts.
    """
    rules = {name: rule_for(name, values, ask_country) for name, values in columns.items()}
    names, guessed = list(rules), {}
    for place, name in enumerate(names):
        nearest = sorted(names, key=lambda other: abs(names.index(other) - place))
        model = next((rules[other] for other in nearest if columns[other]), None)
        options = Counter(value.casefold() for value in columns[name])
        if not options and model and model.kind in ("count", "amount"):
            guessed[name] = replace(model, name=name)
        elif not rules[name] and 0 < len(options) <= min(_MAX_OPTIONS, options.total() / 2):
            guessed[name] = FieldRule(name, kind="choice")
    return list(filter(None, (rules | guessed).values())), set(guessed)


def rule_for(name: str, values: Sequence[str], ask_country: AskCountry) -> FieldRule | None:
    """None for a column that holds no numbers.

    >>> rule_for("order", ["AB-1234", "CD-5678"], input).pattern
    '[A-Z]{2}-?\\\\d{4}'
    """

    def mostly(test: Callable[[str], object]) -> bool:
        return sum(bool(test(value)) for value in values) >= _MOSTLY * len(values) > 0

    if mostly(is_date):
        return FieldRule(name, kind="date", countries=[ask_country(name, "date")])
    if not mostly(lambda value: 3 * sum(map(str.isdecimal, value)) >= len(value.replace(" ", ""))):
        return None
    if name in BUILT_IN and mostly(parse_fields([name])[0].fits_loosely):
        return FieldRule(name)
    with_cents = sum(bool(_AMOUNT.fullmatch(value)) for value in values) / len(values)
    is_sum = _AMOUNT_NAME.search(name) or with_cents > 1 - _MOSTLY
    if is_sum and mostly(parse_fields(FieldRule(name, kind="amount"))[0].fits_loosely):
        return FieldRule(name, kind="amount", countries=[ask_country(name, "amount")])
    lengths = Counter(len(value) for value in values if re.fullmatch("0|[1-9][0-9]*", value))
    if lengths.total() >= _MOSTLY * len(values) and min(lengths) <= _SHORT:
        longest = max(lengths)
        is_code = len(values) >= _FEW_VALUES and lengths[longest] >= _MOSTLY * len(values)
        if not is_code or longest == 1:
            longest += longest > _SHORT and lengths[longest] > _RARE * len(values)
            return FieldRule(name, kind="count", max=10 ** max(longest, _SHORT) - 1)
    return FieldRule(name, _pattern(values))


def _pattern(values: Sequence[str]) -> str:
    """An alternative for each order of digits, letters and marks, with the lengths seen."""
    shapes = defaultdict(list)
    for value in values:
        runs = list(_RUN.finditer(value.upper()))
        shapes[tuple(run.lastgroup or run[0] for run in runs)].append([len(run[0]) for run in runs])
    min_count = min(max(_RARE * len(values), 1.5), max(map(len, shapes.values())))
    return "|".join(
        "".join(map(_part, shape, zip(*lengths, strict=True)))
        for shape, lengths in sorted(shapes.items(), key=lambda entry: -len(entry[1]))
        if len(lengths) >= min_count
    )


def _part(kind: str, lengths: Sequence[int]) -> str:
    if kind not in ("digits", "letters"):
        return f"{kind}?" if kind in " -/" else re.escape(kind)
    ((usual, count),) = Counter(lengths).most_common(1)
    low, high = (usual, usual) if count >= _MOSTLY * len(lengths) else (min(lengths), max(lengths))
    character = r"\d" if kind == "digits" else "[A-Z]"
    if low < high:
        return f"{character}{{{low},{high}}}"
    return character if low == 1 else f"{character}{{{low}}}"


def find_sums(rules: Sequence[CompiledRule], rows: Sequence[Values]) -> dict[str, tuple[str, ...]]:
    """The columns that nearly always are the sum of those just before them, or just after."""
    sums = {rule.name: tuple(rule.rule.sum_of) for rule in rules if rule.rule.sum_of}
    for kind in ("count", "amount"):
        columns = [r for r in rules if r.rule.kind == kind and any(r.name in row for row in rows)]
        table = np.array([[_quantity(rule, row) for rule in columns] for row in rows])
        for place in reversed(range(len(columns))):
            total, best = columns[place].name, (_ADDS_UP, 0)
            if total in sums or any(total in terms for terms in sums.values()):
                continue
            filled = table[table[:, place] != 0]
            before = [range(start, place) for start in range(place - 1)]
            after = [range(place + 1, end + 1) for end in range(place + 2, len(columns))]
            for terms in before + after if len(filled) else ():
                adds_up = abs(filled[:, terms].sum(axis=1) - filled[:, place]) < 1e-4
                telling = adds_up & (np.count_nonzero(filled[:, terms], axis=1) > 1)
                # Of two runs that do as well the longer: its other terms were never filled.
                if telling.sum() >= _MIN_SUMS and (adds_up.mean(), len(terms)) > best:
                    best = adds_up.mean(), len(terms)
                    sums[total] = tuple(columns[term].name for term in terms)
    return sums


def _quantity(rule: CompiledRule, row: Values) -> float:
    """0 for an empty cell, and NaN for one that cannot be added up."""
    values = [rule.format.value_of(text) for text in row.get(rule.name, ["?"])] or ["0"]
    return float(values[0]) if len(values) == 1 and values[0] else np.nan

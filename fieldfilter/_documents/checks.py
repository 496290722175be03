"""Checks across fields, as evidence: `sum_of`, and a `min` or a `max` that names a field.

Each check tells each of its fields how well every reading of it fits the other fields' readings.
That is belief propagation, which is exact unless checks share several fields.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from heapq import nlargest
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

from fieldfilter._documents.reasons import Code
from fieldfilter._documents.zones import MIN_OFFERED
from fieldfilter._rules.rule import FieldRule, named_limits
from fieldfilter._types import Objection

Belief = dict[str, float]  # the probability of each reading of one field: a value, or one of these
EMPTY, UNREAD = "", "?"  # UNREAD is whatever is none of the candidates
Weights = Mapping[str, float]

_CLEAR = 0.9  # a reading so sure on its own is never turned into another
_MAX_PARTIAL_SUMS = 128  # the beam
_ROUNDS = 3  # for news to pass from one check to the next

_Sums = dict[Decimal, float]


class Sum(NamedTuple):
    fields: tuple[str, ...]  # the total, and then its terms

    def objection(self, values: Sequence[str]) -> Objection | None:
        total, *terms = values
        if total == EMPTY or UNREAD in values:
            return None
        expected = sum((Decimal(term or 0) for term in terms), Decimal())
        return None if Decimal(total) == expected else Objection(Code.SUM_FAILS, (str(expected),))

    def likelihoods(self, beliefs: Sequence[Belief], weights: Weights) -> list[Belief]:
        """Work is linear in the terms: the partial sums are built up once from either end."""
        total, *terms = beliefs
        fails, unread = weights["sum_fails"], weights["sum_unread"]
        # With the total's sign turned, a sum that holds is 0.
        numbers = [{v: -Decimal(v) for v in total if v not in (EMPTY, UNREAD)}]
        numbers += [{v: Decimal(v or 0) for v in term if v != UNREAD} for term in terms]
        parts = [[(n, b[v]) for v, n in ns.items()] for ns, b in zip(numbers, beliefs, strict=True)]
        masses = [sum(p for _, p in part) for part in parts]
        before = list(accumulate(parts[:-1], _convolve, initial={Decimal(): 1.0}))
        after = list(accumulate(parts[:0:-1], _convolve, initial={Decimal(): 1.0}))[::-1]

        result = []
        for index, (left, right) in enumerate(zip(before, after, strict=True)):
            no_total = total.get(EMPTY, 0.0) if index else 0.0
            all_read = math.prod(masses[:index]) * math.prod(masses[index + 1 :])
            unchecked = weights["total_empty"] * no_total
            rest = unchecked + fails * all_read + unread * max(1 - no_total - all_read, 0)
            fits = {UNREAD: unchecked + unread * (1 - no_total), EMPTY: weights["total_empty"]}
            for value, number in numbers[index].items():
                holds = sum(p * right.get(-number - partial, 0.0) for partial, p in left.items())
                fits[value] = rest + (1 - fails) * holds
            result.append(fits)
        return result


def _convolve(sums: _Sums, part: Sequence[tuple[Decimal, float]]) -> _Sums:
    longer: _Sums = defaultdict(float)
    for partial, so_far in sums.items():
        for number, probability in part:
            longer[partial + number] += so_far * probability
    return dict(nlargest(_MAX_PARTIAL_SUMS, longer.items(), key=itemgetter(1)))


class Limit(NamedTuple):
    fields: tuple[str, ...]  # the one that is limited, and its limit
    key: str  # "min" or "max"
    is_date: bool

    def objection(self, values: Sequence[str]) -> Objection | None:
        if EMPTY in values or UNREAD in values:
            return None
        value, limit = (
            date.fromisoformat(v).toordinal() if self.is_date else Decimal(v) for v in values
        )
        if value >= limit if self.key == "min" else value <= limit:
            return None
        return Objection(Code.OUT_OF_RANGE, (self.key, f"{self.fields[1]} {values[1]}"))

    def likelihoods(self, beliefs: Sequence[Belief], weights: Weights) -> list[Belief]:
        def fit(*values: str) -> float:
            return weights["limit_fails"] if self.objection(values) else 1.0

        values, limits = beliefs
        return [
            {value: sum(p * fit(value, limit) for limit, p in limits.items()) for value in values},
            {limit: sum(p * fit(value, limit) for value, p in values.items()) for limit in limits},
        ]


Check = Sum | Limit


def checks_of(rules: Sequence[FieldRule]) -> Iterator[Check]:
    for rule in rules:
        if rule.sum_of:
            yield Sum((rule.name, *rule.sum_of))
        for key, limit in named_limits(rule).items():
            yield Limit((rule.name, limit), key, rule.kind == "date")


def posteriors(
    beliefs: Mapping[str, Belief], checks: Sequence[Check], log_weights: Weights
) -> dict[str, Belief]:
    """Each field's belief, given all the others and the checks.

    `log_weights` are the pool's: how much less likely a case is than a check that holds.
    """
    weights = {name: math.exp(log) for name, log in log_weights.items()}
    said: dict[str, dict[Check, Belief]] = {name: {} for name in beliefs}

    def belief(name: str, without: Check | None = None) -> Belief:
        evidence = [fits for check, fits in said[name].items() if check is not without]
        scores = {v: p * math.prod(fits[v] for fits in evidence) for v, p in beliefs[name].items()}
        return {value: score / sum(scores.values()) for value, score in scores.items()}

    for check in list(checks) * min(len(checks), _ROUNDS):
        likelihoods = check.likelihoods([belief(name, check) for name in check.fields], weights)
        for name, fits in zip(check.fields, likelihoods, strict=True):
            said[name][check] = fits
    return {name: belief(name) for name in beliefs}


def decode_jointly(
    beliefs: Mapping[str, Belief], checks: Sequence[Check], log_weights: Weights
) -> tuple[dict[str, Belief], dict[str, Objection]]:
    """The fields' new beliefs, and an objection to each field whose check still fails.

    A check that would hold only by changing a clear reading has failed, since people add up
    wrongly. So has one that would fill an empty field: it shows what is missing, but not where.
    Its fields then keep their likeliest readings, and none of them gains confidence.
    """
    joint = posteriors(beliefs, checks, log_weights)
    for check in checks:
        read = [_likeliest(beliefs[name]) for name in check.fields]
        mended = [_likeliest(joint[name]) for name in check.fields]
        changes = zip(check.fields, read, mended, strict=True)
        overrules = any(
            old != new and (old == EMPTY or beliefs[name][old] >= _CLEAR)
            for name, old, new in changes
        )
        if overrules or check.objection(mended):
            for name, value in zip(check.fields, read, strict=True):
                scale = min(joint[name][value] / beliefs[name][value], 1)
                joint[name] = {v: p * scale for v, p in beliefs[name].items()}
    objections = {
        check.fields[0]: objection
        for check in checks
        if (objection := check.objection([_likeliest(joint[name]) for name in check.fields]))
    }
    return joint, objections


def _likeliest(belief: Belief) -> str:
    """A candidate that is worth offering goes before UNREAD, since it is what gets reported."""
    best = max((value for value in belief if value != UNREAD), key=belief.__getitem__)
    is_offered = best != EMPTY and belief[best] >= MIN_OFFERED
    return best if is_offered or belief[best] >= belief[UNREAD] else UNREAD

"""What holds of a value wherever it stands: its spelling, its check and list, and its field."""

import math
from collections.abc import Mapping, Sequence

from fieldfilter._decode.candidates import Candidate
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.format import count_digits
from fieldfilter._types import Box, Field, Objection

LIKELY = 0.5  # more likely right than wrong
NOISE = 1e-3  # a smaller probability says nothing more
_MAX_DIGITS = 12
_SEEN = 0.2  # of the likeliest spelling
MIN_ALTERNATIVE, MAX_ALTERNATIVES = 0.001, 3

Ranked = list[tuple[float, Candidate]]  # with their confidence, the surest first


def log(probability: float) -> float:
    return math.log(max(probability, 0) + NOISE)


def length(candidate: Candidate) -> int:
    return min(count_digits(candidate.key), _MAX_DIGITS)


def keeps_the_rules(rule: CompiledRule, key: str) -> bool:
    return rule.passes_check(key) is not False and rule.is_listed(key) is not False


def is_confirmed(rule: CompiledRule, candidate: Candidate) -> bool:
    key = candidate.key
    return bool(candidate.span.match.vouched or rule.passes_check(key) or rule.is_listed(key))


def value_features(rule: CompiledRule, candidate: Candidate) -> dict[str, float]:
    """How `candidate` is written, over all the spellings that were read, and what confirms it."""
    total, kind = sum(span.probability for span in candidate.spans), rule.format.kind
    features = _confirmation(rule, candidate.key)
    is_checked = rule.passes_check(candidate.key) or rule.is_listed(candidate.key)
    for span in candidate.spans:
        digits = count_digits(span.written)
        in_boxes = digits > 2 and span.written.count(" ") >= digits - 1
        for name, value in (
            ("gaps_though_checked" if is_checked else "gaps", bool(span.gaps) and not in_boxes),
            ("in_boxes", in_boxes),
            (
                "lookalikes" if candidate.key.isdigit() else "lookalikes_among_letters",
                span.lookalikes,
            ),
            (kind, True),
            ("phone_unmarked", kind == "phone" and span.written.isdigit()),
            (f"{kind}_vouched", span.match.vouched),
            (f"{kind}_unusual", span.match.unusual and not in_boxes),
        ):
            if value:
                features[name] = features.get(name, 0) + value * span.probability / total
    return features


def _confirmation(rule: CompiledRule, key: str) -> dict[str, float]:
    if rule.ignores(key):  # the receiver's own number is on many a page
        return {"listed": 1.0}
    checked, listed = rule.passes_check(key), rule.is_listed(key)
    if listed is None:
        return {"checked": float(checked is True), "fails_check": float(checked is False)}
    if checked is False:
        return {}
    if listed:  # where most numbers are listed, to be listed says little
        return {"checked_and_listed" if checked else "listed": 1 - rule.list_density}
    # Codes are often issued in a row, so a gap among listed ones is likely a customer too.
    return {"checked": float(bool(checked)), "listed": min(1.0, 2 * rule.listed_neighbours(key))}


def rank(confidences: Sequence[float], candidates: Sequence[Candidate]) -> Ranked:
    """Where its marks allow another value, a candidate has half of what its reading has."""
    pairs = zip(confidences, candidates, strict=True)
    halved = [(p * (1 - candidate.ambiguity / 2), candidate) for p, candidate in pairs]
    return sorted(halved, key=lambda pair: -pair[0])


def field_of(
    rule: CompiledRule, ranked: Ranked, box: Box, handwritten: bool, objection: Objection | None
) -> Field:
    """The first of `ranked`, with the next as its alternatives. No threshold is applied."""
    (confidence, best), *rivals = ranked
    if best.ambiguity > LIKELY:
        objection = Objection("ambiguous_value")
    # A currency's sign counts whichever pass saw it.
    likely = [
        span.match for span in best.spans if span.probability >= _SEEN * best.span.probability
    ]
    objection = next(filter(None, map(rule.objection, likely)), objection)
    alternatives = [
        (rival.span.match.value, probability)
        for probability, rival in rivals
        if probability >= MIN_ALTERNATIVE and not rule.ignores(rival.key)
    ]
    return Field(
        rule.name,
        best.span.match.value,
        box,
        confidence,
        objection is None,
        dict(alternatives[:MAX_ALTERNATIVES]),
        handwritten,
        _objection=objection,
    )


def claimants(confirmed: Mapping[str, bool]) -> list[str]:
    """Of the fields that fit one number, those with most on their side."""
    return [name for name in confirmed if confirmed[name] >= any(confirmed.values())]


def ambiguity(name: str, names: Sequence[str]) -> Objection | None:
    rivals = tuple(other for other in names if other != name)
    return Objection("ambiguous_field", rivals) if rivals else None

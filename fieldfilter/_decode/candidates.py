"""The values that each rule may have on a line, grouped by the place that they compete for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import NamedTuple

from fieldfilter._read.lattice import Lattice, digits_in
from fieldfilter._read.lines import TextLine
from fieldfilter._read.search import MIN_PROBABILITY, Span, search
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.format import RegularFormat
from fieldfilter._rules.rivals import AnyRival

_SLACK = 0.2  # in heights: how far two paths may put one character apart
_MOST_AT_A_PLACE = 12
_WORTH_SEARCHING, _SPARED_DIGITS = 0.8, 1.5  # of the digits that a value needs, less these
_LEAST_RIVAL = 0.02


@dataclass
class Candidate:
    """One value of one rule at one place."""

    key: str
    spans: list[Span] = field(default_factory=list)  # its spellings, the likeliest first
    by_look: dict[str, float] = field(default_factory=dict)  # the probability that it is written
    probability: float = 0.0  # the mean of those

    @property
    def span(self) -> Span:
        return self.spans[0]


class Place(NamedTuple):
    rule: CompiledRule
    candidates: list[Candidate]  # the likeliest first; one at most is right


def overlaps(line: TextLine, a: Span, b: Span) -> bool:
    slack = 2 * _SLACK * line.band.height if min(len(a.written), len(b.written)) == 1 else 0
    return a.left - slack <= b.right and b.left - slack <= a.right


def contains(line: TextLine, outer: Span, inner: Span) -> bool:
    return inner.written in outer.written and overlaps(line, outer, inner)


def spans_of(line: TextLine, lattice: Lattice, rule: CompiledRule) -> list[Span]:
    needed = _WORTH_SEARCHING * rule.min_digits - _SPARED_DIGITS
    if not line.in_zone and digits_in(lattice) < needed:
        return []
    return _longest(line, search(lattice, rule.format, rule.gaps, line.in_zone))


def rival_spans(line: TextLine, lattice: Lattice, rivals: tuple[RegularFormat, ...]) -> list[Span]:
    found = search(lattice, _any_of(rivals), "", min_probability=_LEAST_RIVAL)
    return _longest(line, [span for span in found if not span.lookalikes])


@cache
def _any_of(rivals: tuple[RegularFormat, ...]) -> AnyRival:
    return AnyRival(rivals)


def _longest(line: TextLine, spans: Iterable[Span]) -> list[Span]:
    """Each with the probability of only those paths on which no longer one holds it."""
    by_text: dict[str, list[Span]] = {}
    for span in sorted(spans, key=lambda span: (-len(span.written), -span.probability)):
        same = by_text.setdefault(span.written, [])
        for place, other in enumerate(same):
            if overlaps(line, other, span):
                same[place] = other._replace(probability=other.probability + span.probability)
                break
        else:
            same.append(span)
    kept: list[Span] = []
    for span in chain(*by_text.values()):
        longer = (one for one in kept if contains(line, one, span))
        own = span.probability - sum(
            one.probability for one in longer if line.in_zone or not one.gaps
        )
        if own > MIN_PROBABILITY * span.probability:
            kept.append(span._replace(probability=own))
    return kept


def places_of(line: TextLine, rule: CompiledRule, spans: dict[str, Sequence[Span]]) -> list[Place]:
    """From the rule's spans in each look at the line."""
    by_key: dict[str, list[Candidate]] = {}
    found = [(span, look) for look, own in spans.items() for span in own]
    for span, look in sorted(found, key=lambda one: -one[0].probability):
        key = rule.format.key(span.match.value)
        same = by_key.setdefault(key, [])
        candidate = next((one for one in same if overlaps(line, one.span, span)), None)
        if candidate is None:
            same.append(candidate := Candidate(key, by_look=dict.fromkeys(spans, 0.0)))
        candidate.spans.append(span)
        candidate.by_look[look] += span.probability
        candidate.probability += span.probability / len(spans)

    # One that is written as the format has it claims its place before one that spans a gap.
    candidates = sorted(chain(*by_key.values()), key=lambda c: -c.probability / (1 + c.span.gaps))
    places: list[Place] = []

    def under(candidate: Candidate) -> list[list[Candidate]]:
        return [
            own for _, own in places if line.in_zone or overlaps(line, own[0].span, candidate.span)
        ]

    for candidate in candidates:
        if not under(candidate):
            places.append(Place(rule, [candidate]))
    for candidate in candidates:
        own, *others = under(candidate)
        # One that straddles two numbers is no reading of either.
        if not others and candidate is not own[0] and len(own) < _MOST_AT_A_PLACE:
            own.append(candidate)
    return places

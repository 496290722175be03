"""From a line to its fields: rate each rule's candidates, and settle who gets which number."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fieldfilter._decode.candidates import Candidate, Place, contains, overlaps, places_of, spans_of
from fieldfilter._decode.features import LineEvidence, is_confirmed, keeps_the_rules
from fieldfilter._decode.thresholds import accepts
from fieldfilter._pool.confidence import ConfidenceModel, Evidence
from fieldfilter._read.lines import TextLine
from fieldfilter._read.search import Span
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Field

LIKELY = 0.5  # more likely right than wrong
_LEAST_DOUBTFUL = 0.05  # under this, a field is not worth a person's look
_LEAST_ALTERNATIVE, _MOST_ALTERNATIVES = 0.001, 3

Searches = dict[tuple[str, str], Sequence[Span]]  # by a rule's name and a look


class RatedPlace(NamedTuple):
    rule: CompiledRule
    ranked: list[tuple[float, Candidate]]  # with their confidence, the surest first
    legibility: float  # the probability of its likeliest reading, whatever that means

    @property
    def confidence(self) -> float:
        return self.ranked[0][0]

    @property
    def best(self) -> Candidate:
        return self.ranked[0][1]

    @property
    def is_confirmed(self) -> bool:
        return is_confirmed(self.rule, self.best)

    def is_unwanted(self, line: TextLine) -> bool:
        """Whether its value is one that the rule ignores, or in pen where print is asked for."""
        handwritten = line.is_handwritten(self.best.span.left, self.best.span.right)
        wanted = self.rule.rule.handwritten in (None, handwritten)
        return not wanted or self.rule.ignores(self.best.key)


def evidence_on(
    line: TextLine, rules: Sequence[CompiledRule], searches: Searches | None = None
) -> list[tuple[Place, list[Evidence]]]:
    """`searches` is filled in, so that a line that gains a look is searched only in that one."""
    searches = {} if searches is None else searches
    places = []
    for rule in rules:
        for look, lattice in line.lattices.items():
            if (rule.name, look) not in searches:
                searches[rule.name, look] = spans_of(line, lattice, rule)
        places += places_of(line, rule, {look: searches[rule.name, look] for look in line.lattices})
    if not places:
        return []
    evidence = LineEvidence(line, places)
    return [(place, evidence.of(place)) for place in places]


def rate(
    line: TextLine,
    rules: Sequence[CompiledRule],
    model: ConfidenceModel,
    searches: Searches | None = None,
) -> list[RatedPlace]:
    places = []
    for (rule, candidates), own in evidence_on(line, rules, searches):
        ranked = sorted(zip(model(own), candidates, strict=True), key=lambda one: -one[0])
        places.append(RatedPlace(rule, ranked, max(model.written(own))))
    return places


def choose_fields(line: TextLine, places: Sequence[RatedPlace]) -> list[Field]:
    """From left to right, with their boxes in the working image."""
    chosen: list[RatedPlace] = []
    for place in sorted(places, key=lambda place: -place.confidence):
        doubtful = not _is_likely(place)
        there = sum(confidence for confidence, _ in place.ranked)
        if doubtful and (place.rule.rule.min_confidence is None or there < _LEAST_DOUBTFUL):
            continue
        if not any(_gives_way(line, place, surer) for surer in chosen):
            chosen.append(place)
    chosen.sort(key=lambda place: place.best.span.left)
    fields = []
    for place in chosen:
        # Of two rules that fit one number, the one with more on its side gets it. If that is
        # neither, a person must say which it is.
        twins = [other.is_confirmed for other in chosen if _are_twins(line, place, other)]
        if not place.is_unwanted(line) and place.is_confirmed >= any(twins):
            fields.append(_field(line, place, is_contested=place.is_confirmed in twins))
    return fields


def _is_likely(place: RatedPlace) -> bool:
    return place.confidence > LIKELY and keeps_the_rules(place.rule, place.best.key)


def _gives_way(line: TextLine, place: RatedPlace, surer: RatedPlace) -> bool:
    """To its own rule; and to any likely field, if it is a doubt or only a part of that."""
    mine, theirs = place.best.span, surer.best.span
    if surer.rule is place.rule or not overlaps(line, mine, theirs):
        return overlaps(line, mine, theirs)
    is_part = mine.written != theirs.written and contains(line, theirs, mine)
    return _is_likely(surer) and (is_part or not _is_likely(place))


def _are_twins(line: TextLine, place: RatedPlace, other: RatedPlace) -> bool:
    mine, theirs = place.best.span, other.best.span
    return (
        other is not place
        and _is_likely(other)
        and mine.written == theirs.written
        and overlaps(line, mine, theirs)
        and not other.is_unwanted(line)
    )


def _field(line: TextLine, place: RatedPlace, is_contested: bool) -> Field:
    rule, span = place.rule, place.best.span
    others = [
        (other.span.match.value, confidence)
        for confidence, other in place.ranked[1:]
        if confidence >= _LEAST_ALTERNATIVE and not rule.ignores(other.key)
    ]
    field = Field(
        rule.name,
        span.match.value,
        line.box(span.left, span.right),
        place.confidence if line.stated_confidence is None else line.stated_confidence,
        keeps_the_rules(rule, place.best.key) and not is_contested,
        dict(others[:_MOST_ALTERNATIVES]) if line.stated_confidence is None else {},
        line.is_handwritten(span.left, span.right),
    )
    return replace(field, accepted=accepts(field, rule.rule.min_confidence))

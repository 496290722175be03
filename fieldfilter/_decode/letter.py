"""From a letter's line to its fields: rate each rule's candidates, and settle who gets which."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fieldfilter._decode.candidates import (
    Candidate,
    Position,
    contains,
    overlaps,
    positions_of,
    spans_of,
)
from fieldfilter._decode.features import LineEvidence
from fieldfilter._decode.values import (
    LIKELY,
    Ranked,
    ambiguity,
    claimants,
    field_of,
    is_confirmed,
    keeps_the_rules,
    rank,
)
from fieldfilter._pool.confidence import ConfidenceModel, Evidence
from fieldfilter._read.lines import TextLine
from fieldfilter._read.search import Span
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Field

MIN_DOUBTFUL = 0.05  # under this, a field is not worth a person's look

Searches = dict[tuple[str, str], Sequence[Span]]  # by the names of a rule and of a pass


class RatedPosition(NamedTuple):
    rule: CompiledRule
    ranked: Ranked
    legibility: float  # the probability of its likeliest reading, whatever that means

    @property
    def confidence(self) -> float:
        return self.ranked[0][0]

    @property
    def best(self) -> Candidate:
        return self.ranked[0][1]

    @property
    def is_likely(self) -> bool:
        return self.confidence > LIKELY and keeps_the_rules(self.rule, self.best.key)

    def is_handwritten(self, line: TextLine) -> bool:
        return line.is_handwritten(self.best.span.left, self.best.span.right)

    def is_wanted(self, line: TextLine) -> bool:
        """Not if its value is one that the rule ignores, or in pen where print is asked for."""
        in_its_ink = self.rule.rule.handwritten in (None, self.is_handwritten(line))
        return in_its_ink and not self.rule.ignores(self.best.key)


def evidence_on(
    line: TextLine, rules: Sequence[CompiledRule], searches: Searches | None = None
) -> list[tuple[Position, list[Evidence]]]:
    """`searches` is filled in, so that a line that gains a pass is searched only in that one."""
    searches = {} if searches is None else searches
    positions = []
    for rule in rules:
        for name, lattice in line.lattices.items():
            if (rule.name, name) not in searches:
                searches[rule.name, name] = spans_of(line, lattice, rule)
        spans = {name: searches[rule.name, name] for name in line.lattices}
        positions += positions_of(line, rule, spans)
    if not positions:
        return []
    evidence = LineEvidence(line, positions)
    return [(position, evidence.of(position)) for position in positions]


def rate(
    line: TextLine,
    rules: Sequence[CompiledRule],
    model: ConfidenceModel,
    searches: Searches | None = None,
) -> list[RatedPosition]:
    return [
        RatedPosition(rule, rank(model(evidence), candidates), max(model.written(evidence)))
        for (rule, candidates), evidence in evidence_on(line, rules, searches)
    ]


def choose_fields(line: TextLine, positions: Sequence[RatedPosition]) -> list[Field]:
    """From left to right, doubtful ones too, with their boxes in the working image."""
    chosen: list[RatedPosition] = []
    for position in sorted(positions, key=lambda position: -position.confidence):
        is_there = sum(confidence for confidence, _ in position.ranked) >= MIN_DOUBTFUL
        if is_there and not any(_gives_way(line, position, surer) for surer in chosen):
            chosen.append(position)
    chosen = [position for position in chosen if position.is_wanted(line)]
    fields = []
    for position in sorted(chosen, key=lambda position: position.best.span.left):
        rule, span = position.rule, position.best.span
        names = claimants({
            other.rule.name: is_confirmed(other.rule, other.best)
            for other in chosen
            if other is position or (other.is_likely and _is_same(line, span, other.best.span))
        })  # fmt: skip
        if rule.name in names:
            box, objection = line.box(span.left, span.right), ambiguity(rule.name, names)
            field = field_of(rule, position.ranked, box, position.is_handwritten(line), objection)
            if line.stated_confidence is not None and position.confidence > LIKELY:
                field = replace(field, confidence=line.stated_confidence, alternatives={})
            fields.append(field)
    return fields


def _gives_way(line: TextLine, position: RatedPosition, surer: RatedPosition) -> bool:
    """To its own rule; and to any likely field, if it is a doubt or only a part of that."""
    span, surer_span = position.best.span, surer.best.span
    if surer.rule is position.rule or not overlaps(line, span, surer_span):
        return overlaps(line, span, surer_span)
    is_part = span.written != surer_span.written and contains(line, surer_span, span)
    return surer.is_likely and (is_part or not position.is_likely)


def _is_same(line: TextLine, a: Span, b: Span) -> bool:
    return a.written == b.written and overlaps(line, a, b)

"""From a letter's line to its fields: rate each rule's candidates, and settle who gets which."""

from bisect import bisect_left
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
from fieldfilter._decode.features import LineEvidence, label_at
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
from fieldfilter._read.lattice import best_path
from fieldfilter._read.lines import FIRST, SECOND_OPINION, TextLine
from fieldfilter._read.search import Span
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.format import Format
from fieldfilter._types import Doubt, Field, enclose

MIN_DOUBTFUL = 0.05  # under this, a field is not worth a person's look

Searches = dict[tuple[Format, str, str], Sequence[Span]]  # by a rule's format and gaps, and a pass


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
    def is_there(self) -> bool:
        return sum(confidence for confidence, _ in self.ranked) >= MIN_DOUBTFUL

    @property
    def is_likely(self) -> bool:
        return self.confidence > LIKELY and keeps_the_rules(self.rule, self.best.key)

    def is_handwritten(self, line: TextLine) -> bool:
        return line.is_handwritten(self.best.span.left, self.best.span.right)

    def is_wanted(self, line: TextLine) -> bool:
        """Not if its value is one that the rule ignores, or in pen where print is asked for."""
        in_its_ink = self.rule.rule.handwritten in (None, self.is_handwritten(line))
        return in_its_ink and not self.rule.ignores(self.best.key)


def positions_on(
    line: TextLine, rules: Sequence[CompiledRule], searches: Searches
) -> list[Position]:
    """`searches` is filled in, so that a line that gains a pass is searched only in that one."""
    positions = []
    for rule in rules:
        for name, lattice in line.lattices.items():
            if (rule.format, rule.gaps, name) not in searches:
                searches[rule.format, rule.gaps, name] = spans_of(line, lattice, rule)
        spans = {name: searches[rule.format, rule.gaps, name] for name in line.lattices}
        positions += positions_of(line, rule, spans)
    # The numbers before a wide line's own have lines of their own.
    return [p for p in positions if not line.is_wide or p.candidates[0].span.right > line.band.left]


def evidence_on(
    line: TextLine, rules: Sequence[CompiledRule], searches: Searches | None = None
) -> list[tuple[Position, list[Evidence]]]:
    """For each position that may be its field. A field with labels needs one of them."""
    positions = positions_on(line, rules, {} if searches is None else searches)
    labelled = [p for p in positions if label_at(line, p.rule, p.candidates[0].span)]
    unlabelled = [
        position
        for position in positions
        if not position.rule.rule.labels
        and not any(
            _is_same(line, position.candidates[0].span, p.candidates[0].span) for p in labelled
        )
    ]
    if not labelled and not unlabelled:
        return []
    evidence = LineEvidence(line, positions)
    return [(position, evidence.of(position)) for position in labelled + unlabelled]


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
        if position.is_there and not any(_gives_way(line, position, surer) for surer in chosen):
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
            label = label_at(line, rule, span)
            fields.append(replace(field, _label=label.box if label else None))
    return fields


def label_doubts(line: TextLine, positions: Sequence[RatedPosition]) -> list[Doubt]:
    """For each label that is followed at once by writing which is no value of its field."""
    found = (label_at(line, p.rule, p.best.span) for p in positions if p.is_there)
    answered = [label.column for label in found if label]
    text, columns = best_path(line.lattices.get(SECOND_OPINION) or line.lattices[FIRST])
    return [
        Doubt(
            "label_without_value",
            label.field,
            enclose([label.box, line.box(label.column, line.band.right)]),
            (text[bisect_left(columns, label.column) :].strip(),),
        )
        for label in line.labels
        if label.is_direct and label.column not in answered
    ]


def _gives_way(line: TextLine, position: RatedPosition, surer: RatedPosition) -> bool:
    """To its own rule; and to any likely field, if it is a doubt or only a part of that."""
    span, surer_span = position.best.span, surer.best.span
    if surer.rule is position.rule or not overlaps(line, span, surer_span):
        return overlaps(line, span, surer_span)
    is_part = span.written != surer_span.written and contains(line, surer_span, span)
    return surer.is_likely and (is_part or not position.is_likely)


def _is_same(line: TextLine, a: Span, b: Span) -> bool:
    return a.written == b.written and overlaps(line, a, b)

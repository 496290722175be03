"""The values that a rule may have on a line, grouped by the position that they compete for."""

from collections.abc import Iterable, Mapping, Sequence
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

MAX_CANDIDATES = 12  # at one position
_SLACK = 0.2  # in heights: how far two paths may put one character apart
_WORTH_SEARCHING, _SPARED_DIGITS = 0.8, 1.5  # of the digits that a value needs, less these
_MIN_RIVAL = 0.02


@dataclass
class Candidate:
    """One value of one rule at one position."""

    key: str
    by_pass: dict[str, float]  # the probability that it is written
    spans: list[Span] = field(default_factory=list)  # its spellings, the likeliest first
    probability: float = 0.0  # the mean over the passes
    ambiguous: float = 0.0  # in the first pass, of the spellings whose marks allow another value

    @property
    def span(self) -> Span:
        return self.spans[0]

    def add(self, span: Span, name: str) -> None:
        """Count `span`, which the pass of that `name` gave."""
        self.spans.append(span)
        self.by_pass[name] += span.probability
        self.probability += span.probability / len(self.by_pass)
        if span.match.ambiguous and name == next(iter(self.by_pass)):
            self.ambiguous += span.probability

    @property
    def ambiguity(self) -> float:
        """The probability that its marks allow another value. The first pass sees them best."""
        first = next(iter(self.by_pass.values()))
        return self.ambiguous / first if first > _MIN_RIVAL else float(self.span.match.ambiguous)


class Position(NamedTuple):
    rule: CompiledRule
    candidates: list[Candidate]  # the likeliest first; one at most is right


def likeliest_first(spans: Mapping[str, Sequence[Span]]) -> list[tuple[Span, str]]:
    """The spans of all passes, each with its pass's name."""
    found = [(span, name) for name, of_pass in spans.items() for span in of_pass]
    return sorted(found, key=lambda pair: -pair[0].probability)


def overlaps(line: TextLine, a: Span, b: Span) -> bool:
    slack = 2 * _SLACK * line.band.height if min(len(a.written), len(b.written)) == 1 else 0
    return a.left - slack <= b.right and b.left - slack <= a.right


def contains(line: TextLine, outer: Span, inner: Span) -> bool:
    return inner.written in outer.written and overlaps(line, outer, inner)


def spans_of(line: TextLine, lattice: Lattice, rule: CompiledRule) -> list[Span]:
    if digits_in(lattice) < _WORTH_SEARCHING * rule.min_digits - _SPARED_DIGITS:
        return []
    return _longest(line, search(lattice, rule.format, rule.gaps))


def rival_spans(line: TextLine, lattice: Lattice, rivals: tuple[RegularFormat, ...]) -> list[Span]:
    found = search(lattice, _any_of(rivals), "", min_probability=_MIN_RIVAL)
    return _longest(line, [span for span in found if not span.lookalikes])


@cache
def _any_of(rivals: tuple[RegularFormat, ...]) -> AnyRival:
    return AnyRival(rivals)


def _longest(line: TextLine, spans: Iterable[Span]) -> list[Span]:
    """Each with the probability of only those paths on which no longer one holds it."""
    by_text: dict[str, list[Span]] = {}
    for span in sorted(spans, key=lambda span: (-len(span.written), -span.probability)):
        same = by_text.setdefault(span.written, [])
        for index, other in enumerate(same):
            if overlaps(line, other, span):
                same[index] = other._replace(probability=other.probability + span.probability)
                break
        else:
            same.append(span)
    kept: list[Span] = []
    for span in chain(*by_text.values()):
        holders = (outer for outer in kept if not outer.gaps and contains(line, outer, span))
        rest = span.probability - sum(outer.probability for outer in holders)
        if rest > MIN_PROBABILITY * span.probability:
            kept.append(span._replace(probability=rest))
    return kept


def positions_of(
    line: TextLine, rule: CompiledRule, spans: Mapping[str, Sequence[Span]]
) -> list[Position]:
    """From the spans of `rule` in each pass over `line`."""
    by_key: dict[str, list[Candidate]] = {}
    for span, name in likeliest_first(spans):
        key = rule.format.key(span.match.value)
        same = by_key.setdefault(key, [])
        candidate = next((known for known in same if overlaps(line, known.span, span)), None)
        if candidate is None:
            same.append(candidate := Candidate(key, dict.fromkeys(spans, 0.0)))
        candidate.add(span, name)

    # One that is written as the format has it claims its position before one that spans a gap.
    candidates = sorted(chain(*by_key.values()), key=lambda c: -c.probability / (1 + c.span.gaps))
    groups: list[list[Candidate]] = []

    def under(candidate: Candidate) -> list[list[Candidate]]:
        return [group for group in groups if overlaps(line, group[0].span, candidate.span)]

    for candidate in candidates:
        if not under(candidate):
            groups.append([candidate])
    for candidate in candidates:
        group, *straddled = under(candidate)
        # One that straddles two numbers is no reading of either.
        if not straddled and candidate is not group[0] and len(group) < MAX_CANDIDATES:
            group.append(candidate)
    return [Position(rule, group) for group in groups]

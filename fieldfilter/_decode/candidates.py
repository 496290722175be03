"""The values that each rule may have on a line, grouped by the place that they compete for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import NamedTuple

from fieldfilter._read.lattice import Lattice, digits_in
from fieldfilter._read.lines import TextLine
from fieldfilter._read.search import LEAST_PROBABILITY, Spot, search
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.format import RegularFormat
from fieldfilter._rules.rivals import AnyRival

_SLACK = 0.2  # in heights: how far two paths may put one character apart
_MOST_AT_A_PLACE = 12
_WORTH_SEARCHING, _SPARED_DIGITS = 0.8, 1.5  # of the digits that a value needs, less these
_LEAST_RIVAL = 0.02
# Where a check or a list can confirm a value, it may be written in any groups.
_GAPS, _GAPS_IF_CONFIRMED = " ", " .-"


@dataclass
class Candidate:
    """One value of one rule at one place."""

    key: str
    spots: list[Spot] = field(default_factory=list)  # its spellings, the likeliest first
    by_look: dict[str, float] = field(default_factory=dict)  # the probability that it is written
    probability: float = 0.0  # the mean of those

    @property
    def spot(self) -> Spot:
        return self.spots[0]


class Place(NamedTuple):
    rule: CompiledRule
    candidates: list[Candidate]  # the likeliest first; one at most is right


def overlaps(line: TextLine, a: Spot, b: Spot) -> bool:
    slack = 2 * _SLACK * line.band.height if min(len(a.written), len(b.written)) == 1 else 0
    return a.left - slack <= b.right and b.left - slack <= a.right


def contains(line: TextLine, outer: Spot, inner: Spot) -> bool:
    return inner.written in outer.written and overlaps(line, outer, inner)


def spots_of(line: TextLine, lattice: Lattice, rule: CompiledRule) -> list[Spot]:
    needed = _WORTH_SEARCHING * rule.least_digits - _SPARED_DIGITS
    if not line.in_zone and digits_in(lattice) < needed:
        return []
    confirmed = rule.check is not None or rule.listed is not None
    gaps = _GAPS_IF_CONFIRMED if confirmed else _GAPS
    return _longest(line, search(lattice, rule.format, gaps, line.in_zone))


def rival_spots(line: TextLine, lattice: Lattice, rivals: tuple[RegularFormat, ...]) -> list[Spot]:
    found = search(lattice, _any_of(rivals), "", least=_LEAST_RIVAL)
    return _longest(line, [spot for spot in found if not spot.lookalikes])


@cache
def _any_of(rivals: tuple[RegularFormat, ...]) -> AnyRival:
    return AnyRival(rivals)


def _longest(line: TextLine, spots: Iterable[Spot]) -> list[Spot]:
    """Each with the probability of only those paths on which no longer one holds it."""
    by_text: dict[str, list[Spot]] = {}
    for spot in sorted(spots, key=lambda spot: (-len(spot.written), -spot.probability)):
        same = by_text.setdefault(spot.written, [])
        for place, other in enumerate(same):
            if overlaps(line, other, spot):
                same[place] = other._replace(probability=other.probability + spot.probability)
                break
        else:
            same.append(spot)
    kept: list[Spot] = []
    for spot in chain(*by_text.values()):
        longer = (one for one in kept if contains(line, one, spot))
        own = spot.probability - sum(
            one.probability for one in longer if line.in_zone or not one.gaps
        )
        if own > LEAST_PROBABILITY * spot.probability:
            kept.append(spot._replace(probability=own))
    return kept


def places_of(line: TextLine, rule: CompiledRule, spots: dict[str, Sequence[Spot]]) -> list[Place]:
    """From the rule's spots in each look at the line."""
    by_key: dict[str, list[Candidate]] = {}
    found = [(spot, look) for look, own in spots.items() for spot in own]
    for spot, look in sorted(found, key=lambda one: -one[0].probability):
        key = rule.format.key(spot.match.value)
        same = by_key.setdefault(key, [])
        candidate = next((one for one in same if overlaps(line, one.spot, spot)), None)
        if candidate is None:
            same.append(candidate := Candidate(key, by_look=dict.fromkeys(spots, 0.0)))
        candidate.spots.append(spot)
        candidate.by_look[look] += spot.probability
        candidate.probability += spot.probability / len(spots)

    # One that is written as the format has it claims its place before one that spans a gap.
    candidates = sorted(chain(*by_key.values()), key=lambda c: -c.probability / (1 + c.spot.gaps))
    places: list[Place] = []

    def under(candidate: Candidate) -> list[list[Candidate]]:
        return [
            own for _, own in places if line.in_zone or overlaps(line, own[0].spot, candidate.spot)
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

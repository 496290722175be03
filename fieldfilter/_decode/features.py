"""The evidence about each candidate on a letter, as named numbers. What they are worth is fitted.

The first set bears on which reading of a position is right, if any. The second bears on whether a
number that was read right is the field. A feature that is left out is 0.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from fieldfilter._decode.candidates import Candidate, Position, contains, overlaps, rival_spans
from fieldfilter._decode.values import (
    NOISE,
    is_confirmed,
    keeps_the_rules,
    length,
    log,
    value_features,
)
from fieldfilter._pool.confidence import Evidence
from fieldfilter._read.labels import Label
from fieldfilter._read.lattice import best_path
from fieldfilter._read.lines import SECOND_VIEW, TextLine
from fieldfilter._read.search import Span
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.format import RegularFormat, count_digits

_WORTH_CONTEXT = 0.01  # of a position; under it, no context could make a field of it
_SAME_START = 2.5  # heights: one reading of a value may have a sign or a prefix that another lacks
_ROOMY = 1.5  # heights to the next ink
_NEIGHBOUR = re.compile(r"(?P<gap>[ .,()/-]{1,3})(?P<digits>\d+)")
# A plain rival is one that has nothing to show for it but its groups.
_RIVALRIES = "inside_rival", "inside_plain_rival", "same_as_rival", "same_as_plain_rival"
_NUMBER_IN_ITSELF = 5  # digits in a row that are no group of another number


def label_at(line: TextLine, rule: CompiledRule, span: Span) -> Label | None:
    """The label of `rule` that stands by `span`."""
    reach = _SAME_START * line.band.height
    near = (label for label in line.labels if abs(label.column - span.left) < reach)
    return next((label for label in near if label.field == rule.name), None)


class LineEvidence:
    """Weighs up the positions of one line, which are one another's context."""

    def __init__(self, line: TextLine, positions: Sequence[Position]) -> None:
        self._line = line
        # A second opinion may spell marks that the recognizer does not know.
        self._lattices = [lattice for name, lattice in line.lattices.items() if name != SECOND_VIEW]
        self._text, self._columns = best_path(self._lattices[0])
        self._rivals: dict[tuple[RegularFormat, ...], list[list[Span]]] = {}
        self._claimants = [
            (rule, c.span._replace(probability=c.probability))
            for rule, candidates in positions
            for c in candidates
            if c.probability > _WORTH_CONTEXT
            and (_is_plain(c.span) or is_confirmed(rule, c))
            and keeps_the_rules(rule, c.key)
        ]

    def of(self, position: Position) -> list[Evidence]:
        line, (rule, candidates) = self._line, position
        mass = sum(candidate.probability for candidate in candidates)
        passes = {name: sum(c.by_pass[name] for c in candidates) for name in line.lattices}
        ends = (candidates[0].span.left, -1), (candidates[0].span.right, 1)
        room = min(_ROOMY, *(line.room_beside(*end) for end in ends))
        label = label_at(line, rule, candidates[0].span)
        evidence = []
        for candidate in candidates:
            # Where the digits are unclear, so are the marks that would show what they mean.
            shared = value_features(rule, candidate) | {
                "bias": 1.0,
                "misfit": log(1 - mass),
                "others": log(1 - candidate.probability / mass),
                "room": room,
                "labelled": float(label is not None),
            }
            reading = shared | {
                "fit": math.log(min(mass, 1) + NOISE**2),
                "share": log(candidate.probability / mass),
                "digits": length(candidate),
            }
            for name, p in candidate.by_pass.items() if len(passes) > 1 else ():
                reading[name] = log(p) - log(candidate.probability)
                reading[f"{name}_misfit"] = log(1 - passes[name]) - log(1 - mass)
                reading[f"{name}_taken"] = 1.0
            meaning = shared | {
                "any_number": float(not rule.rivals),
                "fails_check": float(rule.passes_check(candidate.key) is False),
            }
            if label:  # then the label says what it is, and no longer its shape
                kind = rule.format.kind
                shape = "bias", "any_number", kind, f"{kind}_vouched", "phone_unmarked"
                meaning = {k: v for k, v in meaning.items() if k not in shape} | label.features
            if mass >= _WORTH_CONTEXT:
                meaning |= self._context(rule, candidate)
            evidence.append(Evidence(reading, meaning))
        return evidence

    def _context(self, rule: CompiledRule, candidate: Candidate) -> dict[str, float]:
        line, span = self._line, candidate.span
        rivals = self._rival_spans(rule)
        claims = [self._rival_claims(candidate, own) for own in rivals]
        features = {name: max(own[name] for own in claims) for name in _RIVALRIES if claims}
        others = [other for claimant, other in self._claimants if claimant is not rule]
        others = [other for other in others if other.written != span.written]
        longer = (other for other in others if contains(line, other, span))
        features["inside_field"] = _share(candidate, longer)
        if not _is_plain(span):
            parts = [
                other for other in others if other.probability > 0.5 and contains(line, span, other)
            ]
            held = sum(count_digits(other.written) for other in parts)
            features["made_of_fields"] = float(held >= count_digits(span.written))
        # One group of a code that passes its check may well look like a year.
        chance = count_digits(span.written) / 2 if rule.passes_check(candidate.key) else 0
        features["holds_rival"] = float(
            any(self._digits_held(span, own) > chance for own in rivals)
        )
        return features | dict.fromkeys(self._neighbours(rule, span), 1.0)

    def _digits_held(self, span: Span, rivals: list[Span]) -> int:
        return sum(
            count_digits(other.written)
            for other in rivals
            if other.match.vouched and other.probability > 0.5 and other.written != span.written
            if contains(self._line, span, other)
            and (not _is_plain(span) or _is_marked_word(other, span))
        )

    def _rival_spans(self, rule: CompiledRule) -> list[list[Span]]:
        if (rivals := rule.rivals) not in self._rivals:
            lattices = self._lattices if rivals else []
            self._rivals[rivals] = [rival_spans(self._line, own, rivals) for own in lattices]
        return self._rivals[rivals]

    def _rival_claims(self, candidate: Candidate, rivals: list[Span]) -> dict[str, float]:
        line, span = self._line, candidate.span
        claims: dict[str, list[Span]] = {name: [] for name in _RIVALRIES}
        apart = [other for other in rivals if not overlaps(line, other, span)]
        for rival in rivals:
            if any(contains(line, rival, own) for own in candidate.spans):
                # The sign in `250 € 75009` has an amount already.
                taken = sum(other.probability for other in apart if overlaps(line, other, rival))
                is_same = any(rival.written == own.written for own in candidate.spans)
                if is_same and candidate.span.match.vouched and not rival.match.vouched:
                    continue
                is_plain = rival.written.replace(" ", "").isdigit()
                own = rival._replace(probability=rival.probability * max(1 - taken, 0))
                claims[_RIVALRIES[2 * is_same + is_plain]].append(own)
        return {name: _share(candidate, own) for name, own in claims.items()}

    def _neighbours(self, rule: CompiledRule, span: Span) -> Iterator[str]:
        """Digits next to it that are no other number may be more of this one."""
        line, text, columns = self._line, self._text, self._columns
        slack = 0.2 * line.band.height
        rivals = [other for other in chain(*self._rival_spans(rule)) if other.probability > 0.5]
        known = [other for _, other in self._claimants if other.probability > 0.5] + rivals
        # Two runs of groups within one rival are no excuse for each other.
        for rival in (
            other for other in rivals if " " in span.written and contains(line, other, span)
        ):
            known = [other for other in known if not contains(line, rival, other)]
        first = bisect_left(columns, span.left - slack)
        after = bisect_right(columns, span.right + slack)
        for side, at in (
            (text[:first][::-1], columns[:first][::-1]),
            (text[after:], columns[after:]),
        ):
            if not (found := _NEIGHBOUR.match(side)):
                continue
            gap, column = found["gap"], at[found.start("digits")]
            is_other = any(
                other.left - slack <= column <= other.right + slack
                and not overlaps(line, other, span)
                for other in known
            )
            if " " not in gap and any(joiner in gap for joiner in rule.format.joiners):
                yield "tied_to_digits"
            elif not is_other and len(found["digits"]) < _NUMBER_IN_ITSELF:
                grouped = " " in span.written and " " in gap
                yield "among_groups" if grouped else "beside_digits"


def _share(candidate: Candidate, spans: Iterable[Span]) -> float:
    return min(sum(span.probability for span in spans) / max(candidate.by_pass.values()), 1)


def _is_plain(span: Span) -> bool:
    return not (span.gaps or span.lookalikes or span.match.unusual)


def _is_marked_word(inner: Span, outer: Span) -> bool:
    """As the date is in `12.05.2024 10`; a phone's last group may well look like a year."""
    return inner.written in outer.written.split() and not inner.written.isdigit()

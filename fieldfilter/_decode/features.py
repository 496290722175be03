"""The evidence about each candidate, as named numbers. What they are worth is fitted.

The first set bears on which reading of a place is right, if any. The second bears on whether a
number that was read right is the field. A feature that is left out is 0.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from fieldfilter._decode.candidates import Candidate, Place, contains, overlaps, rival_spans
from fieldfilter._pool.confidence import Evidence
from fieldfilter._read.lattice import best_path
from fieldfilter._read.lines import SECOND_VIEW, TextLine
from fieldfilter._read.search import Span
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.format import RegularFormat, count_digits

_NOISE = 1e-3  # a smaller probability says nothing more
_MOST_DIGITS = 12
_WORTH_CONTEXT = 0.01  # of a place; under it, no context could make a field of it
_ROOMY = 1.5  # heights to the next ink
_NEIGHBOUR = re.compile(r"(?P<gap>[ .,()/-]{1,3})(?P<digits>\d+)")
# A plain rival is one that has nothing to show for it but its groups.
_RIVALRIES = "inside_rival", "inside_plain_rival", "same_as_rival", "same_as_plain_rival"
_NUMBER_IN_ITSELF = 5  # digits in a row that are no group of another number


def _log(probability: float) -> float:
    return math.log(max(probability, 0) + _NOISE)


def keeps_the_rules(rule: CompiledRule, key: str) -> bool:
    return rule.passes_check(key) is not False and rule.is_listed(key) is not False


class LineEvidence:
    """Weighs up the places of one line, which are one another's context."""

    def __init__(self, line: TextLine, places: Sequence[Place]) -> None:
        self._line = line
        # A second opinion may spell marks that the recognizer does not know.
        self._lattices = [own for look, own in line.lattices.items() if look != SECOND_VIEW]
        self._text, self._columns = best_path(self._lattices[0])
        self._rivals: dict[tuple[RegularFormat, ...], list[list[Span]]] = {}
        self._claimants = [
            (rule, c.span._replace(probability=c.probability))
            for rule, candidates in places
            for c in candidates
            if c.probability > _WORTH_CONTEXT
            and (_is_plain(c.span) or is_confirmed(rule, c))
            and keeps_the_rules(rule, c.key)
        ]

    def of(self, place: Place) -> list[Evidence]:
        line, (rule, candidates) = self._line, place
        mass = sum(candidate.probability for candidate in candidates)
        where = "zone_" * line.in_zone
        looks = {look: sum(c.by_look[look] for c in candidates) for look in line.lattices}
        shared = {
            where + "bias": 1.0,
            where + "fit": math.log(min(mass, 1) + _NOISE**2),
            where + "misfit": _log(1 - mass),
        }
        if not line.in_zone:
            ends = (candidates[0].span.left, -1), (candidates[0].span.right, 1)
            room = min(line.room_beside(*end) for end in ends)
            shared["room"] = min(room, _ROOMY)
        evidence = []
        for candidate in candidates:
            own = _spelling(rule, candidate, where) | _confirmation(rule, candidate.key)
            reading = shared | own
            reading["share"] = _log(candidate.probability / mass)
            reading["others"] = _log(1 - candidate.probability / mass)
            reading["digits"] = min(count_digits(candidate.key), _MOST_DIGITS)
            for look, p in candidate.by_look.items() if len(looks) > 1 else ():
                reading[look] = _log(p) - _log(candidate.probability)
                reading[f"{look}_misfit"] = _log(1 - looks[look]) - _log(1 - mass)
                reading[f"{look}_taken"] = 1.0
            # Where the digits are unclear, so are the marks that would show what they mean.
            meaning = own | {name: value for name, value in shared.items() if name != where + "fit"}
            meaning["others"] = reading["others"]
            meaning["any_number"] = float(not (rule.rivals or line.in_zone))
            meaning["fails_check"] = float(rule.passes_check(candidate.key) is False)
            if not line.in_zone and mass >= _WORTH_CONTEXT:
                meaning |= self._context(rule, candidate)
            evidence.append(Evidence(reading, meaning))
        return evidence

    def _context(self, rule: CompiledRule, candidate: Candidate) -> dict[str, float]:
        line, span = self._line, candidate.span
        rivals = self._rival_spans(rule)
        claims = [self._rival_claims(candidate, own) for own in rivals]
        features = {name: max(own[name] for own in claims) for name in _RIVALRIES if claims}
        others = [one for other, one in self._claimants if other is not rule]
        others = [one for one in others if one.written != span.written]
        longer = (one for one in others if contains(line, one, span))
        features["inside_field"] = _share(candidate, longer)
        if not _is_plain(span):
            parts = [one for one in others if one.probability > 0.5 and contains(line, span, one)]
            held = sum(count_digits(one.written) for one in parts)
            features["made_of_fields"] = float(held >= count_digits(span.written))
        features["holds_rival"] = float(
            any(
                one.match.vouched and one.probability > 0.5 and contains(line, span, one)
                for one in chain(*rivals)
                if one.written != span.written
                and (not _is_plain(span) or _is_marked_word(one, span))
            )
        )
        return features | dict.fromkeys(self._neighbours(rule, span), 1.0)

    def _rival_spans(self, rule: CompiledRule) -> list[list[Span]]:
        if (rivals := rule.rivals) not in self._rivals:
            lattices = self._lattices if rivals else []
            self._rivals[rivals] = [rival_spans(self._line, own, rivals) for own in lattices]
        return self._rivals[rivals]

    def _rival_claims(self, candidate: Candidate, rivals: list[Span]) -> dict[str, float]:
        line, span = self._line, candidate.span
        claims: dict[str, list[Span]] = {name: [] for name in _RIVALRIES}
        apart = [one for one in rivals if not overlaps(line, one, span)]
        for rival in rivals:
            if any(contains(line, rival, own) for own in candidate.spans):
                # The sign in `250 € 75009` has an amount already.
                taken = sum(one.probability for one in apart if overlaps(line, one, rival))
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
        rivals = [one for one in chain(*self._rival_spans(rule)) if one.probability > 0.5]
        known = [one for _, one in self._claimants if one.probability > 0.5] + rivals
        # Two runs of groups within one rival are no excuse for each other.
        for rival in (one for one in rivals if " " in span.written and contains(line, one, span)):
            known = [one for one in known if not contains(line, rival, one)]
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
                one.left - slack <= column <= one.right + slack and not overlaps(line, one, span)
                for one in known
            )
            if " " not in gap and any(joiner in gap for joiner in rule.format.joiners):
                yield "tied_to_digits"
            elif not is_other and len(found["digits"]) < _NUMBER_IN_ITSELF:
                grouped = " " in span.written and " " in gap
                yield "among_groups" if grouped else "beside_digits"


def _share(candidate: Candidate, spans: Iterable[Span]) -> float:
    return min(sum(span.probability for span in spans) / max(candidate.by_look.values()), 1)


def _is_plain(span: Span) -> bool:
    return not (span.gaps or span.lookalikes or span.match.unusual)


def _is_marked_word(inner: Span, outer: Span) -> bool:
    """As the date is in `12.05.2024 10`; a phone's last group may well look like a year."""
    return inner.written in outer.written.split() and not inner.written.isdigit()


def is_confirmed(rule: CompiledRule, candidate: Candidate) -> bool:
    key = candidate.key
    return bool(candidate.span.match.vouched or rule.passes_check(key) or rule.is_listed(key))


def _spelling(rule: CompiledRule, candidate: Candidate, where: str) -> dict[str, float]:
    """How it is written, over all the spellings that were read."""
    total = sum(span.probability for span in candidate.spans)
    features: dict[str, float] = {}
    is_checked = rule.passes_check(candidate.key) or rule.is_listed(candidate.key)
    gaps_name = "gaps_though_checked" if is_checked else "gaps"
    for written, match, _, _, probability, gaps, lookalikes in candidate.spans:
        digits = count_digits(written)
        in_boxes = digits > 2 and written.count(" ") >= digits - 1
        kind, pure = rule.format.kind, candidate.key.isdigit()
        for name, value in (
            (where + gaps_name, bool(gaps) and not in_boxes),
            (f"{where}in_boxes", in_boxes),
            ("lookalikes" if pure else "lookalikes_among_letters", lookalikes),
            (f"{where}{kind}", True),
            (f"{where}{kind}_unmarked", kind == "phone" and written.isdigit()),
            (f"{where}{kind}_vouched", match.vouched),
            (f"{where}{kind}_unusual", match.unusual and not in_boxes),
        ):
            if value:
                features[name] = features.get(name, 0) + value * probability / total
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

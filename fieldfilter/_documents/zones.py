"""From a zone's reading to its value, or to the doubt that stands in a value's place."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date

from fieldfilter._decode.values import LIKELY, MAX_ALTERNATIVES, MIN_ALTERNATIVE
from fieldfilter._documents.choices import choice_readings
from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.reasons import Code
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.rule import FieldRule, fixed_limit
from fieldfilter._types import Doubt, Field, Objection, ZoneReading

MIN_OFFERED = 0.01  # a less likely candidate is no help to a clerk


def readings_on(page: PageRecord, rules: Mapping[str, CompiledRule]) -> Iterator[ZoneReading]:
    """A page's zone readings, with each choice's boxes taken together."""
    by_field: dict[str, list[ZoneReading]] = {}
    for reading in page.zones:
        by_field.setdefault(reading.zone.field, []).append(reading)
    for name, readings in by_field.items():
        rule = rules[name].rule
        yield from (
            choice_readings(readings, bool(rule.single)) if rule.kind == "choice" else readings
        )


def zone_outcome(reading: ZoneReading, page: PageRecord) -> tuple[Field | None, list[Doubt]]:
    """The likeliest of a value, nothing, and writing that fits no value."""
    zone, doubts = reading.zone, []
    candidates = sorted(reading.candidates, key=lambda candidate: -candidate.confidence)
    offered = [candidate for candidate in candidates if candidate.confidence >= MIN_OFFERED]

    def doubt(code: Code, *detail: str) -> Doubt:
        return Doubt(code, zone.field, zone.box, detail, page.index)

    if not zone.fits:
        doubts.append(doubt(Code.PRINT_DIFFERS, str(page.form)))
    if reading.stray:
        doubts.append(doubt(Code.STRAY_DIGITS)._replace(box=reading.stray))
    if reading.struck > LIKELY:
        return None, [*doubts, doubt(Code.STRUCK_OUT)]
    if offered and offered[0].confidence > reading.empty:
        rivals = [f for f in candidates[1:] if f.confidence >= MIN_ALTERNATIVE]
        alternatives = {rival.value: rival.confidence for rival in rivals[:MAX_ALTERNATIVES]}
        field = replace(offered[0], alternatives=alternatives, page=page.index, form=page.form)
        return field if zone.fits else refused(field, Objection(Code.PRINT_DIFFERS)), doubts
    fits_none = 1 - reading.empty - sum(candidate.confidence for candidate in offered)
    if fits_none > reading.empty and zone.option is None:
        return None, [*doubts, doubt(Code.FITS_NO_VALUE, *filter(None, [reading.text.strip()]))]
    unsure = doubt(Code.DOUBTFUL_EMPTY, *(candidate.value for candidate in offered[:1]))
    return None, [*doubts, unsure._replace(confidence=reading.empty)]


def refused(field: Field, objection: Objection) -> Field:
    return replace(field, accepted=False, _objection=objection)


def settle_century(
    reading: ZoneReading, rule: FieldRule, key: str, limits: Iterable[Field]
) -> ZoneReading:
    """Move a two-digit year to the side of the date that the rule's `key`, min or max, names.

    A date that is only a year or so beyond is left as it is: that is a slip of the pen.
    """
    digits = re.sub(r"\D", "", reading.text)
    limit = max(limits, key=lambda candidate: candidate.confidence, default=None)
    step, opposite = (-100, fixed_limit(rule.min)) if key == "max" else (100, fixed_limit(rule.max))

    def settled(candidate: Field) -> Field:
        year = candidate.value[:4]
        if limit is None or not 4 <= len(digits) <= 6 or year in digits or year == "2000":
            return candidate
        years_beyond = (int(limit.value[:4]) - int(year)) * step // 100
        moved = date.fromisoformat(f"{int(year) + step}{candidate.value[4:]}")
        is_within = not isinstance(opposite, date) or (opposite - moved).days * step >= 0
        is_possible = 1 < years_beyond < 100 and 1900 <= moved.year < 2100 and is_within
        return replace(candidate, value=moved.isoformat()) if is_possible else candidate

    return reading._replace(candidates=tuple(map(settled, reading.candidates)))

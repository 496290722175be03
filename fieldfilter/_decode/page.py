"""Read one page, as a letter or as a known form, and look again where a value is in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fieldfilter._decode.decode import RatedPlace, Searches, choose_fields, rate
from fieldfilter._locate.crops import crop
from fieldfilter._locate.forms.placement import Placement
from fieldfilter._locate.work import PageWork, region_of, work_of
from fieldfilter._pool.pool import Pool
from fieldfilter._read import rapid
from fieldfilter._read.cut_outs import is_cut_out
from fieldfilter._read.lattice import best_path
from fieldfilter._read.lines import (
    FIRST,
    SECOND_OPINION,
    SECOND_VIEW,
    TextLine,
    first_look,
    look_again,
)
from fieldfilter._read.readers import read_by
from fieldfilter._read.strips import NumberStrip, number_strips, whole_strip
from fieldfilter._read.zones import ZoneStrip, cut_out_strip, zone_strips
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Box, Doubt, Field, FilterResult, Page, PageReading, Reader, Region

# A place is worth another look if its confidence is over the first, and its legibility under the
# second. No look can say what a clearly written number means.
_IN_DOUBT = {SECOND_VIEW: (0.05, 0.995), SECOND_OPINION: (0.1, 0.93)}


class RatedLine(NamedTuple):
    line: TextLine
    rules: Sequence[CompiledRule]
    places: list[RatedPlace]


@dataclass(frozen=True, eq=False)
class PageReader:
    rules: tuple[CompiledRule, ...]
    reader: Reader | None
    second_opinion: bool

    def letter(self, result: FilterResult) -> PageReading:
        fields, layout = [], work_of(result).features.layout
        regions, lines = self.lines_of_letter(result)
        for line, _, places in lines:
            for field in choose_fields(line, places):
                box = Box(*layout.page_boxes(np.array(field.box))[0].tolist())
                fields.append(replace(field, box=box, page=result.page.index))
        return _reading(fields, regions, lines)

    def form(self, pool: Pool, page: Page, placement: Placement) -> PageReading:
        fields, doubts = [], []
        regions, lines = self.lines_of_form(pool, page, placement)
        fitting = {zone.field: zone.fits for zone in placement.zones}
        for zone in placement.zones:
            if not zone.fits:
                reason = f"the print round {zone.field} does not fit the form {placement.form}"
                doubts.append(Doubt(zone.field, reason, zone.box))
        for region, (line, (rule,), places) in zip(regions, lines, strict=True):
            found = choose_fields(line, places)
            for field in found:
                field = replace(field, accepted=field.accepted and fitting[rule.name])
                fields.append(replace(field, box=region.box, page=page.index, form=placement.form))
            if not found and not any(rule.ignores(place.best.key) for place in places):
                doubts.append(
                    Doubt(rule.name, f"{rule.name} has ink that fits no value", region.box)
                )
        reading = _reading(fields, regions, lines)
        return replace(reading, form=placement.form, zones=placement.zones, doubts=tuple(doubts))

    def cut_out(self, work: PageWork) -> PageReading | None:
        """A scan of one field alone is its own zone. None if it is more, or gives no one value."""
        regions, lines = self.lines_of_cut_out(work)
        fields = [
            replace(field, box=region.box, page=work.page.index)
            for region, (line, _, places) in zip(regions, lines, strict=True)
            for field in choose_fields(line, places)
            # No form vouches for it, so 478.00 is no 47800.
            if not places[0].best.span.gaps
            or places[0].best.span.written.replace(" ", "").isalnum()
        ]
        return _reading(fields, regions, lines) if fields else None

    def lines_of_cut_out(self, work: PageWork) -> tuple[list[Region], list[RatedLine]]:
        """With several fields, nothing says which it is; and a user's reader gets its regions.

        A postcode, a phone or a code is read as in a letter, where a rival like `$ 12500` counts.
        """
        is_plain = self.rules[0].format.kind in ("date", "amount") or not self.rules[0].rivals
        if len(self.rules) > 1 or not is_plain or self.reader or not is_cut_out(work.page):
            return [], []
        return self._lines_of_zones(work.pool, [cut_out_strip(work.page, self.rules[0].name)])

    def lines_of_letter(self, result: FilterResult) -> tuple[list[Region], list[RatedLine]]:
        """What was read for one member is kept with the page, for the next."""
        work = work_of(result)
        min_digits = min(rule.min_digits for rule in self.rules)
        strips = number_strips(work, result.regions, min_digits)
        regions = [_region(result, strip) for strip in strips]
        known = work.once(self, dict[tuple[object, ...], RatedLine])
        keys = [(strip.band, strip.left, strip.right) for strip in strips]
        new = [place for place, key in enumerate(keys) if key not in known]
        rated = self.rate(
            work.pool, [strips[i] for i in new], [regions[i] for i in new], [self.rules] * len(new)
        )
        known.update(zip((keys[place] for place in new), rated, strict=True))
        return regions, [known[key] for key in keys]

    def lines_of_form(
        self, pool: Pool, page: Page, placement: Placement
    ) -> tuple[list[Region], list[RatedLine]]:
        return self._lines_of_zones(pool, zone_strips(page, placement, pool.recognizer))

    def _lines_of_zones(
        self, pool: Pool, zones: Sequence[ZoneStrip]
    ) -> tuple[list[Region], list[RatedLine]]:
        """One for each zone that is written in."""
        named = {rule.name: rule for rule in self.rules}
        strips, regions, rules = [], [], []
        for zone, box, layout, band in zones:
            if box and band and zone.field in named:
                strips.append(whole_strip(pool.recognizer, layout, band))
                regions.append(Region(box, (), crop(layout, band)))
                rules.append([named[zone.field]])
        return regions, self.rate(pool, strips, regions, rules, in_zone=True)

    def rate(
        self,
        pool: Pool,
        strips: Sequence[NumberStrip],
        regions: Sequence[Region],
        rules: Sequence[Sequence[CompiledRule]],
        in_zone: bool = False,
    ) -> list[RatedLine]:
        """Each strip, under its own rules."""
        recognizer, model = pool.recognizer, pool.manifest.confidence
        lines = [first_look(strip, in_zone) for strip in strips]
        always, if_in_doubt = [], [SECOND_VIEW, *[SECOND_OPINION] * self.second_opinion]
        if self.reader:
            lines, if_in_doubt = read_by(self.reader, lines, regions), []
        elif not recognizer.entry.reads_letters:  # it would not know a date from a code
            rapid.model_path("reading with a format 1 pool")
            always, if_in_doubt = [SECOND_OPINION], [SECOND_VIEW]

        rated = []
        for strip, line, own in zip(strips, lines, rules, strict=True):
            searches: Searches = {}
            for look in always:
                line = look_again(recognizer, strip, line, look)
            places = rate(line, own, model, searches)
            for look in if_in_doubt:
                if _is_in_doubt(line, places, *_IN_DOUBT[look]):
                    line = look_again(recognizer, strip, line, look)
                    places = rate(line, own, model, searches)
            rated.append(RatedLine(line, own, places))
        return rated


def _is_in_doubt(line: TextLine, places: Sequence[RatedPlace], low: float, high: float) -> bool:
    if line.in_zone:  # something is written there, however little it looks like a value
        return not any(place.legibility >= high for place in places)
    return any(place.confidence > low and place.legibility < high for place in places)


def _region(result: FilterResult, strip: NumberStrip) -> Region:
    components = [result.components[part] for part in strip.parts.tolist()]
    return region_of(components, strip.layout, lambda: strip.band)


def _reading(
    fields: Sequence[Field], regions: Sequence[Region], lines: Sequence[RatedLine]
) -> PageReading:
    return PageReading(
        tuple(fields),
        regions=tuple(regions),
        texts=tuple(best_path(one.line.lattices[FIRST])[0] for one in lines),
        seconds=sum(one.line.seconds for one in lines),
    )

"""Read one page: as a known form, a cut-out field or a letter. No threshold is known here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fieldfilter._decode.letter import choose_fields, label_doubts
from fieldfilter._decode.lines import IN_DOUBT, RatedLine, rate_line
from fieldfilter._decode.values import LIKELY, Ranked, ambiguity, claimants, is_confirmed
from fieldfilter._decode.zones import choice_reading, on_page, rate_zone, zone_reading
from fieldfilter._locate.crops import crop
from fieldfilter._locate.cut_outs import is_cut_out, whole_page_zone
from fieldfilter._locate.forms.placement import Placement
from fieldfilter._locate.work import PageWork, region_of
from fieldfilter._pool.pool import Pool
from fieldfilter._read import rapid
from fieldfilter._read.lattice import best_path
from fieldfilter._read.lines import FIRST, SECOND_OPINION, first_pass
from fieldfilter._read.readers import read_by
from fieldfilter._read.strips import NumberStrip, number_strips
from fieldfilter._read.zones import (
    ZONE_READER,
    ZoneLine,
    overrun,
    read_zones,
    stray_digits,
    with_second_opinion,
)
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Box, FilterResult, PageReading, Reader, Region, Zone, overlap


@dataclass(frozen=True, eq=False)
class PageReader:
    rules: tuple[CompiledRule, ...]
    reader: Reader | None
    second_opinion: bool

    def __post_init__(self) -> None:
        if any(rule.rule.labels for rule in self.rules):
            rapid.model_path("finding a field by its labels")  # said now, and not once per page

    @cached_property
    def named(self) -> dict[str, CompiledRule]:
        return {rule.name: rule for rule in self.rules}

    def form(self, work: PageWork, placement: Placement) -> PageReading:
        """What each zone may hold. Which of that is a field is for its document to say."""
        pool, readings = work.pool, []
        zones = [zone for zone in placement.zones if zone.field in self.named]
        regions, lines = self.lines_of_zones(work, zones, placement)
        for line in lines:
            rule = self.named[line.zone.field]
            if line.zone.option:
                reading = choice_reading(line, rule, pool.manifest.confidence)
            else:
                reading = zone_reading(line, rule, *self.rate_zone(pool, line, rule)[1:])
                if max(line.empty, reading.struck) > LIKELY:
                    stray = stray_digits(pool, work.page, line.zone, placement)
                else:
                    stray = overrun(pool, line, placement)
                reading = reading._replace(stray=stray)
            readings.append(on_page(reading, work.page.index, placement.form))
        return replace(
            _zones_read(regions, lines),
            form=placement.form,
            zones=placement.zones,
            zone_readings=tuple(readings),
        )

    def letter(self, work: PageWork, result: FilterResult) -> PageReading:
        """A page that is no form. `result` is the member's."""
        if not any(rule.format.kind != "choice" for rule in self.rules):
            return PageReading(())
        regions, lines = self.lines_of_letter(work, result)
        layout, index = work.features.layout, work.page.index

        def shown(box: Box | None) -> Box | None:
            return box and Box(*layout.page_boxes(np.array(box))[0].tolist())

        fields = tuple(
            replace(field, box=shown(field.box), _label=shown(field._label), page=index)
            for line, _, positions in lines
            for field in choose_fields(line, positions)
        )
        doubts = tuple(
            doubt._replace(box=shown(doubt.box), page=index)
            for line, _, positions in lines
            for doubt in label_doubts(line, positions)
        )
        if is_cut_out(work.page) and (cut_out := work.once((self, 0), lambda: self._cut_out(work))):
            # A small page may yet have a second line.
            box = cut_out.regions[0].box
            if all(f.confidence < LIKELY or overlap(f.box or box, box) for f in fields):
                return cut_out
        texts = tuple(best_path(line.lattices[FIRST])[0] for line, *_ in lines)
        seconds = sum(line.seconds for line, *_ in lines)
        return PageReading(
            fields, doubts=doubts, regions=tuple(regions), texts=texts, seconds=seconds
        )

    def _cut_out(self, work: PageWork) -> PageReading | None:
        """The page as one zone. None unless its writing is likely a value of some rule."""
        regions, (line,) = self.lines_of_zones(work, [whole_page_zone(work.page)])
        rated = {
            rule.name: self.rate_zone(work.pool, line, rule)[1]
            for rule in self.rules
            if regions and rule.format.kind != "choice" and not rule.rule.labels
        }
        rated = {name: ranked for name, ranked in rated.items() if _mass(ranked) > LIKELY}
        names = claimants({n: is_confirmed(self.named[n], r[0][1]) for n, r in rated.items()})
        fields = tuple(
            replace(field, page=work.page.index)
            for name in names
            for field in zone_reading(
                line, self.named[name], rated[name], 0, ambiguity(name, names)
            ).candidates[:1]
        )
        return replace(_zones_read(regions, [line]), fields=fields) if fields else None

    def lines_of_zones(
        self, work: PageWork, zones: Sequence[Zone], placement: Placement | None = None
    ) -> tuple[list[Region], list[ZoneLine]]:
        """A region for each zone that is written in, and a line for each of `zones`."""
        lines = read_zones(work.pool, work.page, zones, placement)
        written = {
            index: line.writing
            for index, line in enumerate(lines)
            if line.writing and line.empty < LIKELY
        }
        regions = [Region(w.box, (), crop(w.layout, w.band)) for w in written.values()]
        if self.reader:
            readings = read_by(self.reader, regions, [w.band for w in written.values()])
            for index, (lattice, stated, seconds) in zip(written, readings, strict=True):
                lattices = dict.fromkeys(lines[index].lattices, lattice)
                lines[index] = lines[index]._replace(
                    lattices=lattices, stated_confidence=stated, seconds=seconds
                )
        return regions, lines

    def rate_zone(
        self, pool: Pool, line: ZoneLine, rule: CompiledRule
    ) -> tuple[ZoneLine, Ranked, float]:
        """The line, with a second opinion if it needed one; its candidates; and "empty"."""
        ranked, empty = rate_zone(line, rule, pool.manifest.confidence)
        surest = max(empty, ranked[0][0] if ranked else 0)
        if self.second_opinion and line.writing and surest < IN_DOUBT[SECOND_OPINION][1]:
            line = with_second_opinion(line)
            ranked, empty = rate_zone(line, rule, pool.manifest.confidence)
        return line, ranked, empty

    def lines_of_letter(
        self, work: PageWork, result: FilterResult
    ) -> tuple[list[Region], list[RatedLine]]:
        """What was read for one member is kept in `work`, for the next."""
        min_digits = min(rule.min_digits for rule in self.rules if rule.format.kind != "choice")
        strips = number_strips(work, result.regions, min_digits)
        regions = [_region(result, strip) for strip in strips]
        known = work.once(self, dict[tuple[object, ...], RatedLine])
        keys = [(strip.band, strip.left, strip.right) for strip in strips]
        new = [index for index, key in enumerate(keys) if key not in known]
        lines = {index: first_pass(strips[index]) for index in new}
        if self.reader:
            readings = read_by(
                self.reader, [regions[i] for i in new], [strips[i].band for i in new]
            )
            for index, (lattice, stated, seconds) in zip(new, readings, strict=True):
                lines[index] = replace(
                    lines[index],
                    lattices={FIRST: lattice},
                    stated_confidence=stated,
                    seconds=seconds,
                )
        numbers = [strip.band for strip in strips if _is_a_number(strip)]
        passes = {"is_final": bool(self.reader), "second_opinion": self.second_opinion}
        for index, line in lines.items():
            known[keys[index]] = rate_line(work, strips[index], line, self.rules, numbers, **passes)
        return regions, [known[key] for key in keys]


def _is_a_number(strip: NumberStrip) -> bool:
    text = best_path(strip.lattice)[0]
    return sum(map(str.isdigit, text)) > 1 + sum(map(str.isalpha, text))


def _mass(ranked: Ranked) -> float:
    return sum(confidence for confidence, _ in ranked)


def _region(result: FilterResult, strip: NumberStrip) -> Region:
    components = [result.components[part] for part in strip.parts.tolist()]
    return region_of(components, strip.layout, lambda: strip.band)


def _zones_read(regions: Sequence[Region], lines: Sequence[ZoneLine]) -> PageReading:
    written = [line for line in lines if line.writing and line.empty < LIKELY]
    texts = tuple(best_path(line.lattices[ZONE_READER])[0] for line in written)
    seconds = sum(line.seconds for line in lines)
    return PageReading((), regions=tuple(regions), texts=texts, seconds=seconds)

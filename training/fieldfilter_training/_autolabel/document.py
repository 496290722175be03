"""Place one document's keyed values: in a form's zones, on a cut-out field, or in a letter."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fieldfilter._documents.blank import is_blank
from fieldfilter._errors import describe
from fieldfilter._evaluate.keyed import EATEN_ZERO
from fieldfilter._io.pages.read import BadPage
from fieldfilter._locate.cut_outs import is_cut_out, whole_page_zone
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.zone_reader import TICK
from fieldfilter._read.zones import ZoneLine, read_zones
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.format import strip_separators
from fieldfilter._types import Box, Page, Reader
from fieldfilter_training._autolabel.alignment import frames_of, likeliest_spelling
from fieldfilter_training._autolabel.place import PageSearch, Placed, Wanted, same_ink
from fieldfilter_training._job.split import Sample
from fieldfilter_training._networks.examples import KeyedZone, keyed_zone

# The log probability under which a zone's ink is no misreading of a value, but something else.
_MIN_IN_A_ZONE, _LESS_FOR_A_CHARACTER = -15.0, 2.5
_CLEARLY_LIKER = 3  # a misreading's doubt must be this many times less than the next one's
_NOTHING = "", "0", "00", "000"  # clerks key a written zero as nothing


class KeyedValue(NamedTuple):
    name: str
    text: str
    wanted: Wanted


class Label(NamedTuple):
    name: str
    text: str  # the spelling that is on the page
    box: Box
    confidence: float


@dataclass
class PlacedPage:
    index: int
    in_zones: bool  # a form or a cut-out field, and no letter
    labels: list[Label] = field(default_factory=list)
    unsure: list[Box] = field(default_factory=list)  # ink that may be numbers that nobody keyed


@dataclass
class PlacedDocument:
    keyed: int  # values, choices aside
    zeros: int = 0  # zones that hold a zero, and were keyed as empty
    pages: list[PlacedPage] = field(default_factory=list)  # those with a label
    zones: list[KeyedZone] = field(default_factory=list)  # empty ones too
    unplaced: list[tuple[str, str, str]] = field(default_factory=list)  # field, value, cause
    errors: list[str] = field(default_factory=list)
    forms: list[str | None] = field(default_factory=list)  # of each page that is not blank


def wanted_value(text: str, rule: CompiledRule | None) -> Wanted:
    if rule and rule.rule.kind == "choice":
        return Wanted(rule.normalise(text), (text,))
    if rule and rule.fits_loosely(text):
        value, spellings = rule.normalise(text), rule.format.spellings(rule.normalise(text))
    else:
        value, spellings = strip_separators(text), [text]
    if rule and rule.rule.kind == "count":
        spellings = [value, f"0{value}", f"00{value}"]
    return Wanted(value, tuple("".join(filter(str.isalnum, text.upper())) for text in spellings))


@dataclass(frozen=True)
class Placer:
    pool: Pool
    rules: Mapping[str, CompiledRule]
    forms: KnownForms
    reader: Reader | None = None
    searches_forms: bool = True  # whether a form is searched outside its zones too

    def place(self, sample: Sample) -> PlacedDocument:
        search = _DocumentSearch(self, sample)
        for page in sample.read():
            if isinstance(page, BadPage):
                search.done.errors.append(str(page))
                continue
            try:
                search.search(page)
            except Exception as error:  # the user's reader may raise anything
                search.done.errors.append(str(BadPage(page.source, page.index, describe(error))))
            if not (search.missing or self.forms):
                break
        return search.finish()


class _DocumentSearch:
    def __init__(self, placer: Placer, sample: Sample) -> None:
        self._placer, rules = placer, placer.rules
        self._keyed = {
            name: sample.values[name] for name in rules or sample.values if name in sample.values
        }
        values = [
            KeyedValue(name, text, wanted_value(text, rules.get(name)))
            for name, texts in self._keyed.items()
            for text in texts
            if name not in rules or rules[name].rule.kind != "choice"
        ]
        if sample.index is None:  # in a whole document, a value counts once
            values = list({(value.name, value.wanted): value for value in values}.values())
        self.done = PlacedDocument(len(values))
        self.missing = [value for value in values if any(map(str.isdigit, value.text))]
        self.done.unplaced = [(*v[:2], "not a number") for v in values if v not in self.missing]
        self._causes: dict[KeyedValue, str] = {}
        self._misread: list[tuple[PlacedPage, Placed]] = []

    def search(self, page: Page) -> None:
        placer, zones = self._placer, []
        if placement := placer.forms.place(page):
            zones = [zone for zone in placement.zones if zone.field in self._keyed]
        elif is_cut_out(page) and self.done.keyed == len(self.missing) == 1:
            zones = [whole_page_zone(page, self.missing[0].name)]
        elif is_blank(page):
            return
        self.done.forms.append(placement.form if placement else None)
        placed = PlacedPage(page.index, bool(placement))
        for line in read_zones(placer.pool, page, zones, placement):
            self._in_zone(line, placed)
        placed.in_zones |= bool(placed.labels)
        misread = []
        if placer.searches_forms or not placed.in_zones:
            search = PageSearch(placer.pool, page, placer.reader)
            zoned = {zone.field for zone in zones if placement}
            misread = self._in_letter(search, placed, zoned)
            if placed.labels or misread:
                placed.unsure = search.maybe_numbers(value.wanted for value in self.missing)
        self.done.pages.append(placed)
        self._misread += [(placed, found) for found in misread]

    def _in_zone(self, line: ZoneLine, page: PlacedPage) -> None:
        """A zone's place vouches for its value, however that is read."""
        zone, pool = line.zone, self._placer.pool
        keyed, values = self._keyed[zone.field], [v for v in self.missing if v.name == zone.field]
        readings = [frames_of(lattice) for lattice in line.lattices.values()]
        if not zone.fits:
            self._causes |= dict.fromkeys(values, "the print round its zone does not fit")
        elif zone.option:
            normalise = self._placer.rules[zone.field].normalise
            if normalise(zone.option) in map(normalise, keyed):
                self.done.zones.append(keyed_zone(pool, line, (TICK,), 1 - line.empty))
            elif line.empty > 0.5:  # or it may be blacked out, as a correction
                self.done.zones.append(keyed_zone(pool, line, ("",), line.empty))
        elif not keyed:
            self.done.zeros += likeliest_spelling(*readings[0], _NOTHING[1:])[0] > 0.5
            self.done.zones.append(keyed_zone(pool, line, _NOTHING, line.empty))
        elif values:
            (probability, text), value = max(
                (likeliest_spelling(*frames, value.wanted.spellings), value)
                for value in values
                for frames in readings
            )
            padded = {f"0{text}", f"00{text}"}.difference(value.wanted.spellings) or {f"000{text}"}
            if probability < 0.5 < likeliest_spelling(*readings[0], list(padded))[0]:
                self._causes[value] = EATEN_ZERO
            elif line.empty > 0.99:
                self._causes[value] = "its zone is empty"
            elif probability < math.exp(_MIN_IN_A_ZONE - _LESS_FOR_A_CHARACTER * len(text)):
                self._causes[value] = "its zone holds something else"
            else:
                self.missing.remove(value)
                page.labels.append(Label(value.name, text, line.box, probability))
                self.done.zones.append(keyed_zone(pool, line, value.wanted.spellings, probability))

    def _in_letter(self, search: PageSearch, page: PlacedPage, zoned: set[str]) -> list[Placed]:
        """Places what is read right, and gives what may be misreadings of the rest."""

        def unzoned() -> list[KeyedValue]:
            return [value for value in self.missing if value.name not in zoned]

        names = {value.wanted: value.name for value in unzoned()}
        for found in search.place(Counter(value.wanted for value in unzoned())):
            if _is_free(page, found):
                if value := next((v for v in unzoned() if v.wanted == found.wanted), None):
                    self.missing.remove(value)
                page.labels.append(Label(value.name if value else names[found.wanted], *found[1:]))
        padded = {Wanted(v.wanted.value, (f"0{v.wanted.value}",)): v for v in unzoned()}
        self._causes |= {
            padded[zero.wanted]: EATEN_ZERO for zero in search.place(Counter(list(padded)))
        }
        sought = {value.wanted for value in unzoned() if self._causes.get(value) != EATEN_ZERO}
        return search.misreadings(sorted(sought)) if sought else []

    def finish(self) -> PlacedDocument:
        """A value that no page has takes the unclaimed number that is most like it."""
        ranked, done = sorted(self._misread, key=lambda pair: -pair[1].confidence), self.done
        for page, found in ranked:
            values = [value for value in self.missing if value.wanted == found.wanted]
            rivals = [
                rival
                for where, rival in ranked
                if rival.wanted == found.wanted
                and 1 - rival.confidence < _CLEARLY_LIKER * (1 - found.confidence)
                and _is_free(where, rival)
                and not (where is page and same_ink(rival.box, found.box))
            ]
            if values and _is_free(page, found) and self._causes.get(values[0]) != EATEN_ZERO:
                if len(rivals) < len(values):
                    self.missing.remove(values[0])
                    page.labels.append(Label(values[0].name, *found[1:]))
                else:
                    self._causes[values[0]] = "several numbers are like it"
        done.pages = [page for page in done.pages if page.labels]
        for page in done.pages:
            boxes = [label.box for label in page.labels]
            page.unsure = [box for box in page.unsure if not any(same_ink(box, b) for b in boxes)]
        usual = "the scan could not be read" if done.errors else "not found"
        done.unplaced[:0] = [(*v[:2], self._causes.get(v, usual)) for v in self.missing]
        return done


def _is_free(page: PlacedPage, found: Placed) -> bool:
    return not any(same_ink(found.box, label.box) for label in page.labels)

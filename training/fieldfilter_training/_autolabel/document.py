"""Place one document's keyed values: in a form's zones, on a cut-out field, or in a letter."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fieldfilter._errors import describe
from fieldfilter._evaluate.keyed import EATEN_ZERO, KeyedScan
from fieldfilter._io.pages.read import BadPage, each_page
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pool.pool import Pool
from fieldfilter._read.cut_outs import is_cut_out
from fieldfilter._read.zones import ZoneStrip, cut_out_strip, zone_strips
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._rules.format import strip_separators
from fieldfilter._types import Box, Page, Reader
from fieldfilter_training._autolabel.alignment import likeliest_spelling
from fieldfilter_training._autolabel.place import PageSearch, Placed, Wanted, same_ink
from fieldfilter_training._autolabel.strips import KeyedStrip, kept_image

# The log probability under which a zone's ink is no misreading of a value, but something else.
_LEAST_IN_A_ZONE, _LESS_FOR_A_CHARACTER = -15.0, 2.5
_CLEARLY_LIKER = 3  # a misreading's doubt must be this many times less than the next one's


class KeyedValue(NamedTuple):
    name: str
    text: str
    wanted: Wanted | None  # None for what is no number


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
    pages: list[PlacedPage] = field(default_factory=list)  # those with a label
    strips: list[KeyedStrip] = field(default_factory=list)  # of the values in zones
    unplaced: list[tuple[str, str, str]] = field(default_factory=list)  # field, value, cause
    errors: list[str] = field(default_factory=list)
    forms: list[str | None] = field(default_factory=list)  # of each page that was searched


def keyed_values(scan: KeyedScan, rules: Sequence[CompiledRule]) -> list[KeyedValue]:
    named = {rule.name: rule for rule in rules}
    values = [KeyedValue(name, text, _wanted(text, named.get(name))) for name, text in scan.values]
    if scan.index is None:  # in a whole document, a value counts once
        return list({(one.name, one.wanted or one.text): one for one in values}.values())
    return values


def _wanted(text: str, rule: CompiledRule | None) -> Wanted | None:
    if not any(map(str.isdigit, text)):
        return None
    if rule and rule.fits_loosely(text):
        value, spellings = rule.normalise(text), rule.format.spellings(rule.normalise(text))
    else:
        value, spellings = strip_separators(text), [text]
    return Wanted(value, tuple("".join(filter(str.isalnum, one.upper())) for one in spellings))


def pages_of_scan(scan: KeyedScan) -> Iterator[Page | BadPage]:
    for index in scan.pages or (scan.index,):
        yield from each_page(scan.path, index)


@dataclass(frozen=True)
class Placer:
    pool: Pool
    rules: Sequence[CompiledRule]
    forms: KnownForms
    reader: Reader | None = None
    marks_forms: bool = True  # whether a page with zones gets its `unsure` ink too

    def __call__(self, scan: KeyedScan) -> PlacedDocument:
        search = _DocumentSearch(self, keyed_values(scan, self.rules))
        for page in pages_of_scan(scan) if search.missing else ():
            if isinstance(page, BadPage):
                search.done.errors.append(str(page))
                continue
            try:
                search.search(page)
            except Exception as error:  # the user's reader may raise anything
                search.done.errors.append(str(BadPage(page.source, page.index, describe(error))))
            if not search.missing:
                break
        return search.finish()


class _DocumentSearch:
    def __init__(self, placer: Placer, values: Sequence[KeyedValue]) -> None:
        self._placer, self._values = placer, values
        self.missing = [one for one in values if one.wanted]
        self.done = PlacedDocument()
        self._causes: dict[KeyedValue, str] = {}
        self._misread: list[tuple[PlacedPage, Placed]] = []

    def search(self, page: Page) -> None:
        placer = self._placer
        zones: list[ZoneStrip] = []
        if placement := placer.forms.place(page):
            zones = zone_strips(page, placement, placer.pool.recognizer)
        elif len(self._values) == 1 and is_cut_out(page):
            zones = [cut_out_strip(page, self._values[0].name)]
        self.done.forms.append(placement.form if placement else None)
        own = PlacedPage(page.index, bool(zones))
        for zone in zones:
            self._in_zone(zone, own)
        search, placed = PageSearch(placer.pool, page, placer.reader), {z.zone.field for z in zones}
        sought = self._sought(placed)
        misread = self._in_letter(search, own, placed) if sought else []
        if own.labels or misread:
            if placer.marks_forms or not zones:
                own.unsure = search.maybe_numbers(one.wanted for one in self.missing if one.wanted)
            self.done.pages.append(own)
            self._misread += [(own, one) for one in misread]

    def _sought(self, zoned: set[str]) -> Counter[Wanted]:
        return Counter(one.wanted for one in self.missing if one.wanted and one.name not in zoned)

    def _in_zone(self, strip: ZoneStrip, page: PlacedPage) -> None:
        """A zone's place vouches for its value, however that is read."""
        zone, box, layout, band = strip
        recognizer = self._placer.pool.recognizer
        values = [
            (one, one.wanted) for one in self.missing if one.wanted and one.name == zone.field
        ]
        if not (zone.fits and box and band):
            cause = "its zone is empty" if zone.fits else "the print round its zone does not fit"
            self._causes |= {one: cause for one, _ in values}
            return
        self._causes |= {one: "its zone holds something else" for one, _ in values}
        if not values:
            return
        frames = recognizer(layout, band).probabilities, recognizer.entry.alphabet
        (probability, text), value, wanted = max(
            (likeliest_spelling(*frames, wanted.spellings), one, wanted) for one, wanted in values
        )
        if likeliest_spelling(*frames, ["0" + text, "00" + text])[0] > 0.5:
            self._causes[value] = EATEN_ZERO
        elif probability > math.exp(_LEAST_IN_A_ZONE - _LESS_FOR_A_CHARACTER * len(text)):
            self.missing.remove(value)
            page.labels.append(Label(value.name, text, box, probability))
            image = kept_image(recognizer, layout, band)
            self.done.strips.append(KeyedStrip(image, wanted.spellings, probability))

    def _in_letter(self, search: PageSearch, page: PlacedPage, zoned: set[str]) -> list[Placed]:
        """Places what is read right, and gives what may be misreadings of the rest."""
        names: dict[Wanted, str] = {}
        for found in search.place(self._sought(zoned)):
            if not any(same_ink(found.box, label.box) for label in page.labels):
                names[found.wanted] = self._take(found.wanted, zoned) or names[found.wanted]
                page.labels.append(Label(names[found.wanted], *found[1:]))
        sought = self._sought(zoned)
        if padded := {Wanted(one.value, ("0" + one.value,)): one for one in sought}:
            for zero in search.place(Counter(padded.keys())):
                del sought[padded[zero.wanted]]
                eaten = (one for one in self.missing if one.wanted == padded[zero.wanted])
                self._causes |= dict.fromkeys(eaten, EATEN_ZERO)
        return search.misreadings(sought) if sought else []

    def _take(self, wanted: Wanted, zoned: set[str]) -> str | None:
        """The field of a value that is now found, if it was still missing."""
        for one in self.missing:
            if one.wanted == wanted and one.name not in zoned:
                self.missing.remove(one)
                return one.name
        return None

    def finish(self) -> PlacedDocument:
        """A value that no page has takes the unclaimed number that is most like it."""

        def is_free(page: PlacedPage, found: Placed) -> bool:
            return not any(same_ink(found.box, label.box) for label in page.labels)

        ranked = sorted(self._misread, key=lambda one: -one[1].confidence)
        for page, found in ranked:
            values = [one for one in self.missing if one.wanted == found.wanted]
            rivals = [
                other
                for where, other in ranked
                if other.wanted == found.wanted
                and 1 - other.confidence < _CLEARLY_LIKER * (1 - found.confidence)
                and is_free(where, other)
                and not (where is page and same_ink(other.box, found.box))
            ]
            if values and is_free(page, found) and self._causes.get(values[0]) != EATEN_ZERO:
                if len(rivals) < len(values):
                    self.missing.remove(values[0])
                    page.labels.append(Label(values[0].name, *found[1:]))
                else:
                    self._causes[values[0]] = "several numbers are like it"

        done = self.done
        done.pages = [page for page in done.pages if page.labels]
        for page in done.pages:
            labelled = [label.box for label in page.labels]
            page.unsure = [
                box for box in page.unsure if not any(same_ink(box, b) for b in labelled)
            ]
        usual = "the scan could not be read" if done.errors else "not found"
        done.unplaced = [(*one[:2], self._causes.get(one, usual)) for one in self.missing]
        done.unplaced += [(*one[:2], "not a number") for one in self._values if not one.wanted]
        return done

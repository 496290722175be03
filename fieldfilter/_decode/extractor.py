"""The stock pipeline: from a filter result, by rules and forms, to fields."""

import logging
import math
from collections.abc import Iterable
from dataclasses import replace

from fieldfilter._decode.page import PageReader
from fieldfilter._decode.values import LIKELY
from fieldfilter._errors import UsageError, suggestion
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._locate.forms.placement import Placement
from fieldfilter._locate.work import PageWork, work_of
from fieldfilter._read import rapid
from fieldfilter._rules.advice import warn_of_indistinguishable
from fieldfilter._rules.compiled import CompiledRule, Fields, parse_fields
from fieldfilter._types import Field, FilterResult, PageReading, Reader

log = logging.getLogger("fieldfilter")


class Extractor:
    """Turns a filter result into fields.

    `fields` holds `FieldRule`s, built-in names (`zip`, `phone`, `customer_code`; by default all
    three) and `NAME=PATTERN`s. `reader` maps a list of regions to one `Reading` each, and takes
    the place of the pool's recognizer. `second_opinion` asks RapidOCR, from the `ocr` extra, about
    doubtful values. On a page that is one of the `forms`, each field is read in its zone.

    >>> result = FieldFilter.load().filter("samples/letter-1.png")  # doctest: +SKIP
    >>> [field.value for field in Extractor(["zip"])(result)]  # doctest: +SKIP
    ['70472']
    """

    def __init__(
        self,
        fields: Fields | None = None,
        reader: Reader | None = None,
        *,
        second_opinion: bool = False,
        forms: Iterable[Form] = (),
    ) -> None:
        rules = parse_fields(fields)
        if second_opinion and reader is not None:
            raise UsageError("a second opinion is on the pool's recognizer; leave out the reader")
        if second_opinion:
            rapid.model_path()  # a missing extra is reported now, and not once per page
        self._page_reader = PageReader(rules, reader, second_opinion)
        self._forms = forms if isinstance(forms, KnownForms) else KnownForms(forms)
        _check_zones(rules, self._forms)
        is_copy = isinstance(fields, list | tuple) and all(
            isinstance(r, CompiledRule) for r in fields
        )
        if not is_copy:
            warn_of_twins(rules, self._forms)

    def __call__(self, result: FilterResult) -> list[Field]:
        return list(reading_of(self, result).fields)


def reading_of(extractor: Extractor, result: FilterResult) -> PageReading:
    """The fields, with the page's form and whatever else a person should look at."""
    work, reader = work_of(result), extractor._page_reader
    if placement := placement_on(extractor, work):
        reading = work.once((reader, "form"), lambda: reader.form(work, placement))
        found = (
            r.candidates[0] for r in reading.zone_readings if r.candidates and r.empty < LIKELY
        )
        return replace(reading, fields=tuple(found))
    reading = reader.letter(work, lambda: result)
    return replace(reading, fields=tuple(f for f in reading.fields if f.confidence > LIKELY))


def _check_zones(rules: Iterable[CompiledRule], forms: Iterable[Form]) -> None:
    names = [rule.name for rule in rules]
    for form in forms:
        for name in form.zones:
            if name not in names:
                hint = suggestion(name, names)
                raise UsageError(f"form {form.name!r} has a zone for no field: {name!r}{hint}")


def warn_of_twins(rules: tuple[CompiledRule, ...], forms: Iterable[Form]) -> None:
    zoned = {name for form in forms for name in form.zones}
    warn_of_indistinguishable(rule for rule in rules if rule.name not in zoned)


def placement_on(extractor: Extractor, work: PageWork) -> Placement | None:
    forms = extractor._forms
    return work.once(forms, lambda: forms.place(work.page)) if forms else None


def result_for(extractor: Extractor, work: PageWork, member: str) -> FilterResult:
    """What `extractor` needs of the filter. For a known form that is nothing, which saves most."""
    if not (placement := placement_on(extractor, work)):
        return work.result(member)
    x, y = placement.zones[0].corners[1] - placement.zones[0].corners[0]
    rotation = round(math.degrees(math.atan2(-y, x)) / 90) % 4 * 90
    return FilterResult(work.page, member, work.pool.fingerprint, rotation, (), (), work)


def page_reader_of(extractor: Extractor) -> PageReader:
    return extractor._page_reader


def rules_of(extractor: Extractor) -> tuple[CompiledRule, ...]:
    return extractor._page_reader.rules


def forms_of(extractor: Extractor) -> KnownForms:
    """As they were loaded: another `Extractor` takes them without loading them again."""
    return extractor._forms


def with_rules(
    extractor: Extractor,
    rules: Fields | None = None,
    forms: Iterable[Form] | None = None,
    second_opinion: bool | None = None,
) -> Extractor:
    """A copy with the same reader. None keeps what it has."""
    own = extractor._page_reader
    return Extractor(
        own.rules if rules is None else rules,
        own.reader,
        second_opinion=own.second_opinion if second_opinion is None else second_opinion,
        forms=extractor._forms if forms is None else forms,
    )

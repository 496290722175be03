"""The one path from pages to documents, for the library, the commands, rating and training."""

import hashlib
import math
import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fieldfilter._decode.page import PageReader
from fieldfilter._documents.blank import is_blank
from fieldfilter._documents.collation import Collator
from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.reasons import Code
from fieldfilter._documents.types import DocumentSettings, check_types
from fieldfilter._documents.verdict import (
    LIKELY,
    MIN_CONFIDENCE,
    Thresholds,
    apply_thresholds,
    is_worth_reporting,
)
from fieldfilter._errors import FieldFilterError
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._locate.forms.placement import Placement
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Box, Doubt, Field, FilterResult, Page, PageReading, UserPipeline

NO_FORMS = KnownForms(())


class ReadPage(NamedTuple):
    """One page as one member has it read. No threshold is applied."""

    result: FilterResult  # without components on a form, which needs no member
    reading: PageReading  # its fields and doubts are those after the checks within the page
    record: PageRecord  # for `Collator.drafts`


@dataclass(frozen=True, eq=False)
class Pipeline:
    """How pages are read, and made into documents. The member and the thresholds come with a call.

    With `custom`, a user's own callable finds the fields, and the rules only judge what it gives.
    """

    pool: Pool
    reader: PageReader
    forms: KnownForms = NO_FORMS
    settings: DocumentSettings = field(default_factory=DocumentSettings)
    custom: UserPipeline | None = None
    collator: Collator = field(init=False, repr=False)
    letter_reader: PageReader = field(init=False, repr=False)  # for pages that are no form

    def __post_init__(self) -> None:
        check_types(self.settings.types, [rule.rule for rule in self.rules], self.forms)
        weights = self.pool.manifest.confidence.checks
        collator, reader = Collator(self.rules, self.forms, self.settings, weights), self.reader
        # Where no type seeks any, all are read, as suggestions for the clerk.
        sought = collator.catalogue.sought or {
            rule.name for rule in self.rules if rule.rule.kind != "choice"
        }
        if len(sought) < len(self.rules):
            reader = replace(reader, rules=tuple(r for r in self.rules if r.name in sought))
        vars(self).update(collator=collator, letter_reader=reader)

    @property
    def rules(self) -> tuple[CompiledRule, ...]:
        return self.reader.rules

    @property
    def thresholds(self) -> dict[str, float]:
        """Those that the rules state."""
        stated = ((rule.name, rule.rule.min_confidence) for rule in self.rules)
        return {name: threshold for name, threshold in stated if threshold is not None}

    def placement(self, work: PageWork) -> Placement | None:
        return work.once(self.forms, lambda: self.forms.place(work.page)) if self.forms else None

    def read(self, work: PageWork, member: str, result: FilterResult | None = None) -> ReadPage:
        """Read the page of `work`. Calls with the same `work` share all that they can.

        `result` is the member's, if it is at hand already.
        """
        if placement := self.placement(work):
            read = work.once(self, lambda: self._read_form(work, placement))
            return read._replace(result=replace(read.result, member=member))
        result = result or work.result(member)
        reading = self._read_letter(work, result)
        if not reading.form and self._is_blank(work, member, reading):
            return self._recorded(result, replace(reading, fields=(), doubts=()), is_blank=True)
        return self._recorded(result, reading)

    def _read_form(self, work: PageWork, placement: Placement) -> ReadPage:
        reading = self.reader.form(work, placement)
        doubts = (Doubt(Code.TWO_FORMS_ON_PAGE, page=work.page.index),) if placement.twice else ()
        x, y = placement.zones[0].corners[1] - placement.zones[0].corners[0]
        rotation = round(math.degrees(math.atan2(-y, x)) / 90) % 4 * 90
        result = FilterResult(work.page, "", work.pool.fingerprint, rotation, (), (), work)
        return self._recorded(result, replace(reading, doubts=doubts))

    def _read_letter(self, work: PageWork, result: FilterResult) -> PageReading:
        if self.custom is None:
            return self.letter_reader.letter(work, result)
        start = time.perf_counter()
        fields = tuple(_as_field(given, work.page.index) for given in self.custom(result))
        for found in (found for found in fields if found.name in self.collator.checked):
            try:
                self.reader.named[found.name].quantity(found.value)
            except (ArithmeticError, ValueError):
                raise FieldFilterError(
                    f"the pipeline gave {found.value!r} for {found.name}; to be checked against "
                    "other fields, it must be written like -1200.50 or 2026-01-31"
                ) from None
        form = next((found.form for found in fields if found.form), None)
        seconds = time.perf_counter() - start
        return PageReading(fields, form, regions=result.regions, seconds=seconds)

    def _is_blank(self, work: PageWork, member: str, reading: PageReading) -> bool:
        """Faint values may be in pencil. If they read better in a mirror, they show through."""
        if not work.once(is_blank, lambda: is_blank(work.page)):
            return False
        if not (evidence := _likely_values(reading)) or self.custom:
            return not evidence
        back = Page(work.page.image[:, ::-1].copy(), pixel_aspect=work.page.pixel_aspect)
        mirrored = work.once("mirrored", lambda: PageWork(work.pool, back))
        return _likely_values(self._read_letter(mirrored, mirrored.result(member))) > evidence

    def _recorded(
        self, result: FilterResult, reading: PageReading, is_blank: bool = False
    ) -> ReadPage:
        page = result.page
        digest = hashlib.sha256(page.image.tobytes()).digest() if self.settings.audit else b""
        found = reading.fields, reading.form, reading.doubts, reading.zone_readings
        record = PageRecord(page.index, *found, is_blank=is_blank, digest=digest)
        fields, doubts = self.collator.values_on([record])
        checked = replace(reading, fields=tuple(fields), doubts=tuple(doubts))
        return ReadPage(result, checked, record)

    def bare_fields(
        self, reading: PageReading, thresholds: Thresholds, default: float = MIN_CONFIDENCE
    ) -> list[Field]:
        """A page's fields, for a caller who gets no verdict with them."""
        fields = apply_thresholds(reading.fields, thresholds, default)
        return [found for found in fields if self.custom or is_worth_reporting(found, thresholds)]


def _likely_values(reading: PageReading) -> float:
    return sum(found.confidence for found in reading.fields if found.confidence > LIKELY)


def _as_field(given: object, page: int) -> Field:
    """A user's pipeline may give anything that has a name and a value."""
    name, value = getattr(given, "name", None), getattr(given, "value", None)
    if not isinstance(name, str) or not isinstance(value, str):
        raise FieldFilterError(
            f"the pipeline must give fields with text .name and .value: {given!r}"
        )
    box, confidence = getattr(given, "box", None), getattr(given, "confidence", None)
    return replace(
        given if isinstance(given, Field) else Field(name, value),
        box=None if box is None else Box(*box),
        confidence=1.0 if confidence is None else float(confidence),
        accepted=bool(getattr(given, "accepted", True)),
        page=page,
    )

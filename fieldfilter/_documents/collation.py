"""Make drafts of the pages that were read: each document's type, values and doubts."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fieldfilter._documents.checks import (
    EMPTY,
    UNREAD,
    Belief,
    Check,
    Limit,
    Weights,
    checks_of,
    decode_jointly,
)
from fieldfilter._documents.document import Draft, PageRecord
from fieldfilter._documents.reasons import Code
from fieldfilter._documents.splitting import split_pages
from fieldfilter._documents.types import Catalogue, DocumentSettings, DocumentType
from fieldfilter._documents.verdict import MAX_GUESS
from fieldfilter._documents.zones import readings_on, refused, settle_century, zone_outcome
from fieldfilter._locate.forms.form import Form
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Doubt, Field, Objection, ZoneReading, overlap


class Collator:
    """Knows the rules and the types, and no threshold. `weights` are those of the checks."""

    def __init__(
        self,
        rules: Sequence[CompiledRule],
        forms: Iterable[Form],
        settings: DocumentSettings,
        weights: Weights,
    ) -> None:
        declared = [rule.rule for rule in rules]
        self.catalogue = Catalogue(settings.types, declared, forms)
        self._rules = {rule.name: rule for rule in rules}
        self._settings, self._weights = settings, weights
        self._checks = list(checks_of(declared))
        # A check is about one value of each of its fields.
        self.checked = {name for check in self._checks for name in check.fields}
        self._single = tuple(r.name for r in declared if r.single or r.name in self.checked)

    def drafts(self, pages: Iterable[PageRecord]) -> Iterator[Draft]:
        """One file's documents, each as soon as its last page is known."""
        return map(self._draft, split_pages(pages, self._settings.split, self.catalogue))

    def _draft(self, pages: Sequence[PageRecord]) -> Draft:
        kind, split = self.catalogue.type_of(pages), self._settings.split
        doubts = [
            Doubt(Code.FAILED, detail=(f"page {p.index}: {p.failure}" if p.index else p.failure,))
            for p in pages
            if p.failure
        ]
        if isinstance(split, int) and len(pages) < split and not doubts:
            doubts.append(Doubt(Code.TOO_FEW_PAGES, detail=(str(len(pages)), str(split))))
        takes_letters = kind.fields is not None and self.catalogue.letter.name
        if split == "type" and (takes_letters or not kind.pages):
            # Nothing tells a letter's next page, or an enclosure, from the next letter.
            later = [page for page in pages if not page.is_blank][1:]
            loose = [page.index for page in later if not (page.zones or page.failure)]
            doubts += (Doubt(Code.END_UNKNOWN, page=index) for index in loose[:1])
        doubts += self.catalogue.page_doubts(kind, pages)
        fields, about_values = self.values_on(pages)
        doubts += [*about_values, *self._disagreements(pages, fields)]
        also_enclosed = self.catalogue.zoned(kind).intersection(kind.fields or ())
        digest = hashlib.sha256(b"".join(page.digest for page in pages)).digest()
        return Draft(
            pages=tuple(page.index for page in pages),
            type=kind.name or None,
            fields=tuple(fields),
            doubts=tuple(doubts),
            required=kind.required,
            single=(*self._single, *sorted(also_enclosed)),
            forms=tuple(dict.fromkeys(page.form for page in pages if page.form is not None)),
            is_audited=int.from_bytes(digest[:6]) / 2**48 < self._settings.audit,
        )

    def values_on(self, pages: Sequence[PageRecord]) -> tuple[list[Field], list[Doubt]]:
        """The fields of one page or of a whole document, after the checks that they allow."""
        kind = self.catalogue.type_of(pages)
        places = [(page, reading) for page in pages for reading in readings_on(page, self._rules)]
        readings = [reading for _, reading in places]
        sought = {reading.zone.field for reading in readings}
        fields, suggestions, doubts = list[Field](), list[Field](), list[Doubt]()
        for page in pages:
            if page.zones or page.failure or page.is_blank:
                doubts += page.doubts
            elif kind.fields is None:
                doubts.append(Doubt(Code.NOT_A_FORM, page=page.index))
                suggestions += _suggestions(page.fields)
            else:
                unsought = self._rules.keys() - kind.fields
                fields += (field for field in page.fields if field.name not in unsought)
                doubts += (doubt for doubt in page.doubts if doubt.field not in unsought)
                sought.update(kind.fields)

        objections = {}
        if checks := self._checks_among(sought, kind):
            objections = self._weigh(checks, readings, fields)
        for (page, _), reading in zip(places, readings, strict=True):
            field, about_zone = zone_outcome(reading, page)
            fields += [field] if field else []
            doubts += about_zone
        fields = [
            refused(field, objections[field.name])
            if field.accepted and field.name in objections
            else field
            for field in fields
        ]
        return sorted(fields + suggestions, key=lambda field: field.page), doubts

    def _checks_among(self, sought: set[str], kind: DocumentType) -> list[Check]:
        """A field that is not found is empty; but one on an absent form stops its checks."""
        absent = self.catalogue.zoned(kind) - sought
        return [
            check
            for check in self._checks
            if check.fields[0] in sought
            and sought.intersection(check.fields[1:])
            and not absent.intersection(check.fields)
        ]

    def _weigh(
        self, checks: Sequence[Check], readings: list[ZoneReading], fields: list[Field]
    ) -> dict[str, Objection]:
        """Give `readings` and `fields` their confidence under the checks, in place.

        A field's first zone speaks for it, or else its surest value outside a zone.
        """
        zones = {reading.zone.field: i for i, reading in reversed(list(enumerate(readings)))}
        by_confidence = sorted(enumerate(fields), key=lambda pair: pair[1].confidence)
        surest = {field.name: i for i, field in by_confidence if field.name not in zones}

        def candidates(name: str) -> Sequence[Field]:
            if name in zones:
                return readings[zones[name]].candidates
            return [fields[surest[name]]] if name in surest else []

        def belief(name: str) -> Belief:
            empty = readings[zones[name]].empty if name in zones else float(name not in surest)
            known = {EMPTY: empty} | {field.value: field.confidence for field in candidates(name)}
            return known | {UNREAD: max(1 - sum(known.values()), 0.0)}

        for check in checks:
            if isinstance(check, Limit) and check.is_date and (name := check.fields[0]) in zones:
                rule, limits = self._rules[name].rule, candidates(check.fields[1])
                readings[zones[name]] = settle_century(
                    readings[zones[name]], rule, check.key, limits
                )
        beliefs = {name: belief(name) for check in checks for name in check.fields}
        joint, objections = decode_jointly(beliefs, checks, self._weights)
        for name, new in joint.items():
            weighed = tuple(replace(f, confidence=new[f.value]) for f in candidates(name))
            if name in zones:
                old = readings[zones[name]]
                readings[zones[name]] = old._replace(candidates=weighed, empty=new[EMPTY])
            elif name in surest:
                # The verdict drops a guess, so a check that fails must not make one.
                floor = min(fields[surest[name]].confidence, MAX_GUESS)
                confidence = max(weighed[0].confidence, floor)
                fields[surest[name]] = replace(weighed[0], confidence=confidence)
        return objections

    def _disagreements(self, pages: Sequence[PageRecord], fields: list[Field]) -> Iterator[Doubt]:
        """A field that has a zone on two of the forms must be the same on both."""
        pages_of = defaultdict(list)
        for page in {page.form: page for page in pages if page.zones}.values():
            for name in self.catalogue.zones[str(page.form)]:
                pages_of[name].append(page.index)
        for name, indices in ((n, indices) for n, indices in pages_of.items() if len(indices) > 1):
            values = {
                i: [f.value for f in fields if (f.name, f.page) == (name, i)] for i in indices
            }
            keys = {frozenset(map(self._rules[name].normalise, texts)) for texts in values.values()}
            if len(keys) > 1:
                said = (f"{', '.join(texts) or 'empty'} on page {i}" for i, texts in values.items())
                yield Doubt(Code.PAGES_DISAGREE, name, detail=(" and ".join(said),))


def _suggestions(fields: Sequence[Field]) -> list[Field]:
    """What is read on a page that should have been a form: each number once, and not accepted."""
    kept: list[Field] = []
    for field in sorted(fields, key=lambda field: -field.confidence):
        if not any(field.box and surer.box and overlap(field.box, surer.box) for surer in kept):
            kept.append(field)
    return [refused(field, Objection(Code.NOT_A_FORM)) for field in fields if field in kept]

"""The types of document: which pages each has, and which fields it may and must have."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.reasons import Code
from fieldfilter._errors import UsageError, suggestion
from fieldfilter._locate.forms.form import Form
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Doubt

Split = Literal["blank", "type"] | int | None  # None: a file is one document


@dataclass(frozen=True)
class DocumentType:
    """The config's [types.NAME]."""

    name: str
    pages: tuple[str, ...] = ()  # forms, in order
    # Those sought on pages that are no form. By default, all for the type without pages.
    fields: tuple[str, ...] | None = None
    required: tuple[str, ...] = ()


@dataclass(frozen=True)
class DocumentSettings:
    """The config's [documents] and [types]."""

    split: Split = None
    audit: float = 0.0  # the share of the documents that pass, which go to review all the same
    types: tuple[DocumentType, ...] = ()


_UNKNOWN = DocumentType("")  # of pages that are no form, where no type takes such pages


class Catalogue:
    """The declared types, and one for each form that they leave out.

    With neither forms nor types, every document is of one nameless type that has every field.
    """

    def __init__(
        self, declared: Sequence[DocumentType], rules: Sequence[FieldRule], forms: Iterable[Form]
    ) -> None:
        self.zones = {form.name: tuple(form.zones) for form in forms}
        in_text = tuple(rule.name for rule in rules if rule.kind != "choice")
        named = {page for kind in declared for page in kind.pages}
        kinds = [*declared, *(DocumentType(f, (f,)) for f in self.zones if f not in named)]
        kinds = [
            replace(kind, fields=in_text) if kind.fields is None and not kind.pages else kind
            for kind in kinds or [DocumentType("")]
        ]
        possible = [self.zoned(kind).union(kind.fields or ()) for kind in kinds]
        # A required field that no type can have is missing from all, and not from none.
        required = [rule.name for rule in rules if rule.required]
        homeless = set(required).difference(*possible)
        self.types = []
        for kind, names in zip(kinds, possible, strict=True):
            wanted = [*kind.required, *(n for n in required if n in names or n in homeless)]
            self.types.append(replace(kind, required=tuple(dict.fromkeys(wanted))))
        self.letter = next((kind for kind in self.types if not kind.pages), _UNKNOWN)
        self.sought = {name for kind in self.types for name in kind.fields or ()}  # outside zones

    def zoned(self, kind: DocumentType) -> set[str]:
        """The fields that have a zone on one of the type's forms."""
        return {name for form in kind.pages for name in self.zones[form]}

    def forms_among(self, pages: Iterable[PageRecord]) -> list[str]:
        return [page.form for page in pages if page.form and page.form in self.zones]

    def type_of(self, pages: Iterable[PageRecord]) -> DocumentType:
        """The type that has most of the pages' forms, and fewest others."""
        if not (forms := self.forms_among(pages)):
            return self.letter

        def fit(kind: DocumentType) -> tuple[int, bool, int]:
            return len(set(forms) & set(kind.pages)), forms[0] in kind.pages, -len(kind.pages)

        return max(self.types, key=fit)

    def page_doubts(self, kind: DocumentType, pages: Sequence[PageRecord]) -> Iterator[Doubt]:
        """How `pages` differ from those that a document of their type has."""
        for page in pages:
            if page.form in self.zones and page.form not in kind.pages:
                detail = page.form, kind.name
                yield Doubt(Code.PAGE_OF_OTHER_TYPE, detail=detail, page=page.index)
        counts = Counter(form for form in self.forms_among(pages) if form in kind.pages)
        for form in kind.pages:
            if counts[form] != 1:
                code = Code.PAGE_TWICE if counts[form] else Code.PAGE_MISSING
                yield Doubt(code, detail=(form, str(counts[form])))
        if list(counts) != sorted(counts, key=kind.pages.index):
            yield Doubt(Code.PAGES_OUT_OF_ORDER, detail=(", ".join(counts),))


def check_types(
    types: Sequence[DocumentType], rules: Sequence[FieldRule], forms: Iterable[Form]
) -> None:
    """Raise unless the forms and the types name only what exists, and can be told apart."""
    kinds, forms = {rule.name: rule.kind for rule in rules}, list(forms)
    for form in forms:
        for name, zone in form.zones.items():
            if name not in kinds:
                hint = suggestion(name, kinds)
                raise UsageError(f"form {form.name!r} has a zone for no field: {name!r}{hint}")
            if isinstance(zone, dict) != (kinds[name] == "choice"):
                raise UsageError(
                    f'form {form.name!r}, zone {name!r}: a field of kind = "choice" has a table of '
                    "boxes, such as { yes = [x, y, width, height] }, and any other field one box"
                )
    form_names = [form.name for form in forms]
    lone = {name for name in form_names if not any(name in kind.pages for kind in types)}
    by_pages: dict[tuple[str, ...], str] = {}
    for kind in types:
        start, fields = f"[types.{kind.name}]", kind.fields or ()
        for name in kind.pages:
            if name not in form_names:
                raise UsageError(f"{start} names no form: {name!r}{suggestion(name, form_names)}")
        for name in (*fields, *kind.required):
            if name not in kinds:
                raise UsageError(f"{start} names no field: {name!r}{suggestion(name, kinds)}")
        if choices := [name for name in fields if kinds[name] == "choice"]:
            raise UsageError(f"{start}: {choices[0]!r} is a choice, so it is read only on a form")
        if len(set(kind.pages)) < len(kind.pages):
            raise UsageError(f"{start} has a form twice among its pages")
        if kind.name in lone:
            raise UsageError(f"{start} has the name of a form that is none of its pages")
        if (rival := by_pages.setdefault(kind.pages, kind.name)) != kind.name:
            same = "the same pages" if kind.pages else "no pages"
            raise UsageError(
                f"{start} and [types.{rival}] have {same}, so nothing tells them apart"
            )

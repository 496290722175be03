"""What is kept of a page once its pixels are gone, and a document before and after its verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fieldfilter._documents.reasons import Code, Reason
from fieldfilter._types import Doubt, Field, ZoneReading


@dataclass(frozen=True)
class PageRecord:
    """A page as it was read, before any check across fields."""

    index: int
    fields: tuple[Field, ...] = ()  # that were found outside zones
    form: str | None = None
    doubts: tuple[Doubt, ...] = ()
    zones: tuple[ZoneReading, ...] = field(default=(), compare=False)
    failure: str | None = None  # why it could not be read
    is_blank: bool = False
    digest: bytes = b""  # of its pixels, where there is an audit


@dataclass(frozen=True)
class Draft:
    """A document with all its checks done, and no threshold applied. Plain data."""

    pages: tuple[int, ...]
    type: str | None
    fields: tuple[Field, ...]
    doubts: tuple[Doubt, ...]
    required: tuple[str, ...] = ()
    single: tuple[str, ...] = ()
    forms: tuple[str, ...] = ()
    is_audited: bool = False  # if it passes


@dataclass(frozen=True)
class Document:
    """The pages that belong together, their fields, and whether a person must look."""

    source: str | None  # the path; None for bytes
    pages: tuple[int, ...]  # their numbers in the source, from 0
    fields: tuple[Field, ...] = ()  # less the guesses, which the verdict does not cover
    reasons: tuple[Reason, ...] = ()  # for review
    forms: tuple[str, ...] = ()  # the known forms among its pages
    type: str | None = None
    pool: str | None = None  # the fingerprint of the pool that read it
    config: str | None = None  # a digest of the config, with its lists and forms

    @property
    def needs_review(self) -> bool:
        return bool(self.reasons)


def distinct_values(fields: Iterable[Field], name: str) -> list[Field]:
    """One field's values in reading order. A value that recurs is given once, at its surest."""
    surest: dict[str, Field] = {}
    for found in fields:
        if found.name == name:
            known = surest.get(found.value, found)
            surest[found.value] = max(known, found, key=lambda f: (f.accepted, f.confidence))
    return list(surest.values())


def values_to_check(document: Document) -> list[Field]:
    """The values that a document's reasons point at."""
    is_audited = any(reason.code is Code.AUDIT for reason in document.reasons)
    rivalries = Code.SEVERAL_VALUES, Code.PAGES_DISAGREE
    contested = {reason.field for reason in document.reasons if reason.code in rivalries}
    return [
        found
        for name in dict.fromkeys(found.name for found in document.fields)
        for found in distinct_values(document.fields, name)
        if is_audited or name in contested or not found.accepted
    ]

"""What is active: a pipeline, its member and the thresholds, swapped as one."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from fieldfilter._documents.document import Document, PageRecord
from fieldfilter._documents.verdict import MIN_CONFIDENCE, Thresholds
from fieldfilter._errors import FieldFilterError
from fieldfilter._extractor import as_pipeline
from fieldfilter._io.pages.read import BadPage, PageLike, as_page, each_page, is_source
from fieldfilter._locate.work import PageWork
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool, PoolPath
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Field, FilterResult, Page, PageReading

log = logging.getLogger("fieldfilter")

Swap = dict[str, Any]
OnSwap = Callable[[Swap], object]


@dataclass(frozen=True)
class Active:
    """Replaced as a whole, so that a page never sees half of a swap."""

    pipeline: Pipeline
    member: str
    reason: str
    thresholds: Thresholds = field(default_factory=dict)
    default_threshold: float = MIN_CONFIDENCE  # of the other fields
    checksums: Mapping[Path, str] = field(default_factory=dict)  # of the lists and forms' images

    @classmethod
    def load(cls, path: PoolPath, member: str | None, threads: int = 1) -> "Active":
        """A pool's member, with the built-in fields."""
        pool = Pool.load(path, threads)
        reason = "the pool's default" if member is None else "chosen by name"
        member = pool.manifest.default if member is None else pool.resolve(member)
        pool.warm(member)
        return cls(as_pipeline(pool), member, reason)

    @property
    def pool(self) -> Pool:
        return self.pipeline.pool

    @property
    def rules(self) -> list[FieldRule]:
        """As they are in force. Of a user's own pipeline, only what the config says is known."""
        return [
            replace(rule.rule, min_confidence=self.thresholds.get(rule.name))
            for rule in self.pipeline.rules
        ]

    @property
    def declared(self) -> object:
        """What says how a page is read, less the thresholds. It is only for comparing."""
        pipeline = self.pipeline
        rules = [replace(rule.rule, min_confidence=None) for rule in pipeline.rules]
        return rules, list(pipeline.forms), pipeline.settings.types, pipeline.reader.second_opinion

    def has_rules_of(self, other: "Active") -> bool:
        mine, theirs = ((a.declared, a.checksums, a.pipeline.settings) for a in (self, other))
        return mine == theirs

    def serves_as(self, other: "Active") -> bool:
        mine, theirs = ((a.member, a.pool.fingerprint, a.thresholds) for a in (self, other))
        return mine == theirs and self.has_rules_of(other)

    def filter(self, page: Page) -> FilterResult:
        with _naming(page):
            return PageWork(self.pool, page).result(self.member)

    def extract(self, page: Page) -> list[Field]:
        with _naming(page):
            read = self.pipeline.read(PageWork(self.pool, page), self.member)
        return self.bare_fields(read.reading)

    def bare_fields(self, reading: PageReading) -> list[Field]:
        return self.pipeline.bare_fields(reading, self.thresholds, self.default_threshold)

    def read(
        self, source: PageLike, count: Callable[["Active", Sequence[Field]], None]
    ) -> Iterator[Document]:
        """The documents in `source`. `count` is told of each page's fields."""

        def record(page: Page | BadPage) -> PageRecord:
            if isinstance(page, BadPage):
                return PageRecord(page.index, failure=page.cause)
            try:
                read = self.pipeline.read(PageWork(self.pool, page), self.member)
            except FieldFilterError as error:
                return PageRecord(page.index, failure=str(error))
            count(self, self.bare_fields(read.reading))
            return read.record

        pages = each_page(source) if is_source(source) else (as_page(p) for p in [source])
        with closing(pages):
            name, all_pages = _if_any_is_readable(pages)
            records = map(record, all_pages)
            yield from self.pipeline.documents(
                records, self.thresholds, name, self.default_threshold
            )


@contextmanager
def _naming(page: Page) -> Iterator[None]:
    try:
        yield
    except FieldFilterError as error:
        if page.source is None:
            raise
        raise FieldFilterError(str(BadPage(page.source, page.index, str(error)))) from error


def _if_any_is_readable(
    pages: Iterator[Page | BadPage],
) -> tuple[str | None, Iterator[Page | BadPage]]:
    """The source's name, and the same pages."""
    seen = []
    for page in pages:
        seen.append(page)
        if isinstance(page, Page):
            return page.source, chain(seen, pages)
    raise FieldFilterError(str(seen[0]))


class Switch:
    """Holds what is active, and tells of each swap. Its callers take turns, under one lock."""

    def __init__(self, active: Active, on_swap: OnSwap | None) -> None:
        self.active = active
        self.held = False  # by `activate`: feedback leaves the member alone
        self.swaps = 0
        self._on_swap = on_swap

    def to(self, new: Active, figures: dict[str, float] | None = None) -> Swap | None:
        old, self.active = self.active, new
        if new.serves_as(old):
            return None
        self.swaps += 1
        tpr, fpr = new.pool.manifest.members[new.pool.ids.index(new.member)].expected
        return {
            "old": old.member,
            "new": new.member,
            "old_pool": old.pool.fingerprint,
            "new_pool": new.pool.fingerprint,
            "old_thresholds": dict(old.thresholds),
            "new_thresholds": dict(new.thresholds),
            "rules_changed": not old.has_rules_of(new),
            "reason": new.reason,
            "figures": {"tpr": tpr, "fpr": fpr, **(figures or {})},
        }

    def announce(self, swap: Swap | None) -> None:
        """Called outside the lock, so that the callback may use the filter freely."""
        if swap is None:
            return
        message = "swapped %(old)s (pool %(old_pool)s) for %(new)s (pool %(new_pool)s)"
        if swap["rules_changed"]:
            message += ", with new rules"
        if swap["old_thresholds"] != swap["new_thresholds"]:
            message += ", with thresholds %(new_thresholds)s"
        log.info(message + ": %(reason)s; %(figures)s", swap)
        try:
            if self._on_swap:
                self._on_swap(swap)
        except Exception:
            log.exception("the on_swap callback raised")

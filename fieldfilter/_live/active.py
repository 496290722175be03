"""What is active: a pool's member, the field rules and their thresholds, swapped as one."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fieldfilter._decode.extractor import Extractor, result_for
from fieldfilter._documents.collation import DocumentSettings
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.pipelines import (
    Thresholds,
    is_stock,
    read_page,
    rules_of,
    with_thresholds,
)
from fieldfilter._io.pages.read import BadPage
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.pool import Pool, PoolPath
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Field, FilterResult, Page, PageReading, Pipeline

log = logging.getLogger("fieldfilter")

Swap = dict[str, Any]
OnSwap = Callable[[Swap], object]


@dataclass(frozen=True)
class Declared:
    """What the config says about reading a page, less the thresholds."""

    rules: tuple[FieldRule, ...] = ()
    forms: tuple[Form, ...] = ()
    second_opinion: bool = False


@dataclass(frozen=True)
class Active:
    """Replaced as a whole, so that a page never sees half of a swap."""

    pool: Pool
    member: str
    reason: str
    pipeline: Pipeline | None = None  # None for the built-in fields
    declared: Declared = Declared()
    checksums: Mapping[Path, str] = field(default_factory=dict)  # of the files that those name
    thresholds: Thresholds = field(default_factory=dict)
    other_threshold: float | None = None  # for what a user's pipeline gives besides
    documents: DocumentSettings = field(default_factory=DocumentSettings)
    _extract: Pipeline | None = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        ready = self.pipeline
        if ready is not None:
            ready = with_thresholds(ready, self.thresholds, self.other_threshold)
        object.__setattr__(self, "_extract", ready)

    @classmethod
    def load(cls, path: PoolPath, member: str | None, threads: int = 1) -> "Active":
        pool = Pool.load(path, threads)
        if member is None:
            active = cls(pool, pool.manifest.default, "the pool's default")
        else:
            active = cls(pool, pool.resolve(member), "chosen by name")
        pool.warm(active.member)
        return active

    def filter(self, page: Page, for_reading: bool = False) -> FilterResult:
        """`for_reading` leaves out what the pipeline will not need, as on a known form."""
        work = PageWork(self.pool, page)
        try:
            if for_reading and is_stock(self._extract):
                return result_for(self._extract, work, self.member)
            return work.result(self.member)
        except FieldFilterError as error:
            if page.source is None:
                raise
            raise FieldFilterError(str(BadPage(page.source, page.index, str(error)))) from error

    def extract(self, result: FilterResult) -> list[Field]:
        return list((Extractor() if self._extract is None else self._extract)(result))

    def read_page(self, result: FilterResult) -> PageReading:
        return read_page(Extractor() if self._extract is None else self._extract, result)

    @property
    def rules(self) -> list[FieldRule]:
        """As they are in force. Of a user's own pipeline, only what the config says is known."""
        rules = parse_fields(None) if self.pipeline is None else rules_of(self.pipeline)
        own = [compiled.rule for compiled in rules]
        return [
            replace(rule, min_confidence=self.thresholds.get(rule.name))
            for rule in own or self.declared.rules
        ]

    def serves_as(self, other: "Active") -> bool:
        mine, theirs = (
            (a.member, a.pool.fingerprint, a.declared, a.checksums, a.thresholds, a.documents)
            for a in (self, other)
        )
        return mine == theirs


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
            "rules_changed": (old.declared, old.checksums, old.documents)
            != (new.declared, new.checksums, new.documents),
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

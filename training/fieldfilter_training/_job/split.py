"""The documents that a job learns from, and which writers are set aside to rate what it learns."""

import hashlib
import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.keyed import KeyedScan
from fieldfilter._evaluate.truth import Item, TrueField, true_fields
from fieldfilter._io.datasets.coco import LabelledPage
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._io.pages.read import BadPage, each_page
from fieldfilter._live.preparation import checksum
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Page

log = logging.getLogger("fieldfilter.training")

_VALIDATION_SHARE, _FRESH_SHARE = 0.22, 0.12  # the first of what the second leaves


class Sample(Struct, frozen=True, omit_defaults=True):
    """A page or a document, with its keyed values or its boxed numbers."""

    path: str
    checksum: str = field(name="digest")  # of the file
    index: int | None  # None for a document
    pages: tuple[int, ...]  # the document's; none for the whole file
    writer: str | None
    values: dict[str, list[str]]  # as keyed, for each column that its table had
    held_out: bool | None = None  # None until a split has said
    weight: float = 1.0  # in the figures of error; 0 outside a random sample
    numbers: tuple[Number, ...] = ()
    content: bytes | None = None  # of the file, for a worker that cannot see our disk

    @property
    def digest(self) -> str:
        """Stands for its content, wherever the file lies."""
        return "/".join(map(str, (self.checksum, self.index, *self.pages)))

    @property
    def hand(self) -> str:
        return self.writer or self.digest

    @property
    def page(self) -> LabelledPage:
        return LabelledPage(Path(self.path), self.index or 0, self.writer, self.numbers)

    @property
    def has_digits(self) -> bool:
        return any(not number.loose for number in self.numbers)

    def read(self) -> Iterator[Page | BadPage]:
        for index in self.pages or (self.index,):
            for page in each_page(self.content or self.path, index):
                yield (
                    BadPage(self.path, page.index, page.cause)
                    if isinstance(page, BadPage)
                    else page
                )

    def good_pages(self) -> Iterator[Page]:
        for page in self.read():
            if isinstance(page, BadPage):
                raise FieldFilterError(str(page))
            yield page

    def item(self, rules: Sequence[CompiledRule]) -> Item:
        """As it is rated. Each length of boxed number is a field of its own, such as `n5`."""
        names = {rule.name for rule in rules}
        keyed = [
            (name, text) for name in self.values if name in names for text in self.values[name]
        ]
        true = true_fields(keyed, rules)
        if self.index is None:  # in a document, a value counts once
            true = list(dict.fromkeys(true))
        for number in self.numbers:
            runs = (run for run in re.findall(r"\d+", number.text or "") if f"n{len(run)}" in names)
            true += (TrueField(f"n{len(run)}", run, number.box) for run in runs)
        path = Path(self.path)
        return Item(path, self.index, true, self.writer, self.numbers, self.pages, self.weight)


class Split(NamedTuple):
    training: list[Sample]
    validation: list[Sample]
    fresh: Sequence[Sample] = ()
    check: Sequence[Sample] = ()


def as_samples(pages: Iterable[LabelledPage]) -> list[Sample]:
    """Each distinct page once, in an order that does not depend on names or folders."""
    digest, samples = cache(lambda path: checksum(path)[:12]), {}
    for page in pages:
        file = digest(page.path)  # without a writer, its pages are taken for one letter
        sample = Sample(str(page.path), file, page.index, (), page.writer or file, {})
        samples[sample.digest] = replace(sample, numbers=tuple(page.numbers))
    return [samples[key] for key in sorted(samples)]


def keyed_sample(scan: KeyedScan, columns: Sequence[str], file_checksum: str = "") -> Sample:
    values = {column: [text for name, text in scan.values if name == column] for column in columns}
    where = str(scan.path.absolute()), file_checksum[:12], scan.index, scan.pages
    return Sample(*where, scan.writer, values, weight=scan.weight)


def drawn(name: str) -> int:
    """A writer's lot. Being a hash, it mostly keeps their part as the data grows."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest())


def set_aside(
    samples: Sequence[Sample],
    share: float,
    group: Callable[[Sample], str] = lambda sample: sample.hand,
    last: Collection[str] = (),
) -> list[Sample]:
    """Settle `held_out` for whole groups, until it holds for about that share of the samples.

    What is settled stays, and its group follows it. The groups in `last` are drawn last.
    """
    settled = sorted((s for s in samples if s.held_out is not None), key=lambda s: not s.held_out)
    sides = {group(sample): sample.held_out for sample in settled}
    sizes = Counter(map(group, samples))
    free = sorted(sizes.keys() - sides, key=lambda name: (name in last, drawn(name)))
    held = sum(sizes[name] for name in sides if sides[name])
    for name in free:
        size = sizes[name]
        sides[name] = held + size / 2 <= math.ceil(share * len(samples)) and (
            held + size < len(samples)
        )
        held += size if sides[name] else 0
    if free and not held and len(sizes) > 1:
        sides[min(free, key=sizes.__getitem__)] = True
    return [replace(s, held_out=sides[group(s)]) if s.held_out is None else s for s in samples]


def split_writers(
    samples: Sequence[Sample],
    validation: Sequence[Sample],
    check: Sequence[Sample],
    learnt: Collection[str],
    learnt_by_current: Collection[str],
) -> Split:
    """Boxed pages in their parts. `learnt` has the digests of those that trained the network."""
    for flag, given in (("--validation", validation), ("--check", check)):
        if seen := [sample for sample in given if sample.digest in learnt]:
            raise FieldFilterError(
                f"{flag}: {len(seen)} page(s), such as {seen[0].path}, have trained the "
                "network, so they cannot rate it; use other pages, or --network new"
            )
    taken = {key for sample in (*validation, *check) for key in (sample.hand, sample.digest)}
    rest = [sample for sample in samples if taken.isdisjoint((sample.hand, sample.digest))]
    if left_out := len(samples) - len(rest):
        log.warning("%d page(s) do not train: their writers validate or check", left_out)
    if not (numbered := {sample.hand for sample in rest if sample.has_digits}):
        raise FieldFilterError("no training page has a box around a number (loose ones aside)")
    known = {sample.hand for sample in rest if sample.digest in learnt_by_current}

    def draw(share: float, pages: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
        pool = [s for s in pages if s.hand in numbered]
        pool = [replace(s, held_out=False) if s.digest in learnt else s for s in pool]
        hands = {s.hand for s in set_aside(pool, share, last=known) if s.held_out}
        return [s for s in pages if s.hand not in hands], [s for s in pages if s.hand in hands]

    training, fresh = draw(_FRESH_SHARE, rest)
    if not validation:
        training, validation = draw(_VALIDATION_SHARE, training)
    if not validation:
        validation, fresh = fresh, []
    if not validation:
        raise FieldFilterError(
            "no writer is left to validate on: that takes numbers from two writers (or files), "
            "one of whom has not trained the network; add pages, or give --validation"
        )
    if not fresh:
        log.warning("too few writers to set some aside, so the pool has only validation rates")
    return Split(training, list(validation), fresh, check)

"""Decide which pages train, which validate, and which are set aside as fresh writers."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.datasets.coco import LabelledPage

log = logging.getLogger("fieldfilter.training")

_VALIDATION_SHARE, _FRESH_SHARE = 0.2, 0.12


@dataclass(frozen=True)
class Sample:
    page: LabelledPage
    digest: str  # of the page's content, wherever the file lies

    @property
    def writer(self) -> str:
        """Without a writer, a file's pages are taken for one letter."""
        return self.page.writer or self.digest.partition("/")[0]

    @property
    def has_digits(self) -> bool:
        return any(not number.loose for number in self.page.numbers)


@dataclass(frozen=True)
class Split:
    training: list[Sample]
    validation: list[Sample]
    fresh: list[Sample]
    check: list[Sample]


def as_samples(pages: Iterable[LabelledPage]) -> list[Sample]:
    """Each distinct page once, in an order that does not depend on names or folders."""

    @cache
    def digest(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]

    samples = [Sample(page, f"{digest(page.path)}/{page.index}") for page in pages]
    return sorted({sample.digest: sample for sample in samples}.values(), key=lambda s: s.digest)


def split_writers(
    samples: Sequence[Sample],
    validation: Sequence[Sample],
    check: Sequence[Sample],
    learnt: Collection[str],
    learnt_by_current: Collection[str],
) -> Split:
    """`learnt` has the digests of the pages that have trained the network to start from.

    Writers are drawn by a hash of their name, so they mostly keep their part as the data grows.
    """
    for flag, given in (("--validation", validation), ("--check", check)):
        if seen := [sample for sample in given if sample.digest in learnt]:
            raise FieldFilterError(
                f"{flag}: {len(seen)} page(s), such as {seen[0].page.path}, have trained the "
                "network, so they cannot rate it; use other pages, or --network new"
            )
    taken = {key for sample in (*validation, *check) for key in (sample.writer, sample.digest)}
    writers = defaultdict(list)
    for sample in samples:
        if sample.writer not in taken and sample.digest not in taken:
            writers[sample.writer].append(sample)
    if left_out := len(samples) - sum(map(len, writers.values())):
        log.warning(
            "%d page(s) do not train: their writers are in --validation or --check", left_out
        )

    def order(writer: str) -> tuple[bool, bytes]:
        known = any(sample.digest in learnt_by_current for sample in writers[writer])
        return known, hashlib.sha256(writer.encode(errors="replace")).digest()

    numbered = [w for w, own in writers.items() if any(sample.has_digits for sample in own)]
    free = sorted(
        (w for w in numbered if not any(s.digest in learnt for s in writers[w])), key=order
    )
    spare = min(len(free), len(numbered) - 1)  # one writer with digits must stay to train on
    to_validate = 0 if validation else max(1, round(_VALIDATION_SHARE * len(numbered)))
    to_set_aside = max(1, round(_FRESH_SHARE * len(numbered)))
    if to_validate + to_set_aside > spare:
        to_set_aside = min(to_set_aside, spare // 2 if to_validate else spare)
        to_validate = min(to_validate, spare - to_set_aside)
    if not numbered:
        raise FieldFilterError("no training page has a box around a number (loose ones aside)")
    if not validation and to_validate < 1:
        raise FieldFilterError(
            "no writer is left to validate on: that takes numbers from two writers (or files), "
            "one of whom has not trained the network; add pages, or give --validation"
        )
    if not to_set_aside:
        log.warning("too few writers to set some aside, so the pool has only validation rates")

    def pages(names: Iterable[str]) -> list[Sample]:
        return [sample for name in names for sample in writers.pop(name)]

    fresh = pages(free[:to_set_aside])
    validation = validation or pages(free[to_set_aside : to_set_aside + to_validate])
    return Split(pages(list(writers)), list(validation), fresh, list(check))

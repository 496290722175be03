"""Read documents whose values are known, with every member, and judge what each one found."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fieldfilter._documents.document import Draft, PageRecord
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._evaluate.misses import STAGES, where_lost
from fieldfilter._evaluate.truth import Item, TrueField, Truth, judge
from fieldfilter._io.pages.read import page_at, read_pages
from fieldfilter._io.tables import column_key
from fieldfilter._locate.work import PageWork
from fieldfilter._pipeline import Pipeline
from fieldfilter._types import Page, Progress

REGIONS, SECONDS, WORK = range(3)  # the last axis of `Rating.costs`
_MAX_LETTER_PAGES = 10  # a longer file of labelled pages is taken for a scanner's batch


class Judged(NamedTuple):
    """A document as one member read it, held against the truth."""

    draft: Draft
    right: list[bool | None]  # for each of the draft's fields; None where it counts neither way
    missed: list[TrueField]  # those that no field has, not even a doubtful one


@dataclass(frozen=True, eq=False)
class Rating:
    """One document. It holds no pixels, and no threshold has been applied."""

    items: Sequence[Item]  # the truth about it: one, or one for each page
    names: Sequence[str]  # the fields that were keyed
    members: Sequence[str]
    pages: Sequence[int]
    digest: bytes  # the same for a copy under any name, and in any lossless format
    readings: Sequence[Judged]  # each member's; just one where they all read and cost the same
    costs: np.ndarray  # (members, 3)
    lost: np.ndarray  # (members, stages) missed values that have a box

    @property
    def item(self) -> Item:
        return self.items[0]

    def read_by(self, member: int) -> Judged:
        return self.readings[member if len(self.readings) > 1 else 0]


class _RatedPage(NamedTuple):
    item: Item
    digest: bytes
    records: list[PageRecord]  # each member's
    costs: np.ndarray
    lost: np.ndarray


def rate(
    pipeline: Pipeline,
    members: Sequence[str],
    names: Sequence[str],
    item: Item,
    pages: Iterable[Page] | None = None,
) -> list[Rating]:
    """The documents in `item`, whose `pages` are read from its file unless they are given."""
    rated = [_rate_page(pipeline, members, item, page) for page in pages or pages_of(item)]
    return list(_ratings(pipeline, members, names, rated))


def rate_all(
    pipeline: Pipeline,
    members: Sequence[str],
    truth: Truth,
    progress: Progress | None = None,
) -> tuple[list[Rating], list[str]]:
    """The ratings, and the errors of what is left out."""
    ratings: list[Rating] = []
    errors = list(truth.errors)
    advance = progress("Pages", len(truth.items)) if progress else lambda _: None
    # A file's pages that were labelled one by one make documents together.
    for _, together in groupby(truth.items, lambda i: i if i.index is None else i.path):
        rated = []
        for item in together:
            try:
                rated += [_rate_page(pipeline, members, item, page) for page in pages_of(item)]
            except Exception as error:  # the user's pipeline may raise anything
                cause = describe(error).removeprefix(f"{item.path}: ")
                errors.append(f"{item.path}: {cause}")
            advance(1)
        ratings += _ratings(pipeline, members, truth.names, rated) if rated else ()
    if not ratings:
        raise FieldFilterError("no page could be rated: " + "; ".join(errors[-1:]))
    return ratings, errors


def pages_of(item: Item) -> Iterable[Page]:
    indices = item.pages if item.index is None else (item.index,)
    return (page_at(item.path, index) for index in indices) if indices else read_pages(item.path)


def _rate_page(pipeline: Pipeline, members: Sequence[str], item: Item, page: Page) -> _RatedPage:
    work, records, boxed = PageWork(pipeline.pool, page), [], [f for f in item.fields if f.box]
    costs, lost = np.zeros((len(members), 3)), np.zeros((len(members), len(STAGES)), int)
    for row, member in enumerate(members):
        read = pipeline.read(work, member)
        records.append(read.record)
        # A line reader's time goes with a crop's length in heights; unlike a clock, this repeats.
        lengths = [0.5 + max(r.box[2:]) / min(r.box[2:]) for r in read.reading.regions]
        costs[row] = len(lengths), read.reading.seconds, sum(lengths)
        found = [replace(field, accepted=True) for field in read.reading.fields if boxed]
        for true in judge(found, boxed, pipeline.rules).missed:
            lost[row, STAGES.index(where_lost(true, read, pipeline))] += 1
    # The members must agree on where documents end, and a page with a label is no separator.
    if not all(record.is_blank for record in records) or (item.index is not None and item.fields):
        records = [replace(record, is_blank=False) for record in records]
    digest = hashlib.sha256(repr(page.image.shape).encode() + page.image.tobytes()).digest()
    return _RatedPage(item, digest, records, costs, lost)


def _ratings(
    pipeline: Pipeline, members: Sequence[str], names: Sequence[str], rated: Sequence[_RatedPage]
) -> Iterator[Rating]:
    by_index = {page.records[0].index: page for page in rated}
    indices, is_by_page = list(by_index), rated[0].item.index is not None
    if is_by_page:  # a page with no label keeps its place, as a blank one
        indices = list(range(max(indices) + 1))
        if len(indices) > _MAX_LETTER_PAGES and pipeline.settings.split is None:
            pipeline = replace(pipeline, settings=replace(pipeline.settings, split=1))
    unlabelled = {index: PageRecord(index, is_blank=True) for index in indices}
    readings: list[list[Judged]] = []  # by member, then by document
    previous = None
    for row in range(len(members)):
        records = unlabelled | {index: page.records[row] for index, page in by_index.items()}
        if records != previous:
            drafts = pipeline.collator.drafts(records.values())
            judged = [_judge(draft, by_index, pipeline) for draft in drafts]
            judged = judged if is_by_page else _share_misses(judged)
        readings.append(judged)
        previous = records
    for document in zip(*readings, strict=True):
        if numbers := [index for index in document[0].draft.pages if index in by_index]:
            pages = [by_index[number] for number in numbers]
            items = [page.item for page in (pages if is_by_page else pages[:1])]
            costs, lost = np.sum([p.costs for p in pages], 0), np.sum([p.lost for p in pages], 0)
            if all(judged is document[0] for judged in document) and not np.ptp(costs[:, WORK]):
                document = document[:1]
            digest = b"".join(page.digest for page in pages)
            yield Rating(items, names, members, numbers, digest, document, costs, lost)


def _judge(draft: Draft, pages: dict[int, _RatedPage], pipeline: Pipeline) -> Judged:
    """Against the truth of each of its pages, or of all together, where a value counts once."""
    items = {pages[n].item.index: pages[n].item for n in draft.pages if n in pages}
    # All count as found. Of two with one value, the verdict goes by the one that is not refused.
    fields = [replace(f, accepted=True, confidence=f.confidence * f.accepted) for f in draft.fields]
    right: dict[int, bool | None] = {}
    missed = []
    for index, item in items.items():
        places = [n for n, field in enumerate(fields) if index in (None, field.page)]
        found = [fields[n] for n in places]
        judgement = judge(found, item.fields, pipeline.rules, item.numbers, once=index is None)
        right.update(zip(places, judgement.right, strict=True))
        missed += [true._replace(page=index) for true in judgement.missed]
    return Judged(draft, list(map(right.get, range(len(fields)))), missed)


def _share_misses(documents: Sequence[Judged]) -> list[Judged]:
    """Truth about a whole file does not say which document lacks a value: the likeliest does."""
    shared = [document._replace(missed=[]) for document in documents]

    def blame(document: Judged, name: str) -> tuple[bool, bool]:
        judged = zip(document.draft.fields, document.right, strict=True)
        right = [is_right for field, is_right in judged if column_key(field.name) == name]
        return False in right, not right

    for true, count in Counter(true for document in documents for true in document.missed).items():
        if count == len(documents):
            max(shared, key=lambda d: blame(d, column_key(true.name))).missed.append(true)
    return shared

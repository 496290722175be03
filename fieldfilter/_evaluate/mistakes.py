"""Go back to a document on which one member missed values, to show a person where and how."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import NamedTuple

from fieldfilter._documents.verdict import Thresholds, apply_thresholds
from fieldfilter._evaluate.misses import MISREAD, REFUSED, REJECTED, where_lost
from fieldfilter._evaluate.rating import Rating
from fieldfilter._evaluate.truth import TrueField
from fieldfilter._io.pages.read import page_at
from fieldfilter._locate.work import NO_FILTER, PageWork
from fieldfilter._pipeline import Pipeline, ReadPage
from fieldfilter._rules.format import strip_separators
from fieldfilter._types import Box, FilterResult, enclose

NOT_FOUND = "not_found"  # a keyed value like which nothing was read
_MIN_LIKENESS = 0.6  # the share of its characters that a misread value keeps; difflib's cut-off


class Miss(NamedTuple):
    field: TrueField
    stage: str
    box: Box | None
    result: FilterResult


class _Sighting(NamedTuple):
    page: int
    box: Box
    text: str
    zone: str | None = None  # the field's name, where it is a form's zone


def misses(
    pipeline: Pipeline, rating: Rating, member: str, thresholds: Thresholds
) -> Iterator[Miss]:
    """The true values that were not accepted. Their pages are read again, one at a time."""
    draft, right, missed = rating.read_by(rating.members.index(member))
    fields = apply_thresholds(draft.fields, thresholds)
    found = [field for field, is_right in zip(fields, right, strict=True) if is_right]
    explained = [strip_separators(field.value) for field in found]

    @lru_cache(1)
    def read(index: int, member: str) -> ReadPage:
        return pipeline.read(PageWork(pipeline.pool, page_at(rating.item.path, index)), member)

    @cache
    def sightings(member: str) -> list[_Sighting]:
        return [seen for index in rating.pages for seen in _sightings(read(index, member))]

    for field in (field for field in found if not field.accepted):
        result = read(field.page, member).result
        yield Miss(TrueField(field.name, field.value), REFUSED, field.box, result)
    claimed: list[_Sighting | None] = []
    for true in missed:
        index = rating.pages[0] if true.page is None else true.page
        if true.box:
            page = read(index, member)
            yield Miss(true, where_lost(true, page, pipeline), enclose([true.box]), page.result)
            continue
        # Without a box, the place is its zone, or that of the reading most like the value.
        seen = next((seen for seen in sightings(member) if seen.zone == true.name), None)
        seen = seen or _most_alike(true.value, sightings(member), explained, claimed)
        stage = REFUSED if seen and true.value in seen.text else MISREAD
        if not seen:
            seen = _most_alike(true.value, sightings(NO_FILTER), explained, claimed)
            stage = REJECTED if seen else NOT_FOUND
        claimed.append(seen)
        index, box = (seen.page, seen.box) if seen else (index, None)
        yield Miss(true, stage, box, read(index, member).result)


def _sightings(page: ReadPage) -> list[_Sighting]:
    """Every text that was read, with its place."""
    reading, index = page.reading, page.record.index
    texts = [(r.box, text) for r, text in zip(reading.regions, reading.texts, strict=False)]
    texts += [(field.box, field.value) for field in reading.fields if field.box]
    zones = [_Sighting(index, zone.box, "", zone.field) for zone in reading.zones]
    return [_Sighting(index, box, strip_separators(text)) for box, text in texts] + zones


def _most_alike(
    value: str,
    sightings: Sequence[_Sighting],
    explained: Sequence[str],
    claimed: Sequence[_Sighting | None],
) -> _Sighting | None:
    """Of equals, one that no other miss has claimed; then the last, a field before its line."""
    best, best_rank = None, (_MIN_LIKENESS, False)
    for sighting in sightings:
        text = sighting.text
        for known in explained:  # 1914, read rightly, is no misreading of 1918
            text = text.replace(known, " ", 1)
        starts = range(max(1, len(text) - len(value) + 1))
        alike = max(SequenceMatcher(None, value, text[s : s + len(value)]).ratio() for s in starts)
        if (rank := (alike, sighting not in claimed)) >= best_rank:
            best, best_rank = sighting, rank
    return best

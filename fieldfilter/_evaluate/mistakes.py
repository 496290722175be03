"""Go back to the pages on which one member erred, to show a person where and how."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache
from typing import NamedTuple

from fieldfilter._evaluate.evaluate import pages_of
from fieldfilter._evaluate.misses import MISREAD, REFUSED, REJECTED
from fieldfilter._evaluate.trial import Attempt, Trial
from fieldfilter._evaluate.truth import Item, TrueField, judge
from fieldfilter._io.pages.read import page_at
from fieldfilter._io.tables import column_key
from fieldfilter._locate.work import NO_FILTER
from fieldfilter._rules.format import strip_separators
from fieldfilter._types import Box, Field, FilterResult, enclose, overlap

NOT_FOUND = "not_found"  # a keyed value like which nothing was read
_ALIKE = 0.6  # the share of its characters that a misread value keeps; difflib's own cut-off


class Miss(NamedTuple):
    field: TrueField
    stage: str
    box: Box | None
    result: FilterResult


class WrongValue(NamedTuple):
    field: Field
    keyed: str  # what is labelled there; without boxes, the likest value missed. May be empty
    attempt: Attempt


class _Sighting(NamedTuple):
    page: int
    box: Box
    text: str
    zone: str | None = None  # the field's name, where it is a form's zone


class ErrorAnalysis:
    """One member's second run on one item. It holds one page at a time, however long the file."""

    def __init__(self, trial: Trial, member: str, item: Item) -> None:
        trial = replace(trial, members=[member])
        self._trial, self._item = trial, item
        self._attempt: Callable[[int], Attempt] = lru_cache(1)(
            lambda index: next(trial.attempts(page_at(item.path, index)))
        )
        fields, self._sightings = _read(self._trial, item)
        right, self._missed = judge(
            fields, item.fields, trial.rules, item.numbers, once=item.index is None
        )
        self._judged = sorted(
            (pair for pair in zip(fields, right, strict=True) if pair[1] is not None),
            key=lambda pair: -pair[0].confidence,
        )

    def wrong_values(self, names: Sequence[str]) -> Iterator[WrongValue]:
        """Of the fields so named, the surest first."""
        rated = set(map(column_key, names))
        for field, right in self._judged:
            if not right and column_key(field.name) in rated:
                yield WrongValue(field, self._keyed_for(field), self._attempt(field.page))

    def _keyed_for(self, field: Field) -> str:
        if self._item.numbers and field.box:
            under = (n for n in sorted(self._item.numbers, key=lambda n: n.box) if n.text)
            return " ".join(n.text or "" for n in under if overlap(n.box, field.box))
        values = [
            true.value for true in self._missed if column_key(true.name) == column_key(field.name)
        ]
        return "".join(get_close_matches(field.value, values, n=1, cutoff=0))

    def misses(self) -> Iterator[Miss]:
        first = self._item.index or min(self._item.pages, default=0)
        unfiltered = None
        claimed: list[_Sighting] = []
        for true in self._missed:
            if true.box:
                attempt = self._attempt(first)
                stage = self._trial.where_lost(true, attempt)
                yield Miss(true, stage, enclose([true.box]), attempt.result)
                continue
            # Without a box, the place is its zone, or that of the reading most like the value.
            if zone := next((s for s in self._sightings if s.zone == true.name), None):
                yield Miss(true, MISREAD, zone.box, self._attempt(zone.page).result)
                continue
            seen = self._most_alike(true.value, self._sightings, claimed)
            stage = REFUSED if seen and true.value in seen.text else MISREAD
            if not seen:
                if unfiltered is None:
                    unfiltered = _read(replace(self._trial, members=[NO_FILTER]), self._item)[1]
                seen = self._most_alike(true.value, unfiltered, claimed)
                stage = REJECTED if seen else NOT_FOUND
            claimed += [seen] if seen else []
            page, box = (seen.page, seen.box) if seen else (first, None)
            yield Miss(true, stage, box, self._attempt(page).result)

    def _most_alike(
        self, value: str, sightings: Sequence[_Sighting], claimed: Sequence[_Sighting]
    ) -> _Sighting | None:
        """Of equals, one that no other miss has claimed; then the last, a field before its line."""
        explained = [strip_separators(f.value) for f, right in self._judged if right and f.accepted]
        best, most = None, (_ALIKE, False)
        for sighting in sightings:
            text = sighting.text
            for other in explained:  # 1914, read rightly, is no misreading of 1918
                text = text.replace(other, " ", 1)
            starts = range(max(1, len(text) - len(value) + 1))
            alike = max(
                SequenceMatcher(None, value, text[s : s + len(value)]).ratio() for s in starts
            )
            if (rank := (alike, sighting not in claimed)) >= most:
                best, most = sighting, rank
        return best


def _read(trial: Trial, item: Item) -> tuple[list[Field], list[_Sighting]]:
    """The fields, and every text that was read, with its place."""
    found: list[Field] = []
    sightings = []
    for page in pages_of(item):
        (attempt,) = trial.attempts(page)
        reading = attempt.reading
        found += reading.fields
        texts = [(r.box, text) for r, text in zip(reading.regions, reading.texts, strict=False)]
        texts += [(field.box, field.value) for field in reading.fields if field.box]
        sightings += [_Sighting(page.index, box, strip_separators(text)) for box, text in texts]
        sightings += [_Sighting(page.index, zone.box, "", zone.field) for zone in reading.zones]
    return found, sightings

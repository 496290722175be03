"""The words that stand by a field's keyed values on letters, and seldom by other numbers."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fieldfilter._decode.values import LIKELY
from fieldfilter._evaluate.metrics import is_worse
from fieldfilter._io.pages.read import BadPage
from fieldfilter._locate.work import PageWork
from fieldfilter._pipeline import Pipeline
from fieldfilter._read import rapid
from fieldfilter._read.labels import words_beside
from fieldfilter_training._job.job import Job
from fieldfilter_training._job.split import Sample
from fieldfilter_training._learn.types import Placements

_MAX_LETTERS, _MAX_WORDS = 200, 3
_MIN_WRITERS = 3  # what fewer share may be someone's name
_FILLERS = "no", "nr", "number", "is"
_MIN_CONFIDENCE = 0.2  # two fields of one shape share a number's


class Sighting(NamedTuple):
    """A number that has a field's shape."""

    is_keyed: bool
    phrases: set[str]  # the last few words before it, and above it
    is_found: bool = True  # without a label; not if it may as well be another field


def find_labels(
    job: Job, pipeline: Pipeline, placements: Placements, stated: Mapping[str, Collection[str]]
) -> dict[str, tuple[str, ...]]:
    """For the fields whose `stated` keys lack `labels`, where that has the letters read better."""
    letters = [
        sample
        for sample, placed in placements
        if not sample.held_out and not all(page.in_zones for page in placed.pages)
    ][:_MAX_LETTERS]
    names = [name for name in pipeline.letter_reader.named if "labels" not in stated.get(name, ())]
    if not (names and rapid.is_installed() and len(letters) >= _MIN_WRITERS):
        return {}
    seen = list(job.each("Reading labels", _sightings, pipeline, letters))
    found = {name: labels_of(name, letters, [page[name] for page in seen]) for name in names}
    return {name: labels for name, labels in found.items() if labels}


def labels_of(
    name: str, letters: Sequence[Sample], sightings: Sequence[Sequence[Sighting]]
) -> tuple[str, ...]:
    """Each letter has its `sightings`. The commonest phrases first, and of those the shortest."""
    keyed = [(s, seen) for s, seen in zip(letters, sightings, strict=True) if name in s.values]
    beside = defaultdict(list)
    for sample, seen in keyed:
        for sighting in seen:
            for phrase in sighting.phrases:
                beside[phrase].append((sample.hand, sighting))
    labels: list[str] = []
    for phrase in sorted(beside, key=lambda phrase: (-len(beside[phrase]), len(phrase), phrase)):
        gained = {hand for hand, s in beside[phrase] if s.is_keyed and s.phrases.isdisjoint(labels)}
        precision = np.mean([sighting.is_keyed for _, sighting in beside[phrase]])
        if len(gained) >= _MIN_WRITERS and precision > LIKELY:
            labels.append(phrase)

    def counts(labelled: bool) -> np.ndarray:
        rows = []
        for sample, seen in keyed:
            found = [
                s.is_keyed for s in seen if (s.phrases & set(labels) if labelled else s.is_found)
            ]
            true = len(sample.values[name])
            rows.append((right := min(sum(found), true), right + found.count(False), true))
        return np.array(rows)

    return (
        tuple(map(str.capitalize, labels))
        if labels and is_worse(counts(False), counts(True))
        else ()
    )


def _sightings(pipeline: Pipeline, sample: Sample) -> dict[str, list[Sighting]]:
    seen: dict[str, list[Sighting]] = {name: [] for name in pipeline.reader.named}
    for page in (page for page in sample.read() if not isinstance(page, BadPage)):
        work = PageWork(pipeline.pool, page)
        for field in pipeline.read(work, pipeline.pool.manifest.default).record.fields:
            if field.box and field.confidence >= _MIN_CONFIDENCE:
                normalise = pipeline.reader.named[field.name].normalise
                keys = map(normalise, sample.values.get(field.name, ()))
                phrases = {p for text in words_beside(work, field.box) for p in last_words(text)}
                is_keyed, is_found = normalise(field.value) in keys, field.confidence >= LIKELY
                seen[field.name].append(Sighting(is_keyed, phrases, is_found and field.accepted))
    return seen


def last_words(text: str) -> list[str]:
    """The phrases that end a text, after its last digit and before a word such as "No."

    >>> last_words("Tel 555 0187 Our FAX No.:")
    ['fax', 'our fax']
    """
    words = re.findall(r"[^\W\d_]{2,}", re.split(r"\d", text)[-1].lower())
    while words and words[-1] in _FILLERS:
        words.pop()
    return [" ".join(words[-count:]) for count in range(1, min(len(words), _MAX_WORDS) + 1)]

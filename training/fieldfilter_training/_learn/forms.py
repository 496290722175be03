"""From keyed pages to forms: a blank image for each layout that recurs, and its zones."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.read import BadPage
from fieldfilter._locate.cut_outs import is_cut_out
from fieldfilter._locate.forms.form import Form
from fieldfilter._locate.forms.known import KnownForms
from fieldfilter._pipeline import Pipeline
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Box
from fieldfilter_training._autolabel.document import wanted_value
from fieldfilter_training._job.job import Job
from fieldfilter_training._job.split import Sample
from fieldfilter_training._learn.blank import blank_of, wiped
from fieldfilter_training._learn.candidates import Copy, added_ink, find_candidates
from fieldfilter_training._learn.choices import find_choices, tick_boxes
from fieldfilter_training._learn.layouts import MIN_PAGES, LayoutImage, PageId, recurring_layouts
from fieldfilter_training._learn.zones import find_zones, read_boxes

_MAX_PAGES = 1000  # among which layouts are sought: time grows with their square
_MAX_COPIES = 24  # of a form that are laid on each other
MIN_SENDERS, _MAX_OF_A_SENDER = 3, 2  # for a blank; and the pages that each gives to it
_MIN_REFERENCE = 6  # characters of a value that tells its sender
_ENOUGH_FOR_A_BLANK = 12  # pages; with fewer, those set aside help, though their keys never do


class FoundForm(NamedTuple):
    image: bytes  # a PNG; empty for a layout that too few senders share
    zones: dict[str, Box]
    choices: dict[str, dict[str, Box]]
    documents: list[str]  # their digests

    def named(self, name: str) -> Form:
        return Form(name, self.image, {**self.zones, **self.choices})


class Laid(NamedTuple):
    darkness: np.ndarray
    sample: Sample


def find_forms(job: Job, pipeline: Pipeline, samples: Sequence[Sample]) -> list[FoundForm]:
    """Among the pages that are none of the pipeline's forms; the commonest first."""
    unknown = job.each("Sorting pages", _unknown_pages, pipeline.forms, samples)
    owners = {page: s for s, pages in zip(samples, unknown, strict=True) for page in pages}
    found, sought = [], list(owners)[:_MAX_PAGES]
    for sheet, pages in recurring_layouts(job, sought, pipeline.pool.detector):
        chosen = _sample_of(pages, owners)
        laid = zip(chosen, job.each("Laying pages", _lay, sheet, chosen), strict=True)
        copies = [Laid(darkness, owners[page]) for page, darkness in laid if darkness is not None]
        editions = list(find_editions(job, pipeline, copies))
        known = KnownForms(form.named(str(n)) for n, form in enumerate(editions) if editions[1:])
        names = {page: getattr(known.place(page.read()), "form", "") for page in pages if known}
        for number, form in enumerate(editions):
            digests = (owners[page].digest for page in pages if names.get(page, "0") == str(number))
            found.append(form._replace(documents=list(dict.fromkeys(digests))))
    return sorted(found, key=lambda form: -len(form.documents))


def _unknown_pages(known: KnownForms, sample: Sample) -> list[PageId]:
    return [
        PageId(sample.path, page.index, sample.digest)
        for page in sample.read()
        if not (isinstance(page, BadPage) or is_cut_out(page) or known.place(page))
    ]


def _sample_of(pages: Sequence[PageId], owners: Mapping[PageId, Sample]) -> list[PageId]:
    """In which each column has its share, however seldom it is filled in, and each writer too."""
    seen: Counter[object] = Counter()
    ranks = {}
    for page in pages:
        sample = owners[page]
        names = [name for name, values in sample.values.items() if values]
        rarest = min((seen[name] for name in names), default=len(pages))
        ranks[page] = seen[sample.hand,] // _MAX_OF_A_SENDER, sample.held_out, rarest
        seen.update([*names, (sample.hand,)])
    return sorted(pages, key=ranks.__getitem__)[:_MAX_COPIES]


def _lay(sheet: LayoutImage, page: PageId) -> np.ndarray | None:
    return sheet.lay(page.read())


def find_editions(job: Job, pipeline: Pipeline, laid: Sequence[Laid]) -> Iterator[FoundForm]:
    """Mostly one. None where no field keeps its place, as in letters under one letterhead."""
    if len(laid) < MIN_PAGES:
        return
    if not (public := _of_many_senders(laid, pipeline.rules)):
        yield FoundForm(b"", {}, {}, [])
        return
    blank, reader, rules = blank_of(public), pipeline.pool.zone_reader, pipeline.reader.named
    teaching = [page for page in laid if not page.sample.held_out]
    copies = [
        Copy(
            darkness,
            added_ink(darkness, blank),
            {
                name: [wanted_value(text, rules[name]).spellings for text in texts]
                for name, texts in sample.values.items()
                if name in rules
            },
        )
        for darkness, sample in teaching
    ]
    if len(copies) < 2:
        return
    columns = list(dict.fromkeys(name for copy in copies for name in copy.values))
    choices = [name for name in columns if rules[name].rule.kind == "choice"]
    columns = [name for name in columns if name not in choices]
    candidates = find_candidates(blank, copies)
    boxes = candidates.framed + candidates.written if columns else []
    frames = list(job.each("Finding zones", read_boxes, (reader, blank, boxes), copies))
    zones, strays = find_zones(copies, frames, reader.alphabet, candidates, columns)
    for name, places in strays.items():
        if MIN_PAGES - 1 <= len(places) <= len(copies) - MIN_PAGES + 1:
            there = [copies[i] for i in places], [frames[i] for i in places]
            if find_zones(*there, reader.alphabet, candidates, [name]).zones:
                for side in (False, True):
                    edition = [page for i, page in enumerate(teaching) if (i in places) == side]
                    yield from find_editions(job, pipeline, edition)
                return
    boxes = tick_boxes(candidates.cells) if choices else []
    frames = list(job.each("Finding boxes", read_boxes, (reader, blank, boxes), copies))
    ticked = find_choices(copies, frames, boxes, choices) if boxes else {}
    blank = wiped(blank, zones.values(), [copy.ink for copy in copies])
    image = cv2.imencode(".png", 255 - blank)[1].tobytes()
    try:
        KnownForms([(form := FoundForm(image, zones, ticked, [])).named("found")])
    except FieldFilterError:  # it has no zone, or too little print to know it by
        return
    yield form


def _of_many_senders(laid: Sequence[Laid], rules: Sequence[CompiledRule]) -> list[np.ndarray]:
    """The pages for a blank, in which no sender's name or number may stay. None from too few.

    Without a writer, pages that share a long keyed number are taken for one sender's.
    """
    telling = [rule.name for rule in rules if rule.rule.kind in (None, "phone")]
    given: Counter[str] = Counter()
    senders, pages = 0, list[np.ndarray]()
    for darkness, sample in sorted(laid, key=lambda page: bool(page.sample.held_out)):
        texts = (text for name in telling for text in sample.values.get(name, ()))
        marks = [sample.hand, *(t for t in texts if len(t) >= _MIN_REFERENCE and not sample.writer)]
        earlier = max(given[mark] for mark in marks)
        given.update(marks)
        is_needed = not sample.held_out or len(pages) < _ENOUGH_FOR_A_BLANK
        if earlier < _MAX_OF_A_SENDER and is_needed:
            senders += not earlier
            pages.append(darkness)
    return pages if senders >= MIN_SENDERS else []

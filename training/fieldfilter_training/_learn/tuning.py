"""A new pool from placed values: `train`'s steps for letters, and keyed strips for the rest."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._evaluate.evaluate import pages_of
from fieldfilter._evaluate.truth import Item
from fieldfilter._extractor import Extractor
from fieldfilter._io.datasets.coco import LabelledPage
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.manifest import FORMAT_VERSION
from fieldfilter._pool.pool import Pool
from fieldfilter._types import Progress
from fieldfilter_training._autolabel.document import PlacedDocument
from fieldfilter_training._job.checkpoint import Checkpoint
from fieldfilter_training._job.confidence import Example, examples_on_page, fit_confidence
from fieldfilter_training._job.networks import Networks, networks_for, require_torch
from fieldfilter_training._job.publish import rewritten, write_draft
from fieldfilter_training._job.settings import Settings
from fieldfilter_training._job.split import Sample, Split
from fieldfilter_training._job.train import PoolBuilder, starting_confidence
from fieldfilter_training._learn.history import KeyedDocument
from fieldfilter_training._workers import Workers

log = logging.getLogger("fieldfilter.training")

FEWEST_LETTERS = 15  # held-out pages, to fit or to choose members by
_MOST_LETTERS, _MOST_STRIPS = 300, 4000  # that tune; all are held in memory
_STEPS_PER_STRIP, _STEPS_PER_LETTER, _STEPS = 4, 6, (120, 900)

Placements = Sequence[tuple[KeyedDocument, PlacedDocument]]


def can_tune() -> bool:
    try:
        require_torch()
    except UsageError:
        return False
    return True


@dataclass(frozen=True)
class Tuning:
    base: Pool
    out: Path
    checkpoint: Checkpoint
    workers: Workers
    progress: Progress

    def pool(self, placements: Placements, tunes: bool) -> Pool:
        """Only letters pass the filter, so only enough of them give a new detector and members."""
        teaching = [(document, own) for document, own in placements if not document.held_out]
        letters = _letters(teaching)[:_MOST_LETTERS]
        validation = _letters([one for one in placements if one[0].held_out])[:_MOST_LETTERS]
        strips = [strip for _, own in teaching for strip in own.strips]
        strips = sorted(strips, key=lambda strip: strip.probability > 0.9)[:_MOST_STRIPS]
        filters = min(len(letters), len(validation)) >= FEWEST_LETTERS
        steps = _STEPS_PER_STRIP * len(strips) + _STEPS_PER_LETTER * len(letters)
        network = "tune" if tunes and steps else "keep"
        settings = Settings(
            [], self.out, min_tpr=self.base.manifest.min_tpr,
            network=network, steps=min(max(steps, _STEPS[0]), _STEPS[1]),
        )  # fmt: skip
        work = self.checkpoint, self.workers, self.progress
        detector, recognizer = networks_for(letters, self.base, settings, *work, strips, filters)
        # These pages must never rate this pool, nor any that is tuned from it.
        seen = {
            f"{document.digest}/{page.index}" for document, own in teaching for page in own.pages
        }
        entry = replace(detector.entry, trained_on=sorted(seen.union(detector.entry.trained_on)))
        if filters:
            builder = PoolBuilder(settings, Split(letters, validation, [], []), *work)
            try:
                return builder.draft(
                    self.base, Networks(changed(detector, entry=entry), recognizer)
                )
            except FieldFilterError as error:
                log.warning("the members stay as they were: %s", error)
        manifest = replace(
            self.base.manifest,
            detector=replace(self.base.detector.entry, trained_on=entry.trained_on),
            recognizer=recognizer.entry,
            confidence=starting_confidence(self.base, recognizer),
            format_version=FORMAT_VERSION,
        )
        models = self.base.models | {recognizer.entry.file: recognizer.session.model}
        return write_draft(self.checkpoint.draft, manifest, models)

    def with_confidence(self, pool: Pool, extractor: Extractor, items: Sequence[Item]) -> Pool:
        advance, examples = self.progress("Confidence", len(items)), []
        with self.workers.holding((pool, extractor)) as run:
            for own in run(_examples, items):
                examples += own
                advance(1)
        confidence = fit_confidence(examples, pool.manifest.confidence)
        return rewritten(pool, replace(pool.manifest, confidence=confidence))


def _examples(shared: tuple[Pool, Extractor], item: Item) -> list[Example]:
    pool, extractor = shared
    try:
        works = (PageWork(pool, page) for page in pages_of(item))
        return [one for work in works for one in examples_on_page(extractor, work, item.fields)]
    except FieldFilterError:  # rating it will say what is wrong
        return []


def _letters(placements: Placements) -> list[Sample]:
    """As `train` would read them from the folder that `label` writes."""
    samples = []
    for document, placed in placements:
        for page in (page for page in placed.pages if not page.in_zones):
            numbers = [
                Number(o.box, o.text, not o.text.isdigit(), True, o.name) for o in page.labels
            ]
            numbers += [Number(box, None, loose=True) for box in page.unsure]
            writer = document.writer or document.key
            own = LabelledPage(Path(document.path), page.index, writer, tuple(numbers))
            samples.append(Sample(own, f"{document.digest}/{page.index}"))
    return [sample for sample in samples if sample.has_digits]

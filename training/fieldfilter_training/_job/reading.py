"""The stages that read the documents set aside: fitting the confidence, and rating a pool."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fieldfilter._decode.values import LIKELY
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.counting import counts_of
from fieldfilter._evaluate.metrics import f_measure
from fieldfilter._evaluate.rating import Rating, rate
from fieldfilter._locate.work import PageWork
from fieldfilter._pipeline import Pipeline
from fieldfilter_training._job.confidence import Example, examples_on_page, fit_confidence
from fieldfilter_training._job.job import Job
from fieldfilter_training._job.split import Sample, drawn

_FOLDS = 5


class Rated(NamedTuple):
    pipeline: Pipeline
    ratings: list[list[Rating]]  # of each sample's documents
    errors: list[str]

    @property
    def all(self) -> list[Rating]:
        return [rating for ratings in self.ratings for rating in ratings]

    @property
    def f1(self) -> float:
        return float(f_measure(self.counts().sum(axis=0)))

    def counts(self, threshold: float = LIKELY) -> np.ndarray:
        """The first member's right, found and true values: a row for each sample."""
        thresholds = {rule.name: threshold for rule in self.pipeline.rules}
        rows = (counts_of(ratings, 0, thresholds) for ratings in self.ratings)
        return np.array([np.reshape(counts, (-1, 3)).sum(axis=0) for counts in rows])


def rate_samples(
    job: Job,
    stage: str,
    pipeline: Pipeline,
    samples: Sequence[Sample],
    names: Sequence[str] = (),
    by_digest: Mapping[str, Pipeline] | None = None,
) -> Rated:
    """With every member of the pipeline's pool, and by the fields `names`, or else by all.

    `by_digest` has the samples that another pipeline is to read.
    """
    shared = pipeline, names or list(pipeline.reader.named), by_digest or {}
    results = list(job.each(stage, _rate, shared, samples))
    return Rated(pipeline, [ratings for ratings, _ in results], [e for _, e in results if e])


def calibrate(job: Job, pipeline: Pipeline, samples: Sequence[Sample]) -> Pipeline:
    """With its confidence moved as far as `samples` warrant."""
    return _fitted(pipeline, job.each("Confidence", _examples, pipeline, samples))


def cross_fit(
    job: Job, stage: str, pipeline: Pipeline, samples: Sequence[Sample], names: Sequence[str]
) -> Rated:
    """Calibrate on all of `samples`, but rate each fold under the fit of the other folds."""
    # Rows that count only because they were changed are all errors, and no sample of the mail.
    drawn_only = [sample for sample in samples if sample.weight] or samples
    examples = list(job.each("Confidence", _examples, pipeline, drawn_only))
    folds = dict(zip((sample.digest for sample in samples), folds_of(samples), strict=True))
    fitted = {
        fold: _fitted(pipeline, compress(examples, (folds[s.digest] != fold for s in drawn_only)))
        for fold in set(folds.values())
    }
    by_digest = {digest: fitted[fold] for digest, fold in folds.items()}
    return rate_samples(job, stage, _fitted(pipeline, examples), samples, names, by_digest)


def folds_of(samples: Sequence[Sample]) -> np.ndarray:
    """Each sample's fold. Writers are dealt out in turn, or else the documents of the only one."""
    names = [sample.hand for sample in samples]
    if len(set(names)) == 1:
        names = [sample.digest for sample in samples]
    order = sorted(set(names), key=drawn)
    return np.array([order.index(name) % _FOLDS for name in names])


def _fitted(pipeline: Pipeline, examples: Iterable[Sequence[Example]]) -> Pipeline:
    manifest = pipeline.pool.manifest
    model = fit_confidence([e for found in examples for e in found], manifest.confidence)
    pool = replace(pipeline.pool, manifest=structs.replace(manifest, confidence=model))
    return replace(pipeline, pool=pool)


def _examples(pipeline: Pipeline, sample: Sample) -> list[Example]:
    item, examples = sample.item(pipeline.rules), []
    try:
        for page in sample.good_pages():
            work = PageWork(pipeline.pool, page)
            placement = pipeline.placement(work)
            reader = pipeline.reader if placement else pipeline.letter_reader
            # Each length of boxed number is asked for alone, so that another may be taken for it.
            groups = [(rule,) for rule in reader.rules] if item.numbers else [reader.rules]
            for asked in (replace(reader, rules=rules) for rules in groups if rules):
                true = [field for field in item.fields if field.name in asked.named]
                names, numbers = sample.values, item.numbers
                examples += examples_on_page(asked, work, placement, true, names, numbers)
    except FieldFilterError:  # rating it will say what is wrong
        return []
    return examples


def _rate(
    shared: tuple[Pipeline, Sequence[str], Mapping[str, Pipeline]], sample: Sample
) -> tuple[list[Rating], str]:
    pipeline, names, by_digest = shared
    pipeline = by_digest.get(sample.digest, pipeline)
    item = sample.item([pipeline.reader.named[name] for name in names])
    try:
        return rate(pipeline, pipeline.pool.ids, names, item, sample.good_pages()), ""
    except FieldFilterError as error:
        return [], str(error)

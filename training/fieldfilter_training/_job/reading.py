"""How well a pool reads the numbers of labelled pages, and its confidence on them."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from fieldfilter._evaluate.truth import TrueField, judge
from fieldfilter._extractor import Extractor
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._io.pages.read import page_at
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.confidence import ConfidenceModel
from fieldfilter._pool.pool import Pool
from fieldfilter._read import rapid
from fieldfilter._types import Progress
from fieldfilter_training._job.confidence import Example, examples_on_page, fit_confidence
from fieldfilter_training._job.rows import PageTask, page_tasks
from fieldfilter_training._job.split import Sample
from fieldfilter_training._workers import Workers

_LEAST_DIGITS = 3  # shorter numbers are seldom fields, and often have no box
_RARE = 0.2  # of the commonest length; nobody would ask for a rarer one, so it is not rated

T = TypeVar("T")
_Shared = tuple[Pool, list[int]]


def _true_fields(numbers: Sequence[Number]) -> list[TrueField]:
    """Each length of number is a field of its own."""
    return [
        TrueField(f"n{len(run)}", run, number.box)
        for number in numbers
        for run in re.findall(rf"\d{{{_LEAST_DIGITS},}}", number.text or "")
    ]


def can_read(pool: Pool, samples: Sequence[Sample]) -> bool:
    """A recognizer of digits alone reads only beside RapidOCR, which may not be there."""
    has_values = any(_true_fields(sample.page.numbers) for sample in samples)
    return has_values and (pool.recognizer.entry.reads_letters or rapid.is_installed())


def field_f1(pool: Pool, samples: Sequence[Sample], workers: Workers, progress: Progress) -> float:
    """The default member's."""
    right, found, true = np.sum(list(_each_page(_counts, pool, samples, workers, progress)), axis=0)
    return float(2 * right / max(found + true, 1))


def labelled_examples(
    pool: Pool, samples: Sequence[Sample], workers: Workers, progress: Progress
) -> list[Example]:
    return [one for page in _each_page(_examples, pool, samples, workers, progress) for one in page]


def fit_to_labels(
    pool: Pool, samples: Sequence[Sample], workers: Workers, progress: Progress
) -> ConfidenceModel:
    """The pool's own model, moved as far as these pages warrant."""
    if not can_read(pool, samples):
        return pool.manifest.confidence
    examples = labelled_examples(pool, samples, workers, progress)
    return fit_confidence(examples, pool.manifest.confidence)


def _each_page(
    job: Callable[[_Shared, PageTask], T],
    pool: Pool,
    samples: Sequence[Sample],
    workers: Workers,
    progress: Progress,
) -> Iterator[T]:
    counts = np.bincount([len(f.value) for s in samples for f in _true_fields(s.page.numbers)])
    lengths = np.flatnonzero(counts >= _RARE * counts.max()).tolist()
    advance = progress("Reading", len(samples))
    with workers.holding((pool, lengths)) as run:
        for done in run(job, page_tasks(samples)):
            advance(1)
            yield done


def _questions(
    shared: _Shared, task: PageTask
) -> Iterator[tuple[Extractor, PageWork, list[TrueField], Sequence[Number]]]:
    """Each length is asked for alone, so that a number of another can be mistaken for it."""
    (pool, lengths), (page, content) = shared, task
    work, true = PageWork(pool, page_at(content, page.index)), _true_fields(page.numbers)
    for length in lengths:
        own = [field for field in true if len(field.value) == length]
        yield Extractor([rf"n{length}=\d{{{length}}}"]), work, own, page.numbers


def _examples(shared: _Shared, task: PageTask) -> list[Example]:
    return [one for question in _questions(shared, task) for one in examples_on_page(*question)]


def _counts(shared: _Shared, task: PageTask) -> np.ndarray:
    counts = np.zeros(3, int)
    for extractor, work, true, numbers in _questions(shared, task):
        right = judge(extractor(work.result(work.pool.manifest.default)), true, (), numbers).right
        counts += right.count(True), len(right) - right.count(None), len(true)
    return counts

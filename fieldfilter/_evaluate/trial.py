"""Put every member into the pipeline on one item, and count what each gets right."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.types import Split
from fieldfilter._documents.verdict import MIN_CONFIDENCE, Thresholds, apply_thresholds
from fieldfilter._evaluate.metrics import FOUND, RIGHT, TRUE
from fieldfilter._evaluate.misses import MISREAD, STAGES, where_lost
from fieldfilter._evaluate.risk import Outcomes
from fieldfilter._evaluate.truth import Item, TrueField, judge
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._io.tables import column_key
from fieldfilter._locate.work import PageWork
from fieldfilter._pipeline import Pipeline, ReadPage
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Field, Page, Region

REGIONS, SECONDS, WORK = range(3)  # the last axis of `Tally.costs`


@dataclass(frozen=True)
class Tally:
    """No pixels: nothing of the page outlives its trial."""

    names: Sequence[str]
    counts: np.ndarray  # (members, fields, 3) right, found and true; of accepted values only
    costs: np.ndarray  # (members, 3)
    lost: np.ndarray  # (members, stages)
    outcomes: Outcomes  # of doubtful values too; a value's group is the index of its page
    other_names: frozenset[str]  # of fields that the pipeline gave, and that were not rated
    records: Sequence[Sequence[PageRecord]]  # for each member, of each page
    split: Split
    pipeline: Pipeline
    item: Item | None = None  # None for feedback

    @property
    def pages(self) -> int:
        return len(self.records[0])


Attempt = ReadPage


@dataclass(frozen=True)
class Trial:
    pipeline: Pipeline
    members: Sequence[str]
    thresholds: Thresholds = field(default_factory=dict)  # for the counts
    default: float = MIN_CONFIDENCE

    @property
    def pool(self) -> Pool:
        return self.pipeline.pool

    @property
    def rules(self) -> Sequence[CompiledRule]:
        return self.pipeline.rules

    def attempts(self, page: Page) -> Iterator[Attempt]:
        """One for each member. They share the page's features and its readings."""
        work = PageWork(self.pool, page)
        return (self.pipeline.read(work, member) for member in self.members)

    def where_lost(self, field: TrueField, attempt: Attempt) -> str:
        if attempt.reading.zones:  # on a known form, no step comes before the reading
            return MISREAD
        reading = None if self.pipeline.custom else attempt.reading
        return where_lost(field, attempt.result, reading)

    def run(
        self,
        pages: Iterable[Page],
        names: Sequence[str],
        true: Sequence[TrueField],
        whole_file: bool = False,
        numbers: Sequence[Number] = (),
    ) -> Tally:
        """With `whole_file`, the truth is about all the pages together: a value counts once."""
        records: list[list[PageRecord]] = [[] for _ in self.members]
        fields: list[list[Field]] = [[] for _ in self.members]
        costs = np.zeros((len(self.members), 3))
        lost = np.zeros((len(self.members), len(STAGES)), int)
        boxed = [field for field in true if field.box]
        for page in pages:
            digest = _digest(page)
            for row, attempt in enumerate(self.attempts(page)):
                reading, regions = attempt.reading, attempt.reading.regions
                records[row].append(replace(attempt.record, digest=digest))
                fields[row] += reading.fields
                costs[row] += len(regions), reading.seconds, sum(map(_reading_work, regions))
                judged = apply_thresholds(reading.fields, self.thresholds, self.default)
                for missed in judge(judged, boxed, self.rules).missed:
                    lost[row, STAGES.index(self.where_lost(missed, attempt))] += 1

        columns = {column_key(name): column for column, name in enumerate(names)}
        counts = np.zeros((len(self.members), len(names), 3), int)
        for wanted in true:
            counts[:, columns[column_key(wanted.name)], TRUE] += 1
        rows, others = [], set()
        for row, found in enumerate(fields):
            judged = apply_thresholds(found, self.thresholds, self.default)
            judgement = judge(found, true, self.rules, numbers, once=whole_file)
            for given, final, right in zip(found, judged, judgement.right, strict=True):
                column = columns.get(column_key(given.name))
                if column is None:
                    others.add(given.name)
                elif right is not None:
                    counts[row, column, FOUND] += final.accepted
                    counts[row, column, RIGHT] += final.accepted and right
                    rows.append((row, column, given.page, given.confidence, right, given.accepted))
        outcomes = Outcomes.of(rows)
        return Tally(
            names,
            counts,
            costs,
            lost,
            outcomes,
            frozenset(others),
            records,
            self.pipeline.settings.split,
            self.pipeline,
        )


def _digest(page: Page) -> bytes:
    """The same for a copy under any name, and in any lossless format."""
    digest = hashlib.sha256(repr(page.image.shape).encode())
    digest.update(page.image.tobytes())
    return digest.digest()


def _reading_work(region: Region) -> float:
    """A line reader's time goes with a crop's length in heights; unlike a clock, this repeats."""
    return 0.5 + max(region.box[2:]) / min(region.box[2:])

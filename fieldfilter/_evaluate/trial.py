"""Put every member into the pipeline on one item, and count what each gets right."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fieldfilter._decode.extractor import result_for
from fieldfilter._documents.collation import DocumentSettings, record_page
from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.splitting import Split
from fieldfilter._evaluate.metrics import FOUND, RIGHT, TRUE
from fieldfilter._evaluate.misses import MISREAD, STAGES, where_lost
from fieldfilter._evaluate.pipelines import is_stock, read_page
from fieldfilter._evaluate.risk import Outcomes
from fieldfilter._evaluate.truth import Item, TrueField, judge
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._io.tables import column_key
from fieldfilter._locate.work import PageWork
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import FilterResult, Page, PageReading, Pipeline, Region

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
    item: Item | None = None  # None for feedback

    @property
    def pages(self) -> int:
        return len(self.records[0])


class Attempt(NamedTuple):
    """One member's work on one page."""

    result: FilterResult
    reading: PageReading
    seconds: float


@dataclass(frozen=True)
class Trial:
    pool: Pool
    members: Sequence[str]
    pipeline: Pipeline
    rules: Sequence[CompiledRule] = ()  # they say how values are compared
    split: Split = None

    def attempts(self, page: Page) -> Iterator[Attempt]:
        """One for each member. They share the page's features and its readings."""
        work, pipeline = PageWork(self.pool, page), self.pipeline
        for member in self.members:
            result = (
                result_for(pipeline, work, member) if is_stock(pipeline) else work.result(member)
            )
            start = time.perf_counter()
            reading = read_page(pipeline, result)
            # What one member has read costs the next no time, so the stock reader keeps count.
            seconds = reading.seconds if is_stock(pipeline) else time.perf_counter() - start
            yield Attempt(result, reading, seconds)

    def where_lost(self, field: TrueField, attempt: Attempt) -> str:
        if attempt.reading.zones:  # on a known form, no step comes before the reading
            return MISREAD
        reading = attempt.reading if is_stock(self.pipeline) else None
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
        costs = np.zeros((len(self.members), 3))
        lost = np.zeros((len(self.members), len(STAGES)), int)
        boxed = [field for field in true if field.box]
        for page in pages:
            record = None
            for row, attempt in enumerate(self.attempts(page)):
                reading, regions = attempt.reading, attempt.reading.regions
                if record is None:  # the members agree on its pixels, and on whether it is blank
                    record = record_page(page, reading, DocumentSettings(self.split))
                    record = replace(record, digest=_digest(page))
                records[row].append(
                    replace(record, fields=reading.fields, form=reading.form, doubts=reading.doubts)
                )
                costs[row] += len(regions), attempt.seconds, sum(map(_reading_work, regions))
                for field in judge(reading.fields, boxed, self.rules).missed:
                    lost[row, STAGES.index(self.where_lost(field, attempt))] += 1

        columns = {column_key(name): column for column, name in enumerate(names)}
        counts = np.zeros((len(self.members), len(names), 3), int)
        for field in true:
            counts[:, columns[column_key(field.name)], TRUE] += 1
        rows, others = [], set()
        for row, own in enumerate(records):
            found = [field for record in own for field in record.fields]
            indices = [record.index for record in own for _ in record.fields]
            judgement = judge(found, true, self.rules, numbers, once=whole_file)
            for given, index, right in zip(found, indices, judgement.right, strict=True):
                column = columns.get(column_key(given.name))
                if column is None:
                    others.add(given.name)
                elif right is not None:
                    counts[row, column, FOUND] += given.accepted
                    counts[row, column, RIGHT] += given.accepted and right
                    rows.append((row, column, index, given.confidence, right, given.accepted))
        outcomes = Outcomes.of(rows)
        return Tally(names, counts, costs, lost, outcomes, frozenset(others), records, self.split)


def _digest(page: Page) -> bytes:
    """The same for a copy under any name, and in any lossless format."""
    digest = hashlib.sha256(repr(page.image.shape).encode())
    digest.update(page.image.tobytes())
    return digest.digest()


def _reading_work(region: Region) -> float:
    """A line reader's time goes with a crop's length in heights; unlike a clock, this repeats."""
    return 0.5 + max(region.box[2:]) / min(region.box[2:])

"""Put every member into the pipeline on one item, sharing all the work that they can share."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fieldfilter._datasets.keyed import column_key
from fieldfilter._errors import FieldFilterError
from fieldfilter._fields.decode import decode
from fieldfilter._fields.extractor import Extractor
from fieldfilter._fields.lines import read_checked
from fieldfilter._fields.syntax import bare
from fieldfilter._pool.pool import Pool
from fieldfilter._regions.decide import decide
from fieldfilter._selection.misses import STAGES, where_lost
from fieldfilter._selection.truth import TrueField, missed
from fieldfilter._types import Box, Field, FilterResult, Page, Pipeline, Reading, Region

REGIONS, SECONDS, WORK = range(3)  # the last axis of `Tally.costs`

OnMiss = Callable[[TrueField, str, FilterResult], None]


@dataclass(frozen=True)
class Tally:
    """Numbers only: nothing of the page outlives its trial."""

    pages: int
    counts: np.ndarray  # (members, fields, 3) right, found, true
    costs: np.ndarray  # (members, 3)
    lost: np.ndarray  # (members, stages)


@dataclass(frozen=True)
class Trial:
    pool: Pool
    members: Sequence[str]
    pipeline: Pipeline

    def run(
        self,
        pages: Iterable[Page],
        names: Sequence[str],
        true: Sequence[TrueField],
        whole_file: bool = False,
        on_miss: OnMiss | None = None,
    ) -> Tally:
        found: list[list[Field]] = [[] for _ in self.members]
        costs = np.zeros((len(self.members), 3))
        lost = np.zeros((len(self.members), len(STAGES)), int)
        count = 0
        for page in pages:
            count += 1
            described = self.pool.describe(page)
            # A subclass may do anything in its call, so only the stock one is taken apart.
            shared = _SharedReadings(self.pipeline) if type(self.pipeline) is Extractor else None
            for row, member in enumerate(self.members):
                result = decide(self.pool, member, described)
                fields, regions, seconds = shared(result) if shared else self._timed(result)
                found[row] += fields
                costs[row] += len(regions), seconds, sum(map(_reading_work, regions))
                readings = shared.readings_of(regions) if shared else None
                for field in missed((field for field in true if field.box), fields):
                    stage = where_lost(field, result, readings)
                    lost[row, STAGES.index(stage)] += 1
                    if on_miss:
                        on_miss(field, stage, result)
        if whole_file:
            found = [list({(f.name, bare(f.value)): f for f in own}.values()) for own in found]
        return Tally(count, np.array([_count(names, true, own) for own in found]), costs, lost)

    def _timed(self, result: FilterResult) -> tuple[list[Field], Sequence[Region], float]:
        start = time.perf_counter()
        given = list(self.pipeline(result))
        seconds = time.perf_counter() - start
        return [_as_field(field) for field in given], result.regions, seconds


class _SharedReadings:
    """Runs an Extractor on many results of one page, and reads no region twice."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._readings: dict[tuple[int, ...], Reading] = {}
        self._fields: dict[tuple[int, ...], list[Field]] = {}
        self._seconds: dict[tuple[int, ...], float] = {}

    def __call__(self, result: FilterResult) -> tuple[list[Field], Sequence[Region], float]:
        regions = self._extractor._worth_reading(result)
        new = [region for region in regions if region._parts not in self._readings]
        start = time.perf_counter()
        readings = read_checked(self._extractor._reader, new)
        pace = (time.perf_counter() - start) / (sum(map(_reading_work, new)) or 1)
        for region, reading in zip(new, readings, strict=True):
            self._readings[region._parts] = reading
            self._fields[region._parts] = decode(region, reading, self._extractor._syntaxes)
            self._seconds[region._parts] = pace * _reading_work(region)
        fields = [field for region in regions for field in self._fields[region._parts]]
        return fields, regions, sum(self._seconds[region._parts] for region in regions)

    def readings_of(self, regions: Iterable[Region]) -> dict[tuple[int, ...], Reading]:
        return {region._parts: self._readings[region._parts] for region in regions}


def _reading_work(region: Region) -> float:
    """A line reader's time goes with a crop's length in heights; unlike a clock, this repeats."""
    return 0.5 + max(region.box[2:]) / min(region.box[2:])


def _as_field(given: object) -> Field:
    name, value = getattr(given, "name", None), getattr(given, "value", None)
    if not isinstance(name, str) or not isinstance(value, str):
        raise FieldFilterError(
            f"the pipeline must give fields with text .name and .value: {given!r}"
        )
    box = getattr(given, "box", None)
    return Field(name, value, None if box is None else Box(*box))


def _count(names: Sequence[str], true: Sequence[TrueField], found: list[Field]) -> np.ndarray:
    wanted, given, left = (
        Counter(column_key(field.name) for field in fields)
        for fields in (true, found, missed(true, found))
    )
    keys = map(column_key, names)
    return np.array([(wanted[key] - left[key], given[key], wanted[key]) for key in keys])

"""Every member's recall, precision and F1 inside a pipeline, on labelled pages."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldfilter._documents.verdict import Thresholds
from fieldfilter._evaluate.counting import READ, field_counts, names_of, uses_members
from fieldfilter._evaluate.metrics import f_measure, interval, precision, recall, resampled_sums
from fieldfilter._evaluate.misses import REFUSED, STAGES
from fieldfilter._evaluate.rating import REGIONS, SECONDS, Rating, rate_all
from fieldfilter._evaluate.thresholds import OperatingPoint
from fieldfilter._evaluate.truth import read_truth
from fieldfilter._extractor import as_pipeline
from fieldfilter._locate.work import NO_FILTER
from fieldfilter._pool.pool import Pool, PoolPath
from fieldfilter._rules.compiled import CompiledRule, parse_fields
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import UserPipeline

log = logging.getLogger("fieldfilter")

Data = str | os.PathLike[str]


@dataclass(frozen=True)
class Scores:
    recall: float
    precision: float
    f1: float
    intervals: Mapping[str, tuple[float, float]]  # 95%, for each of the three
    right: int
    found: int
    true: int


@dataclass(frozen=True)
class MemberScores(Scores):
    member: str
    fields: Mapping[str, Scores]
    regions_per_page: float
    reader_seconds_per_page: float
    lost: Mapping[str, int]  # missed fields by the step that lost them; empty without boxes


@dataclass(frozen=True)
class Evaluation:
    """A sequence of each member's scores, which can be indexed by a member's id too."""

    members: Sequence[MemberScores]
    pages: int
    errors: Sequence[str]  # about the pages that are left out, for every member alike

    def __iter__(self) -> Iterator[MemberScores]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, key: int | str) -> MemberScores:
        return {row.member: row for row in self}[key] if isinstance(key, str) else self.members[key]


def evaluate(
    data: Data | Iterable[Data],
    pipeline: UserPipeline | None = None,
    *,
    pool: PoolPath = None,
    truth: Data | None = None,
    fields: Iterable[str | FieldRule | CompiledRule] | None = None,
    no_filter: bool = False,
) -> Evaluation:
    """Rate every member of `pool` by the fields that `pipeline` gets out of its results.

    `data` is COCO-labelled, or holds scans whose values are in the keyed table `truth`. `fields`
    says which numbers are true fields when `pipeline` is not an `Extractor`, and builds one when
    it is None. `no_filter` adds a row that accepts every component. A value under its field's
    `min_confidence`, which is 0.9 unless it is set, counts as not found.
    """
    sources = [data] if isinstance(data, str | os.PathLike) else list(data)
    rules = None if fields is None else parse_fields(fields)
    ready = as_pipeline(Pool.load(pool), pipeline, rules)
    labels = read_truth(sources, None if truth is None else Path(truth), rules or ready.rules)
    ratings, errors = rate_all(ready, ready.pool.ids + [NO_FILTER] * no_filter, labels)
    for error in errors:
        log.warning("%s", error)
    return summarise(ratings, ready.thresholds, errors)


def summarise(
    ratings: Sequence[Rating], thresholds: Thresholds, errors: Sequence[str] = ()
) -> Evaluation:
    pages, names = sum(len(rating.pages) for rating in ratings), names_of(ratings)
    costs = np.sum([rating.costs for rating in ratings], axis=0) / pages
    lost = np.sum([rating.lost for rating in ratings], axis=0)
    has_boxes = any(true.box for r in ratings for item in r.items for true in item.fields)
    rows = []
    for row, member in enumerate(ratings[0].members):
        if not row or uses_members(ratings):
            points = [OperatingPoint(row, thresholds)] * len(ratings)
            counts = field_counts(ratings, points)[..., :READ]
            totals, resampled = counts.sum(axis=0), resampled_sums(counts)
            overall = _scores(totals.sum(axis=0), resampled.sum(axis=1))
            fields = {name: _scores(totals[n], resampled[:, n]) for n, name in enumerate(names)}
        stages = dict(zip(STAGES, lost[row].tolist(), strict=True))
        stages[REFUSED] += max(0, overall.true - overall.right - sum(stages.values()))  # doubtful
        rows.append(
            MemberScores(
                **vars(overall),
                member=member,
                fields=fields,
                regions_per_page=float(costs[row, REGIONS]),
                reader_seconds_per_page=float(costs[row, SECONDS]),
                lost=stages if has_boxes else {},
            )
        )
    return Evaluation(rows, pages, list(errors))


def _scores(counts: np.ndarray, resampled: np.ndarray) -> Scores:
    right, found, true = counts.tolist()
    values = float(recall(counts)), float(precision(counts)), float(f_measure(counts))
    intervals = {
        "recall": interval(values[0], recall(resampled), true),
        "precision": interval(values[1], precision(resampled), found),
        "f1": interval(values[2], f_measure(resampled), (true + found) / 2),
    }
    return Scores(*values, intervals, right, found, true)

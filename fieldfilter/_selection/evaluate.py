"""Every member's recall, precision and F1 inside a pipeline, on labelled pages."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._fields.extractor import Extractor
from fieldfilter._fields.syntax import parse_fields
from fieldfilter._pages.read import page_at, read_pages
from fieldfilter._pool.pool import Pool, PoolPath
from fieldfilter._regions.decide import NO_FILTER
from fieldfilter._selection.metrics import f_measure, interval, precision, recall, resampled_sums
from fieldfilter._selection.misses import STAGES
from fieldfilter._selection.policy import Candidates
from fieldfilter._selection.trial import REGIONS, SECONDS, WORK, Tally, Trial
from fieldfilter._selection.truth import Item, Truth, read_truth
from fieldfilter._types import Page, Pipeline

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
    pipeline: Pipeline | None = None,
    *,
    pool: PoolPath = None,
    truth: Data | None = None,
    fields: Iterable[str] | None = None,
    no_filter: bool = False,
) -> Evaluation:
    """Rate every member of `pool` by the fields that `pipeline` gets out of its results.

    `data` is COCO-labelled, or holds scans whose values are in the keyed CSV `truth`. `fields`
    says which numbers are true fields when `pipeline` is not an `Extractor`, and builds one when
    it is None. `no_filter` adds a row that accepts every component.
    """
    sources = [data] if isinstance(data, str | os.PathLike) else list(data)
    trial, labels = prepare(Pool.load(pool), sources, truth, pipeline, fields, no_filter)
    tallies, errors = run_trials(trial, labels, labels.items)
    for error in errors:
        log.warning("%s", error)
    return summarise(trial, labels, tallies, errors)


def prepare(
    pool: Pool,
    data: Sequence[Data],
    table: Data | None,
    pipeline: Pipeline | None,
    fields: Iterable[str] | None,
    no_filter: bool = False,
) -> tuple[Trial, Truth]:
    """Check everything that can be checked before the long work."""
    syntaxes = None
    if pipeline is None:
        pipeline = Extractor(fields)
    elif fields is not None:
        syntaxes = parse_fields(fields)
    if syntaxes is None and isinstance(pipeline, Extractor):
        syntaxes = pipeline._syntaxes
    truth = read_truth(data, None if table is None else Path(table), syntaxes)
    if not any(item.fields for item in truth.items):
        raise FieldFilterError(
            f"{table or ', '.join(map(str, data))}: no true value for {', '.join(truth.names)}; "
            "do the labels have text, and is it these fields that they hold?"
        )
    return Trial(pool, pool.ids + [NO_FILTER] * no_filter, pipeline), truth


def run_trials(trial: Trial, truth: Truth, items: Iterable[Item]) -> tuple[list[Tally], list[str]]:
    """`items` are the truth's, passed through whatever shows progress or stops early."""
    tallies, errors = [], list(truth.errors)
    for item in items:
        try:
            tallies.append(trial.run(pages_of(item), truth.names, item.fields, item.index is None))
        except Exception as error:  # the user's pipeline may raise anything
            cause = describe(error)
            errors.append(cause if cause.startswith(str(item.path)) else f"{item.path}: {cause}")
    if not tallies:
        raise FieldFilterError("no page could be rated: " + "; ".join(errors[-1:]))
    return tallies, errors


def pages_of(item: Item) -> Iterable[Page]:
    return read_pages(item.path) if item.index is None else [page_at(item.path, item.index)]


def candidates(pool: Pool, tallies: Sequence[Tally] = ()) -> Candidates:
    rates = np.array([member.expected for member in pool.manifest.members])
    known = Candidates(pool.ids, rates, pool.manifest.digit_share)
    if not tallies:
        return known
    return known._replace(
        counts=np.sum([tally.counts.sum(axis=1) for tally in tallies], axis=0)[: len(rates)],
        work=np.sum([tally.costs[:, WORK] for tally in tallies], axis=0)[: len(rates)],
    )


def summarise(trial: Trial, truth: Truth, tallies: list[Tally], errors: list[str]) -> Evaluation:
    pages = sum(tally.pages for tally in tallies)
    counts = np.array([tally.counts for tally in tallies])
    totals, resampled = counts.sum(axis=0), resampled_sums(counts)
    costs = np.sum([tally.costs for tally in tallies], axis=0) / pages
    lost = np.sum([tally.lost for tally in tallies], axis=0)
    has_boxes = any(field.box for item in truth.items for field in item.fields)
    rows = [
        MemberScores(
            **vars(_scores(totals[row].sum(axis=0), resampled[:, row].sum(axis=1))),
            member=member,
            fields={
                name: _scores(totals[row, column], resampled[:, row, column])
                for column, name in enumerate(truth.names)
            },
            regions_per_page=float(costs[row, REGIONS]),
            reader_seconds_per_page=float(costs[row, SECONDS]),
            lost=dict(zip(STAGES, lost[row].tolist(), strict=True)) if has_boxes else {},
        )
        for row, member in enumerate(trial.members)
    ]
    return Evaluation(rows, pages, errors)


def _scores(counts: np.ndarray, resampled: np.ndarray) -> Scores:
    right, found, true = counts.tolist()
    values = float(recall(counts)), float(precision(counts)), float(f_measure(counts))
    intervals = {
        "recall": interval(values[0], recall(resampled), true),
        "precision": interval(values[1], precision(resampled), found),
        "f1": interval(values[2], f_measure(resampled), (true + found) / 2),
    }
    return Scores(*values, intervals, right, found, true)

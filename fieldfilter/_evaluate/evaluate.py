"""Every member's recall, precision and F1 inside a pipeline, on labelled pages."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fieldfilter._documents.verdict import Thresholds
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._evaluate.groups import originals, page_groups
from fieldfilter._evaluate.metrics import (
    TRUE,
    f_measure,
    interval,
    precision,
    recall,
    resampled_sums,
)
from fieldfilter._evaluate.misses import STAGES
from fieldfilter._evaluate.policy import Candidates
from fieldfilter._evaluate.risk import Outcomes
from fieldfilter._evaluate.thresholds import LOWEST, ThresholdProblem
from fieldfilter._evaluate.trial import REGIONS, SECONDS, WORK, Tally, Trial
from fieldfilter._evaluate.truth import Item, Truth, read_truth
from fieldfilter._extractor import as_pipeline
from fieldfilter._io.pages.read import page_at, read_pages
from fieldfilter._locate.work import NO_FILTER
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool, PoolPath
from fieldfilter._rules.compiled import CompiledRule, parse_fields
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Page, UserPipeline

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

    `data` is COCO-labelled, or holds scans whose values are in the keyed CSV `truth`. `fields`
    says which numbers are true fields when `pipeline` is not an `Extractor`, and builds one when
    it is None. `no_filter` adds a row that accepts every component.
    """
    sources = [data] if isinstance(data, str | os.PathLike) else list(data)
    fields = None if fields is None else parse_fields(fields)
    ready = as_pipeline(Pool.load(pool), pipeline, fields)
    trial, labels = prepare(ready, sources, truth, fields, no_filter)
    tallies, errors = run_trials(trial, labels, labels.items)
    for error in errors:
        log.warning("%s", error)
    return summarise(trial, labels, tallies, errors)


def prepare(
    pipeline: Pipeline,
    data: Sequence[Data],
    table: Data | None,
    fields: Iterable[str | FieldRule | CompiledRule] | None = None,
    no_filter: bool = False,
) -> tuple[Trial, Truth]:
    """Check everything that can be checked before the long work."""
    rules = parse_fields(fields) if fields else pipeline.rules or None
    truth = read_truth(data, None if table is None else Path(table), rules)
    if not any(item.fields for item in truth.items):
        raise FieldFilterError(
            f"{table or ', '.join(map(str, data))}: no true value for {', '.join(truth.names)}; "
            "do the labels have text, and is it these fields that they hold?"
        )
    members = pipeline.pool.ids + [NO_FILTER] * no_filter
    return Trial(pipeline, members, pipeline.thresholds), truth


def for_rating(trial: Trial, max_error: float | None, thresholds: Thresholds) -> Trial:
    """Where thresholds are to be chosen, those in use must hide nothing."""
    if max_error is None:
        return replace(trial, thresholds=thresholds)
    return replace(trial, thresholds={}, default=LOWEST)


def run_trials(trial: Trial, truth: Truth, items: Iterable[Item]) -> tuple[list[Tally], list[str]]:
    """`items` are the truth's, passed through whatever shows progress or stops early."""
    tallies, errors = [], list(truth.errors)
    for item in items:
        try:
            whole_file = item.index is None
            tally = trial.run(pages_of(item), truth.names, item.fields, whole_file, item.numbers)
            tallies.append(replace(tally, item=item))
        except Exception as error:  # the user's pipeline may raise anything
            cause = describe(error)
            errors.append(cause if cause.startswith(str(item.path)) else f"{item.path}: {cause}")
    if not tallies:
        raise FieldFilterError("no page could be rated: " + "; ".join(errors[-1:]))
    return tallies, errors


def pages_of(item: Item) -> Iterable[Page]:
    indices = item.pages if item.index is None else (item.index,)
    return (page_at(item.path, index) for index in indices) if indices else read_pages(item.path)


def candidates(pool: Pool, tallies: Sequence[Tally] = ()) -> Candidates:
    rates = np.array([member.expected for member in pool.manifest.members])
    known = Candidates(pool.ids, rates, pool.manifest.digit_share)
    if not tallies:
        return known
    problem = problem_of(tallies, len(rates))
    if all(record.form for tally in tallies for record in tally.records[0]):
        # Known forms are read without a member, so they give no ground to leave the default.
        problem = problem._replace(work=1.0 * (np.array(pool.ids) != pool.manifest.default))
    return known._replace(
        counts=np.sum([tally.counts.sum(axis=1) for tally in tallies], axis=0)[: len(rates)],
        work=problem.work,
        problem=problem,
    )


def problem_of(tallies: Sequence[Tally], members: int) -> ThresholdProblem:
    """The outcomes of the first so many members, in their groups. Copies count once."""
    names = list(dict.fromkeys(name for tally in tallies for name in tally.names))
    groups, places, parts = page_groups(tallies), originals(tallies), []
    for place in places:
        own = tallies[place].outcomes
        group = np.array([groups[place][page] for page in own.group.tolist()], np.int32)
        columns = np.array([names.index(name) for name in tallies[place].names])
        parts.append(own._replace(field=columns[own.field], group=group))
    outcomes = Outcomes.joined(parts)
    work = np.sum([tally.costs[:members, WORK] for tally in tallies], axis=0)
    pages = sum(tallies[place].pages for place in places)
    return ThresholdProblem(outcomes.where(outcomes.member < members), names, work, pages)


def keyed_counts(tallies: Sequence[Tally], names: Sequence[str]) -> np.ndarray:
    """How many true values each field has."""
    true = np.zeros(len(names), int)
    for tally in tallies:
        true[[names.index(name) for name in tally.names]] += tally.counts[0, :, TRUE]
    return true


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

"""Work out, aside from serving, what a config asks for."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from fieldfilter._config.config import Config, reader_mark
from fieldfilter._config.policy import Policy
from fieldfilter._documents.verdict import MIN_CONFIDENCE
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.choosing import candidates, check_grounds
from fieldfilter._evaluate.policy import Choice, choose
from fieldfilter._evaluate.rating import Rating, rate_all
from fieldfilter._evaluate.statements import percent
from fieldfilter._evaluate.thresholds import untested_threshold
from fieldfilter._evaluate.truth import read_truth
from fieldfilter._live.active import Active
from fieldfilter._live.preparation import checksum, pipeline_for
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._types import UserPipeline

log = logging.getLogger("fieldfilter")


@dataclass(frozen=True)
class Plan:
    active: Active  # loaded, verified and warm
    config: Config
    ratings: Sequence[Rating] = field(default=(), repr=False)  # of the [context]

    def rates_as(self, other: "Plan") -> bool:
        """Whether a page's ratings mean the same under both. A list's upkeep hardly moves them."""
        mine, theirs = (
            (
                plan.active.pool.fingerprint,
                plan.active.declared,
                [plan.active.checksums[image] for image in plan.config.images],
            )
            for plan in (self, other)
        )
        return mine == theirs


def make_plan(
    path: Path,
    config: Config,
    given: UserPipeline | None,
    threads: int = 1,
    serving: Active | None = None,
    still_wanted: Callable[[], bool] = lambda: True,
    pool_unchanged: bool = False,
) -> Plan:
    """`path` is the config's, for messages. `given` is the user's own pipeline, if any."""
    policy = config.policy
    try:
        pool = serving.pool if serving else None
        if pool is None or not pool_unchanged:
            pool = Pool.load(config.pool, threads, reuse=pool)
        checksums = {file: checksum(file) for file in config.files}  # before they are loaded
        pipeline = pipeline_for(config, pool, given, serving, checksums)
        thresholds = starting_thresholds(config, pipeline)
        has_pages = policy.needs_pages and config.context.data
        ratings = _rate(pipeline, config, still_wanted) if has_pages else []
        if policy == Policy():
            choice = Choice(pool.manifest.default, "the pool's default")
        elif ratings or not policy.needs_pages:
            policy = replace(policy, member=policy.member and pool.resolve(policy.member))
            choice = choose(policy, candidates(pool, ratings, thresholds))
        else:
            choice = _until_feedback(policy, pool, serving)
        pool.warm(choice.id)
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from error
    thresholds |= choice.thresholds or {}
    default = untested_threshold(policy.max_error) if policy.max_error else MIN_CONFIDENCE
    active = Active(pipeline, choice.id, choice.reason, thresholds, default, checksums)
    return Plan(active, config, ratings)


def starting_thresholds(config: Config, pipeline: Pipeline) -> dict[str, float]:
    """Those that hold until pages show better ones."""
    thresholds, pool = pipeline.thresholds, pipeline.pool
    lax = [
        rule.name for rule in config.fields or () if thresholds.get(rule.name, 1) < MIN_CONFIDENCE
    ]
    is_stale = reader_mark(pool) not in (None, config.thresholds_for)
    if lax and (is_stale or config.policy.member not in (None, *pool.ids)):
        log.warning(
            "the thresholds of %s were chosen for an earlier release's reader, so %g serves in "
            "their place; run `fieldfilter learn` or `fieldfilter select --max-error` again",
            *(", ".join(lax), MIN_CONFIDENCE),
        )
        thresholds |= dict.fromkeys(lax, MIN_CONFIDENCE)
    if config.policy.max_error is None:
        return thresholds
    untested = untested_threshold(config.policy.max_error)
    return {rule.name: untested for rule in pipeline.rules} | thresholds


def _rate(pipeline: Pipeline, config: Config, still_wanted: Callable[[], bool]) -> list[Rating]:
    truth = read_truth(config.context.data, config.context.truth, pipeline.rules)
    items = takewhile(lambda _: still_wanted(), truth.items)
    ratings, errors = rate_all(pipeline, pipeline.pool.ids, truth, items=items)
    for error in errors:
        log.warning("%s", error)
    check_grounds(truth, ratings)
    return ratings


def _until_feedback(policy: Policy, pool: Pool, serving: Active | None) -> Choice:
    if policy.max_error is None:
        until = f"until feedback shows a better {policy.metric}"
    else:
        until = f"until feedback shows what holds an error of {percent(policy.max_error)}"
    if serving and serving.member in pool.ids:
        return Choice(serving.member, f"kept {until}")
    return Choice(pool.manifest.default, f"the pool's default, {until}")

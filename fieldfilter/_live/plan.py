"""Work out, aside from serving, what a config asks for."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from fieldfilter._config.config import Config
from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.evaluate import (
    candidates,
    for_rating,
    prepare,
    run_trials,
)
from fieldfilter._evaluate.grounds import check_grounds
from fieldfilter._evaluate.pipelines import is_stock, rules_of, thresholds_of
from fieldfilter._evaluate.policy import Choice, Policy
from fieldfilter._evaluate.thresholds import percent, untested_threshold
from fieldfilter._evaluate.trial import Tally, Trial
from fieldfilter._live.active import Active, Declared
from fieldfilter._live.preparation import checksum, pipeline_for
from fieldfilter._pool.pool import Pool
from fieldfilter._types import Pipeline

log = logging.getLogger("fieldfilter")


@dataclass(frozen=True)
class Plan:
    active: Active  # loaded, verified and warm
    config: Config
    trial: Trial | None  # rates feedback, under a policy that learns from it
    tallies: Sequence[Tally] = field(default=(), repr=False)

    def rates_as(self, other: "Plan") -> bool:
        """Whether a page's ratings mean the same under both. A list's upkeep hardly moves them."""
        mine, theirs = (
            (
                plan.active.pool.fingerprint,
                plan.active.declared,
                [plan.active.checksums[image] for image in plan.config.images],
                plan.config.policy.max_error is None and plan.active.thresholds,
            )
            for plan in (self, other)
        )
        return mine == theirs


def make_plan(
    path: Path,
    config: Config,
    pipeline: Pipeline | None,
    threads: int = 1,
    serving: Active | None = None,
    still_wanted: Callable[[], bool] = lambda: True,
    pool_unchanged: bool = False,
) -> Plan:
    """`path` is the config's, for messages. `pipeline` is the user's own, if any."""
    policy = config.policy
    try:
        old = serving.pool if serving else None
        if old is None or not pool_unchanged:
            old = Pool.load(config.pool, threads, reuse=old)
        pool = old
        checksums = {file: checksum(file) for file in config.files}  # before they are loaded
        pipeline = pipeline_for(config, pipeline, serving, checksums)
        trial, tallies = None, []
        if pipeline is not None and policy.needs_pages:
            ready = for_rating(pipeline, policy.max_error, starting_thresholds(config, pipeline))
            trial = Trial(pool, pool.ids, ready, rules_of(pipeline), config.documents.split)
            if config.context.data:
                tallies = _rate(trial, config, still_wanted)
        if policy == Policy():
            choice = Choice(pool.manifest.default, "the pool's default")
        elif tallies or not policy.needs_pages:
            choice = policy.choose(candidates(pool, tallies))
        else:
            choice = _until_feedback(policy, pool, serving)
        pool.warm(choice.id)
        active = Active(
            pool,
            choice.id,
            choice.reason,
            pipeline,
            Declared(
                tuple(replace(rule, min_confidence=None) for rule in config.fields or ()),
                config.forms,
                config.second_opinion,
            ),
            checksums,
            starting_thresholds(config, pipeline) | dict(choice.thresholds or {}),
            None if policy.max_error is None else untested_threshold(policy.max_error),
            config.documents,
        )
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from error
    return Plan(active, config, trial, tallies)


def starting_thresholds(config: Config, pipeline: Pipeline | None) -> dict[str, float]:
    """Those that hold until pages show better ones."""
    rules = [compiled.rule for compiled in rules_of(pipeline)]
    if not is_stock(pipeline):
        rules += config.fields or ()
    if config.policy.max_error is None:
        return thresholds_of(rules)
    untested = untested_threshold(config.policy.max_error)
    return {rule.name: untested for rule in rules} | thresholds_of(rules)


def _rate(trial: Trial, config: Config, still_wanted: Callable[[], bool]) -> list[Tally]:
    context = config.context
    fields = trial.rules or config.fields
    trial, truth = prepare(
        trial.pool, context.data, context.truth, trial.pipeline, fields, split=trial.split
    )
    tallies, errors = run_trials(trial, truth, takewhile(lambda _: still_wanted(), truth.items))
    for error in errors:
        log.warning("%s", error)
    check_grounds(truth, tallies)
    return tallies


def _until_feedback(policy: Policy, pool: Pool, serving: Active | None) -> Choice:
    if policy.max_error is None:
        until = f"until feedback shows a better {policy.metric}"
    else:
        until = f"until feedback shows what holds an error of {percent(policy.max_error)}"
    if serving and serving.member in pool.ids:
        return Choice(serving.member, f"kept {until}")
    return Choice(pool.manifest.default, f"the pool's default, {until}")

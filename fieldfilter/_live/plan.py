"""Work out, aside from serving, what a config asks for; and what it takes over in a swap."""

import logging
from collections.abc import Callable
from dataclasses import replace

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
from fieldfilter._live.feedback import FED_BACK
from fieldfilter._live.preparation import checksum, pipeline_for
from fieldfilter._live.window import with_fitting_thresholds
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool, pool_root
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import UserPipeline

log = logging.getLogger("fieldfilter")


def load_active(
    config: Config,
    given: UserPipeline | None = None,
    threads: int = 1,
    serving: Active | None = None,
    is_wanted: Callable[[], bool] = lambda: True,
) -> Active:
    """Loaded, verified and warm. `given` is the user's pipeline; `serving` lends what it can."""
    policy = config.policy
    try:
        pool = Pool.load(config.pool, threads, reuse=serving.pool if serving else None)
        checksums = {file: checksum(file) for file in config.files}  # before they are loaded
        lender, known = (serving.pipeline, serving.checksums) if serving else (None, {})
        unchanged = [file for file in checksums if checksums[file] == known.get(file)]
        pipeline = pipeline_for(config, pool, given, lender, unchanged)
        thresholds = starting_thresholds(config, pipeline)
        has_pages = policy.needs_pages and config.context.data
        ratings = _rate(pipeline, config, is_wanted) if has_pages else []
        if policy.member is not None:
            choice = Choice(pool.resolve(policy.member), "chosen by name")
        elif policy.chooses and (ratings or not policy.needs_pages):
            choice = choose(policy, candidates(pool, ratings, thresholds))
        else:
            until = f", {_until_feedback(policy)}" if policy.needs_pages else ""
            choice = Choice(pool.manifest.default, f"the pool's default{until}")
        pool.warm(choice.id)
    except FieldFilterError as error:
        if config.path is None:
            raise
        raise FieldFilterError(f"{config.path}: {error}") from error
    thresholds |= choice.thresholds or {}
    window = tuple(ratings[-config.context.window :])
    return Active(config, pipeline, choice.id, choice.reason, thresholds, checksums, window)


def taking_over(new: Active, old: Active, is_held: bool) -> Active:
    """`new`, with what still stands of all that `activate` and feedback have made of `old`."""
    policy, planned = new.config.policy, new
    if is_held:
        new = replace(new, member=old.member, reason=old.reason)
    elif policy.needs_pages and not new.window and old.member in new.pool.ids:
        new = replace(new, member=old.member, reason=f"kept {_until_feedback(policy)}")
    new.pool.warm(new.member)
    fed_back = [r for r in old.window if r.item.path == FED_BACK] if new.rates_as(old) else []
    if not fed_back and new.member == planned.member:
        return new  # any thresholds are from all of the data, which may be more than the window
    asked = [(a.member, a.config.policy, a.pipeline.thresholds) for a in (old, new)]
    if fed_back and policy.max_error and asked[0] == asked[1]:
        new = replace(new, thresholds=old.thresholds)
    window = (*new.window, *fed_back)[-new.config.context.window :]
    return with_fitting_thresholds(replace(new, window=window))


def starting_thresholds(config: Config, pipeline: Pipeline) -> dict[str, float]:
    """Those that hold until pages show better ones."""
    max_error, names = config.policy.max_error, [rule.name for rule in pipeline.rules]
    untested = dict.fromkeys(names, untested_threshold(max_error)) if max_error else {}
    raised = {rule.name: MIN_CONFIDENCE for rule in raised_rules(config, pipeline.pool)}
    return untested | pipeline.thresholds | raised


def raised_rules(config: Config, pool: Pool) -> list[FieldRule]:
    """The rules whose low thresholds were chosen for an earlier release's reader, made safe."""
    is_shipped = pool.path == pool_root(None).resolve()
    is_retired = is_shipped and config.policy.member not in (None, *pool.ids)
    if not is_retired and reader_mark(pool) in (None, config.thresholds_for):
        return []
    stated = (rule for rule in config.fields or () if rule.min_confidence is not None)
    lax = [rule for rule in stated if (rule.min_confidence or 0) < MIN_CONFIDENCE]
    if lax:
        log.warning(
            "the thresholds of %s were chosen for an earlier release's reader, so %g serves in "
            "their place; run `fieldfilter learn` or `fieldfilter select --max-error` again",
            *(", ".join(rule.name for rule in lax), MIN_CONFIDENCE),
        )
    return [replace(rule, min_confidence=MIN_CONFIDENCE) for rule in lax]


def _rate(pipeline: Pipeline, config: Config, is_wanted: Callable[[], bool]) -> list[Rating]:
    def advance(_: int) -> None:
        if not is_wanted():
            raise FieldFilterError("it has changed again")

    truth = read_truth(config.context.data, config.context.truth, pipeline.rules)
    ratings, errors = rate_all(pipeline, pipeline.pool.ids, truth, lambda *_: advance)
    for error in errors:
        log.warning("%s", error)
    check_grounds(truth, ratings)
    return ratings


def _until_feedback(policy: Policy) -> str:
    if policy.max_error is None:
        return f"until feedback shows a better {policy.metric}"
    return f"until feedback shows what holds an error of {percent(policy.max_error)}"

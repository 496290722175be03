"""Work out, aside from serving, what a config asks for."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from fieldfilter._errors import FieldFilterError
from fieldfilter._fields.extractor import Extractor
from fieldfilter._live.config import Config, parse_config
from fieldfilter._pool.pool import Pool
from fieldfilter._selection.evaluate import candidates, prepare, run_trials
from fieldfilter._selection.policy import Choice
from fieldfilter._selection.trial import Tally
from fieldfilter._types import Pipeline

log = logging.getLogger("fieldfilter")


@dataclass(frozen=True)
class Active:
    """Replaced as a whole, so that a page never sees half of a swap."""

    pool: Pool
    member: str
    reason: str


@dataclass(frozen=True)
class Plan:
    active: Active  # loaded, verified and warm
    config: Config
    pipeline: Pipeline | None  # under a metric policy
    tallies: Sequence[Tally] = field(default=(), repr=False)


def make_plan(
    path: Path,
    content: bytes,
    pipeline: Pipeline | None,
    threads: int = 1,
    serving: Active | None = None,
    still_wanted: Callable[[], bool] = lambda: True,
    pool_unchanged: bool = False,
) -> Plan:
    config = parse_config(path, content)
    policy, context = config.policy, config.context
    try:
        old = serving.pool if serving else None
        pool = old if old and pool_unchanged else Pool.load(config.pool, threads, reuse=old)
        tallies: list[Tally] = []
        if policy.metric is None:
            pipeline = None
        elif pipeline is None:
            pipeline = Extractor(context.fields)
        if pipeline is not None and context.data:
            fields = None if isinstance(pipeline, Extractor) else context.fields
            trial, truth = prepare(pool, context.data, context.truth, pipeline, fields)
            items = takewhile(lambda _: still_wanted(), truth.items)
            tallies, errors = run_trials(trial, truth, items)
            for error in errors:
                log.warning("%s", error)
        if policy.metric is None or tallies:
            choice = policy.choose(candidates(pool, tallies))
        elif serving and serving.member in pool.ids:
            choice = Choice(serving.member, f"kept until feedback shows a better {policy.metric}")
        else:
            reason = f"the pool's default, until feedback shows a better {policy.metric}"
            choice = Choice(pool.manifest.default, reason)
        pool.warm(choice.id)
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from error
    return Plan(Active(pool, *choice), config, pipeline, tallies)

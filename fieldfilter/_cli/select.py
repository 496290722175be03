"""The command `select`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

from fieldfilter._cli.findings import draw_misses, worst_errors
from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.overrides import extractor_for, with_field_flags
from fieldfilter._cli.results import print_json, print_results
from fieldfilter._cli.terminal import DONE, FAILED, NamedCallable, complain, progress_bars
from fieldfilter._config.config import Config, Context, read_config
from fieldfilter._config.edit import with_member
from fieldfilter._config.policy import Policy
from fieldfilter._config.schema import TABLES
from fieldfilter._documents.verdict import Thresholds
from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._evaluate.choosing import Selection, candidates, check_grounds, select
from fieldfilter._evaluate.policy import Choice, choose
from fieldfilter._evaluate.rating import rate_all
from fieldfilter._evaluate.truth import Truth, read_truth
from fieldfilter._io.files import write_atomically
from fieldfilter._live.plan import raised_rules, starting_thresholds
from fieldfilter._live.preparation import pipeline_for
from fieldfilter._locate.work import NO_FILTER
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._report.html import pool_report
from fieldfilter._report.verdicts import review_summary
from fieldfilter._rules.rule import FieldRule

_NEED_PAGES = "field", "reader", "pipeline", "second_opinion", "no_filter"


def run(options: Namespace) -> int:
    config, pool, raised = _request(options)
    pipeline, truth = _set_up(options, config, pool) if config.context.data else (None, None)
    scans = (item.path for item in truth.items) if truth else ()
    outputs = Outputs([config.context.truth, *config.files, *scans])
    edited = partial(_edited_config, options, config, raised, pipeline)

    # What cannot be written fails before the long work.
    edited(pool.manifest.default, starting_thresholds(config, pipeline) if pipeline else {})
    if options.html:
        outputs.check_report(options.html)

    selection, choice, failure, summary = None, None, None, None
    if pipeline and truth:
        with redirect_stdout(sys.stderr):  # the user's code may print
            selection = _selection(options, config, pipeline, truth)
            failure = selection.failure
            choice = None if failure else Choice(selection.member, selection.reason)
    else:
        try:
            choice = choose(config.policy, candidates(pool))
        except FieldFilterError as error:
            failure = error
    content = edited(choice.id, selection.thresholds if selection else {}) if choice else b""
    if choice and options.write:
        write_atomically(options.write, content)

    with redirect_stdout(sys.stderr):
        if selection and pipeline and options.misses:
            draw_misses(selection, pipeline, options.misses, outputs)
        if selection and pipeline and options.html:
            summary = review_summary(selection, worst_errors(selection, pipeline), failure)
    if options.html:
        evaluation = selection.evaluation if selection else None
        chosen = choice.id if choice else None
        uses_members = not selection or selection.uses_members
        report = pool_report(pool, evaluation, chosen, summary, uses_members=uses_members)
        outputs.write_report(options.html, report)
    if options.json:
        print_json(pool, selection, choice, content.decode())
    else:
        print_results(pool, selection, choice, content.decode(), options.write)
    if failure:
        raise failure
    return FAILED if selection and selection.evaluation.errors else DONE


def _selection(options: Namespace, config: Config, pipeline: Pipeline, truth: Truth) -> Selection:
    pool, policy = pipeline.pool, config.policy
    members = [*pool.ids, NO_FILTER] if options.no_filter else pool.ids
    with progress_bars() as progress:
        ratings, errors = rate_all(pipeline, members, truth, progress)
    for error in errors:
        complain(error)
    chosen = select(ratings, pool, policy, starting_thresholds(config, pipeline), errors)
    if chosen.failure:  # nothing is written, so the figures are of the thresholds that stay
        kept = select(ratings, pool, Policy(metric="f1"), pipeline.thresholds, errors)
        return replace(kept, failure=chosen.failure, more_documents=chosen.more_documents)
    try:
        if options.write and policy.needs_pages:
            check_grounds(truth, ratings)
    except FieldFilterError as error:
        return replace(chosen, failure=error)
    return chosen


def _edited_config(
    options: Namespace,
    config: Config,
    raised: Sequence[FieldRule],
    pipeline: Pipeline | None,
    member: str,
    thresholds: Thresholds,
) -> bytes:
    """What --write writes. Without the `raised` rules, a new pin would revive stale ones."""
    target, rated = options.write or options.config, config if pipeline else None
    if pipeline and config.policy.max_error is not None:
        rules = [replace(r.rule, min_confidence=thresholds[r.name]) for r in pipeline.rules]
        return with_member(target, member, config.pool, [*raised, *rules], rated, pipeline.pool)
    is_copy = options.config not in (None, target) and not options.field
    copied = config.fields if is_copy else None
    return with_member(target, member, config.pool, copied or raised, rated)


def _request(options: Namespace) -> tuple[Config, Pool, list[FieldRule]]:
    """The flags, and behind them --config; or else the pool and fields of the file to write.

    With it come its pool, and the rules whose thresholds had to be raised.
    """
    flags = {key: vars(options).get(key) for key in TABLES["select"]}
    policy = Policy.parse(flags, default_metric=True)
    if options.pipeline and (options.reader or options.second_opinion):
        raise UsageError("--pipeline takes the place of --reader and --second-opinion")
    has_target = options.write and options.write.exists()
    config = target = read_config(options.write, needs_policy=False) if has_target else Config()
    if options.config:
        config = read_config(options.config, needs_policy=set(flags.values()) == {None})
        policy = config.policy if config.policy.chooses else policy
    else:
        config = replace(config, context=Context(config.context.fields))
    config = replace(config, pool=options.pool or config.pool or target.pool)
    pool = Pool.load(config.pool)
    raised = {rule.name: rule for rule in raised_rules(config, pool)}

    context = config.context
    if options.data:
        context = replace(context, data=tuple(map(Path, options.data)), truth=None)
    context = replace(context, truth=options.truth or context.truth)
    if not context.data:
        if policy.needs_pages or options.truth or options.misses:
            raise UsageError(
                "name the labelled pages to rate the members on, or use a policy that needs none: "
                "--min-tpr, or --cost-miss with --cost-false-accept"
            )
        for idle in filter(vars(options).get, _NEED_PAGES):
            complain(f"--{idle.replace('_', '-')} has no effect without labelled pages")
    config = replace(
        config,
        policy=policy,
        context=context,
        fields=config.fields and tuple(raised.get(rule.name, rule) for rule in config.fields),
        second_opinion=config.second_opinion or options.second_opinion,
    )
    fields = options.field if context.data else None
    return with_field_flags(config, fields), pool, list(raised.values())


def _set_up(options: Namespace, config: Config, pool: Pool) -> tuple[Pipeline, Truth]:
    context, max_error = config.context, config.policy.max_error
    if options.pipeline:
        given = NamedCallable(options.pipeline).target
    else:
        given = extractor_for(options, config)
    pipeline = pipeline_for(config, pool, given)
    if max_error is not None and not pipeline.rules:
        raise UsageError("--max-error writes a table per field: name the pipeline's with --field")
    truth = read_truth(context.data, context.truth, pipeline.rules)
    for name in pipeline.reader.named:
        if max_error and name not in truth.names:
            complain(f"{context.truth} has no column {name!r}, so its threshold is untested")
    return pipeline, truth

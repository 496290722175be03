"""The command `select`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from fieldfilter._cli.fields import extractor_for, read_config, with_field_flags
from fieldfilter._cli.findings import draw_misses, worst_errors
from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.results import print_json, print_results
from fieldfilter._cli.terminal import DONE, FAILED, NamedCallable, complain, progress_bars
from fieldfilter._config.config import Config, Context, named_pool
from fieldfilter._config.edit import with_member
from fieldfilter._config.policy import POLICY_KEYS, Policy
from fieldfilter._documents.verdict import Thresholds
from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._evaluate.choosing import candidates, check_grounds, select
from fieldfilter._evaluate.policy import Choice, choose
from fieldfilter._evaluate.rating import rate_all
from fieldfilter._evaluate.truth import Truth, read_truth
from fieldfilter._io.files import write_atomically
from fieldfilter._live.plan import starting_thresholds
from fieldfilter._live.preparation import pipeline_for
from fieldfilter._locate.work import NO_FILTER
from fieldfilter._pipeline import Pipeline
from fieldfilter._pool.pool import Pool
from fieldfilter._report.html import pool_report
from fieldfilter._report.verdicts import review_summary

_NEED_PAGES = "field", "reader", "pipeline", "second_opinion", "no_filter"


def run(options: Namespace) -> int:
    config = _request(options)
    policy, pool = config.policy, Pool.load(config.pool)
    pipeline, truth = _set_up(options, config, pool) if config.context.data else (None, None)
    scans = (item.path for item in truth.items) if truth else ()
    outputs = Outputs([config.context.truth, *config.files, *scans])

    # What cannot be written fails before the long work.
    thresholds = starting_thresholds(config, pipeline) if pipeline else {}
    _edited_config(options, config, pipeline, pool.manifest.default, thresholds)
    if options.html:
        outputs.check_report(options.html)

    selection, choice, failure, content = None, None, None, b""
    if pipeline and truth:
        members = pool.ids + [NO_FILTER] * options.no_filter
        with progress_bars() as progress, redirect_stdout(sys.stderr):
            ratings, errors = rate_all(pipeline, members, truth, progress)
        for error in errors:
            complain(error)
        selection = select(ratings, pool, policy, thresholds, errors)
        if selection.failure:  # nothing is written, so the figures are of the thresholds that stay
            kept = select(ratings, pool, Policy(metric="f1"), pipeline.thresholds, errors)
            more = selection.more_documents
            selection = replace(kept, failure=selection.failure, more_documents=more)
    try:
        if selection and selection.failure:
            raise selection.failure
        if selection and truth and options.write and policy.needs_pages:
            check_grounds(truth, selection.ratings)
        if selection:
            choice, thresholds = (
                Choice(selection.member, selection.reason),
                {**selection.thresholds},
            )
        else:
            choice = choose(policy, candidates(pool))
    except FieldFilterError as error:
        failure = error
    if choice:
        content = _edited_config(options, config, pipeline, choice.id, thresholds)
        if options.write:
            write_atomically(options.write, content)

    with redirect_stdout(sys.stderr):
        if selection and pipeline and options.misses:
            draw_misses(selection, pipeline, options.misses, outputs)
        if options.html:
            worst = worst_errors(selection, pipeline) if selection and pipeline else []
            report = pool_report(
                pool,
                selection.evaluation if selection else None,
                choice.id if choice else None,
                review_summary(selection, worst, failure) if selection else None,
                uses_members=not selection or selection.uses_members,
            )
            outputs.write_report(options.html, report)
    if options.json:
        print_json(pool, selection, choice, content.decode())
    else:
        print_results(pool, selection, choice, content.decode(), options.write)
    if failure:
        raise failure
    return FAILED if selection and selection.evaluation.errors else DONE


def _edited_config(
    options: Namespace, config: Config, pipeline: Pipeline | None, member: str, chosen: Thresholds
) -> bytes:
    """What --write writes."""
    target = options.write or options.config
    if pipeline and config.policy.max_error is not None:
        rules = [replace(r.rule, min_confidence=chosen[r.name]) for r in pipeline.rules]
        return with_member(target, member, config.pool, rules, config, chosen_for=pipeline.pool)
    copied = config.fields if options.config not in (None, target) and not options.field else None
    return with_member(target, member, config.pool, copied or (), config if pipeline else None)


def _request(options: Namespace) -> Config:
    """The flags, and behind them --config; or else the pool and fields of the file to write."""
    flags = {
        key: value for key in POLICY_KEYS if (value := getattr(options, key, None)) is not None
    }
    policy = Policy.parse(flags, default_metric=True)
    if options.pipeline and (options.reader or options.second_opinion):
        raise UsageError("--pipeline takes the place of --reader and --second-opinion")
    config = Config(None, policy, Context())
    if path := options.config:
        config = read_config(path, needs_policy=not flags)
        if config.policy != Policy(member=config.policy.member):  # a pin is no way to choose
            policy = config.policy
    elif options.write and options.write.exists():
        config = read_config(options.write, needs_policy=False)
        config = replace(config, context=Context(config.context.fields))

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
    pool = options.pool or config.pool or (named_pool(options.write) if options.write else None)
    config = replace(config, pool=pool, policy=policy, context=context)
    if options.second_opinion:
        config = replace(config, second_opinion=True)
    fields = options.field if context.data else None
    return with_field_flags(config, options.config or options.write, fields)


def _set_up(options: Namespace, config: Config, pool: Pool) -> tuple[Pipeline, Truth]:
    context, max_error = config.context, config.policy.max_error
    if options.pipeline:
        given = NamedCallable(options.pipeline).target
    else:
        given = extractor_for(options, context.fields)
    pipeline = pipeline_for(config, pool, given)
    if max_error is not None and not pipeline.rules:
        raise UsageError("--max-error writes a table per field: name the pipeline's with --field")
    truth = read_truth(context.data, context.truth, pipeline.rules)
    for name in (
        rule.name for rule in pipeline.rules if max_error and rule.name not in truth.names
    ):
        complain(f"{context.truth} has no column {name!r}, so its threshold is untested")
    return pipeline, truth

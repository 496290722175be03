"""The command `select`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from fieldfilter._cli.fields import extractor_for, read_config, with_field_flags
from fieldfilter._cli.findings import draw_misses, worst_errors
from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.results import Results, print_results
from fieldfilter._cli.terminal import DONE, FAILED, NamedCallable, complain, progress_bars
from fieldfilter._config.config import Config, Context, named_pool
from fieldfilter._config.edit import with_member
from fieldfilter._config.policy import POLICY_KEYS, Policy
from fieldfilter._documents.verdict import Thresholds
from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._evaluate.choosing import Selection, select
from fieldfilter._evaluate.evaluate import candidates, prepare
from fieldfilter._evaluate.grounds import check_grounds
from fieldfilter._evaluate.policy import choose
from fieldfilter._evaluate.trial import Trial
from fieldfilter._evaluate.truth import Truth
from fieldfilter._io.files import write_atomically
from fieldfilter._live.plan import starting_thresholds
from fieldfilter._live.preparation import pipeline_for
from fieldfilter._pool.pool import Pool
from fieldfilter._report.html import pool_report
from fieldfilter._report.verdicts import review_summary

_NEED_PAGES = "field", "reader", "pipeline", "second_opinion", "no_filter"


def run(options: Namespace) -> int:
    config = _request(options)
    policy, pool = config.policy, Pool.load(config.pool)
    trial, truth = _set_up(options, config, pool) if config.context.data else (None, None)
    scans = (item.path for item in truth.items) if truth else ()
    outputs = Outputs([config.context.truth, *config.files, *scans])

    # What cannot be written fails before the long work.
    thresholds = starting_thresholds(config, trial.pipeline) if trial else {}
    _edited_config(options, config, trial, pool.manifest.default, thresholds)
    if options.html:
        outputs.check_report(options.html)

    results, selection, failure = Results(pool), None, None
    if trial and truth:
        with progress_bars() as progress, redirect_stdout(sys.stderr):
            selection = select(trial, truth, policy, thresholds, progress)
        results.evaluation, results.more_documents = selection.evaluation, selection.more_documents
        for error in selection.evaluation.errors:
            complain(error)
    try:
        if selection and truth:
            _check(selection, truth, options.write is not None and policy.needs_pages)
            results.member, results.reason = selection.member, selection.reason
            results.acceptance, thresholds = selection.acceptance, dict(selection.thresholds)
        else:
            results.member, results.reason, _ = choose(policy, candidates(pool))
    except FieldFilterError as error:
        failure = error
        if selection and (copies := selection.acceptance.copies):
            complain(f"{copies} pages are copies of others, and count once")
    else:
        results.config = _edited_config(options, config, trial, results.member, thresholds)
        if options.write:
            write_atomically(options.write, results.config)

    summary = None
    with redirect_stdout(sys.stderr):
        if selection and options.misses:
            draw_misses(selection, options.misses, outputs)
        if selection and options.html:
            summary = review_summary(selection, worst_errors(selection), failure)
    if options.html:
        report = pool_report(pool, results.evaluation, results.member, summary)
        outputs.write_report(options.html, report)
    print_results(results, options.json, options.write)
    if failure:
        raise failure
    return FAILED if results.evaluation and results.evaluation.errors else DONE


def _check(selection: Selection, truth: Truth, takes_effect: bool) -> None:
    if selection.failure:
        raise selection.failure
    if takes_effect:
        check_grounds(truth, selection.tallies)


def _edited_config(
    options: Namespace, config: Config, trial: Trial | None, member: str, thresholds: Thresholds
) -> bytes:
    """What --write writes."""
    target = options.write or options.config
    rules = config.fields if options.config not in (None, target) and not options.field else None
    if trial and config.policy.max_error is not None:
        rated = (compiled.rule for compiled in trial.rules)
        rules = tuple(replace(rule, min_confidence=thresholds.get(rule.name)) for rule in rated)
        return with_member(target, member, config.pool, rules, config, chosen_for=trial.pool)
    return with_member(target, member, config.pool, rules or (), config if trial else None)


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


def _set_up(options: Namespace, config: Config, pool: Pool) -> tuple[Trial, Truth]:
    context, max_error = config.context, config.policy.max_error
    if options.pipeline:
        own = NamedCallable(options.pipeline).target
    else:
        own = extractor_for(options, context.fields)
    pipeline = pipeline_for(config, pool, own)
    if max_error is not None and not pipeline.rules:
        raise UsageError("--max-error writes a table per field: name the pipeline's with --field")
    trial, truth = prepare(pipeline, context.data, context.truth, no_filter=options.no_filter)
    for name in (rule.name for rule in trial.rules if rule.name not in truth.names):
        if max_error is not None:
            complain(f"{context.truth} has no column {name!r}, so its threshold is untested")
    return trial, truth

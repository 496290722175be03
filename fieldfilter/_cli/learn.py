"""The command `learn`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from fieldfilter._cli.findings import worst_errors
from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.terminal import (
    DONE,
    FAILED,
    NOT_PUBLISHED,
    complain,
    print_table,
    progress_bars,
    usable_cpus,
)
from fieldfilter._errors import UsageError, needs_extra
from fieldfilter._pool.versions import learnt_folder
from fieldfilter._report.html import pool_report
from fieldfilter._report.verdicts import review_summary
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._rules.rule import FieldRule


def run(options: Namespace) -> int:
    with needs_extra("train", "`learn`"):
        from fieldfilter_training._learn.inputs import read_inputs
        from fieldfilter_training._learn.job import learn

    config, outputs = options.config, Outputs([options.truth, options.config])
    if options.html:
        outputs.check_report(options.html)
    ask = partial(_ask_country, config)
    inputs = read_inputs(options.paths, options.truth, config, options.max_error, ask)
    with progress_bars(or_lines=True) as progress, redirect_stdout(sys.stderr):
        learnt = learn(inputs, options.jobs or usable_cpus(), options.scheduler, progress)
    for error in learnt.errors:
        complain(error)
    for part in (report := learnt.report()):
        print(part) if isinstance(part, str) else print_table(part)
    print(f"Wrote {config}. {learnt_folder(config)} has its pool, and copies of the scans.")
    if options.html:
        seen, pipeline = learnt.selection, learnt.after.pipeline
        summary = review_summary(seen, worst_errors(seen, pipeline))
        page = pool_report(
            pipeline.pool, seen.evaluation, seen.member, summary, learnt.config.forms, report,
            seen.uses_members,
        )  # fmt: skip
        outputs.write_report(options.html, page)
    if learnt.errors:
        return FAILED
    return NOT_PUBLISHED if learnt.tuning.is_worse and not learnt.forms else DONE


def _ask_country(config: Path, name: str, kind: str) -> str:
    question = f"The column {name!r} holds {kind}s, which each country writes in its own way."
    while sys.stdin and sys.stdin.isatty():
        print(f"{question} Which country (such as FR or US)? ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline()):
            break
        try:
            parse_fields(FieldRule(name, kind=kind, countries=[answer.strip().upper()]))
            return answer.strip().upper()
        except UsageError as error:
            complain(str(error))
    raise UsageError(
        f"{question} Run this in a terminal to be asked; or give {config} a table for each field, "
        f'such as [fields.{name}] with kind = "{kind}" and countries = ["FR"]'
    )

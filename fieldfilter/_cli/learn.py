"""The command `learn`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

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
from fieldfilter._report.html import pool_report
from fieldfilter._report.verdicts import review_summary
from fieldfilter._rules.compiled import parse_fields
from fieldfilter._rules.rule import FieldRule

if TYPE_CHECKING:
    from fieldfilter_training._learn.outcome import Learnt


def run(options: Namespace) -> int:
    with needs_extra("train", "`learn`"):
        from fieldfilter_training._learn.inputs import Request, read_inputs
        from fieldfilter_training._learn.job import learn

    jobs = options.jobs or usable_cpus()
    request = Request(options.paths, options.truth, options.config, options.max_error, jobs)
    outputs = Outputs([options.truth, options.config])
    if options.html:
        outputs.check_report(options.html)
    inputs = read_inputs(request, lambda name, kind: _ask_country(options.config, name, kind))

    with progress_bars(or_lines=True) as progress, redirect_stdout(sys.stderr):
        learnt = learn(request, inputs, progress)
    for error in learnt.errors:
        complain(error)
    print(*learnt.findings(), sep="\n")
    print_table(learnt.field_rows())
    print(*learnt.verdict(), sep="\n")
    print(f"Wrote {options.config}. {request.folder} has its pool, and copies of the scans.")
    if options.html:
        outputs.write_report(options.html, _report(learnt))
    if learnt.errors:
        return FAILED
    return NOT_PUBLISHED if learnt.turned_down and not learnt.forms else DONE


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


def _report(learnt: "Learnt") -> bytes:
    after = learnt.after
    findings = [*learnt.findings(), learnt.field_rows(), *learnt.verdict()]
    forms = [*learnt.inputs.forms, *(one.form for one in learnt.forms)]
    summary = review_summary(after, worst_errors(after))
    return pool_report(learnt.pool, after.evaluation, after.member, summary, forms, findings)

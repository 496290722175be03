"""The command `select`."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from fieldfilter._cli.terminal import (
    DONE,
    FAILED,
    NamedCallable,
    complain,
    print_table,
    progress_bars,
)
from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._fields.extractor import Extractor
from fieldfilter._files import safe_name, unique_stems, write_atomically
from fieldfilter._live.config import named_pool
from fieldfilter._live.config_edit import with_member
from fieldfilter._pool.pool import Pool
from fieldfilter._report.html import pool_report
from fieldfilter._report.overlay import draw_miss, encode_png
from fieldfilter._report.tables import context_rows, field_rows, member_rows
from fieldfilter._selection.evaluate import (
    Evaluation,
    candidates,
    pages_of,
    prepare,
    run_trials,
    summarise,
)
from fieldfilter._selection.policy import POLICY_KEYS, Policy
from fieldfilter._selection.trial import Tally, Trial
from fieldfilter._selection.truth import Item, TrueField, Truth
from fieldfilter._types import FilterResult


def run(options: Namespace) -> int:
    policy = Policy.parse({k: getattr(options, k, None) for k in POLICY_KEYS}, default_metric=True)
    _check_usage(options, policy)
    pool = Pool.load(options.pool or (named_pool(options.write) if options.write else None))
    config_for = partial(with_member, options.write, pool=options.pool)
    config_for(pool.manifest.default)  # a config that cannot be updated fails before the long work

    evaluation = None
    tallies: list[Tally] = []
    if options.data:
        trial, truth = _prepare(options, pool)
        with progress_bars() as progress, redirect_stdout(sys.stderr):
            advance = progress("Pages", len(truth.items))
            tallies, errors = run_trials(trial, truth, _counted(truth.items, advance))
        evaluation = summarise(trial, truth, tallies, errors)
        for error in errors:
            complain(error)
    try:
        member, reason = policy.choose(candidates(pool, tallies))
    except FieldFilterError:
        _print(options, pool, evaluation, None, None, None)
        raise

    config = config_for(member)
    if options.write:
        write_atomically(options.write, config)
    if options.html:
        write_atomically(options.html, pool_report(pool, evaluation, member))
    if options.misses:
        with redirect_stdout(sys.stderr):
            _draw_misses(replace(trial, members=[member]), truth, options.misses)
    _print(options, pool, evaluation, member, reason, config.decode())
    return FAILED if evaluation and evaluation.errors else DONE


def _check_usage(options: Namespace, policy: Policy) -> None:
    if options.pipeline and options.reader:
        raise UsageError("--pipeline takes the place of --reader; give one of them")
    if not options.data and (policy.metric or options.truth or options.misses):
        raise UsageError(
            "name the labelled pages to rate the members on, or use a policy that needs none: "
            "--min-tpr, or --cost-miss with --cost-false-accept"
        )
    if options.misses and options.truth:
        raise UsageError("--misses needs COCO labels: keyed values have no boxes")


def _prepare(options: Namespace, pool: Pool) -> tuple[Trial, Truth]:
    if options.pipeline:
        pipeline = NamedCallable(options.pipeline).target
    else:
        pipeline = Extractor(options.field, options.reader and NamedCallable(options.reader))
    return prepare(pool, options.data, options.truth, pipeline, options.field, options.no_filter)


def _counted(items: Sequence[Item], advance: Callable[[int], None]) -> Iterator[Item]:
    for item in items:
        yield item
        advance(1)


def _draw_misses(trial: Trial, truth: Truth, folder: Path) -> None:
    def save(stem: str, field: TrueField, stage: str, result: FilterResult) -> None:
        place = "-".join(str(round(value)) for value in (field.box or ())[:2])
        name = f"{stage}-{stem}-{safe_name(field.name)[:20]}-{place}.png"
        write_atomically(folder / name, encode_png(draw_miss(field, result)))

    stems = unique_stems(item.path for item in truth.items)
    for item, stem in zip(truth.items, stems, strict=True):
        try:
            trial.run(pages_of(item), truth.names, item.fields, on_miss=partial(save, stem))
        except Exception as error:  # the user's pipeline may raise anything
            complain(f"{item.path}: its misses are not drawn: {error}")


def _print(
    options: Namespace,
    pool: Pool,
    evaluation: Evaluation | None,
    member: str | None,
    reason: str | None,
    config: str | None,
) -> None:
    if options.json:
        rated = {row.member: asdict(row) for row in evaluation or ()}
        rates = {m.id: {"tpr": m.tpr, "fpr": m.fpr} for m in pool.manifest.members}
        result = {
            "pool": pool.fingerprint,
            "member": member,
            "reason": reason,
            "config": config,
            "pages": evaluation.pages if evaluation else 0,
            "errors": list(evaluation.errors) if evaluation else [],
            "members": [{"id": i} | rates.get(i, {}) | rated.get(i, {}) for i in rates | rated],
        }
        print(json.dumps(result, indent=1))
        return
    if evaluation:
        print(f"On {evaluation.pages} pages, with 95% intervals; regions and time are per page.\n")
    print_table(context_rows(pool, evaluation, member) if evaluation else member_rows(pool))
    if member is None:
        return
    print(f"\n{member}: {reason}\n")
    if evaluation:
        print_table(field_rows(evaluation[member]))
        if lost := evaluation[member].lost:
            print(
                "\nMissed:",
                ", ".join(f"{n} {stage.replace('_', ' ')}" for stage, n in lost.items()),
            )
        print()
    print(f"Wrote {options.write}:" if options.write else "With --write CONFIG, this is written:")
    print(f"\n{config}", end="")

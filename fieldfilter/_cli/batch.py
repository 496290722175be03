"""The commands `filter` and `extract`."""

import json
import sys
from argparse import Namespace
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from fieldfilter._cli.fields import extractor_for, read_config, with_field_flags
from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.terminal import DONE, FAILED, complain, progress_bars, usable_cpus
from fieldfilter._cli.workers import Died, run_in_order
from fieldfilter._errors import FieldFilterError, UsageError, describe
from fieldfilter._files import unique_stems
from fieldfilter._live.active import Active
from fieldfilter._live.plan import make_plan
from fieldfilter._pages.read import BadPage, each_page, find_scans
from fieldfilter._report.overlay import draw_overlay, encode_png, field_crop
from fieldfilter._report.queue import Entry, Row, as_csv, check_names
from fieldfilter._types import Field, FilterResult, Page

_PLACES = 6  # of a probability: thresholds go as near to 1 as that


def run_filter(options: Namespace) -> int:
    _check_usage(options)
    if options.config:
        active = make_plan(options.config, read_config(options.config), None).active
    else:
        active = Active.load(options.pool, options.member)
    return _run(options, active, extracts=False, table=None)


def run_extract(options: Namespace) -> int:
    _check_usage(options)
    if options.config:
        active = _configured(options)
    else:
        extractor = extractor_for(options, options.field)
        active = replace(Active.load(options.pool, options.member), pipeline=extractor)
    if options.min_confidence is not None:
        thresholds = {rule.name: options.min_confidence for rule in active.rules}
        active = replace(active, thresholds=thresholds)
    return _run(options, active, extracts=True, table=options.table)


def _check_usage(options: Namespace) -> None:
    if options.config and (options.pool or options.member):
        raise UsageError("--config names the pool and the member; leave out --pool and --member")


def _configured(options: Namespace) -> Active:
    path, written = options.config, read_config(options.config)
    config = with_field_flags(written, path, options.field)
    extractor = extractor_for(options, config.context.fields)
    if config.policy.max_error is not None:
        if not config.context.data and options.min_confidence is None:
            complain(f"{path}: max_error has no [context] data, so the thresholds are untested")
    elif options.field and not options.reader:
        # The member is rated on the config's own fields, which are those that its data has.
        rated = make_plan(path, written, extractor_for(options, written.context.fields)).active
        return replace(rated, pipeline=extractor, thresholds={})
    return make_plan(path, config, extractor).active


@dataclass(frozen=True)
class _Line:
    index: int
    text: str
    entries: list[Entry]


class _Unwritable(NamedTuple):
    cause: str


@dataclass(frozen=True)
class _Job:
    active: Active
    extracts: bool
    jsonl: bool
    overlays: Path | None
    crops: Path | None
    shows_ink: bool  # of doubtful fields, in a workbook
    outputs: Outputs

    def __call__(self, task: tuple[str, str]) -> Iterator[_Line | BadPage | _Unwritable]:
        path, stem = task
        for page in each_page(path):
            if not isinstance(page, Page):
                yield page
                continue
            try:
                result = self.active.filter(page)
                fields = self.active.extract(result) if self.extracts else None
            except Exception as error:  # the user's reader may raise anything
                cause = describe(error).removeprefix(str(BadPage(path, page.index, "")))
                yield BadPage(path, page.index, cause)
                continue
            text = json.dumps(_record(result, fields)) if self.jsonl else _summary(result, fields)
            entries = [
                Entry(f, field_crop(result, f) if self.shows_ink and not f.accepted else None)
                for f in fields or ()
            ]
            yield _Line(page.index, text, entries)
            try:
                self._save_images(f"{stem}-p{page.index}", result, fields or [])
            except FieldFilterError as error:
                yield _Unwritable(str(error))

    def _save_images(self, name: str, result: FilterResult, fields: list[Field]) -> None:
        write = self.outputs.write_picture
        if self.overlays:
            write(self.overlays / f"{name}.png", encode_png(draw_overlay(result, fields)))
        if self.crops:
            for number, region in enumerate(result.regions):
                write(self.crops / f"{name}-r{number:03}.png", encode_png(region.image))


def _run(options: Namespace, active: Active, extracts: bool, table: Path | None) -> int:
    scans = list(find_scans(options.paths, skip=filter(None, (options.overlay, options.crops))))
    if not scans:
        raise FieldFilterError(f"no scans in {', '.join(options.paths)}")
    truth = read_config(options.config).context.truth if options.config else None
    outputs, rules = Outputs([*scans, truth]), active.rules if extracts else []
    if table:
        check_names(rules)
        outputs.check_table(table)
    workbook = table is not None and table.suffix.lower() == ".xlsx"
    job = _Job(active, extracts, options.jsonl, options.overlay, options.crops, workbook, outputs)
    fork_safe = not (extracts and options.reader)  # a user's engine may have started threads

    status, rows = DONE, []
    with closing(_documents(job, scans, options.jobs or usable_cpus(), fork_safe)) as documents:
        for row in documents:
            if row.failures:
                status = FAILED
            elif not options.jsonl:
                for rule in filter(row.lacks, rules):
                    print(f"  {rule.name}  is missing: review", flush=True)
            if table:
                rows.append(row)
    if table and workbook:
        from fieldfilter._report.workbook import as_workbook  # openpyxl is slow to load

        outputs.write_table(table, as_workbook(rows, rules))
    elif table:
        outputs.write_table(table, as_csv(rows, rules))
    return status


def _documents(
    job: _Job, scans: list[str], jobs: int, fork_safe: bool
) -> Generator[Row, None, None]:
    """Print each page as it comes, and give each file's row once it is whole."""
    tasks = list(zip(scans, unique_stems(scans), strict=True))
    with (
        closing(run_in_order(job, tasks, jobs, fork_safe)) as results,
        progress_bars(len(tasks) > 1 and not sys.stdout.isatty()) as progress,
    ):
        advance = progress("Scans", len(tasks))
        for (path, _), own in groupby(results, key=itemgetter(0)):
            row, next_page = Row(path), 0
            advance(1)
            for _, result in own:
                if isinstance(result, _Unwritable):
                    raise FieldFilterError(result.cause)  # later pages would fail alike
                if isinstance(result, Died):
                    result = BadPage(path, next_page, result.cause)
                next_page = result.index + 1
                if isinstance(result, _Line):
                    print(result.text, flush=True)
                    row.entries += result.entries
                    continue
                row.failures.append(f"page {result.index}: " * bool(result.index) + result.cause)
                complain(str(result))
                if job.jsonl:
                    record = {"image": path, "page": result.index, "error": result.cause}
                    print(json.dumps(record), flush=True)
            yield row


def _field_record(field: Field) -> dict[str, Any]:
    return {
        "name": field.name,
        "value": field.value,
        "box": field.box,
        "confidence": _rounded(field.confidence),
        "accepted": field.accepted,
        "alternatives": {value: _rounded(p) for value, p in field.alternatives.items()},
        "handwritten": field.handwritten,
    }


def _rounded(probability: float) -> float:
    return round(probability, _PLACES)


def _record(result: FilterResult, fields: list[Field] | None) -> dict[str, Any]:
    page = result.page
    record = {
        "image": page.source,
        "page": page.index,
        "width": page.width,
        "height": page.height,
        "rotation": result.rotation,
        "member": result.member,
        "pool": result.pool,
    }
    if fields is not None:
        return record | {"fields": [_field_record(field) for field in fields]}
    return record | {
        "components": [
            # Significant digits, not places: rounding must never move a score across 0.
            {"box": c.box, "score": float(f"{c.score:.6g}"), "accepted": c.accepted}
            for c in result.components
        ],
        "regions": [{"box": region.box} for region in result.regions],
    }


def _summary(result: FilterResult, fields: list[Field] | None) -> str:
    page = result.page
    title = page.source if not page.index else f"{page.source}, page {page.index}"
    turned = f" (turned by {result.rotation}°)" if result.rotation else ""
    if fields is not None:
        lines = [
            f"\n  {f.name}  {f.value}  (confidence {f.confidence:.2f})"
            + ": review" * (not f.accepted)
            for f in fields
        ]
        return f"{title}{turned}:{''.join(lines) or ' no fields'}"
    accepted = sum(component.accepted for component in result.components)
    return (
        f"{title}{turned}: {accepted} of {len(result.components)} components accepted, "
        f"in {len(result.regions)} regions, by {result.member}"
    )

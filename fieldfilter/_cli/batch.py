"""The commands `filter` and `extract`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from fieldfilter._cli.fields import extractor_for, read_config, with_field_flags, with_pool_flag
from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.page_job import PageJob, PageOutput, Unwritable
from fieldfilter._cli.records import Record, verdict_summary
from fieldfilter._cli.table import ReviewTable
from fieldfilter._cli.terminal import (
    DONE,
    FAILED,
    complain,
    progress_bars,
    unwinding_on_signals,
    usable_cpus,
)
from fieldfilter._cli.workers import Died, run_in_order
from fieldfilter._config.config import Config
from fieldfilter._documents.collation import DocumentSettings, collate, values_to_check
from fieldfilter._documents.document import PageRecord
from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._io.files import unique_stems
from fieldfilter._io.pages.read import BadPage, find_scans
from fieldfilter._live.active import Active
from fieldfilter._live.plan import make_plan
from fieldfilter._live.preparation import pipeline_for
from fieldfilter._report.queue import QueuedDocument, check_names
from fieldfilter._types import Doubt, Field


def run_filter(options: Namespace) -> int:
    if config := _config(options):
        active = replace(
            make_plan(options.config, config, None).active, documents=DocumentSettings()
        )
    else:
        active = Active.load(options.pool, options.member)
    return _run(options, config, active, extracts=False, table_path=None)


def run_extract(options: Namespace) -> int:
    if config := _config(options):
        active = _configured(options, config)
    else:
        extractor = extractor_for(options, options.field)
        active = replace(Active.load(options.pool, options.member), pipeline=extractor)
    if options.min_confidence is not None:
        thresholds = {rule.name: options.min_confidence for rule in active.rules}
        active = replace(active, thresholds=thresholds)
    flags = {key: value for key in ("split", "audit") if (value := vars(options)[key]) is not None}
    active = replace(active, documents=replace(active.documents, **flags))
    return _run(options, config, active, extracts=True, table_path=options.table)


def _config(options: Namespace) -> Config | None:
    if not options.config:
        return None
    if options.member:
        raise UsageError("--config names the member; leave out --member")
    return with_pool_flag(read_config(options.config), options.config, options.pool)


def _configured(options: Namespace, written: Config) -> Active:
    path = options.config
    written = replace(written, second_opinion=written.second_opinion and not options.reader)
    config = with_field_flags(written, path, options.field)
    extractor = extractor_for(options, config.context.fields)
    if config.policy.max_error is not None:
        if not config.context.data and options.min_confidence is None:
            complain(f"{path}: max_error has no [context] data, so the thresholds are untested")
    elif options.field and not options.reader:
        # The member is rated on the config's own fields, which are those that its data has.
        rated = make_plan(path, written, extractor_for(options, written.context.fields)).active
        return replace(rated, pipeline=pipeline_for(config, extractor), thresholds={})
    return make_plan(path, config, extractor).active


def _run(
    options: Namespace,
    config: Config | None,
    active: Active,
    extracts: bool,
    table_path: Path | None,
) -> int:
    pictures = filter(None, (options.overlay, options.crops))
    scans = list(find_scans(options.paths, skip=pictures, other_mail=True))
    if not scans:
        raise FieldFilterError(f"no scans in {', '.join(options.paths)}")
    outputs = Outputs([*scans, *([config.context.truth, *config.files] if config else [])])
    table = None
    if table_path:
        check_names(active.rules, is_split=active.documents.split is not None)
        table = ReviewTable(table_path, active.rules, outputs)
    shows_ink = table is not None and table.is_workbook
    job = PageJob(
        active, extracts, options.jsonl, options.overlay, options.crops, shows_ink, outputs
    )
    tasks = list(zip(scans, unique_stems(scans), strict=True))
    fork_safe = not (extracts and options.reader)  # a user's engine may have started threads
    results = run_in_order(job, tasks, options.jobs or usable_cpus(), fork_safe)

    status = DONE
    with (
        unwinding_on_signals(),
        table or nullcontext(),
        closing(results),
        progress_bars(len(tasks) > 1 and not sys.stdout.isatty()) as progress,
    ):
        advance = progress("Scans", len(tasks))
        for (path, _), own in groupby(results, key=itemgetter(0)):
            advance(1)
            file = _FileOutput(job, path, table)
            file.write(map(itemgetter(1), own))
            status = FAILED if file.has_failed else status
    return status


class _FileOutput:
    """Prints each page of a file as it comes, and queues each document once it is whole."""

    def __init__(self, job: PageJob, path: str, table: ReviewTable | None) -> None:
        self._job, self._path, self._table = job, path, table
        self._document = 0  # the number of the one in hand
        self._crops: dict[Field | Doubt, bytes] = {}
        self.has_failed = False

    def write(self, results: Iterable[object]) -> None:
        job = self._job
        rules, settings = job.active.rules if job.extracts else [], job.active.documents
        for document in collate(self._path, self._pages(results), rules, settings):
            if self._table:
                wanted = set(values_to_check(document, rules))
                crops = {
                    k: c for k, c in self._crops.items() if isinstance(k, Doubt) or k in wanted
                }
                self._table.queue.append(QueuedDocument(document, crops))
            verdict = verdict_summary(document, self._document, settings.split is not None)
            if verdict and job.extracts and not job.jsonl:
                print(verdict, flush=True)
            self._document += 1
            self._crops.clear()

    def _pages(self, results: Iterable[object]) -> Iterator[PageRecord]:
        next_page = 0
        for result in results:
            if isinstance(result, Unwritable):
                raise FieldFilterError(result.cause)  # later pages would fail alike
            if isinstance(result, Died):
                result = BadPage(self._path, next_page, result.cause)
            if isinstance(result, BadPage):
                self.has_failed = True
                complain(str(result))
                record = PageRecord(result.index, failure=result.cause)
                if self._job.jsonl:
                    error = {"image": self._path, "page": result.index, "error": result.cause}
                    self._print(error, record)
            else:
                assert isinstance(result, PageOutput)
                record = result.record
                self._crops |= result.crops
                self._print(result.shown, record)
            next_page = record.index + 1
            yield record

    def _print(self, shown: Record | str, page: PageRecord) -> None:
        if isinstance(shown, dict) and self._job.extracts:
            shown = shown | {"document": None if page.is_separator else self._document}
        print(shown if isinstance(shown, str) else json.dumps(shown), flush=True)

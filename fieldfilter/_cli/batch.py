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
from fieldfilter._cli.page_job import CropKey, PageJob, PageOutput, Unwritable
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
from fieldfilter._documents.document import Document, PageRecord, values_to_check
from fieldfilter._documents.reasons import Reason
from fieldfilter._documents.splitting import number_pages
from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._extractor import as_pipeline
from fieldfilter._io.files import unique_stems
from fieldfilter._io.pages.read import BadPage, find_scans
from fieldfilter._live.active import Active
from fieldfilter._live.plan import make_plan
from fieldfilter._live.preparation import pipeline_for
from fieldfilter._report.queue import QueuedDocument
from fieldfilter._types import Field


def run_filter(options: Namespace) -> int:
    if config := _config(options):
        active = make_plan(options.config, config, None).active
    else:
        active = Active.load(options.pool, options.member)
    return _run(options, config, active, extracts=False, table_path=None)


def run_extract(options: Namespace) -> int:
    if config := _config(options):
        active = _configured(options, config)
    else:
        extractor = extractor_for(options, options.field)
        active = Active.load(options.pool, options.member)
        active = replace(active, pipeline=as_pipeline(active.pool, extractor))
    if options.min_confidence is not None:
        thresholds = {rule.name: options.min_confidence for rule in active.rules}
        active = replace(active, thresholds=thresholds)
    flags = {key: value for key in ("split", "audit") if (value := vars(options)[key]) is not None}
    pipeline = replace(active.pipeline, settings=replace(active.pipeline.settings, **flags))
    active = replace(active, pipeline=pipeline)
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
        return replace(rated, pipeline=pipeline_for(config, rated.pool, extractor), thresholds={})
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
        complain(f"no scans in {', '.join(options.paths)}, so there is nothing to do")
        if table_path is None or table_path.exists():  # a clerk may be at work on the last one
            return DONE
    outputs = Outputs([*scans, *([config.context.truth, *config.files] if config else [])])
    table = None
    if table_path:
        names, settings = [rule.name for rule in active.rules], active.pipeline.settings
        table = ReviewTable(table_path, outputs, names, settings.audit, settings.split is not None)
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
        table.open() if table else nullcontext(),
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
        self._shown: Record | str | None = None  # of the page in hand
        self._crops: dict[CropKey, bytes] = {}
        self.has_failed = False

    def write(self, results: Iterable[object]) -> None:
        job, active = self._job, self._job.active
        records = self._printed(self._records(results))
        is_split = active.pipeline.settings.split is not None
        documents = active.pipeline.documents(
            records, active.thresholds, self._path, active.default_threshold
        )
        for number, document in enumerate(documents):
            if self._table:
                self._table.add(QueuedDocument(document, self._crops_of(document)))
            summary = verdict_summary(document, number, is_split)
            if summary and job.extracts and not job.jsonl:
                print(summary, flush=True)

    def _crops_of(self, document: Document) -> dict[Field | Reason, bytes]:
        """Of each value to check, and of each other place that a reason names, once."""
        places: dict[Field | Reason, CropKey] = {
            field: (field.page, field.name, field.box) for field in values_to_check(document)
        }
        places |= {reason: (reason.page, reason.field, reason.box) for reason in document.reasons}
        crops = {}
        for subject, (page, name, box) in places.items():
            if crop := self._crops.pop((page, name, box), None) or (
                box and self._crops.pop((page, name, None), None)
            ):
                crops[subject] = crop
        self._crops = {key: c for key, c in self._crops.items() if key[0] > document.pages[-1]}
        return crops

    def _records(self, results: Iterable[object]) -> Iterator[PageRecord]:
        next_page = 0
        for result in results:
            if isinstance(result, Unwritable):
                raise FieldFilterError(result.cause)  # later pages would fail alike
            if isinstance(result, Died):
                result = BadPage(self._path, next_page, result.cause)
            if isinstance(result, BadPage):
                self.has_failed = True
                complain(str(result))
                error = {"image": self._path, "page": result.index, "error": result.cause}
                record = PageRecord(result.index, failure=result.cause)
                result = PageOutput(record, error if self._job.jsonl else "")
            assert isinstance(result, PageOutput)
            self._shown, next_page = result.shown, result.record.index + 1
            self._crops |= result.crops
            yield result.record

    def _printed(self, records: Iterable[PageRecord]) -> Iterator[PageRecord]:
        pipeline = self._job.active.pipeline
        for number, record in number_pages(
            records, pipeline.settings.split, pipeline.collator.catalogue
        ):
            if isinstance(shown := self._shown, dict):
                shown = json.dumps(shown | {"document": number} if self._job.extracts else shown)
            if shown:
                print(shown, flush=True)
            yield record

"""The commands `filter` and `extract`."""

import json
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.overrides import batch_config, extractor_for, with_field_flags
from fieldfilter._cli.page_job import CropKey, PageJob, PageOutput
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
from fieldfilter._cli.workers import run_in_order
from fieldfilter._config.policy import Policy
from fieldfilter._config.schema import read_table
from fieldfilter._documents.document import Document, PageRecord, values_to_check
from fieldfilter._documents.reasons import Reason
from fieldfilter._errors import FieldFilterError
from fieldfilter._io.files import unique_stems
from fieldfilter._io.pages.read import BadPage, find_scans
from fieldfilter._live.active import Active
from fieldfilter._live.plan import load_active
from fieldfilter._report.queue import QueuedDocument
from fieldfilter._types import Field


def run_filter(options: Namespace) -> int:
    return _run(options, load_active(batch_config(options)), extracts=False)


def run_extract(options: Namespace) -> int:
    config = batch_config(options)
    flags = {key: value for key in ("split", "audit") if (value := vars(options)[key]) is not None}
    config = replace(
        config,
        documents=replace(config.documents, **read_table(flags, "documents")),
        second_opinion=config.second_opinion and not options.reader,
    )
    if options.field and config.policy.metric and not options.reader:
        # The member is rated on the config's own fields, which are those that its data has.
        rated = load_active(config, extractor_for(options, config))
        config = replace(config, policy=Policy(rated.member))
    if config.policy.max_error and not config.context.data and options.min_confidence is None:
        complain(f"{config.path}: max_error has no [context] data, so the thresholds are untested")
    config = with_field_flags(config, options.field)
    active = load_active(config, extractor_for(options, config))
    if options.min_confidence is not None:
        thresholds = dict.fromkeys(active.pipeline.reader.named, options.min_confidence)
        active = replace(active, thresholds=thresholds)
    return _run(options, active, extracts=True, table_path=options.table)


def _run(options: Namespace, active: Active, extracts: bool, table_path: Path | None = None) -> int:
    pictures = options.overlay, options.crops
    scans = list(find_scans(options.paths, skip=filter(None, pictures), other_mail=True))
    if not scans:
        complain(f"no scans in {', '.join(options.paths)}, so there is nothing to do")
        if table_path is None or table_path.exists():  # a clerk may be at work on the last one
            return DONE
    outputs = Outputs([*scans, active.config.context.truth, *active.config.files])
    table = None
    if table_path:
        names, settings = list(active.pipeline.reader.named), active.pipeline.settings
        table = ReviewTable(table_path, outputs, names, settings.audit, settings.split is not None)
    shows_ink = table is not None and table.is_workbook
    job = PageJob(active, extracts, options.jsonl, *pictures, shows_ink, outputs)
    tasks = list(zip(scans, unique_stems(scans), strict=True))
    fork_safe = active.pipeline.reader.reader is None  # a user's engine may have started threads
    results = run_in_order(job, tasks, options.jobs or usable_cpus(), fork_safe)

    failed: set[str] = set()
    with (
        unwinding_on_signals(),
        table.open() if table else nullcontext(),
        closing(results),
        progress_bars(len(tasks) > 1 and not sys.stdout.isatty()) as progress,
    ):
        advance = progress("Scans", len(tasks))
        for (path, _), of_file in groupby(results, key=itemgetter(0)):
            advance(1)
            pages = _pages(job, path, map(itemgetter(1), of_file), failed)
            if extracts:
                _write_documents(job, path, pages, table)
            else:
                for page in pages:
                    _print(page.shown)
    return FAILED if failed else DONE


def _pages(
    job: PageJob, path: str, results: Iterable[PageOutput | Exception], failed: set[str]
) -> Iterator[PageOutput]:
    """A file's pages. Each failure is reported, and puts the file among the `failed`."""
    for index, page in enumerate(results):
        if isinstance(page, FieldFilterError):
            raise page  # later pages would fail alike
        if isinstance(page, Exception):
            page = job.failed(path, index, str(page))
        if cause := page.record.failure:
            complain(str(BadPage(path, page.record.index, cause)))
            failed.add(path)
        yield page


def _write_documents(
    job: PageJob, path: str, pages: Iterable[PageOutput], table: ReviewTable | None
) -> None:
    """A page is printed once its document is known: at once, unless the file is split."""
    is_split = job.active.pipeline.settings.split is not None
    unprinted: deque[PageOutput] = deque()
    crops: dict[CropKey, bytes] = {}

    def records() -> Iterator[PageRecord]:
        for page in pages:
            crops.update(page.crops)
            if is_split:
                unprinted.append(page)
            else:
                _print(page.shown, document=0)
            yield page.record

    for number, document in enumerate(job.active.documents(records(), path)):
        if table:
            table.add(QueuedDocument(document, _take_crops(document, crops)))
        while unprinted and unprinted[0].record.index <= document.pages[-1]:
            record, shown, _ = unprinted.popleft()
            _print(shown, document=number if record.index in document.pages else None)
        if not job.jsonl:
            _print(verdict_summary(document, number, is_split))
    for separator in unprinted:
        _print(separator.shown, document=None)


def _take_crops(document: Document, crops: dict[CropKey, bytes]) -> dict[Field | Reason, bytes]:
    """Of each value to check, and of each other place that a reason names, once."""
    on_pages = {key: crops.pop(key) for key in list(crops) if key[0] in document.pages}
    places: dict[Field | Reason, CropKey] = {
        field: (field.page, field.name, field.box) for field in values_to_check(document)
    }
    places |= {reason: (reason.page, reason.field, reason.box) for reason in document.reasons}
    taken = {}
    for subject, (page, name, box) in places.items():
        if crop := on_pages.pop((page, name, box), b"") or on_pages.pop((page, name, None), b""):
            taken[subject] = crop
    return taken


def _print(shown: Record | str, **more: int | None) -> None:
    """`more` are further keys for a line of JSON."""
    if shown:
        print(shown if isinstance(shown, str) else json.dumps(shown | more), flush=True)

"""The commands `filter` and `extract`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fieldfilter._cli.terminal import (
    DONE,
    FAILED,
    NamedCallable,
    complain,
    progress_bars,
    usable_cpus,
)
from fieldfilter._cli.workers import Died, run_in_order
from fieldfilter._errors import FieldFilterError, UsageError, describe
from fieldfilter._fields.extractor import Extractor
from fieldfilter._files import unique_stems, write_atomically
from fieldfilter._filter import FieldFilter
from fieldfilter._pages.read import BadPage, each_page, find_scans
from fieldfilter._report.overlay import draw_overlay, encode_png
from fieldfilter._types import Field, FilterResult, Page


def run_filter(options: Namespace) -> int:
    return _run(options, None)


def run_extract(options: Namespace) -> int:
    reader = NamedCallable(options.reader) if options.reader else None
    return _run(options, Extractor(options.field, reader))


@dataclass(frozen=True)
class _Line:
    index: int
    text: str


class _Unwritable(NamedTuple):
    cause: str


@dataclass(frozen=True)
class _Job:
    digits: FieldFilter
    extractor: Extractor | None
    jsonl: bool
    overlays: Path | None
    crops: Path | None

    def __call__(self, task: tuple[str, str]) -> Iterator[_Line | BadPage | _Unwritable]:
        path, stem = task
        for page in each_page(path):
            if not isinstance(page, Page):
                yield page
                continue
            try:
                result = self.digits.filter(page)
                fields = self.extractor(result) if self.extractor else None
            except Exception as error:  # the user's reader may raise anything
                cause = describe(error).removeprefix(str(BadPage(path, page.index, "")))
                yield BadPage(path, page.index, cause)
                continue
            text = json.dumps(_record(result, fields)) if self.jsonl else _summary(result, fields)
            yield _Line(page.index, text)
            try:
                self._save_images(f"{stem}-p{page.index}", result, fields or [])
            except FieldFilterError as error:
                yield _Unwritable(str(error))

    def _save_images(self, name: str, result: FilterResult, fields: list[Field]) -> None:
        if self.overlays:
            write_atomically(
                self.overlays / f"{name}.png", encode_png(draw_overlay(result, fields))
            )
        if self.crops:
            for number, region in enumerate(result.regions):
                write_atomically(self.crops / f"{name}-r{number:03}.png", encode_png(region.image))


def _run(options: Namespace, extractor: Extractor | None) -> int:
    if options.config and (options.pool or options.member):
        raise UsageError("--config names the pool and the member; leave out --pool and --member")
    if options.config:
        own_pipeline = extractor if extractor and options.reader else None
        digits = FieldFilter.from_config(options.config, pipeline=own_pipeline)
    else:
        digits = FieldFilter.load(options.pool, options.member)
    scans = list(find_scans(options.paths, skip=filter(None, (options.overlay, options.crops))))
    if not scans:
        raise FieldFilterError(f"no scans in {', '.join(options.paths)}")

    job = _Job(digits, extractor, options.jsonl, options.overlay, options.crops)
    tasks = list(zip(scans, unique_stems(scans), strict=True))
    fork_safe = not (extractor and options.reader)  # a user's engine may have started threads
    status, last_task, next_page = DONE, None, 0
    with (
        closing(run_in_order(job, tasks, options.jobs or usable_cpus(), fork_safe)) as results,
        progress_bars(len(tasks) > 1 and not sys.stdout.isatty()) as progress,
    ):
        advance = progress("Scans", len(tasks))
        for task, result in results:
            if task is not last_task:
                last_task, next_page = task, 0
                advance(1)
            if isinstance(result, _Unwritable):
                raise FieldFilterError(result.cause)  # every later page would fail alike
            if isinstance(result, Died):
                result = BadPage(task[0], next_page, result.cause)
            next_page = result.index + 1
            if isinstance(result, _Line):
                print(result.text, flush=True)
                continue
            status = FAILED
            complain(str(result))
            if options.jsonl:
                record = {"image": task[0], "page": result.index, "error": result.cause}
                print(json.dumps(record), flush=True)
    return status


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
        return record | {
            "fields": [vars(f) | {"confidence": round(f.confidence, 4)} for f in fields]
        }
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
        lines = [f"\n  {f.name}  {f.value}  (confidence {f.confidence:.2f})" for f in fields]
        return f"{title}{turned}:{''.join(lines) or ' no fields'}"
    accepted = sum(component.accepted for component in result.components)
    return (
        f"{title}{turned}: {accepted} of {len(result.components)} components accepted, "
        f"in {len(result.regions)} regions, by {result.member}"
    )

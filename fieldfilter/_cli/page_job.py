"""What a worker of `filter` or `extract` makes of one file: its lines, pictures and crops."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from fieldfilter._cli import records
from fieldfilter._cli.outputs import Outputs
from fieldfilter._documents.document import PageRecord
from fieldfilter._documents.verdict import apply_thresholds, standing_doubts
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._io.pages.read import BadPage, each_page
from fieldfilter._live.active import Active
from fieldfilter._locate.work import PageWork
from fieldfilter._pipeline import ReadPage
from fieldfilter._report.overlay import draw_overlay, field_crop
from fieldfilter._report.png import encode_png
from fieldfilter._types import Box, Field, Page, PageReading

CropKey = tuple[int, str | None, Box | None]  # a page, a field, and its box unless it is a zone


class PageOutput(NamedTuple):
    record: PageRecord
    shown: records.Record | str
    crops: Mapping[CropKey, bytes] = {}


class Unwritable(NamedTuple):
    cause: str


@dataclass(frozen=True)
class PageJob:
    active: Active
    extracts: bool
    jsonl: bool
    overlays: Path | None
    crops: Path | None
    shows_ink: bool  # of the fields, in a workbook
    outputs: Outputs

    def __call__(self, task: tuple[str, str]) -> Iterator[PageOutput | BadPage | Unwritable]:
        path, stem = task
        for page in each_page(path):
            if not isinstance(page, Page):
                yield page
                continue
            try:
                read = self._read(PageWork(self.active.pool, page))
            except Exception as error:  # the user's reader may raise anything
                yield BadPage(path, page.index, describe(error))
                continue
            yield PageOutput(read.record, self._shown(read), _ink(read) if self.shows_ink else {})
            try:
                self._save_images(f"{stem}-p{page.index}", read)
            except FieldFilterError as error:
                yield Unwritable(str(error))

    def _read(self, work: PageWork) -> ReadPage:
        if self.extracts:
            return self.active.pipeline.read(work, self.active.member)
        return ReadPage(
            work.result(self.active.member), PageReading(()), PageRecord(work.page.index)
        )

    def _shown(self, read: ReadPage) -> records.Record | str:
        result, reading, _ = read
        if not self.extracts:
            return records.filter_record(result) if self.jsonl else records.filter_summary(result)
        show = records.extract_record if self.jsonl else records.extract_summary
        return show(result, replace(reading, fields=tuple(self.active.bare_fields(reading))))

    def _save_images(self, name: str, read: ReadPage) -> None:
        (result, reading, _), active, write = read, self.active, self.outputs.write_picture
        if self.overlays:
            thresholds = active.thresholds, active.default_threshold
            fields = reading.fields if reading.zones else active.bare_fields(reading)
            judged = replace(
                reading,
                fields=apply_thresholds(fields, *thresholds),
                doubts=tuple(standing_doubts(reading.doubts, *thresholds)),
            )
            write(self.overlays / f"{name}.png", encode_png(draw_overlay(result, judged)))
        if self.crops:
            for number, region in enumerate(result.regions):
                write(self.crops / f"{name}-r{number:03}.png", encode_png(region.image))


def _ink(read: ReadPage) -> dict[CropKey, bytes]:
    """Of every zone and every value, since the verdict on their document is still to come."""
    result, reading, record = read
    zones: set[tuple[str, Box | None]] = {(zone.field, None) for zone in reading.zones}
    places = zones or {
        *((field.name, field.box) for field in reading.fields),
        *((doubt.field, doubt.box) for doubt in reading.doubts if doubt.field),
    }
    return {
        (record.index, name, box): crop
        for name, box in places
        if (crop := field_crop(result, Field(name, "", box), reading))
    }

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


@dataclass(frozen=True)
class PageJob:
    """Gives each page's output; or the error, if a picture cannot be written."""

    active: Active
    extracts: bool
    jsonl: bool
    overlays: Path | None
    crops: Path | None
    shows_ink: bool  # of the fields, in a workbook
    outputs: Outputs

    def __call__(self, task: tuple[str, str]) -> Iterator[PageOutput | FieldFilterError]:
        path, stem = task
        for page in each_page(path):
            if isinstance(page, BadPage):
                yield self.failed(path, page.index, page.cause)
                continue
            try:
                read = self._read(page)
                output = PageOutput(read.record, self._shown(read), self._ink(read))
            except Exception as error:  # the user's reader may raise anything
                yield self.failed(path, page.index, describe(error))
                continue
            yield output
            try:
                self._save_images(f"{stem}-p{page.index}", read)
            except FieldFilterError as error:
                yield error

    def failed(self, path: str, index: int, cause: str) -> PageOutput:
        shown = {"image": path, "page": index, "error": cause}
        return PageOutput(PageRecord(index, failure=cause), shown if self.jsonl else "")

    def _read(self, page: Page) -> ReadPage:
        if self.extracts:
            return self.active.read_page(page)
        result = PageWork(self.active.pool, page).result(self.active.member)
        return ReadPage(result, PageReading(()), PageRecord(page.index))

    def _shown(self, read: ReadPage) -> records.Record | str:
        result, reading, _ = read
        if not self.extracts:
            return records.filter_record(result) if self.jsonl else records.filter_summary(result)
        show = records.extract_record if self.jsonl else records.extract_summary
        return show(result, self.active.bare_fields(reading), reading.form)

    def _ink(self, read: ReadPage) -> dict[CropKey, bytes]:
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
            if self.shows_ink and (crop := field_crop(result, Field(name, "", box), reading))
        }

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

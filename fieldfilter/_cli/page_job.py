"""What a worker of `filter` or `extract` does with one file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fieldfilter._cli import records
from fieldfilter._cli.outputs import Outputs
from fieldfilter._documents.collation import record_page
from fieldfilter._documents.document import PageRecord
from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.read import BadPage, each_page
from fieldfilter._live.active import Active
from fieldfilter._live.reading import cause_of
from fieldfilter._report.overlay import draw_overlay, field_crop
from fieldfilter._report.png import encode_png
from fieldfilter._types import Doubt, Field, FilterResult, Page, PageReading

_NOT_READ = PageReading(())


class PageOutput(NamedTuple):
    record: PageRecord
    shown: records.Record | str
    crops: Mapping[Field | Doubt, bytes]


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
                result = self.active.filter(page, for_reading=self.extracts)
                reading = self.active.read_page(result) if self.extracts else _NOT_READ
            except Exception as error:  # the user's reader may raise anything
                yield BadPage(path, page.index, cause_of(error, page))
                continue
            record = record_page(page, reading, self.active.documents)
            yield PageOutput(record, self._shown(result, reading), self._ink(result, reading))
            try:
                self._save_images(f"{stem}-p{page.index}", result, reading)
            except FieldFilterError as error:
                yield Unwritable(str(error))

    def _shown(self, result: FilterResult, reading: PageReading) -> records.Record | str:
        if not self.extracts:
            return records.filter_record(result) if self.jsonl else records.filter_summary(result)
        if self.jsonl:
            return records.extract_record(result, reading)
        return records.extract_summary(result, reading, self.active.rules)

    def _ink(self, result: FilterResult, reading: PageReading) -> dict[Field | Doubt, bytes]:
        """Of accepted fields too, since the verdict on their document is still to come."""
        if not self.shows_ink:
            return {}
        places: dict[Field | Doubt, Field] = {field: field for field in reading.fields}
        for doubt in reading.doubts:
            places[doubt] = Field(doubt.field or "", "", doubt.box, form=reading.form)
        crops = {key: field_crop(result, place, reading) for key, place in places.items()}
        return {key: crop for key, crop in crops.items() if crop}

    def _save_images(self, name: str, result: FilterResult, reading: PageReading) -> None:
        write = self.outputs.write_picture
        if self.overlays:
            write(self.overlays / f"{name}.png", encode_png(draw_overlay(result, reading)))
        if self.crops:
            for number, region in enumerate(result.regions):
                write(self.crops / f"{name}-r{number:03}.png", encode_png(region.image))

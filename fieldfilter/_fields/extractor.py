"""The stock pipeline: regions, a reader, and field syntaxes."""

from collections.abc import Iterable, Sequence

from fieldfilter._errors import FieldFilterError
from fieldfilter._fields import rapid
from fieldfilter._fields.closer import worth_reading
from fieldfilter._fields.decode import decode
from fieldfilter._fields.syntax import parse_fields
from fieldfilter._types import Field, FilterResult, Reader, Reading, Region


class Extractor:
    """Turns a filter result into fields.

    `fields` holds built-in names (`zip`, `phone`, `customer_code`; by default all three) and
    `NAME=PATTERN`s. `reader` maps a list of regions to one `Reading` each; None is RapidOCR's
    recogniser, from the `ocr` extra.

    >>> Extractor(["zip"])(FieldFilter.load().filter("letter.png"))  # doctest: +SKIP
    [Field(name='zip', value='76801', box=Box(x=410, y=220, width=205, height=63), confidence=0.98)]
    """

    def __init__(self, fields: Iterable[str] | None = None, reader: Reader | None = None) -> None:
        self._syntaxes = parse_fields(fields)
        self._reader = reader_or_reference(reader)

    def __call__(self, result: FilterResult) -> list[Field]:
        regions = self._worth_reading(result)
        return [
            field
            for region, reading in zip(regions, read_checked(self._reader, regions), strict=True)
            for field in decode(region, reading, self._syntaxes)
        ]

    def _worth_reading(self, result: FilterResult) -> list[Region]:
        return worth_reading(result, min(syntax.least_digits for syntax in self._syntaxes))


def reader_or_reference(reader: Reader | None) -> Reader:
    if reader is not None:
        return reader
    rapid.model_path()  # a missing extra is reported now, and not once per page
    return rapid.read_regions


def read_checked(reader: Reader, regions: Sequence[Region]) -> list[Reading]:
    readings = list(reader(regions)) if regions else []
    if len(readings) != len(regions) or not all(
        isinstance(reading, Reading) and isinstance(reading.text, str) for reading in readings
    ):
        raise FieldFilterError(
            f"the reader must give one Reading with text per region; for {len(regions)} "
            f"regions it gave {len(readings)} value(s), starting with {readings[:1]!r}"
        )
    return readings

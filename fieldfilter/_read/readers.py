"""The adapter for a user's own reader."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from fieldfilter._errors import FieldFilterError
from fieldfilter._locate.crops import padded
from fieldfilter._pool.recognizer import Band
from fieldfilter._read.lattice import Lattice, from_characters
from fieldfilter._types import Character, Reader, Reading, Region


class UserReading(NamedTuple):
    lattice: Lattice
    stated_confidence: float | None  # of a reader that gives only its text
    seconds: float


def read_by(reader: Reader, regions: Sequence[Region], bands: Sequence[Band]) -> list[UserReading]:
    """What `reader` makes of `regions`, each of which is the crop of one of `bands`."""
    if not regions:
        return []
    start = time.perf_counter()
    readings = list(reader(list(regions)))
    if len(readings) != len(regions) or not all(
        isinstance(reading, Reading) and isinstance(reading.text, str) for reading in readings
    ):
        raise FieldFilterError(
            f"the reader must give one Reading with text per region; for {len(regions)} "
            f"regions it gave {len(readings)} value(s), starting with {readings[:1]!r}"
        )
    widths = [region.image.shape[1] / region.image.shape[0] for region in regions]
    pace = (time.perf_counter() - start) / sum(widths)
    return [
        UserReading(*_lattice(reading, region, band), pace * width)
        for reading, region, band, width in zip(readings, regions, bands, widths, strict=True)
    ]


def _lattice(reading: Reading, region: Region, band: Band) -> tuple[Lattice, float | None]:
    if characters := reading.characters:
        left, right = padded(band)
        step = (right - left) / region.image.shape[1]
        columns = [left + step * sum(character.span) / 2 for character in characters]
    else:  # they are taken to be of equal width
        characters = [Character(letter, (0, 0)) for letter in reading.text]
        step = (band.right - band.left) / max(len(characters), 1)
        columns = [band.left + step * (position + 0.5) for position in range(len(characters))]
    has_doubts = any(character.alternatives for character in characters)
    return from_characters(characters, columns), None if has_doubts else float(reading.confidence)

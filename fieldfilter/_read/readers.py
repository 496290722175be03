"""The adapter for a user's own reader."""

import time
from collections.abc import Sequence
from dataclasses import replace

from fieldfilter._errors import FieldFilterError
from fieldfilter._locate.crops import padded
from fieldfilter._read.lattice import from_characters
from fieldfilter._read.lines import FIRST, TextLine
from fieldfilter._types import Character, Reader, Reading, Region


def read_by(reader: Reader, lines: Sequence[TextLine], regions: Sequence[Region]) -> list[TextLine]:
    """The lines, with the reader's reading of their regions in place of the recognizer's."""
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
        replace(_with_reading(line, reading, region), seconds=pace * width)
        for line, reading, region, width in zip(lines, readings, regions, widths, strict=True)
    ]


def _with_reading(line: TextLine, reading: Reading, region: Region) -> TextLine:
    band, characters = line.band, reading.characters
    if characters:
        left, right = padded(band)
        step = (right - left) / region.image.shape[1]
        columns = [left + step * sum(character.span) / 2 for character in characters]
    else:  # they are taken to be of equal width
        characters = [Character(letter, (0, 0)) for letter in reading.text]
        step = (band.right - band.left) / max(len(characters), 1)
        columns = [band.left + step * (place + 0.5) for place in range(len(characters))]
    has_doubts = any(character.alternatives for character in characters)
    return replace(
        line,
        lattices={FIRST: from_characters(characters, columns)},
        stated_confidence=None if has_doubts else float(reading.confidence),
    )

"""Call a reader, the user's own or RapidOCR, and turn its readings into hypotheses."""

import time
from collections.abc import Sequence

from fieldfilter._errors import FieldFilterError
from fieldfilter._fields.hypotheses import Hypothesis, from_characters
from fieldfilter._pool.recognizer import Band
from fieldfilter._regions.crops import padded
from fieldfilter._regions.work import PageWork
from fieldfilter._types import Character, Reader, Reading, Region


def read_once(
    work: PageWork, reader: Reader, framed: Sequence[tuple[Region, Band]]
) -> list[tuple[Reading, float]]:
    """Each region's reading and its seconds. The reader gets no crop twice, and one batch."""
    # The reader is held beside its readings, so that its id stays its own.
    _, known = work.once(
        ("read", id(reader)), lambda: (reader, dict[Band, tuple[Reading, float]]())
    )
    new = {band: region for region, band in framed if band not in known}
    if new:
        start = time.perf_counter()
        readings = _checked(list(reader(list(new.values()))), len(new))
        widths = [region.image.shape[1] / region.image.shape[0] for region in new.values()]
        pace = (time.perf_counter() - start) / sum(widths)
        known.update(
            zip(new, zip(readings, [pace * width for width in widths], strict=True), strict=True)
        )
    return [known[band] for _, band in framed]


def _checked(readings: list[Reading], regions: int) -> list[Reading]:
    if len(readings) != regions or not all(
        isinstance(reading, Reading) and isinstance(reading.text, str) for reading in readings
    ):
        raise FieldFilterError(
            f"the reader must give one Reading with text per region; for {regions} "
            f"regions it gave {len(readings)} value(s), starting with {readings[:1]!r}"
        )
    return readings


def opinion_of(reading: Reading, region: Region, band: Band) -> list[Hypothesis]:
    """A reader that gives only text is taken to have seen characters of equal width."""
    if reading.characters:
        left, right = padded(band)
        step = (right - left) / region.image.shape[1]
        columns = [left + step * sum(character.span) / 2 for character in reading.characters]
        return from_characters(reading.characters, columns)
    step = (band.right - band.left) / max(len(reading.text), 1)
    columns = [band.left + step * (place + 0.5) for place in range(len(reading.text))]
    return from_characters([Character(letter, (0, 0)) for letter in reading.text], columns)

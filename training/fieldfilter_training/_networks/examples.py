"""What is kept of a zone whose value was keyed, for both readers to learn from. No PyTorch."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fieldfilter._pool.pool import Pool
from fieldfilter._pool.zone_reader import Window
from fieldfilter._read.zones import ZoneLine

# Finer and taller than the recognizer's own, to leave room for warps.
KEPT_HEIGHT, KEPT_DIGIT_HEIGHT = 72, 32


class KeyedZone(NamedTuple):
    window: Window
    strip: np.ndarray | None  # its writing, as (1 or 3, KEPT_HEIGHT, width) float16
    spellings: tuple[str, ...]  # without separators; "" is an empty zone
    probability: float  # that the readers gave to its value


def keyed_zone(
    pool: Pool, line: ZoneLine, spellings: tuple[str, ...], probability: float
) -> KeyedZone:
    strip = None
    if line.writing and spellings[0]:
        layout, recognizer = line.writing.layout, pool.recognizer
        entry = structs.replace(
            recognizer.entry, height=KEPT_HEIGHT, digit_height=KEPT_DIGIT_HEIGHT,
            colour=layout.tint is not None,
        )  # fmt: skip
        strip = replace(recognizer, entry=entry).strip(layout, line.writing.band)[1].astype("f2")
    return KeyedZone(line.view.window, strip, spellings, probability)

"""Zones that are composed and then scanned on the CPU, a few at a time."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np
import torch

from fieldfilter._pool.zone_reader import ZONE_HEIGHT, ZONE_ROWS
from fieldfilter_training._synthesis import photos
from fieldfilter_training._synthesis.writing import LineSynthesizer
from fieldfilter_training._synthesis.zones import FINER, WIDTHS, compose_zone

_BATCH = 4


class ScannedZone(NamedTuple):
    page: np.ndarray  # (FINER * HEIGHT, width, 3) uint8 RGB
    blank: np.ndarray | None  # the form's image; None if the zone is a cut-out
    box: tuple[int, int, int, int]  # the zone's x, y, width and height in both
    text: str  # in the readers' alphabet


def scanned_batch(
    random: Random, synthesizer: LineSynthesizer, zoom: int = 1
) -> list[tuple[np.ndarray, str]]:
    """Windows of one width, as the zone reader takes them, each with its text."""
    width = random.choice(WIDTHS)
    zones = [compose_zone(random, synthesizer, width, zoom) for _ in range(_BATCH)]
    layers = torch.tensor(np.stack([zone.image for zone, _ in zones]))
    with photos.seeded(random):
        windows, _ = photos.scanned(layers, torch.tensor([at for _, at in zones]).float(), zoom)
    return [(planes, zone.text) for planes, (zone, _) in zip(windows.numpy(), zones, strict=True)]


def scanned_zones(synthesizer: LineSynthesizer, seed: int) -> Iterator[ScannedZone]:
    """Synthetic zones in the hands of `synthesizer`, without end, at twice a window's scale."""
    random = Random(seed)
    while True:
        for planes, text in scanned_batch(random, synthesizer, FINER):
            page, blank = (planes[rgb].transpose(1, 2, 0).copy() for rgb in (np.s_[:3], np.s_[3:6]))
            columns = np.flatnonzero(planes[6].any(axis=0))
            box = int(columns[0]), FINER * ZONE_ROWS.start, len(columns), FINER * ZONE_HEIGHT
            yield ScannedZone(page, blank if planes[7].any() else None, box, text)

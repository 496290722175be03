"""Images that are scanned already: varied for training, or given out one by one."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fieldfilter._pool.zone_reader import HEIGHT, ZONE_HEIGHT, ZONE_ROWS
from fieldfilter_training._synthesis import photos
from fieldfilter_training._synthesis.photos import Draws, channel_mixes
from fieldfilter_training._synthesis.scene import FINER
from fieldfilter_training._synthesis.writing import LineSynthesizer
from fieldfilter_training._synthesis.zones import WIDTHS, compose_zone

_BATCH = 4


class ScannedZone(NamedTuple):
    page: np.ndarray  # (FINER * HEIGHT, width, 3) uint8 RGB
    blank: np.ndarray | None  # the form's image; None if the zone is a cut-out
    box: tuple[int, int, int, int]  # the zone's x, y, width and height in both
    text: str  # in the readers' alphabet


def scanned_batch(
    random: Random, synthesizer: LineSynthesizer, zoom: int = 1, widths: Sequence[int] = WIDTHS
) -> list[tuple[np.ndarray, str]]:
    """Windows of one width, as the zone reader takes them, each with its text."""
    width = random.choice(widths)
    zones = [compose_zone(random, synthesizer, width, zoom) for _ in range(_BATCH)]
    layers = torch.tensor(np.stack([zone.image for zone, _ in zones]))
    with photos.seeded(random):
        windows, _ = photos.scanned(layers, torch.tensor([at for _, at in zones]).float(), zoom)
    return [(planes, zone.text) for planes, (zone, _) in zip(windows.numpy(), zones, strict=True)]


def scanned_zones(
    synthesizer: LineSynthesizer, seed: int, widths: Sequence[int] = WIDTHS
) -> Iterator[ScannedZone]:
    """Synthetic zones in the hands of `synthesizer`, without end, at twice a window's scale."""
    random = Random(seed)
    while True:
        for planes, text in scanned_batch(random, synthesizer, FINER, widths):
            page, blank = (planes[rgb].transpose(1, 2, 0).copy() for rgb in (np.s_[:3], np.s_[3:6]))
            columns = np.flatnonzero(planes[6].any(axis=0))
            box = int(columns[0]), FINER * ZONE_ROWS.start, len(columns), FINER * ZONE_HEIGHT
            yield ScannedZone(page, blank if planes[7].any() else None, box, text)


def varied(strips: Tensor) -> Tensor:
    """Scanned strips in another hand and pen, with their frames left where they were."""
    draws = Draws(strips)
    some, uniform, normal, smooth = draws.some, draws.uniform, draws.normal, draws.smooth
    bend = smooth(2, 9) * uniform(0, 1.1) + smooth(2, 28) * 0.7
    dx = bend[:, :1] + 0.1 * normal() * draws.y
    dy = bend[:, 1:] + 0.05 * normal() * draws.y + 0.6 * normal()
    strips = torch.lerp(strips, draws.moved(strips, dx, dy), some(0.5))
    dark = strips[:, :1].clamp(min=0)
    dark = torch.lerp(dark, functional.max_pool2d(dark, 3, 1, 1), some(0.12) * uniform(0, 0.4))
    dark = torch.lerp(dark, functional.avg_pool2d(dark, 3, 1, 1), some(0.6) * uniform(-1.2, 0.2))
    dark = dark.clamp(min=0) ** torch.exp(0.15 * normal()) * torch.exp(0.12 * normal())
    dark = dark + some(0.15) * uniform(0, 0.25) * dark.roll(1, 0).flip(3)  # what shows through
    return torch.cat([dark.clamp(max=1.4), strips[:, 1:] * some(0.85)], 1)


def shaken(windows: Tensor) -> Tensor:
    """Real windows, as a somewhat other hand, scanner and registration would give them."""
    draws = Draws(windows)
    normal, bend = draws.normal, draws.smooth(2, 10) * draws.uniform(0, 0.9)
    dx = 2 * normal() + 0.1 * normal() * draws.y + 0.02 * normal() * draws.x
    dy = 1.5 * normal() + 0.07 * normal() * draws.y
    page = draws.moved(windows[:, :3] / 255, dx + bend[:, :1], dy + bend[:, 1:])
    page = draws.blurred(page, draws.uniform(0.2, 0.8)) ** torch.exp(0.25 * normal())
    images = torch.cat([page, draws.moved(windows[:, 3:6] / 255, dx, dy)], 1)
    return torch.cat([(255 * images).round().byte(), windows[:, 6:]], 1)


def as_windows(strips: Tensor, width: int) -> Tensor:
    """The zone reader's input for strips of letters, which are zones with no form."""
    draws, side = Draws(strips), (width - strips.shape[3]) // 2
    above = (HEIGHT - draws.height) // 2
    missing = torch.einsum("ij,njhw->nihw", channel_mixes(draws.device)[1], strips)
    page = 1 - functional.pad(missing * draws.uniform(0.3, 0.75), (side, side, above, above))
    planes = functional.pad(page.clamp(0.02, 1), (0, 0, 0, 0, 0, 5))
    planes[:, 6, ZONE_ROWS, side : width - side] = 1
    return (255 * planes).round().byte()

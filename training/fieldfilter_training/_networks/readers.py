"""Train the zone reader and the line recognizer together, at length, on a GPU.

Composing is the slow part, so workers keep stores of zones and strips fresh, and each is scanned
anew whenever it is drawn. A step's batch therefore depends on timing, and not on the seed alone.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from queue import Queue
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from fieldfilter._pool.zone_reader import HEIGHT, STRIDE
from fieldfilter_training._networks.losses import Labels, reading_loss
from fieldfilter_training._networks.modules import darkness
from fieldfilter_training._networks.optimiser import fastest_precision
from fieldfilter_training._synthesis import photos, scanned, strips, zones
from fieldfilter_training._synthesis.canvas import NO_TARGET, NOT_DIGIT
from fieldfilter_training._synthesis.sheets import Sheet
from fieldfilter_training._synthesis.writing import LineSynthesizer

_TURNS = len(zones.WIDTHS)
_REAL_NUMBER_STEPS = 20_000  # as for so short a run, real numbers are a few strips in a hundred
_BAND_WEIGHT = 0.3
Chunk = tuple[bool, int, list[Tensor]]  # whether it is of zones, its turn, and its columns


class Batch(NamedTuple):
    windows: Tensor  # zones, and then some of the strips
    zone_labels: Labels
    band: Tensor  # (zones, 2, frames): the row of the writing's middle, and its height
    strips: Tensor  # strips, and then the writing of some of the zones
    strip_labels: Labels


class _Composer(IterableDataset[Chunk]):
    def __init__(self, sheets: Sequence[Sheet], synthesizer: LineSynthesizer, size: int, seed: int):
        self._strips = strips.Strips(sheets, synthesizer, _REAL_NUMBER_STEPS, seed)
        self._synthesizer, self._size, self._seed = synthesizer, size, seed

    def __iter__(self) -> Iterator[Chunk]:
        worker = get_worker_info()
        assert worker
        os.nice(5)
        for round_ in count():
            random = Random(f"{self._seed}/{worker.id}/{round_}")
            turn, of_zones = divmod((worker.id + round_) % (2 * _TURNS), 2)
            batch, geometry = list[strips.Strip](), list[zones.Geometry]()
            while len(batch) < self._size:
                if of_zones:
                    zone, at = zones.compose_zone(random, self._synthesizer, zones.WIDTHS[turn])
                    batch.append(zone)
                    geometry.append(at)
                else:
                    batch += self._strips.batch(_TURNS * random.getrandbits(40) + turn)
            images = torch.from_numpy(np.stack([strip.image for strip in batch]))
            first = [images, torch.tensor(geometry).float()] if of_zones else [images.half()]
            yield bool(of_zones), turn, [*first, *Labels.of(batch, images.device)]


@contextmanager
def feeding(
    sheets: Sequence[Sheet], synthesizer: LineSynthesizer, columns: int, seed: int
) -> Iterator[Callable[[int], Batch]]:
    """Give each step's batch, of about `columns` columns of zones and as many of strips.

    Hold OpenCV to one thread first: a forked worker that does so itself waits for ever.
    """
    on_gpu, chunks = torch.cuda.is_available(), Queue[Chunk | Exception](4)
    loader = DataLoader(
        _Composer(sheets, synthesizer, max(columns // 100, 16), seed), None, pin_memory=on_gpu,
        num_workers=max((os.cpu_count() or 1) - 2, 1), in_order=False,
    )  # fmt: skip
    stopping = threading.Event()

    def receive(composed: Iterator[Chunk]) -> None:
        try:
            while not stopping.is_set():
                chunks.put(next(composed))
        except Exception as error:
            chunks.put(error)

    threading.Thread(target=receive, args=[iter(loader)], daemon=True).start()
    try:
        yield _Stores(chunks, columns, torch.device("cuda" if on_gpu else "cpu")).batch
    finally:
        stopping.set()
        while not chunks.empty():
            chunks.get()


class _Stores:
    def __init__(self, chunks: Queue[Chunk | Exception], columns: int, device: torch.device):
        self._chunks, self._columns, self._device = chunks, columns, device
        self._capacity = max(columns // 4, 200)
        self._stores: dict[tuple[bool, int], list[Tensor]] = {}

    def _draw(self, of_zones: bool, turn: int, width: int) -> list[Tensor]:
        while (of_zones, turn) not in self._stores or not self._chunks.empty():
            if isinstance(chunk := self._chunks.get(), Exception):
                raise chunk
            key = chunk[0], chunk[1]
            new = [part.to(self._device, non_blocking=True) for part in chunk[2]]
            old = self._stores.get(key, [column[:0] for column in new])
            kept = self._capacity - len(new[0])
            self._stores[key] = [torch.cat([a, b[:kept]]) for a, b in zip(new, old, strict=True)]
        store = self._stores[of_zones, turn]
        rows = torch.randint(len(store[0]), (self._columns // width,), device=self._device)
        return [column[rows] for column in store]

    @torch.no_grad()
    def batch(self, step: int) -> Batch:
        turn = step % _TURNS
        width, strip_width = zones.WIDTHS[turn], strips.WIDTHS[turn]
        layers, geometry, *zone_labels = self._draw(True, turn, width)
        lines, *line_labels = self._draw(False, turn, strip_width)
        windows, middle = photos.scanned(layers, geometry)
        lines, labels = scanned.varied(lines.float()), Labels(*zone_labels)
        middle = middle[:, STRIDE // 2 :: STRIDE]
        size = geometry[:, zones.Geometry._fields.index("size")]
        bands, band_labels = _bands(windows, geometry, middle, labels, strip_width)
        return Batch(
            torch.cat([windows, scanned.as_windows(lines[: len(windows) // 4 + 1], width)]), labels,
            torch.stack([middle, size[:, None].expand_as(middle)], 1),
            torch.cat([lines, bands]),
            Labels(*map(torch.cat, zip(line_labels, band_labels, strict=True))),
        )  # fmt: skip


def _bands(
    windows: Tensor, geometry: Tensor, middle: Tensor, labels: Labels, width: int
) -> tuple[Tensor, Labels]:
    """The writing of half of the zones, as strips: the recognizer reads each zone again."""
    _, _, start, end, *_ = geometry.T
    chosen = (end <= start).int().argsort(stable=True)[: len(windows) // 2]
    _, _, start, end, _, size, typed, _ = geometry[chosen].T[:, :, None, None, None]
    planes = windows[chosen] / 255
    dark = darkness(planes[:, :3], planes[:, 6:].amax(1, True))
    draws = photos.Draws(dark.new_empty(len(dark), 0, strips.HEIGHT, width))
    down = size / strips.DIGIT_HEIGHT * torch.exp(0.09 * draws.normal())
    along = torch.maximum(down, (end - start + size) / width)
    x = (start + end) / 2 + along * draws.x
    frame = (x[:, 0, 0] / STRIDE).long().clamp(0, middle.shape[1] - 1)
    y = middle[chosen].gather(1, frame)[:, None, None] + down * (draws.y + draws.normal())
    grid = torch.stack([(x * 2 / dark.shape[3] - 1).expand_as(y), y * 2 / HEIGHT - 1], 4)[:, 0]
    band = functional.grid_sample(dark, grid, mode="bicubic", align_corners=False)
    band = torch.einsum("ij,njhw->nihw", photos.channel_mixes(dark.device)[0], band)
    outside = torch.maximum(start - x, x - end) / size
    on_writing = (outside < 0) & (draws.y.abs() < 8)
    peak = (functional.avg_pool2d(band[:, :1], 3, 1, 1) * on_writing).amax((2, 3), True)
    band = (band * draws.uniform(0.9, 1.35) / peak.clamp(min=0.1)).clamp(-1, 1.275)
    band[:, :1] = (band[:, :1] - draws.uniform(0, 0.2)).clamp(min=0) * 1.05

    outside = (outside + 9 * (end <= start))[:, 0, 0, STRIDE // 2 :: STRIDE]
    own = outside < 0.4
    first = own.int().argmax(1)
    return band, Labels(
        labels.text[chosen], torch.stack([first, first + own.sum(1)], 1),
        torch.where(~own & (outside < 0.8), NOT_DIGIT, NO_TARGET),
        torch.where(outside < 0, 1 - typed[:, 0, 0].long(), -1),
        labels.unspelled.new_zeros(len(band), labels.unspelled.shape[1], width // STRIDE),
    )  # fmt: skip


def readers_loss(networks: nn.ModuleList, batch: Batch) -> Tensor:
    """For the zone reader and the recognizer, in that order."""
    with fastest_precision(batch.windows.device):
        logits, writing = networks[0](batch.windows.contiguous(memory_format=torch.channels_last))
        frames, handwritten = networks[1](
            batch.strips.contiguous(memory_format=torch.channels_last)
        )
    zoned, side = len(batch.band), (logits.shape[3] - frames.shape[3]) // 2
    lines = np.s_[zoned:, :, :, side : side + frames.shape[3]]
    line_labels = Labels(*(column[: len(logits) - zoned] for column in batch.strip_labels))
    (middle, size), (_, seen_middle, seen_size) = (
        batch.band.unbind(1),
        writing[:zoned, :, 0].unbind(1),
    )
    errors = torch.stack([(seen_middle - middle) / 8, 4 * (seen_size / size).log()])
    misplaced = functional.smooth_l1_loss(errors, 0 * errors, reduction="none", beta=0.3)
    zone_loss = (
        reading_loss(logits[:zoned], writing[:zoned], batch.zone_labels)
        + reading_loss(logits[lines], writing[lines], line_labels)
        + _BAND_WEIGHT * (misplaced * (batch.zone_labels.handwritten >= 0)).sum()
    )
    return zone_loss / len(logits) + reading_loss(frames, handwritten, batch.strip_labels) / len(
        frames
    )

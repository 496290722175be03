"""Teach the readers keyed zones: values in any spelling, a few of them wrong."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional

from fieldfilter._pool.recognizer import WORD
from fieldfilter._pool.zone_reader import TICK, planes
from fieldfilter_training._networks.examples import KEPT_DIGIT_HEIGHT, KeyedZone
from fieldfilter_training._networks.fit import TrainingSpec
from fieldfilter_training._networks.losses import CLASS_OF
from fieldfilter_training._networks.optimiser import fastest_precision
from fieldfilter_training._synthesis import photos, scanned
from fieldfilter_training._synthesis.augmentation import noise
from fieldfilter_training._synthesis.strips import DIGIT_HEIGHT, HEIGHT, STRIDE
from fieldfilter_training._synthesis.texts import ALPHABET

_STRIPS, _RATES = (50, 200), (2e-4, 4e-4)  # a few strips are soon learnt by heart
_WINDOW_COLUMNS = 1920  # in a batch
_REPLAY_WEIGHT = 0.3
_BATCH = 16
_REPLAY_PARTS = 3  # without pages of letters, each step takes this part of a composed batch
_MISREAD_WEIGHT = 2.0  # such a strip is drawn this many times more than one that is read right
_MIN_OF_A_KEY = -14.0  # a log probability, under which the key is likelier wrong than the reading
_STRAY_LETTER = 0.05  # a label or a currency may stand beside a value, but seldom does
_AS_BLANK = torch.tensor(
    [
        0
        if text.isdecimal() or text == TICK
        else _STRAY_LETTER
        if text.isalpha() or text == WORD
        else 1
        for text in ALPHABET
    ]
)


class View(NamedTuple):
    image: np.ndarray  # a strip or a window, as its network takes it
    spellings: Sequence[str]


def with_keyed_strips(
    spec: TrainingSpec, zones: Sequence[KeyedZone], seed: int, only_replay: bool
) -> TrainingSpec:
    """The recognizer's spec, with a batch of keyed strips after each of its own.

    Its own hold it to what it knew. With `only_replay` they have no more to teach, and are fewer.
    """
    parts = _REPLAY_PARTS if only_replay else 1
    composed = lru_cache(maxsize=1)(spec.batch)
    written = [(View(z.strip, z.spellings), _weight(z)) for z in zones if z.strip is not None]
    strips, weights = zip(*written, strict=True)

    def batch(step: int) -> list[Any]:
        # Drawn for two steps and parted by width, so that little of a batch is padding.
        drawn = Random(f"{seed}/keyed/{step // 2}").choices(strips, weights, k=2 * _BATCH)
        drawn.sort(key=lambda strip: strip.image.shape[2])
        views = _views(Random(f"{seed}/views/{step}"), drawn[step % 2 * _BATCH :][:_BATCH])
        return [*composed(step // parts)[step % parts :: parts], *views]

    def loss(network: torch.nn.Module, batch: Sequence[Any]) -> torch.Tensor:
        network.eval()  # the statistics of a few like strips would spoil it for all others
        own = spec.loss(network, batch[:-_BATCH])
        return keyed_loss(network, batch[-_BATCH:]) + (_REPLAY_WEIGHT if only_replay else 1) * own

    rate = float(np.interp(len(strips), _STRIPS, _RATES))
    return spec._replace(batch=batch, loss=loss, rate=rate)


def with_keyed_windows(spec: TrainingSpec, zones: Sequence[KeyedZone], seed: int) -> TrainingSpec:
    """The zone reader's spec, with a batch of keyed windows of one width after each of its own."""

    def batch(step: int) -> list[Any]:
        random = Random(f"{seed}/windows/{step}")
        shape = random.choices(zones, list(map(_weight, zones)))[0].window.page.shape
        alike = [zone for zone in zones if zone.window.page.shape == shape]
        count = max(_WINDOW_COLUMNS // shape[1], 1)
        drawn = random.choices(alike, list(map(_weight, alike)), k=count)
        with photos.seeded(random):
            windows = scanned.shaken(
                torch.tensor(np.stack([planes(zone.window) for zone in drawn]))
            )
        views = map(View, windows.numpy(), (zone.spellings for zone in drawn))
        return [*spec.batch(step), *views]

    def loss(network: torch.nn.Module, batch: Sequence[View]) -> torch.Tensor:
        network.eval()
        composed = [view for view in batch if not view.spellings]
        keyed = keyed_loss(network, batch[len(composed) :])
        return keyed + _REPLAY_WEIGHT * spec.loss(network, composed)

    return spec._replace(batch=batch, loss=loss)


def _weight(zone: KeyedZone) -> float:
    """Most of a form's zones may be empty, and those that are read so have little to teach."""
    return (1 if zone.spellings[0] else 0.3) + _MISREAD_WEIGHT * (1 - zone.probability)


def keyed_loss(network: Any, views: Sequence[View]) -> torch.Tensor:
    """CTC over all of a value's spellings, with separators as blank, and a floor for wrong keys."""
    device = network.frames.weight.device
    images = torch.from_numpy(np.stack([view.image for view in views])).to(device)
    with fastest_precision(device):
        logits = network(images.contiguous(memory_format=torch.channels_last))[0]
    frames = logits[:, :, 0].float().log_softmax(dim=1).permute(2, 0, 1)
    blank = (frames + _AS_BLANK.to(device).clamp(min=1e-30).log()).logsumexp(2, keepdim=True)
    owners = [place for place, view in enumerate(views) for _ in view.spellings]
    texts = [text for view in views for text in view.spellings]
    lenient = torch.cat([blank, frames[..., 1:]], 2)
    # PyTorch's gradient takes each frame to sum to 1, so it must; the scale is put back after.
    scale = lenient.logsumexp(2, keepdim=True)
    costs = functional.ctc_loss(
        (lenient - scale)[:, owners],
        torch.tensor(
            [CLASS_OF[character] for text in texts for character in text], device=device
        ).long(),
        [len(frames)] * len(texts),
        [len(text) for text in texts],
        reduction="none",
        zero_infinity=True,
    )
    spelled = (scale.sum(dim=0)[owners, 0] - costs).split([len(view.spellings) for view in views])
    likelihoods = torch.stack([own.logsumexp(0) for own in spelled])
    return -functional.softplus(likelihoods - _MIN_OF_A_KEY).mean()


def _views(random: Random, strips: Sequence[View]) -> list[View]:
    images = [_warped(random, strip.image.astype(np.float32)) for strip in strips]
    width = (max(image.shape[2] for image in images) // (4 * STRIDE) + 1) * 4 * STRIDE
    views = []
    for strip, image in zip(strips, images, strict=True):
        padded, left = (
            np.zeros((3, HEIGHT, width), np.float32),
            random.randint(0, width - image.shape[2]),
        )
        padded[: len(image), :, left : left + image.shape[2]] = image
        views.append(View(padded, strip.spellings))
    return views


def _warped(random: Random, image: np.ndarray) -> np.ndarray:
    """As a somewhat other hand, pen and band would give it."""
    zoom = DIGIT_HEIGHT / KEPT_DIGIT_HEIGHT * random.lognormvariate(-0.02, 0.11)
    stretch, slant = random.lognormvariate(0, 0.15), random.gauss(0, 0.14)
    shape = HEIGHT, max(round(image.shape[2] * zoom * stretch), 2 * STRIDE)
    tilt = random.gauss(0, min(0.03, 2.5 / shape[1]))
    rows, columns = np.mgrid[: shape[0], : shape[1]].astype(np.float32)
    rows -= (shape[0] - 1) / 2 + random.gauss(0, 0.06 * DIGIT_HEIGHT)
    columns -= (shape[1] - 1) / 2
    bend = 1.1 * random.random()
    x, y = (
        (own + bend * noise(random, shape, DIGIT_HEIGHT / 2)) / scale + (side - 1) / 2
        for own, scale, side in (
            (columns + slant * rows, zoom * stretch, image.shape[2]),
            (rows + tilt * columns, zoom, image.shape[1]),
        )
    )
    change = random.triangular(-0.5, 0.5, 0)
    other = (cv2.dilate if change > 0 else cv2.erode)(image[0], None)
    darkness = cv2.addWeighted(image[0], 1 - abs(change), other, abs(change), 0)
    planes = [darkness, *image[1 : 3 if random.random() < 0.7 else 1]]
    blur = random.uniform(0.4, 1.0)
    warped = [cv2.remap(cv2.GaussianBlur(p, (5, 5), blur), x, y, cv2.INTER_LINEAR) for p in planes]
    return np.stack(warped) * random.uniform(0.85, 1.25)

"""Layers of ink to a scan or a photo of the page and one of the form's image, a batch at a time.

It is all PyTorch, so that a GPU can scan a composed zone anew each time that it is drawn.
"""

import math
import string
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from random import Random

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fieldfilter._pool.zone_reader import ZONE_HEIGHT
from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter_training._synthesis import clutter
from fieldfilter_training._synthesis.augmentation import COLOURS, TO_CHANNELS
from fieldfilter_training._synthesis.canvas import FRAME, MARK, PEN, PRINT

_SEALS_SIDE = 2048
_LEGEND_FONTS = cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_COMPLEX, cv2.FONT_HERSHEY_TRIPLEX


class Draws:
    """Random values for each image of a batch. Lengths are in pixels of a window at a zoom of 1."""

    def __init__(self, images: Tensor, zoom: int = 1) -> None:
        self.count, _, self.height, self.width = images.shape
        self.device, self.zoom = images.device, zoom
        y, x = (
            (torch.arange(side, device=self.device) - (side - 1) / 2) / zoom
            for side in images.shape[2:]
        )
        self.y, self.x = y[None, None, :, None], x[None, None, None]  # from the middle

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.count, *(shape or (1, 1, 1)), device=self.device)

    def uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return torch.empty(self.count, 1, 1, 1, device=self.device).uniform_(low, high)

    def some(self, probability: float) -> Tensor:
        return torch.empty(self.count, 1, 1, 1, device=self.device).bernoulli_(probability)

    def smooth(self, channels: int, grain: int) -> Tensor:
        shape = self.height, self.width
        coarse = self.normal(channels, *(side // (grain * self.zoom) + 2 for side in shape))
        return functional.interpolate(coarse, shape, mode="bilinear")

    def colour(self, ink: str) -> Tensor:
        table = _colours(ink, self.device)
        chosen = table[torch.randint(len(table), (self.count,), device=self.device)]
        return (chosen + 0.05 * self.normal(3, 1, 1)).clamp(0, 1)

    def moved(self, image: Tensor, dx: Tensor, dy: Tensor) -> Tensor:
        x = (self.x + dx) * (2 * self.zoom / self.width)
        y = (self.y + dy) * (2 * self.zoom / self.height)
        grid = torch.stack(torch.broadcast_tensors(x[:, 0], y[:, 0]), 3)
        return functional.grid_sample(image, grid, padding_mode="border", align_corners=False)

    def blurred(self, image: Tensor, sigma: Tensor) -> Tensor:
        """As products with band matrices, which a GPU does sooner than a kernel for each image."""
        for side in (self.width, self.height):
            pixels = torch.arange(side, device=self.device) / self.zoom
            image = (image @ (-0.5 * ((pixels - pixels[:, None]) / sigma) ** 2).softmax(2)).mT
        return image


@contextmanager
def seeded(random: Random) -> Iterator[None]:
    """Let `random` decide PyTorch's draws on the CPU."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(random.getrandbits(32))
        yield


@cache
def _colours(ink: str, device: torch.device) -> Tensor:
    return torch.tensor(COLOURS[ink], device=device)[:, :, None, None] / 255


@cache
def channel_mixes(device: torch.device) -> tuple[Tensor, Tensor]:
    """From the light that is missing in R, G and B to darkness, Cb and Cr; and back."""
    forth, back = torch.tensor(np.stack([TO_CHANNELS, np.linalg.inv(TO_CHANNELS)]), device=device)
    return forth, back


@cache
def _seals(device: torch.device) -> Tensor:
    """Stamps, seals and watermarks, to be cut from anywhere."""
    random, image = Random(0), np.zeros((_SEALS_SIDE, _SEALS_SIDE), np.uint8)
    for _ in range(130):
        centre = random.randrange(_SEALS_SIDE), random.randrange(_SEALS_SIDE)
        if random.random() < 0.55:
            clutter.draw_stamp(random, image, centre, random.uniform(12, 45))
            continue
        radius, length, step = random.uniform(70, 260), random.uniform(3, 14), random.uniform(6, 14)
        for angle in np.arange(0, math.tau, step / radius):  # a milled edge
            ends = np.outer([radius, radius + length], [math.cos(angle), math.sin(angle)])
            clutter.path(image, ends + centre, round(step * 0.4))
        cv2.circle(image, centre, int(0.7 * radius), INK_LEVEL, random.randint(1, 3))
        _legend(random, image, centre, 0.82 * radius)
    return torch.tensor(image, device=device)[None, None] / INK_LEVEL


def _legend(random: Random, image: np.ndarray, centre: tuple[int, int], radius: float) -> None:
    """Fine capitals round a seal: as tall as digits, and like them when they are turned."""
    height, font = random.randint(10, 26), random.choice(_LEGEND_FONTS)
    scale, half = cv2.getFontScaleFromHeight(font, height, 1), np.array([height, height])
    for angle in np.arange(0, math.tau, random.uniform(0.8, 1.2) * height / radius):
        letter = np.zeros(2 * half, np.uint8)
        text, origin = random.choice(string.ascii_uppercase), (height // 2, 3 * height // 2)
        cv2.putText(letter, text, origin, font, scale, INK_LEVEL, 1, cv2.LINE_AA)
        turn = cv2.getRotationMatrix2D((height, height), -90 - math.degrees(angle), 1)
        x, y = (centre + radius * np.array([math.cos(angle), math.sin(angle)]) - half).astype(int)
        if min(x, y) >= 0 and max(x, y) + 2 * height <= _SEALS_SIDE:
            part = image[y : y + 2 * height, x : x + 2 * height]
            np.maximum(part, cv2.warpAffine(letter, turn, letter.shape), out=part)


def _seal(draws: Draws) -> Tensor:
    angle, zoom = 2 * draws.normal(), torch.exp(0.3 * draws.normal()) * 2 / _SEALS_SIDE
    cos, sin = zoom * angle.cos(), zoom * angle.sin()
    x = draws.x * cos + (draws.uniform(-0.8, 0.8) - draws.y * sin)
    y = draws.x * sin + (draws.uniform(-0.8, 0.8) + draws.y * cos)
    grid = torch.stack([x, y], 4).view(1, -1, draws.width, 2)
    return functional.grid_sample(_seals(draws.device), grid, align_corners=False).view_as(x)


def scanned(layers: Tensor, geometry: Tensor, zoom: int = 1) -> tuple[Tensor, Tensor]:
    """Scan zones as `compose_zone` gives them.

    Returns:
        The zone reader's input, and for each column the row at the middle of the zone's writing.
    """
    draws = Draws(layers, zoom)
    some, uniform, normal, smooth = draws.some, draws.uniform, draws.normal, draws.smooth
    left, right, _, _, middle, size, typed, cut_out = geometry.T[:, :, None, None, None]
    pen, marks, words, rules, shade = (layers / INK_LEVEL).clamp(max=1).split(1, 1)
    bend = smooth(2, 10) * (uniform(0, 0.05) * size * (1 - typed))
    pen = draws.moved(pen, bend[:, :1] + 0.08 * normal() * draws.y * (1 - typed), bend[:, 1:])
    broad = functional.max_pool2d(pen, 3, 1, 1)
    pen = torch.lerp(pen, broad, some(0.2) * uniform(0, 0.5) * (size > 18))
    fading = (1 + some(0.5) * uniform(0.05, 0.25) * smooth(1, 4)).clamp(0.35, 1.15)
    pen = pen / pen.amax((2, 3), True).clamp(0.55, 1) * fading
    faxed = some(0.1) * (size > 12)
    strength = 1 - 0.62 * uniform() ** 2 * (1 - faxed)
    # What lies behind the writing stays paler than a fine pen's line, or nobody could read it.
    depth = draws.blurred(pen, uniform(0.9, 1)).amax((2, 3), True)
    depth = torch.where(depth > 0.1, depth, 0.7) * strength
    pale = depth * (1 - faxed)  # a fax loses it
    seal = _seal(draws) * (some(0.35) * uniform(0.1, 0.75) * pale)
    shade = shade * (uniform(0.12, 0.65) * depth * (1 - 0.4 * faxed))
    form = torch.cat([words * uniform(0.55, 1), rules * uniform(0.25, 1), shade, seal], 1)
    ink = draws.colour(PRINT)
    inks = [ink, torch.lerp(ink, draws.colour(FRAME), some(0.3)), *map(draws.colour, (FRAME, MARK))]

    tilt = some(0.5) * normal().clamp(-2, 2) * min(0.025, 5 * zoom / draws.width)
    dx, dy = some(0.4) * 0.06 * normal() * draws.y, tilt * draws.x
    back = draws.blurred((pen + words + rules).clamp(max=1).roll(2, 0).flip(3), uniform(0.5, 1.6))
    stamp = _seal(draws) * (some(0.07) * uniform(0.2, 0.7) * pale)
    marks = (marks * uniform(0.5, 1) * strength + stamp) * (1 + 0.25 * smooth(1, 8))
    page = torch.cat(
        [pen * strength, form, marks, back * (some(0.2) * uniform(0.03, 0.33) * pale)], 1
    )
    grey = some(0.45)
    page = _ink_on_paper(
        draws.moved(page, dx, dy), [draws.colour(PEN), *inks, draws.colour(MARK), ink]
    )
    page = _photo(draws, torch.lerp(page, _fax(draws, page, pen, size), faxed), size, grey)

    # The form's image may be a filled copy, and even this very sheet.
    same = draws.moved(pen, *(smooth(2, 14) * 2 * some(0.6)).split(1, 1))
    filled = torch.lerp(pen.roll(1, 0), same, some(0.4) * (1 - typed)) * some(0.5) * uniform(0.3, 1)
    error = torch.exp(0.7 * normal()).clamp(max=4) * 0.55  # of the registration
    drift = error * (0.5 * smooth(2, 40) + normal(2, 1, 1))
    # A watermark is printed in a pass of its own, so a copy may have it elsewhere, or not at all.
    seal = draws.moved(seal, *(4 * some(0.35) * normal(2, 1, 1)).split(1, 1)) * some(0.9)
    form = torch.cat([form[:, :3], seal], 1)
    blank = torch.cat([filled, form * torch.exp(0.3 * normal(4, 1, 1))], 1)
    blank = draws.moved(blank, dx + drift[:, :1], dy + drift[:, 1:])
    blank = _ink_on_paper(blank, [draws.colour(PEN), *inks])
    blank = _photo(draws, blank, size, torch.lerp(grey, some(0.5), some(0.25)))

    columns = draws.x + draws.width / zoom / 2
    zone = ((columns >= left) & (columns < right) & (draws.y.abs() < ZONE_HEIGHT / 2)).float()
    planes = torch.cat([page, blank * (1 - cut_out), zone, (1 - cut_out).expand_as(zone)], 1)
    return (255 * planes).round().byte(), (middle - dy)[:, 0, 0]


def _ink_on_paper(layers: Tensor, colours: Sequence[Tensor]) -> Tensor:
    light = torch.ones_like(colours[0])
    for layer, colour in zip(layers.clamp(0, 1).split(1, 1), colours, strict=True):
        light = light * torch.lerp(torch.ones_like(colour), colour, layer)
    return light


def _fax(draws: Draws, image: Tensor, pen: Tensor, size: Tensor) -> Tensor:
    """Black or white, on a coarse grid, at a level that keeps most of the writing."""
    sigma, pixel = draws.uniform(0.3, 0.8), (size / draws.uniform(11, 28)).clamp(min=0.5)
    depth = draws.blurred(pen, sigma).amax((2, 3), True).clamp(min=0.3)
    darkness = draws.blurred(1 - image.mean(1, True), sigma) * (1 + 0.15 * draws.smooth(1, 2))
    darkness = draws.moved(
        darkness, *((axis / pixel).round() * pixel - axis for axis in (draws.x, draws.y))
    )
    return 1 - 0.95 * (darkness > depth * draws.uniform(0.15, 0.36))


def _photo(draws: Draws, image: Tensor, size: Tensor, grey: Tensor) -> Tensor:
    some, uniform, normal, smooth = draws.some, draws.uniform, draws.normal, draws.smooth
    soft = some(0.45)
    sigma = torch.lerp(uniform(0.2, 0.7), (size * uniform(0.02, 0.068)).clamp(0.4, 2), soft)
    image = draws.blurred(image, sigma)
    sharpening = some(0.25) * uniform(0.3, 1.2)  # as phones do
    image = torch.lerp(image, draws.blurred(image, 1.6 * sigma + 0.5), -sharpening)
    noise = normal(1, draws.height, draws.width) * (uniform() * (1 - soft)) + smooth(
        1, 2
    ) * uniform(0, 1.3)
    image = image + (noise + smooth(3, 4) * uniform(0, 0.4)) * (0.035 * uniform() ** 2)
    image = 1 - (1 - image) * (1 - some(0.13) * uniform(0.2, 0.7))  # washed out
    edge = torch.sigmoid(
        (draws.x * normal() + 2 * draws.y * normal() + 60 * normal()) / uniform(2, 25)
    )
    light = (1 - some(0.15) * uniform(0.1, 0.55) * edge) * (1 + uniform(0, 0.04) * smooth(1, 40))
    paper = uniform(0.35, 1.3).clamp(max=1.03) * (1 - uniform(0, 0.15) * normal(3, 1, 1).abs())
    image = image * light * paper.clamp(min=0.2)
    luma = (image * channel_mixes(draws.device)[0][0, :, None, None]).sum(1, True)
    tint = draws.blurred(image - luma, uniform(0.5, 2.2)) * ((1 - grey) * uniform(0.45, 1.1))
    return (luma + tint).clamp(0.01, 1) ** torch.exp(0.2 * normal())

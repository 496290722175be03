"""From layers of ink to what a scanner, a fax or a phone would give a network."""

from functools import cache
from random import Random

import cv2
import numpy as np

from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter._segment.scaling import rescale
from fieldfilter_training._synthesis.canvas import (
    FRAME,
    HIGHLIGHT,
    MARK,
    PEN,
    PRINT,
    SCREEN,
    SHADE,
    Canvas,
)

_BLACK, _BLUE, _RED = (25, 25, 28), (35, 55, 155), (195, 40, 45)
_GREEN, _VIOLET, _ORANGE = (30, 125, 70), (105, 55, 160), (235, 120, 50)
COLOURS = {
    PEN: [_BLACK] * 8 + [_BLUE] * 6 + [_RED, _RED, _GREEN],
    PRINT: [_BLACK] * 6 + [_BLUE, _RED],
    FRAME: [_BLACK] * 4 + [_BLUE, _RED, _GREEN],
    SHADE: [_BLACK, _BLUE, _RED, _GREEN],
    SCREEN: [_BLACK],
    MARK: [_RED] * 4 + [_BLUE, _VIOLET, _ORANGE] * 2 + [_GREEN, _BLACK],
    HIGHLIGHT: [(255, 235, 70), (255, 110, 185), (120, 235, 110), (255, 170, 60), (100, 200, 250)],
}
# From the light that is missing in R, G and B to darkness, Cb and Cr.
TO_CHANNELS = np.array(
    [[0.299, 0.587, 0.114], [0.169, 0.331, -0.5], [-0.5, 0.419, 0.081]], np.float32
)
_IN_COLOUR, _IN_COLOUR_IF_MARKED = 0.2, 0.8
_NOISE_SIDE = 1024
_STRENGTHS = {FRAME: (0.2, 1.5, 0.55), SHADE: (0.08, 0.55, 0.2), SCREEN: (0.2, 1.3, 0.6)}
_OUT_OF_FOCUS, _COMPRESSED = 0.3, 0.15


@cache
def _noise_bank() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)


def noise(random: Random, shape: tuple[int, ...], grain: float = 1) -> np.ndarray:
    """Gaussian noise, smooth over `grain` pixels."""
    sides = [min(int(side / grain) + (grain > 1), _NOISE_SIDE - 1) for side in shape]
    top, left = (random.randrange(_NOISE_SIDE - side) for side in sides)
    patch = _noise_bank()[top : top + sides[0], left : left + sides[1]]
    return patch if patch.shape == shape else np.asarray(cv2.resize(patch, shape[::-1]))


def scan(
    random: Random, canvas: Canvas, shape: tuple[int, int], gently: bool = False
) -> np.ndarray:
    """Darkness, Cb and Cr as (3, *shape) float32, with strokes about 1 dark.

    `gently` is for ink that has been through a scanner already.
    """
    zoom = shape[0] / canvas.shape[0]
    digit = canvas.unit * zoom
    channels = np.zeros((3, *shape), np.float32)
    marked = MARK in canvas.layers or HIGHLIGHT in canvas.layers
    in_colour = random.random() < (_IN_COLOUR_IF_MARKED if marked else _IN_COLOUR)
    only_print = PEN not in canvas.layers
    # Harm piled on harm leaves nothing that anyone could read, and so nothing to learn.
    gently = gently or SCREEN in canvas.layers or (MARK in canvas.layers and not in_colour)
    faxed = not in_colour and random.random() < (0.5 if only_print else 0.04 if gently else 0.1)
    covered = np.zeros(shape, np.float32)
    order = random.choice([1, 1, 1, -1])  # an array from OpenCV has red and blue swapped
    for name in (HIGHLIGHT, SHADE, SCREEN, FRAME, PRINT, PEN, MARK):
        if name not in canvas.layers:
            continue
        layer = canvas.layers[name]
        if faxed and name not in (HIGHLIGHT, SHADE, SCREEN):
            layer = _fax(random, layer, canvas.unit, name == PRINT)
        ink = rescale(layer, shape[1] / layer.shape[1], shape[0] / layer.shape[0])
        ink = ink.astype(np.float32) / INK_LEVEL
        colour = np.array([c + random.gauss(0, 14) for c in random.choice(COLOURS[name])])[::order]
        tint = TO_CHANNELS @ (1 - colour.clip(0, 255).astype(np.float32) / 255)
        if name in (PEN, PRINT):
            # The page is scaled so that its typical stroke has a fixed darkness.
            tint *= random.uniform(0.75, 1.2) / tint[0] / max(float(ink.max()), 0.5) ** 0.7
        else:
            tint *= random.triangular(*_STRENGTHS.get(name, (0.6, 1.8, 1.2)))
        if random.random() < (0.25 if name in (PEN, PRINT) else 0.45):
            patches = noise(random, shape, digit * random.uniform(0.1, 1.5))
            ink *= (1 + random.uniform(0.1, 0.3 if name in (PEN, PRINT) else 0.5) * patches).clip(
                0, 1.2
            )
        # Dyes darken each other, but less than they would darken paper.
        ink *= 1 - random.uniform(0.6, 0.9) * covered
        channels[: 3 if in_colour else 1] += tint[: 3 if in_colour else 1, None, None] * ink
        covered = channels[0].clip(0, 1)

    channels[0] = _blur_and_grain(random, channels[0], digit, only_print, gently)
    if in_colour:
        blur = random.uniform(0.4, 1.2)  # JPEG keeps colour at half the resolution
        for plane in channels[1:]:
            plane[:] = cv2.GaussianBlur(plane, (5, 5), blur)
            plane += 0.02 * random.random() * noise(random, shape, 3) + random.gauss(0, 0.02)
    return channels


def _fax(random: Random, layer: np.ndarray, unit: float, printed: bool) -> np.ndarray:
    """Spread or starve the ink, and threshold it on a coarse grid."""
    pixels = random.uniform(11, 28) if printed else random.uniform(15, 36)
    standard = random.random() < 0.25  # half as many rows
    small = rescale(layer, pixels / unit, pixels / unit / (1 + standard)).astype(np.float32)
    small = cv2.GaussianBlur(small, (5, 5), random.uniform(0.3, 1.1 if printed else 0.6))
    level = random.uniform(0.2, 0.52 if printed else 0.4) * max(float(small.max()), 60)
    small *= 1 + random.uniform(0.03, 0.22) * noise(random, small.shape)
    return np.asarray((small > level).view(np.uint8) * np.uint8(INK_LEVEL))


def _blur_and_grain(
    random: Random, image: np.ndarray, digit: float, printed: bool, gently: bool
) -> np.ndarray:
    shape = image.shape
    # Small writing reaches the network enlarged from a few pixels.
    pixels = random.triangular(6, 13, 8) if printed else random.uniform(10, 18)
    if pixels < digit and random.random() < (0.7 if printed else 0.12) * (0.4 if gently else 1):
        how = cv2.INTER_LINEAR if printed and random.random() < 0.4 else cv2.INTER_AREA
        small = cv2.resize(image, None, fx=pixels / digit, fy=pixels / digit, interpolation=how)
        small = cv2.GaussianBlur(small, (3, 3), random.uniform(0.1, 0.6))
        image = cv2.resize(small, shape[::-1]) * random.uniform(1, 1.5)
    elif not printed and random.random() < _OUT_OF_FOCUS * (0.3 if gently else 1):
        image = _out_of_focus(random, image, digit)
    elif not gently:
        image = cv2.GaussianBlur(image, (3, 3), random.uniform(0.2, 0.85))
    if random.random() < 0.4:  # a scanner's tone curve
        image = image.clip(0) ** np.float32(random.uniform(0.65, 1.5))
    if random.random() < 0.6:
        image = image + random.uniform(0, 0.07) * noise(random, shape, random.choice([1, 2]))
    if random.random() < 0.25:
        image = image + random.uniform(0, 0.07) * noise(
            random, shape, digit * random.uniform(0.3, 2)
        )
    if random.random() < 0.08:
        image = np.maximum(image, (noise(random, shape, 2) - random.uniform(1.9, 2.5)) * 2)
    return np.asarray(image.clip(0, 255 / INK_LEVEL))


def _out_of_focus(random: Random, image: np.ndarray, digit: float) -> np.ndarray:
    """A phone's photo of small writing: few pixels, soft, and then stretched to full contrast."""
    zoom = min(random.uniform(9, 20) / digit, 1)
    across, down = (digit * random.uniform(0.025, 0.07) for _ in range(2))
    soft = cv2.GaussianBlur(image, None, across, sigmaY=down)
    small = cv2.resize(soft, None, fx=zoom, fy=zoom)
    small *= random.uniform(0.9, 1.5) / max(float(small.max()), 0.3)
    small += random.uniform(0, 0.07) * noise(random, small.shape)
    if random.random() < _COMPRESSED:
        quality = [cv2.IMWRITE_JPEG_QUALITY, random.randint(25, 70)]
        stored = cv2.imencode(".jpg", (30 + 100 * small).clip(0, 255).astype(np.uint8), quality)[1]
        small = (np.asarray(cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE), np.float32) - 30) / 100
    return np.asarray(cv2.resize(small, image.shape[::-1]))

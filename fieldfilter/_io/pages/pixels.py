"""Turn pixels of any depth and colour model into 8-bit grey, and chroma at half the size."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.metadata import orientation_of, pixel_aspect, swaps_sides, upright

MAX_PIXELS = 120_000_000
MAX_SIDE = 32_000  # OpenCV's warps index with 16 bits
_NEUTRAL = 128
_COLOUR_NOISE = 8  # how far from neutral a sensor's noise and JPEG's rounding take grey


class Pixels(NamedTuple):
    """A page as a viewer shows it."""

    grey: np.ndarray
    chroma: np.ndarray | None = None
    aspect: float = 1.0  # a pixel's height over its width


def check_size(width: int, height: int) -> None:
    if not width or not height:
        raise FieldFilterError("the image has no pixels")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise FieldFilterError(
            f"the page is {width:,} × {height:,} pixels; the limit is {MAX_PIXELS:,} in all "
            f"and {MAX_SIDE:,} a side, so scan it at a lower resolution"
        )


def from_image(image: Image.Image, chroma: np.ndarray | None = None) -> Pixels:
    """`image` turned upright. `chroma` is its colour as stored, if that was decoded apart."""
    check_size(*image.size)
    is_sideways = swaps_sides(orientation_of(image))
    image.load()  # Pillow turns a caller's TIFF here, and drops its tag
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        pixels = _to_8_bits(np.asarray(image))
    else:
        is_grey = image.mode in ("1", "L")
        mode = "RGBA" if image.has_transparency_data else "L" if is_grey else "RGB"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    grey, chroma = (pixels, chroma) if pixels.ndim == 2 else _from_colour(pixels)[:2]
    orientation, aspect = orientation_of(image), pixel_aspect(image, is_sideways)
    grey = upright(grey, orientation)
    # A false resolution would stretch a page of ordinary shape into a ribbon.
    shape = grey.shape[0] / grey.shape[1]
    if 0.6 < shape < 1.7 and not 0.48 < shape * aspect < 2.1:
        aspect = 1.0
    return Pixels(grey, None if chroma is None else upright(chroma, orientation), aspect)


def _from_colour(colour: np.ndarray) -> Pixels:
    """From 8-bit RGB or RGBA pixels."""
    height, width, channels = colour.shape
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    chroma = chroma_of(cv2.resize(colour, ((width + 1) // 2, (height + 1) // 2)))
    return Pixels(_flatten(grey, cv2.extractChannel(colour, 3)) if channels == 4 else grey, chroma)


def chroma_of(colour: np.ndarray) -> np.ndarray | None:
    """Cb and Cr of 8-bit RGB or RGBA pixels, unless all are grey. Transparent ones are neutral."""
    chroma = np.empty((*colour.shape[:2], 2), np.uint8)
    cv2.mixChannels([cv2.cvtColor(colour, cv2.COLOR_RGB2YCrCb)], [chroma], [2, 0, 1, 1])
    if colour.shape[2] == 4:
        alpha = cv2.extractChannel(colour, 3)
        if alpha.min() < alpha.max():
            chroma[alpha <= alpha.max() // 2] = _NEUTRAL
    farthest = max(int(chroma.max()) - _NEUTRAL, _NEUTRAL - int(chroma.min()))
    return chroma if farthest > _COLOUR_NOISE else None


def from_array(array: np.ndarray) -> Pixels:
    """A copy of (h, w) or (h, w, 1 to 4) pixels. BGR gives nearly RGB's grey, and swaps hues."""
    if array.dtype.kind not in "buif":
        raise FieldFilterError(f"an array of {array.dtype} is not an image")
    if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= array.shape[2] <= 4):
        raise FieldFilterError(
            f"an array of shape {array.shape} is not a page; pass (height, width) or "
            "(height, width, channels) with at most 4 channels"
        )
    check_size(array.shape[1], array.shape[0])
    array = np.atleast_3d(array)
    if array.shape[2] == 1:
        return Pixels(_to_8_bits(array[..., 0]))
    if array.shape[2] == 3:
        return _from_colour(_to_8_bits(array))
    colour = np.broadcast_to(_to_8_bits(array[..., :-1]), (*array.shape[:2], 3))
    return _from_colour(np.dstack([colour, _to_8_bits(array[..., -1])]))


def _to_8_bits(array: np.ndarray) -> np.ndarray:
    """A new array. Its depth comes from the values: 12-bit scans arrive in 16-bit words."""
    lowest, highest = float(array.min()), float(array.max())
    if not np.isfinite([lowest, highest]).all():
        raise FieldFilterError("the image holds NaN or infinite values")
    # Resampling overshoots a little on both sides.
    slack = 1.25 if array.dtype.kind == "f" else 1
    white = next((w for w in (1, 255, 1023, 4095, 16383, 65535) if highest <= w * slack), None)
    if white is None or lowest < (1 - slack) * white:
        raise FieldFilterError(
            f"the image's values run from {lowest:g} to {highest:g}; "
            "scale them to 0–1, 0–255 or 0–65535"
        )
    if array.dtype == np.uint8 and white == 255:
        return np.array(array, order="C")
    scaled = array.astype(np.float32, order="C")
    scaled *= 255 / white
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _flatten(grey: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Lay the image on white, or on black if all that it has is light ink."""
    if alpha.min() == 255 or alpha.max() == 0:  # an all-zero fourth channel is padding
        return grey
    opaque = alpha > alpha.max() // 2
    if opaque.mean() < 0.3 and np.percentile(grey[opaque], 1) > 160:
        return cv2.multiply(grey, alpha, scale=1 / 255)
    return 255 - cv2.multiply(255 - grey, alpha, scale=1 / 255)

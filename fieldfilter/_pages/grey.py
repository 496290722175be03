"""Turn pixels of any depth and colour model into 8-bit grey."""

import cv2
import numpy as np
from PIL import Image, ImageOps

from fieldfilter._errors import FieldFilterError

MAX_PIXELS = 120_000_000
MAX_SIDE = 32_000  # OpenCV's warps index with 16 bits
_ORIENTATION = 0x0112


def check_size(width: int, height: int) -> None:
    if not width or not height:
        raise FieldFilterError("the image has no pixels")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise FieldFilterError(
            f"the page is {width:,} × {height:,} pixels; the limit is {MAX_PIXELS:,} in all "
            f"and {MAX_SIDE:,} a side, so scan it at a lower resolution"
        )


def grey_from_image(image: Image.Image) -> tuple[np.ndarray, float]:
    """The image as a viewer shows it, and a pixel's height over its width."""
    check_size(*image.size)
    orientation = image.getexif().get(_ORIENTATION, 1)
    aspect = _pixel_aspect(image, turned=orientation in (5, 6, 7, 8))
    image.load()  # which turns a TIFF, and drops its tag
    if image.getexif().get(_ORIENTATION, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        grey = _to_8_bits(np.asarray(image))
    elif image.has_transparency_data:
        colour = image.convert("RGBA")
        grey = _flatten(np.asarray(colour.convert("L")), np.asarray(colour.getchannel("A")))
    elif image.mode == "LAB":
        grey = np.asarray(image.getchannel("L"))
    else:
        grey = np.asarray(image if image.mode == "L" else image.convert("L"))
    # A false resolution would stretch a page of ordinary shape into a ribbon.
    shape = grey.shape[0] / grey.shape[1]
    if 0.6 < shape < 1.7 and not 0.48 < shape * aspect < 2.1:
        aspect = 1.0
    return grey, aspect


def _pixel_aspect(image: Image.Image, turned: bool) -> float:
    try:
        across, down = map(float, image.info["dpi"])
        aspect = across / down
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return 1.0
    if not (min(across, down) >= 70 and 1.3 < max(aspect, down / across) < 4.2):
        return 1.0
    return 1 / aspect if turned else aspect


def grey_from_array(array: np.ndarray) -> np.ndarray:
    """A grey copy of (h, w) or (h, w, 1 to 4) pixels. RGB and BGR give nearly the same."""
    if array.dtype.kind not in "buif":
        raise FieldFilterError(f"an array of {array.dtype} is not an image")
    if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= array.shape[2] <= 4):
        raise FieldFilterError(
            f"an array of shape {array.shape} is not a page; pass (height, width) or "
            "(height, width, channels) with at most 4 channels"
        )
    check_size(array.shape[1], array.shape[0])
    array = np.atleast_3d(array)
    channels = array.shape[2]
    colour = _to_8_bits(array[..., : 3 if channels >= 3 else 1])
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY) if channels >= 3 else colour[..., 0]
    return grey if channels % 2 else _flatten(grey, _to_8_bits(array[..., -1]))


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

"""What an image says about how to show it. Metadata that is unsound never costs the picture."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

_MIN_DPI = 70  # a coarser one is a placeholder
_ASPECTS = 1.3, 4.2  # nearer to square is no matter, and no fax or scanner goes further
# OpenCV's flip that follows each EXIF orientation's transposition, if any.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


def fork_safe_lock() -> AbstractContextManager[bool]:
    """A reentrant lock that no child process inherits locked."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock


_FILTERS = fork_safe_lock()  # two threads that restored the filters in turn would leave ours


@contextmanager
def quietly() -> Iterator[None]:
    """For brief work only. The file readers warn of large sizes and odd tags, which we judge."""
    with _FILTERS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"(PIL|openpyxl)\.")
        yield


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation, from 1 to 8."""
    if image.format == "PNG":
        image.load()  # its EXIF may follow the pixels, whose errors must not be lost below
    try:
        with quietly():
            orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Pillow raises many types on damaged tags
        return 1
    return orientation if 1 <= orientation <= 8 else 1


def swaps_sides(orientation: int) -> bool:
    return orientation >= 5


def is_stored_sideways(path: Path) -> bool:
    try:
        with quietly():
            image = Image.open(path)
        with image:
            return swaps_sides(orientation_of(image))
    except OSError:  # a PDF
        return False


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if swaps_sides(orientation):
        pixels = cv2.transpose(pixels)
    return cv2.flip(pixels, _FLIPS[orientation]) if orientation in _FLIPS else pixels


def pixel_aspect(image: Image.Image, turned: bool) -> float:
    """A pixel's height over its width, by the resolutions that the file states."""
    # Without a unit, TIFF, PNG and JPEG each still give a ratio.
    ratios = (image.info.get(key) for key in ("resolution", "aspect", "jfif_density"))
    for stated, floor in ((image.info.get("dpi"), _MIN_DPI), (next(filter(None, ratios), 0), 0)):
        try:
            across, down = map(float, stated)  # type: ignore[arg-type]
            aspect = down / across if turned else across / down
            if min(across, down) >= floor and _ASPECTS[0] < max(aspect, 1 / aspect) < _ASPECTS[1]:
                return aspect
        except (TypeError, ValueError, ZeroDivisionError):
            continue
    return 1.0

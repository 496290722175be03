"""The page of an image file that holds only one. Further frames are previews or animation."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.metadata import orientation_of, pixel_aspect, quietly, swaps_sides
from fieldfilter._io.pages.pixels import (
    MAX_PIXELS,
    Pixels,
    as_shown,
    check_size,
    chroma_of,
    from_image,
    if_coloured,
    two_channels,
)

Decode = Callable[[], Pixels]  # decodes one page; valid until the next one is yielded

ENDS_EARLY = "the file ends early"
_END_MARKER = b"\xff\xd9"  # of JPEG and of JPEG 2000, whose coded data cannot hold it


def raster_page(file: BinaryIO, kind: str, size: int) -> Pixels:
    if ImageFile.LOAD_TRUNCATED_IMAGES:  # the host's setting, under which Pillow hides a cut
        _check_whole(file, kind, size)
    image = _open(file, kind)
    if kind != "JPEG" or image.mode == "CMYK":
        return from_image(image)
    # Two passes, since libjpeg then skips most of each one's work: they take less time than one
    # pass in full colour, and a third of its memory.
    chroma = _jpeg_chroma(_open(file, kind)) if image.mode == "RGB" else None
    orientation = orientation_of(image)
    aspect = pixel_aspect(image, swaps_sides(orientation))
    image.draft("L", None)
    return as_shown(_jpeg_pixels(image), chroma, orientation, aspect)


def _open(file: BinaryIO, kind: str) -> ImageFile.ImageFile:
    try:
        with quietly():
            image = Image.open(file, formats=[kind])
    except Image.DecompressionBombError as error:
        raise FieldFilterError(f"the page is over the limit of {MAX_PIXELS:,} pixels") from error
    except (UnidentifiedImageError, OSError) as error:
        raise FieldFilterError(f"the {kind} file is damaged or ends early") from error
    check_size(*image.size)
    return image


def _jpeg_pixels(image: ImageFile.ImageFile) -> np.ndarray:
    """Decoded straight into the array, which saves two copies. Colour has a fourth, idle byte."""
    layout, depth = ("L", ()) if image.mode == "L" else ("RGBX", (4,))
    pixels = np.zeros((image.height, image.width, *depth), np.uint8)
    image.im = memory = Image.frombuffer(layout, image.size, pixels.data, "raw", layout, 0, 1).im  # type: ignore[arg-type]
    image.load()
    return pixels if image.im is memory else np.asarray(image)


def _jpeg_chroma(image: ImageFile.ImageFile) -> np.ndarray | None:
    # A JPEG may be stored as RGB, which libjpeg cannot give as YCbCr.
    names = bytes(component[0] for component in image.layer)  # type: ignore[attr-defined]
    is_rgb = image.info.get("adobe_transform") == 0 or names == b"RGB"
    image.draft(None if is_rgb else "YCbCr", (image.width // 2 or 1, image.height // 2 or 1))
    if is_rgb:
        return chroma_of(np.asarray(image))
    return if_coloured(two_channels(_jpeg_pixels(image), 1, 2))


def _check_whole(file: BinaryIO, kind: str, size: int) -> None:
    image = _open(file, kind)
    if kind == "PNG":
        image.verify()
    elif kind == "BMP":
        codec, _, start, layout = image.tile[0]
        if codec == "raw" and start + layout[1] * image.height > size:  # type: ignore[index,operator]
            raise FieldFilterError(ENDS_EARLY)
    elif kind in ("JPEG", "JPEG2000") and _END_MARKER not in file.read():  # past any thumbnail
        raise FieldFilterError(ENDS_EARLY)

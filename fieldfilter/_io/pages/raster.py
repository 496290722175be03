"""The page of an image file that holds only one. Further frames are previews or animation."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.metadata import quietly
from fieldfilter._io.pages.pixels import MAX_PIXELS, Pixels, check_size, chroma_of, from_image

Decode = Callable[[], Pixels]  # decodes one page; valid until the next one is yielded

ENDS_EARLY = "the file ends early"
_END_MARKER = b"\xff\xd9"  # of JPEG and of JPEG 2000, whose coded data cannot hold it


def raster_page(file: BinaryIO, kind: str, size: int) -> Pixels:
    if ImageFile.LOAD_TRUNCATED_IMAGES:  # the host's setting, under which Pillow hides a cut
        _check_whole(file, kind, size)
    image = _open(file, kind)
    if kind != "JPEG" or image.mode != "RGB":
        return from_image(image)
    # Two passes, since libjpeg then skips most of each one's work: they take less time than one
    # pass in full colour, and half its memory.
    image.draft(None, (image.width // 2 or 1, image.height // 2 or 1))
    chroma = chroma_of(np.asarray(image))
    image = _open(file, kind)
    image.draft("L", None)
    return from_image(image, chroma)


def _open(file: BinaryIO, kind: str) -> ImageFile.ImageFile:
    try:
        with quietly():
            image = Image.open(file, formats=[kind])
    except Image.DecompressionBombError as error:
        raise FieldFilterError(f"the page is over the limit of {MAX_PIXELS:,} pixels") from error
    except OSError as error:
        raise FieldFilterError(f"the {kind} file is damaged or ends early") from error
    check_size(*image.size)
    return image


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

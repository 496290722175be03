"""The pages of an image file."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import BinaryIO

import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError

from fieldfilter._errors import FieldFilterError
from fieldfilter._pages.grey import MAX_PIXELS, grey_from_image

# Decodes one page to its grey pixels and their aspect. Valid until the next one is yielded.
Decode = Callable[[], tuple[np.ndarray, float]]

ENDS_EARLY = "the file ends early"
_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101
_DATA_TAGS = (273, 279), (324, 325)  # offsets and lengths of strips, and of tiles


def raster_pages(file: BinaryIO, kind: str, size: int) -> Iterator[Decode]:
    try:
        image = Image.open(file, formats=[kind])
    except Image.DecompressionBombError as error:
        raise FieldFilterError(f"the page is over the limit of {MAX_PIXELS:,} pixels") from error
    except (UnidentifiedImageError, OSError) as error:
        raise FieldFilterError(f"the {kind} file is damaged or ends early") from error
    with image:
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            yield from _tiff_pages(image, size)
        else:
            # Further frames of these formats are previews or animation, not pages.
            image.draft("L", None)
            yield partial(grey_from_image, image)


def _tiff_pages(image: TiffImagePlugin.TiffImageFile, size: int) -> Iterator[Decode]:
    for frame in count():
        promised = image.tag_v2.next
        if frame and not promised:
            return
        if frame and promised >= size:
            raise FieldFilterError(ENDS_EARLY)
        try:
            image.seek(frame)
        except EOFError:
            return
        except Exception as error:
            # The chain of pages goes on past one whose encoding is unknown.
            if image.tag_v2.next == promised:
                raise FieldFilterError(f"the file is damaged or ends early ({error})") from error
            yield partial(_refuse, f"the page is damaged or its encoding is unknown ({error})")
            continue
        is_extra = image.tag_v2.get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK
        if not is_extra or not (frame or image.tag_v2.next):
            yield partial(_tiff_page, image, size)


def _tiff_page(image: TiffImagePlugin.TiffImageFile, size: int) -> tuple[np.ndarray, float]:
    # libtiff would fill what is missing with white, and say nothing.
    for offsets, lengths in _DATA_TAGS:
        parts = zip(image.tag_v2.get(offsets, ()), image.tag_v2.get(lengths, ()), strict=False)
        if any(offset + length > size for offset, length in parts):
            raise FieldFilterError(ENDS_EARLY)
    return grey_from_image(image)


def _refuse(cause: str) -> tuple[np.ndarray, float]:
    raise FieldFilterError(cause)

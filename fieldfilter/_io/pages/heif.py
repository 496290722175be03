"""The pages of a HEIC file, as phones save their photos. Thumbnails and depth maps are none."""

from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import pillow_heif  # used directly: its Pillow plugin would change the host's Image.open

from fieldfilter._io.pages.pixels import Pixels, check_size, from_image
from fieldfilter._io.pages.raster import Decode


def heif_pages(file: BinaryIO) -> Iterator[Decode]:
    images = list(pillow_heif.open_heif(file))
    while images:  # an image keeps its pixels, so each is let go in turn
        yield partial(_page, images.pop(0))


def _page(image: pillow_heif.HeifImage) -> Pixels:
    check_size(*image.size)
    return from_image(image.to_pillow())  # upright already, with its EXIF orientation reset

"""The pages of a TIFF. Each is opened from its own directory, so none inherits from another."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

from PIL import ExifTags
from PIL import TiffImagePlugin as tiff

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.metadata import quietly
from fieldfilter._io.pages.pixels import Pixels, from_image
from fieldfilter._io.pages.raster import ENDS_EARLY, Decode

_PREVIEW, _MASK = 0b001, 0b100  # bits of NewSubfileType
_OLD_PREVIEW = 2  # a value of the SubfileType that it replaced
_MAX_CHILDREN = 64  # a pyramid of previews has about ten
_DATA_TAGS = (tiff.STRIPOFFSETS, tiff.STRIPBYTECOUNTS), (tiff.TILEOFFSETS, tiff.TILEBYTECOUNTS)
# Registered compressions that Pillow's own builds of libtiff lack.
_RARE_CODECS = {
    9: "JBIG", 10: "JBIG", 34661: "JBIG", 34715: "JBIG2", 34712: "JPEG 2000", 33003: "JPEG 2000",
    33005: "JPEG 2000", 34887: "LERC", 34927: "WebP", 50001: "WebP", 50002: "JPEG XL",
    52546: "JPEG XL",
}  # fmt: skip
_REMEDY = "save it with LZW, Deflate, JPEG or G4"


class _Frame(tiff.TiffImageFile):
    """The image of one directory. Pillow's own class can reach only those on the main chain."""

    def __init__(self, file: BinaryIO, tags: tiff.ImageFileDirectory_v2) -> None:
        self.tag_v2 = tags
        self._orientation = tags.pop(ExifTags.Base.Orientation, 1)
        file.seek(0)
        super().__init__(file)

    def _open(self) -> None:
        self._setup()

    def getexif(self) -> Any:
        return {ExifTags.Base.Orientation: self._orientation}

    def load_prepare(self) -> None:
        with quietly():
            super().load_prepare()

    def load_end(self) -> None:
        """Pillow would parse the whole EXIF here, and refuse the page if any of it is odd."""


def tiff_pages(file: BinaryIO, size: int) -> Iterator[Decode]:
    header = file.read(16)
    offset = _empty_directory(header).next
    seen = set()
    stand_in = None  # the best preview, while no page has been found
    pages = 0
    while offset and offset not in seen:
        seen.add(offset)
        tags = _directory(file, header, offset, size)
        offset = tags.next
        with quietly():
            if _is_extra(tags):
                # Cameras and some scanners put a preview first, and the page in a child of it.
                children = islice(tags.get(tiff.SUBIFD, ()), _MAX_CHILDREN)
                family = [tags, *(_directory(file, header, child, size) for child in children)]
                tags = max(family, key=lambda image: (not _is_extra(image), _width(image)))
            if _is_extra(tags):
                stand_in = max(stand_in or tags, tags, key=_width)
                continue
        pages += 1
        yield partial(_page, file, tags, size)
    if stand_in is not None and not pages:
        yield partial(_page, file, stand_in, size)


def _is_big(header: bytes) -> bool:
    return b"+" in header[2:4]


def _empty_directory(header: bytes) -> tiff.ImageFileDirectory_v2:
    if len(header) < 16:
        raise FieldFilterError(ENDS_EARLY)
    # Pillow knows a BigTIFF only by the little-endian signature, but takes a byte order apart.
    known = b"II+\0" + header[4:] if _is_big(header) else header[:8]
    return tiff.ImageFileDirectory_v2(known, prefix=header[:2])


def _directory(file: BinaryIO, header: bytes, offset: int, size: int) -> tiff.ImageFileDirectory_v2:
    def number(start: int, length: int) -> int:
        file.seek(min(start, size))
        return int.from_bytes(file.read(length), "little" if header.startswith(b"II") else "big")

    count_size, entry_size, link_size = (8, 20, 8) if _is_big(header) else (2, 12, 4)
    end = offset + count_size + number(offset, count_size) * entry_size
    if end > size:
        raise FieldFilterError(ENDS_EARLY)
    tags = _empty_directory(header)
    file.seek(offset)
    with quietly():
        tags.load(file)
    tags.next = number(end, link_size)  # Pillow may have given up at an odd tag before it
    return tags


def _is_extra(tags: tiff.ImageFileDirectory_v2) -> bool:
    kind = tags.get(ExifTags.Base.NewSubfileType)
    if isinstance(kind, int):
        return bool(kind & (_PREVIEW | _MASK))
    return tags.get(ExifTags.Base.SubfileType) == _OLD_PREVIEW


def _width(tags: tiff.ImageFileDirectory_v2) -> int:
    return tags.get(tiff.IMAGEWIDTH, 0)


def _page(file: BinaryIO, tags: tiff.ImageFileDirectory_v2, size: int) -> Pixels:
    # libtiff would fill what is missing with white, and say nothing.
    with quietly():
        for offsets, lengths in _DATA_TAGS:
            parts = zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False)
            if any(offset + length > size for offset, length in parts):
                raise FieldFilterError(ENDS_EARLY)
        codec = tags.get(tiff.COMPRESSION, 1)
    if codec in _RARE_CODECS or codec not in tiff.COMPRESSION_INFO:
        name = _RARE_CODECS.get(codec, f"codec {codec}")
        raise FieldFilterError(
            f"the page is compressed with {name}, which cannot be read; {_REMEDY}"
        )
    with quietly():
        image = _Frame(file, tags)
    return from_image(image)

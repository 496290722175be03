"""Read pages lazily from whatever a caller has."""

import io
import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._pages.pixels import Pixels, from_array, from_image
from fieldfilter._pages.raster import ENDS_EARLY, Decode, raster_page
from fieldfilter._pages.tiff import tiff_pages
from fieldfilter._types import Page

MAX_PAGES = 10_000
_SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "WEBP": rb"RIFF.{4}WEBP",
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "PDF": rb".{0,1000}%PDF-\d\.\d",
}
# HEIC cannot be read, but a phone's photo that is passed over in silence would be a lost letter.
_EXTENSIONS = r"\.(png|jpe?g?|jfif|tiff?|bmp|webp|jp2|j2[kc]|jp[xf]|pdf|hei[cf])"

Source = str | os.PathLike[str] | bytes
PageLike = Page | np.ndarray | Image.Image | Source


@dataclass(frozen=True)
class BadPage:
    """Stands in a batch for a page that gave no result."""

    source: str | None
    index: int
    cause: str

    def __str__(self) -> str:
        page = f", page {self.index}" if self.index else ""
        return f"{self.source or 'the given bytes'}{page}: {self.cause}"


def read_pages(source: Source) -> Iterator[Page]:
    """Yield the pages of a scan one by one, given its path or its bytes.

    Raises FieldFilterError if any page cannot be read, after yielding all that can.

    >>> [page.index for page in read_pages("fax.tif")]  # doctest: +SKIP
    [0, 1, 2]
    """
    failures = []
    for page in each_page(source):
        if isinstance(page, Page):
            yield page
        else:
            failures.append(str(page))
    if failures:
        raise FieldFilterError("\n".join(failures))


def each_page(source: Source, only: int | None = None) -> Generator[Page | BadPage, None, None]:
    """Every page in order, or just page `only`, with a BadPage for each that fails."""
    in_memory = isinstance(source, bytes | bytearray | memoryview)
    if not in_memory and not isinstance(source, str | os.PathLike):
        raise FieldFilterError(
            f"cannot read pages from {type(source).__name__}; pass a path or bytes"
        )
    name = None if in_memory else os.fsdecode(source)
    index = 0
    try:
        with (
            io.BytesIO(source) if name is None else Path(name).open("rb") as file,  # type: ignore[arg-type]
            closing(_decoders(file)) as decoders,
        ):
            for decode in decoders:
                if index == MAX_PAGES:
                    raise FieldFilterError(f"more than {MAX_PAGES:,} pages; split the file")
                if only in (None, index):
                    yield _decode(decode, name, index)
                if only == index:
                    return
                index += 1
        if only is not None or not index:
            raise FieldFilterError(f"the file has {index} page(s), counted from 0")
    except Exception as error:
        yield BadPage(name, only or index, _cause(error))


def _decoders(file: BinaryIO) -> Generator[Decode, None, None]:
    if not file.seekable():
        file = io.BytesIO(file.read())
    head = file.read(1024)
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    kind = _kind(head)
    if kind == "PDF":
        from fieldfilter._pages.pdf import pdf_pages  # PDFium is slow to load

        yield from pdf_pages(file, size)
    elif kind == "TIFF":
        yield from tiff_pages(file, size)
    elif kind:
        yield partial(raster_page, file, kind, size)
    elif head:
        raise FieldFilterError(
            "not an image in PNG, JPEG, TIFF, BMP, WebP, JPEG 2000 or PDF format"
        )
    else:
        raise FieldFilterError("the file is empty")


def _kind(head: bytes) -> str | None:
    return next((k for k, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def _decode(decode: Decode, name: str | None, index: int) -> Page | BadPage:
    try:
        return _page(decode(), name, index)
    except Exception as error:  # decoders raise many types on damaged data
        return BadPage(name, index, _cause(error))


def _page(pixels: Pixels, name: str | None = None, index: int = 0) -> Page:
    for array in (pixels.grey, pixels.chroma):
        if array is not None:
            array.flags.writeable = False
    return Page(pixels.grey, name, index, pixels.aspect, pixels.chroma)


def _cause(error: Exception) -> str:
    if isinstance(error, FieldFilterError | MemoryError) or getattr(error, "strerror", None):
        return describe(error)
    return ENDS_EARLY if "truncated" in str(error).lower() else f"the image is damaged ({error})"


def page_at(source: Source, index: int) -> Page:
    with closing(each_page(source, index)) as pages:
        return _checked(next(pages))


def _checked(page: Page | BadPage) -> Page:
    if isinstance(page, BadPage):
        raise FieldFilterError(str(page))
    return page


def as_page(page: PageLike) -> Page:
    """One page from any accepted form. The caller's pixels are copied, never kept or changed."""
    if isinstance(page, Page):
        image = page.image
        if image.dtype == np.uint8 and image.ndim == 2 and image.size and not image.flags.writeable:
            return page
        copy = as_page(image)
        chroma = page._chroma if copy._chroma is None else copy._chroma
        return replace(page, image=copy.image, _chroma=chroma)
    if isinstance(page, np.ndarray):
        return _page(from_array(page))
    if isinstance(page, Image.Image):
        return _checked(_decode(partial(from_image, page), getattr(page, "filename", None), 0))
    with closing(each_page(page)) as pages:
        first, *others = islice(pages, 2)
    only = _checked(first)
    if others:
        raise FieldFilterError(
            f"{only.source or 'the given bytes'}: more than one page; loop over read_pages()"
        )
    return only


def find_scans(paths: Iterable[str | Path], skip: Iterable[Path] = ()) -> Iterator[str]:
    """The given files, and the scans in and under the given folders, in name order."""
    skipped = {path.resolve() for path in skip}
    for path in map(str, paths):
        try:
            entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        except OSError:
            yield path  # a file; or else reading it will say what is wrong
            continue
        for entry in entries:
            if entry.name.startswith(("._", "..")):  # macOS metadata, Kubernetes internals
                continue
            if not entry.is_dir():
                if _is_scan(Path(entry.path)):
                    yield entry.path
            elif not (
                entry.is_symlink() or entry.name[0] == "." or Path(entry).resolve() in skipped
            ):
                yield from find_scans([entry.path], skipped)


def _is_scan(path: Path) -> bool:
    if re.fullmatch(_EXTENSIONS, path.suffix.lower()):
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return _kind(file.read(1024)) is not None
    except OSError:
        return False

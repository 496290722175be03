"""Read pages lazily from whatever a caller has."""

import io
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TypeGuard

import numpy as np
from PIL import Image

from fieldfilter._errors import FieldFilterError, describe, needs_extra
from fieldfilter._io.pages.formats import (
    HEAD_BYTES,
    is_other_mail,
    is_scan,
    scan_format,
    why_unreadable,
)
from fieldfilter._io.pages.pixels import Pixels, from_array, from_image
from fieldfilter._io.pages.raster import ENDS_EARLY, Decode, raster_page
from fieldfilter._io.pages.tiff import tiff_pages
from fieldfilter._types import Page

MAX_PAGES = 10_000
_BYTES = bytes | bytearray | memoryview

Source = str | os.PathLike[str] | bytes | BinaryIO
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
    """Yield the pages of a scan one by one, given its path, its bytes or a binary file.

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


def is_source(given: object) -> TypeGuard[Source]:
    return isinstance(given, str | os.PathLike | _BYTES) or hasattr(given, "read")


def each_page(source: Source, only: int | None = None) -> Generator[Page | BadPage, None, None]:
    """Every page in order, or just page `only`, with a BadPage for each that fails."""
    if not is_source(source) or isinstance(source, io.TextIOBase):
        raise FieldFilterError(
            f"cannot read pages from {type(source).__name__}; "
            'pass a path or bytes, or a file opened with "rb"'
        )
    name, index = name_of(source), 0
    try:
        with _opened(source) as file, closing(_decoders(file, name)) as decoders:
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


def name_of(source: Source) -> str | None:
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(path) if isinstance(path, str | os.PathLike) else None


def _opened(source: Source) -> AbstractContextManager[BinaryIO]:
    """A caller's own file stays open."""
    if isinstance(source, str | os.PathLike):
        return Path(os.fsdecode(source)).open("rb")
    return io.BytesIO(source) if isinstance(source, _BYTES) else nullcontext(source)


def _decoders(file: BinaryIO, name: str | None) -> Generator[Decode, None, None]:
    if not (hasattr(file, "seekable") and file.seekable()):
        file = io.BytesIO(file.read())
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    kind = scan_format(head)
    if kind == "PDF":
        from fieldfilter._io.pages.pdf import pdf_pages  # PDFium is slow to load

        yield from pdf_pages(file, size)
    elif kind == "HEIF":
        with needs_extra("heic", "a HEIC photo"):
            from fieldfilter._io.pages.heif import heif_pages

        yield from heif_pages(file)
    elif kind == "TIFF":
        yield from tiff_pages(file, size)
    elif kind:
        yield partial(raster_page, file, kind, size)
    else:
        raise FieldFilterError(why_unreadable(name, head))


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
        first, *further = islice(pages, 2)
    only = _checked(first)
    if further:
        raise FieldFilterError(
            f"{only.source or 'the given bytes'}: more than one page; "
            "use FieldFilter.read(), or loop over read_pages()"
        )
    return only


def find_scans(
    paths: Iterable[str | Path], skip: Iterable[Path] = (), other_mail: bool = False
) -> Iterator[str]:
    """The given files, and the scans in and under the given folders, in name order.

    With `other_mail`, also the files that may be letters and will fail to be read.
    """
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
                if is_scan(Path(entry)) or (other_mail and is_other_mail(Path(entry))):
                    yield entry.path
            elif not (
                entry.is_symlink() or entry.name[0] == "." or Path(entry).resolve() in skipped
            ):
                yield from find_scans([entry.path], skipped, other_mail)

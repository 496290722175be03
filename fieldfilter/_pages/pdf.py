"""The pages of a PDF, rendered at the resolution of the scan inside."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from typing import BinaryIO

import numpy as np
import pypdfium2 as pdfium

from fieldfilter._errors import FieldFilterError
from fieldfilter._pages.grey import check_size
from fieldfilter._pages.raster import ENDS_EARLY, Decode

_PDFIUM = threading.RLock()  # PDFium is not thread-safe, even across documents
if hasattr(os, "register_at_fork"):  # or a child could inherit it locked, for ever
    os.register_at_fork(
        before=_PDFIUM.acquire, after_in_parent=_PDFIUM.release, after_in_child=_PDFIUM.release
    )
_PAGES_PER_OPENING = 8  # a document keeps every stream that it has parsed
_USUAL_SCALE, _USUAL_MOST_SIDE = 300 / 72, 5000
_MOST_SIDE = 8000


def pdf_pages(file: BinaryIO, size: int) -> Iterator[Decode]:
    # PDFium mends a cut-short file by leaving things out, and says nothing.
    file.seek(max(0, size - 65536))
    if b"%%EOF" not in file.read():
        raise FieldFilterError(ENDS_EARLY)
    first, pages = 0, 1
    while first < pages:
        with _PDFIUM:
            document = _open(file)
            pages = len(document)
        try:
            for index in range(first, min(first + _PAGES_PER_OPENING, pages)):
                yield partial(_render, document, index)
        finally:
            with _PDFIUM:
                document.close()
        first += _PAGES_PER_OPENING


def _open(file: BinaryIO) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise FieldFilterError("the PDF is encrypted; save it without a password") from error
        raise FieldFilterError("the PDF is damaged or has no pages") from error
    document.init_forms()
    return document


def _render(document: pdfium.PdfDocument, index: int) -> tuple[np.ndarray, float]:
    with _PDFIUM, closing(document[index]) as page:
        objects = list(page.get_objects(max_depth=1))
        images = [item for item in objects if isinstance(item, pdfium.PdfImage)]
        # Just under, or rounding up would add a pixel and resample the whole scan.
        scale = _scale(page, images, len(objects)) * (1 - 1e-6)
        with closing(page.render(scale=scale, grayscale=True)) as bitmap:
            grey = np.array(bitmap.to_numpy()).reshape(bitmap.height, bitmap.width)
        if images and grey.min() == grey.max() and not all(map(_decodes, images)):
            raise FieldFilterError("the page's image is damaged")
    return grey, 1.0


def _scale(page: pdfium.PdfPage, images: list[pdfium.PdfImage], objects: int) -> float:
    """Pixels per point. A page's stated size is often false, so its scan's pixels decide."""
    width, height = page.get_size()
    usual = min(_USUAL_SCALE, _USUAL_MOST_SIDE / max(width, height))
    native = 0.0
    for image in images:
        columns, rows = image.get_px_size()
        check_size(columns, rows)
        matrix = image.get_matrix()
        across, down = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
        if across * down > 0.25 * width * height:
            native = max(native, columns / across, rows / down)
    # Copiers split a page into a coarse background and sharp patches of text.
    scale = native if native and objects == 1 else max(native, usual)
    return min(scale, _MOST_SIDE / max(width, height))


def _decodes(image: pdfium.PdfImage) -> bool:
    with suppress(pdfium.PdfiumError):
        image.get_bitmap().close()
        return True
    return False

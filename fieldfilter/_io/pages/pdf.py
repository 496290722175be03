"""The pages of a PDF, rendered at the resolution of the scan inside."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
import pypdfium2 as pdfium

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.metadata import fork_safe_lock
from fieldfilter._io.pages.pdf_structure import Structure
from fieldfilter._io.pages.pixels import Pixels, check_size, chroma_of
from fieldfilter._io.pages.raster import ENDS_EARLY, Decode

_PDFIUM = fork_safe_lock()  # PDFium is not thread-safe, even across documents
# A document keeps every stream that it has parsed, so it is opened again after about this much.
# Opening takes time by the number of pages, so a fixed count of pages would make time quadratic.
_BYTES_PER_OPENING = 16 * 2**20
_USUAL_SCALE, _USUAL_MAX_SIDE = 300 / 72, 5000
_MAX_SIDE = 8000
# Shares of a page's area.
_SCAN_SHARE = 0.25  # a smaller image does not decide the resolution
_LOGO_SHARE = 0.02  # a page is read without an image that is smaller and cannot be decoded
_EDGE_SHARE = 0.005  # what rounding an image's edges to pixels may cost
_UNSEEN_ANNOTATIONS = pdfium.raw.FPDF_ANNOT_LINK, pdfium.raw.FPDF_ANNOT_POPUP


class _Placed(NamedTuple):
    """An image, where it lies on its page."""

    image: pdfium.PdfImage
    share: float  # of the page's area
    scale: float  # its pixels per point


class _WithFields(pdfium.PdfDocument):
    def get_formtype(self) -> int:
        """So fields are drawn though a merge has lost their form, and XFA logs no warning."""
        return int(pdfium.raw.FORMTYPE_ACRO_FORM)


def pdf_pages(file: BinaryIO, size: int) -> Iterator[Decode]:
    # PDFium mends a cut-short file by leaving things out, and says nothing.
    file.seek(max(0, size - 65536))
    if b"%%EOF" not in file.read():
        raise FieldFilterError(ENDS_EARLY)
    structure, start, count = Structure(file), 0, 1
    while start < count:
        with _PDFIUM:
            document = _open(file)
        try:
            with _PDFIUM:
                count = len(document)
                _check_not_placeholder(document, structure)
            end = min(start + max(1, count * _BYTES_PER_OPENING // size), count)
            yield from (partial(_page, document, structure, index) for index in range(start, end))
            start = end
        finally:
            with _PDFIUM:
                document.close()


def _check_not_placeholder(document: pdfium.PdfDocument, structure: Structure) -> None:
    """Both kinds show a page that says to open them in another program."""
    if pdfium.raw.FPDF_GetFormType(document) == pdfium.raw.FORMTYPE_XFA_FULL:
        raise FieldFilterError("an XFA form, which cannot be read; print it to PDF in Adobe Reader")
    if document.count_attachments() and structure.is_portfolio():
        raise FieldFilterError("a PDF portfolio, which cannot be read; save its files one by one")


def _page(document: pdfium.PdfDocument, structure: Structure, index: int) -> Pixels:
    with _PDFIUM, closing(document[index]) as page:
        objects = list(page.get_objects())
        images = [_placed(part, page) for part in objects if isinstance(part, pdfium.PdfImage)]
        if not images and structure.lacks_an_image(index):
            raise FieldFilterError("the page's image is missing; have the file sent again")
        return _render(page, images, len(objects))


def _open(file: BinaryIO) -> pdfium.PdfDocument:
    try:
        document = _WithFields(file)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise FieldFilterError("the PDF is encrypted; save it without a password") from error
        raise FieldFilterError("the PDF is damaged or has no pages") from error
    document.init_forms()
    return document


def _render(page: pdfium.PdfPage, images: list[_Placed], object_count: int) -> Pixels:
    longest = max(page.get_size())
    # A page's stated size is often false, so its scan's pixels decide.
    native = max((image.scale for image in images if image.share > _SCAN_SHARE), default=0)
    # Anything else may be sharper than the scan: patches of text, a mask, a filled field.
    layered = min(max(native, min(_USUAL_SCALE, _USUAL_MAX_SIDE / longest)), _MAX_SIDE / longest)
    alone = bool(native) and object_count == 1 and not _is_annotated(page)
    scale = min(native, _MAX_SIDE / longest) if alone else layered

    colour = _colour(page, scale / 2)
    opaque = cv2.mean(colour)[3] / 255
    if not alone or opaque < min(images[0].share, 1) - _EDGE_SHARE:
        lost = [image.share for image in images if not _decodes(image.image)]
        if sum(lost) > _LOGO_SHARE or (lost and not opaque):
            raise FieldFilterError("the page's image is damaged")
        if scale < layered and not _is_stencil(images[0].image):
            # It shows through a mask, whose own size PDFium does not tell.
            scale = layered
            colour = _colour(page, scale / 2)
    # Just under, or rounding up would add a pixel and resample the whole scan.
    grey = _draw(page, scale * (1 - 1e-6), grayscale=True)
    return Pixels(grey.reshape(grey.shape[:2]), chroma_of(colour))


def _draw(page: pdfium.PdfPage, scale: float, **options: Any) -> np.ndarray:
    with closing(page.render(scale=scale, **options)) as bitmap:
        return np.array(bitmap.to_numpy())


def _colour(page: pdfium.PdfPage, scale: float) -> np.ndarray:
    """RGBA pixels, transparent where nothing is drawn."""
    return _draw(page, scale, fill_color=(255, 255, 255, 0), rev_byteorder=True)


def _placed(image: pdfium.PdfImage, page: pdfium.PdfPage) -> _Placed:
    columns, rows = image.get_px_size()
    check_size(columns, rows)
    matrix, inner = image.get_matrix(), image
    while inner := inner.container:
        matrix = matrix.multiply(inner.get_matrix())
    across, down = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
    share = across * down / math.prod(page.get_size())
    return _Placed(image, share, max(columns / across, rows / down) if share else 0)


def _is_annotated(page: pdfium.PdfPage) -> bool:
    for index in range(pdfium.raw.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.raw.FPDFPage_GetAnnot(page, index)
        kind = pdfium.raw.FPDFAnnot_GetSubtype(annotation)
        pdfium.raw.FPDFPage_CloseAnnot(annotation)
        if kind not in _UNSEEN_ANNOTATIONS:
            return True
    return False


def _is_stencil(image: pdfium.PdfImage) -> bool:
    """Whether the image is itself a mask, as scanners often store a black and white page."""
    metadata = image.get_metadata()
    return (
        metadata.bits_per_pixel == 1 and metadata.colorspace == pdfium.raw.FPDF_COLORSPACE_UNKNOWN
    )


def _decodes(image: pdfium.PdfImage) -> bool:
    with suppress(pdfium.PdfiumError):
        image.get_bitmap()  # freed as it is dropped; closing it would log a warning
        return True
    return False

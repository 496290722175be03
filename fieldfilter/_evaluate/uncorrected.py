"""Tell a review workbook whose cells are still as fieldfilter wrote them."""

import hashlib
import io
from collections.abc import Iterable

from fieldfilter._io.pages.metadata import quietly


def cells_checksum(lines: Iterable[Iterable[object]]) -> str:
    """Of the cells that hold anything, with their places. A whole number may read back as one."""
    digest = hashlib.sha256()
    for line, values in enumerate(lines):
        for column, value in enumerate(values):
            if value is not None:
                shown = f"{value:.4f}" if isinstance(value, int | float) else value
                digest.update(repr((line, column, shown)).encode())
    return digest.hexdigest()


def is_uncorrected_workbook(content: bytes) -> bool:
    """Whether `extract --table` wrote it, and no cell of its sheet has changed. Never raises."""
    from openpyxl import load_workbook  # slow to load

    try:
        with quietly():
            book = load_workbook(io.BytesIO(content), read_only=True)
        stated = book.properties.identifier
        return bool(stated) and any(stated == cells_checksum(s.values) for s in book.worksheets)
    except Exception:  # openpyxl's errors share no base
        return False

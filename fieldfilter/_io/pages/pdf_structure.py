"""What a PDF holds and PDFium passes over in silence, so that the page drawn is not the mail."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, BinaryIO


class Structure:
    """A PDF's objects. They are parsed only on demand, which a plain scan never makes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    @cached_property
    def _reader(self) -> Any:
        import pypdf  # slow to load

        return pypdf.PdfReader(self._file)

    def is_portfolio(self) -> bool:
        """Of a PDF with attached files. One that cannot be told is taken for a portfolio."""
        with _parsing():
            return "/Collection" in self._reader.root_object
        return True

    def lacks_an_image(self, index: int) -> bool:
        """Whether the page draws an object that is not in the file."""
        with _parsing():
            page = self._reader.pages[index]
            resources = _entry(page, "/Resources")
            return self._draws_a_missing_object(page.get_contents(), resources, set())
        return False

    def _draws_a_missing_object(self, content: Any, resources: Any, seen: set[int]) -> bool:
        from pypdf.generic import ContentStream, StreamObject

        if content is None or id(content) in seen or b"Do" not in content.get_data():
            return False
        seen.add(id(content))
        objects = _entry(resources, "/XObject")
        operations = ContentStream(content, self._reader).operations
        for name in {operands[0] for operands, operator in operations if operator == b"Do"}:
            drawn = _entry(objects, name)
            if not isinstance(drawn, StreamObject):
                return True
            is_form, inner = drawn.get("/Subtype") == "/Form", _entry(drawn, "/Resources")
            if is_form and self._draws_a_missing_object(drawn, inner or resources, seen):
                return True
        return False


def _entry(dictionary: Any, key: str) -> Any:
    """The object under `key`, if any. pypdf's `get` does not follow a reference."""
    return dictionary[key] if isinstance(dictionary, dict) and key in dictionary else None


@contextmanager
def _parsing() -> Iterator[None]:
    """pypdf logs each fault that it mends, and raises many types on those that only PDFium can."""
    logger = logging.getLogger("pypdf")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with suppress(Exception):
            yield
    finally:
        logger.setLevel(level)

"""A document's pages as text, in the table's column `pages`."""

import re
from collections.abc import Sequence

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.pages.read import MAX_PAGES

_RANGE = re.compile(r"([0-9]{1,9})(?:\s*(?:to|-|–|\.\.)\s*([0-9]{1,9})|\.0*)?", re.IGNORECASE)


def format_pages(pages: Sequence[int]) -> str:
    """`3`, or `3 to 5`: a spreadsheet would make a date of `3-5`. The pages follow one another."""
    return " to ".join(map(str, dict.fromkeys([*pages[:1], *pages[-1:]])))


def parse_pages(text: str) -> tuple[int, ...]:
    """What `format_pages` gives, or what a clerk makes of it; none for an empty cell.

    >>> parse_pages("0 to 2"), parse_pages("0-1; 4")
    ((0, 1, 2), (0, 1, 4))
    """
    pages: set[int] = set()
    for part in filter(None, map(str.strip, re.split("[;,]", text.strip().removeprefix("'")))):
        found = _RANGE.fullmatch(part)
        if not found or not int(found[1]) <= int(found[2] or found[1]) < MAX_PAGES:
            raise FieldFilterError(f"pages {text!r} must be like `3` or `3 to 5`, counted from 0")
        pages.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return tuple(sorted(pages))

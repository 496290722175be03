"""The review queue: one row per document, which says whether a person must look, and why."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

from fieldfilter._documents.document import Document, distinct_values
from fieldfilter._documents.reasons import Reason
from fieldfilter._errors import UsageError
from fieldfilter._evaluate.keyed import column_key
from fieldfilter._io.files import decode_text
from fieldfilter._io.page_numbers import format_pages
from fieldfilter._rules.rule import FieldRule
from fieldfilter._types import Field

IMAGE, NEEDS_REVIEW, REASON, PAGES, FORM = "image", "needs review", "reason", "pages", "form"
JOINER = "; "
# What XML cannot hold, or gives back as something else. Surrogates stand for undecodable bytes.
UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


class QueuedDocument(NamedTuple):
    document: Document
    crops: Mapping[Field | Reason, bytes] = {}  # a PNG of each value or zone to look at


def cells(document: Document, rules: Sequence[FieldRule]) -> dict[str, str]:
    """A document's row, by column."""
    row = {IMAGE: _spelled(document.source or "")}
    for rule in rules:
        row |= field_cells(rule.name, distinct_values(document.fields, rule.name))
    row[NEEDS_REVIEW] = "yes" if document.needs_review else "no"
    row[REASON] = JOINER.join(document.reasons)
    last = {PAGES: format_pages(document.pages), FORM: JOINER.join(document.forms)}
    taken = {column_key(rule.name) for rule in rules}  # a field of that name keeps its column
    return row | {title: text for title, text in last.items() if title not in taken}


def header(rules: Sequence[FieldRule]) -> list[str]:
    return list(cells(Document(None, ()), rules))


def field_cells(name: str, values: Sequence[Field]) -> dict[str, str]:
    return {
        name: JOINER.join(field.value for field in values),
        confidence_of(name): JOINER.join(f"{field.confidence:.4f}" for field in values),
    }


def _spelled(path: str) -> str:
    """A name that no table can hold gets URL escapes, which a keyed table's reader undoes."""
    if not UNWRITABLE.search(path):
        return path
    return re.sub(f"%|{UNWRITABLE.pattern}", lambda found: quote(os.fsencode(found[0])), path)


def confidence_of(name: str) -> str:
    return f"{name} confidence"


def crop_of(name: str) -> str:
    return f"{name} crop"


def check_names(rules: Sequence[FieldRule], is_split: bool) -> None:
    """No field may pass for another column when the table is read back."""
    taken = {IMAGE, "page", "writer", column_key(NEEDS_REVIEW), REASON, *[PAGES] * is_split}
    taken |= {column_key(beside(r.name)) for r in rules for beside in (confidence_of, crop_of)}
    for rule in rules:
        if column_key(rule.name) in taken:
            raise UsageError(f"the table has another column named {rule.name!r}; rename the field")
        taken.add(column_key(rule.name))


def as_csv(queue: Iterable[QueuedDocument], rules: Sequence[FieldRule]) -> bytes:
    lines = [header(rules), *(cells(queued.document, rules).values() for queued in queue)]
    return _encode(
        ["'" * cell.startswith(_FORMULA_STARTS) + cell for cell in line] for line in lines
    )


def _encode(lines: Iterable[Iterable[str]]) -> bytes:
    """Quotes keep a cell whole whatever separator a spreadsheet expects; the mark means UTF-8."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(lines)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def is_untouched_csv(content: bytes) -> bool:
    """Whether `as_csv` could have written it. A spreadsheet saves the same cells otherwise."""
    try:
        lines = list(csv.reader(io.StringIO(decode_text(content), newline="")))
    except csv.Error:
        return False
    titles = [title for line in lines[:1] for title in line if title not in (PAGES, FORM)]
    return [*titles[:1], *titles[-2:]] == [IMAGE, NEEDS_REVIEW, REASON] and _encode(
        lines
    ) == content

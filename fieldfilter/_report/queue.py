"""The review queue: a row or a line per document, saying whether a person must look, and why."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from fieldfilter._documents.document import Document, distinct_values
from fieldfilter._documents.reasons import Code, Reason
from fieldfilter._errors import UsageError
from fieldfilter._io import review_columns as titles
from fieldfilter._io.page_numbers import format_pages
from fieldfilter._io.review_columns import JOINER, AsRead, confidence_of, crop_of, free_title
from fieldfilter._io.tables import column_key
from fieldfilter._types import Field

# What XML cannot hold, or gives back as something else. Surrogates stand for undecodable bytes.
UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"
_PLACES = 6  # of a probability: thresholds go as near to 1 as that


class QueuedDocument(NamedTuple):
    document: Document
    crops: Mapping[Field | Reason, bytes] = {}  # a PNG of each value or zone to look at


class Columns:
    """The table's columns for the fields of these `names`, in a run with this rate of `audit`."""

    def __init__(self, names: Sequence[str], audit: float = 0.0, is_split: bool = False) -> None:
        _check_names(names, is_split)
        self.names, self._audit = names, audit
        self.checked, self._type, self.as_read = (
            free_title(title, names) for title in (titles.CHECKED, titles.TYPE, titles.AS_READ)
        )
        # A field of one of these names takes that column's place.
        self._last = [t for t in (titles.PAGES, titles.FORM) if t not in map(column_key, names)]
        self.header = list(self.cells(Document(None, ())))

    def cells(self, document: Document, part: Document | None = None) -> dict[str, str]:
        """A document's row, by column. `part` has this row's fields and reasons, if not all."""
        part, as_read = part or document, {}
        row = {
            titles.IMAGE: _spelled(document.source or ""),
            titles.NEEDS_REVIEW: "yes" if document.needs_review else "no",
            titles.REASON: JOINER.join(part.reasons),
            self.checked: "",
            self._type: document.type or "",
        }
        for name in self.names:
            found = distinct_values(part.fields, name)
            as_read[name] = [UNWRITABLE.sub("\ufffd", field.value) for field in found]
            row[name] = JOINER.join(as_read[name])
            row[confidence_of(name)] = JOINER.join(f"{field.confidence:.4f}" for field in found)
        last = {
            titles.PAGES: format_pages(document.pages),
            titles.FORM: JOINER.join(document.forms),
        }
        row |= {title: last[title] for title in self._last}
        as_read = {name: values for name, values in as_read.items() if values}
        return row | {self.as_read: AsRead(_verdict(document), self._audit, as_read).cell()}


def _check_names(names: Sequence[str], is_split: bool) -> None:
    """No field may pass for another column when the table is read back."""
    reserved = [titles.IMAGE, titles.NEEDS_REVIEW, titles.REASON, "page", "writer"]
    reserved += [titles.PAGES] if is_split else []
    taken = set(map(column_key, [*reserved, *map(confidence_of, names), *map(crop_of, names)]))
    for name in names:
        if column_key(name) in taken:
            raise UsageError(f"the table has another column named {name!r}; rename the field")
        taken.add(column_key(name))


def _verdict(document: Document) -> Any:
    codes = {reason.code for reason in document.reasons}
    if Code.FAILED in codes:
        return "failed"
    if codes == {Code.AUDIT}:
        return "audited"
    return "flagged" if codes else "passed"


def _spelled(path: str) -> str:
    """A name that no table can hold gets URL escapes, which a keyed table's reader undoes."""
    if not UNWRITABLE.search(path):
        return path
    return re.sub(f"%|{UNWRITABLE.pattern}", lambda found: quote(os.fsencode(found[0])), path)


def as_csv(queue: Iterable[QueuedDocument], columns: Columns) -> bytes:
    """Quotes keep a cell whole whatever separator a spreadsheet expects; the mark means UTF-8."""
    text = io.StringIO()
    lines = [columns.header, *(columns.cells(queued.document).values() for queued in queue)]
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        ("'" + cell if cell.startswith(_FORMULA_STARTS) else cell for cell in line)
        for line in lines
    )
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def as_json_line(document: Document) -> bytes:
    reasons = [{"code": r.code, "field": r.field, "message": r} for r in document.reasons]
    record = {
        "image": document.source,
        "pages": document.pages,
        "type": document.type,
        "forms": document.forms,
        "needs_review": document.needs_review,
        "reasons": reasons,
        "fields": list(map(field_record, document.fields)),
        "pool": document.pool,
        "config": document.config,
    }
    return json.dumps(record).encode() + b"\n"


def field_record(field: Field) -> dict[str, Any]:
    return {
        "name": field.name,
        "value": field.value,
        "box": field.box,
        "confidence": round(field.confidence, _PLACES),
        "accepted": field.accepted,
        "alternatives": {value: round(p, _PLACES) for value, p in field.alternatives.items()},
        "handwritten": field.handwritten,
        "page": field.page,
        "form": field.form,
    }

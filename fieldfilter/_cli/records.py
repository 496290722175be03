"""What `filter` and `extract` print: JSON for programs, and a summary for people."""

from collections.abc import Sequence
from typing import Any

from fieldfilter._documents.document import Document
from fieldfilter._documents.verdict import is_guess
from fieldfilter._io.page_numbers import format_pages
from fieldfilter._report.queue import field_record
from fieldfilter._types import Field, FilterResult

Record = dict[str, Any]


def filter_record(result: FilterResult) -> Record:
    return _page_record(result) | {
        "components": [
            # Significant digits, not places: rounding must never move a score across 0.
            {"box": c.box, "score": float(f"{c.score:.6g}"), "accepted": c.accepted}
            for c in result.components
        ],
        "regions": [{"box": region.box} for region in result.regions],
    }


def extract_record(result: FilterResult, fields: Sequence[Field], form: str | None) -> Record:
    return _page_record(result) | {"fields": list(map(field_record, fields)), "form": form}


def _page_record(result: FilterResult) -> Record:
    page = result.page
    return {
        "image": page.source,
        "page": page.index,
        "width": page.width,
        "height": page.height,
        "rotation": result.rotation,
        "member": result.member,
        "pool": result.pool,
    }


def filter_summary(result: FilterResult) -> str:
    accepted = sum(component.accepted for component in result.components)
    return (
        f"{_title(result)}: {accepted} of {len(result.components)} components accepted, "
        f"in {len(result.regions)} regions, by {result.member}"
    )


def extract_summary(result: FilterResult, fields: Sequence[Field], form: str | None) -> str:
    lines = [
        f"\n  {f.name}  {f.value}  (confidence {f.confidence:.2f})"
        + ("" if f.accepted else ": only a guess" if is_guess(f, ()) else ": review")
        for f in fields
    ]
    of_form = "" if form is None else f" (form {form})"
    return f"{_title(result)}{of_form}:{''.join(lines) or ' no fields'}"


def _title(result: FilterResult) -> str:
    page = result.page
    turned = f" (turned by {result.rotation}°)" if result.rotation else ""
    return f"{page.source}, page {page.index}{turned}" if page.index else f"{page.source}{turned}"


def verdict_summary(document: Document, number: int, is_split: bool) -> str:
    """Empty for a whole file that passes, since that is the usual case."""
    verdict = f"needs review: {'; '.join(document.reasons)}" if document.needs_review else "passes"
    if is_split:
        pages = f"page{'s' * (len(document.pages) > 1)} {format_pages(document.pages)}"
        return f"{document.source}, document {number} ({pages}) {verdict}"
    return f"{document.source} {verdict}" if document.needs_review else ""

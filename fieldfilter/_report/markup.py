"""Pieces of HTML. Users' text goes through these, and stays text."""

from collections.abc import Sequence
from html import escape
from typing import Any


def table(rows: Sequence[Sequence[str]], marks: bool = False) -> str:
    """The first row is the header. With `marks`, a row whose last cell has text stands out."""
    header, *body = rows
    lines = ["<tr>" + "".join(f"<th>{escape(cell)}</th>" for cell in header) + "</tr>"]
    for row in body:
        cells = "".join(f"<td>{escape(cell)}</td>" for cell in row)
        lines.append(
            f'<tr class="marked">{cells}</tr>' if marks and row[-1] else f"<tr>{cells}</tr>"
        )
    return f'<div class="scroll"><table>{"".join(lines)}</table></div>'


def facts(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(facts, value)) or "none"
    if not isinstance(value, dict):
        return "none" if value is None else escape(str(value))
    items = (f"<dt>{escape(k.replace('_', ' '))}</dt><dd>{facts(v)}</dd>" for k, v in value.items())
    return f"<dl>{''.join(items)}</dl>"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"

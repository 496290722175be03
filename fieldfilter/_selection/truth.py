"""What is truly on the pages, from either kind of label, and how found fields match it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fieldfilter._datasets.coco import LabelledPage, read_coco
from fieldfilter._datasets.keyed import column_key, read_keyed
from fieldfilter._errors import FieldFilterError
from fieldfilter._fields.syntax import Syntax, bare, parse_fields
from fieldfilter._pages.read import find_scans
from fieldfilter._types import Field, overlap


class TrueField(NamedTuple):
    name: str
    value: str
    box: Sequence[float] | None = None


@dataclass(frozen=True)
class Item:
    """The unit that is rated: one page, or a whole file where `index` is None."""

    path: Path
    index: int | None
    fields: Sequence[TrueField]


@dataclass(frozen=True)
class Truth:
    names: list[str]  # the fields that are rated
    items: list[Item]
    errors: list[str]


def read_truth(
    data: Sequence[str | os.PathLike[str]], table: Path | None, syntaxes: Sequence[Syntax] | None
) -> Truth:
    if table is None:
        syntaxes = syntaxes or parse_fields(None)
        items = [Item(p.path, p.index, _true_fields(p, syntaxes)) for p in read_coco(data)]
        truth = Truth([syntax.name for syntax in syntaxes], items, [])
    else:
        if missing := [path for path in map(Path, data) if not path.exists()]:
            raise FieldFilterError(f"{missing[0]}: no such file or folder")
        keyed = read_keyed(table, find_scans(map(Path, data)), syntaxes)
        items = []
        for scan in keyed.scans:
            fields = [TrueField(name, bare(value)) for name, value in scan.values]
            once = list(dict.fromkeys(fields))
            items.append(Item(scan.path, scan.index, once if scan.index is None else fields))
        errors = [f"{table}: {name!r} is not among the scans" for name in keyed.unmatched]
        truth = Truth(keyed.fields, items, errors)
    return truth


def _true_fields(page: LabelledPage, syntaxes: Sequence[Syntax]) -> list[TrueField]:
    return [
        TrueField(syntax.name, bare(number.text), number.box)
        for number in page.numbers
        for syntax in syntaxes
        if number.text and syntax.fits_loosely(number.text)
    ]


def missed(true: Iterable[TrueField], found: Iterable[Field]) -> list[TrueField]:
    """The true fields that nothing found stands for. Each found field counts once."""
    left = list(true)
    for field in found:
        for candidate in left:
            if (
                column_key(candidate.name) == column_key(field.name)
                and candidate.value == bare(field.value)
                and (not candidate.box or not field.box or overlap(candidate.box, field.box))
            ):
                left.remove(candidate)
                break
    return left

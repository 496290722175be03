"""What is truly on the pages, from either kind of label, and how found fields match it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fieldfilter._datasets.coco import NO_TEXT, LabelledPage, read_coco
from fieldfilter._datasets.keyed import column_key, read_keyed
from fieldfilter._datasets.numbers import Number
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
    writer: str | None = None
    numbers: Sequence[Number] = ()  # all that have a box, whether they are fields or not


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
        items = [
            Item(p.path, p.index, _boxed_fields(p, syntaxes), p.writer, p.numbers)
            for p in read_coco(data)
        ]
        texts = [number.text for item in items for number in item.numbers]
        if texts and not any(texts):
            raise FieldFilterError(f"{', '.join(map(str, data))}: {NO_TEXT}")
        truth = Truth([syntax.name for syntax in syntaxes], items, [])
    else:
        if missing := [path for path in map(Path, data) if not path.exists()]:
            raise FieldFilterError(f"{missing[0]}: no such file or folder")
        keyed = read_keyed(table, find_scans(map(Path, data)), syntaxes, data)
        items = []
        for scan in keyed.scans:
            fields = true_fields(scan.values, syntaxes or ())
            if scan.index is None:  # in a whole file, a value counts once
                fields = list(dict.fromkeys(fields))
            items.append(Item(scan.path, scan.index, fields, scan.writer))
        errors = [f"{table}: {name!r} is not among the scans" for name in keyed.unmatched]
        truth = Truth(keyed.fields, items, errors)
    return truth


def normalise(name: str, value: str, syntaxes: Iterable[Syntax]) -> str:
    """A value as its field compares it, or without its separators if the field has no rule."""
    own = (syntax for syntax in syntaxes if column_key(syntax.name) == column_key(name))
    syntax = next(own, None)
    return syntax.normalise(value) if syntax else bare(value).upper()


def true_fields(keyed: Iterable[tuple[str, str]], syntaxes: Sequence[Syntax]) -> list[TrueField]:
    """From pairs of a field's name and a value as it was keyed."""
    return [TrueField(name, normalise(name, value, syntaxes)) for name, value in keyed]


def _boxed_fields(page: LabelledPage, syntaxes: Sequence[Syntax]) -> list[TrueField]:
    return [
        TrueField(syntax.name, syntax.normalise(number.text), number.box)
        for number in page.numbers
        for syntax in syntaxes
        if number.text and syntax.admits(number.text)
    ]


def missed(
    true: Iterable[TrueField], found: Iterable[Field], syntaxes: Sequence[Syntax] = ()
) -> list[TrueField]:
    """The true fields that nothing found stands for. Each found field counts once."""

    def key(field: TrueField | Field) -> tuple[str, str]:
        return column_key(field.name), normalise(field.name, field.value, syntaxes)

    left = [(key(field), field) for field in true]
    for field in found:
        wanted = key(field)
        for place, (own, candidate) in enumerate(left):
            if own == wanted and (
                not candidate.box or not field.box or overlap(candidate.box, field.box)
            ):
                del left[place]
                break
    return [field for _, field in left]

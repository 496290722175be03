"""What is truly on the pages, from either kind of label, and the one judge of what was found."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fieldfilter._errors import FieldFilterError
from fieldfilter._evaluate.keyed import KeyedScan, read_keyed
from fieldfilter._io.datasets.coco import NO_TEXT, LabelledPage, read_coco
from fieldfilter._io.datasets.numbers import Number
from fieldfilter._io.pages.read import find_scans
from fieldfilter._io.tables import column_key
from fieldfilter._rules.compiled import CompiledRule, parse_fields
from fieldfilter._rules.format import strip_separators
from fieldfilter._types import Field, overlap

_THOUSANDS = re.compile(r"\d{1,3}( \d{3})+")
_ANY_NUMBER = re.compile(r"(digit|num(ber)?|chiffre|nombre|ziffer|zahl(en)?)s?|")


class TrueField(NamedTuple):
    name: str
    value: str
    box: Sequence[float] | None = None
    page: int | None = None  # known once it is rated, where the truth is about that page


@dataclass(frozen=True)
class Item:
    """The unit that is rated: one page, or where `index` is None, a document."""

    path: Path
    index: int | None
    fields: Sequence[TrueField]
    writer: str | None = None
    numbers: Sequence[Number] = ()  # all that have a box, whether they are fields or not
    pages: tuple[int, ...] = ()  # the document's; none for the whole file
    weight: float = 1.0  # in the figures of error; 0 outside a random sample


@dataclass(frozen=True)
class Truth:
    names: list[str]  # the fields that are rated
    items: list[Item]
    errors: list[str]


class Judgement(NamedTuple):
    right: list[bool | None]  # for each found field; None where it counts neither way
    missed: list[TrueField]  # those that no accepted field stands for


def judge(
    found: Sequence[Field],
    true: Sequence[TrueField],
    rules: Sequence[CompiledRule] = (),
    numbers: Sequence[Number] = (),
    *,
    once: bool = False,
) -> Judgement:
    """A field is right if a true one has its name and value, and their boxes, if any, overlap.

    The surest has the first claim to a true field, so a judgement holds at any threshold.
    `rules` say how values are compared, and `numbers`, all the page's labels, where those do not
    say what is written. With `once`, as in a document, a value that recurs counts once.
    A count of 0 and an empty one stand for each other, and then count neither way.

    >>> judge([Field("zip", "70 472"), Field("zip", "70473")], [TrueField("zip", "70472")])
    Judgement(right=[True, False], missed=[])
    """
    named = {column_key(rule.name): rule for rule in rules}

    def key(field: Field | TrueField) -> tuple[str, str]:
        return column_key(field.name), _normalise(field.value, named.get(column_key(field.name)))

    def is_nil(field: Field | TrueField, other_side: Sequence[Field | TrueField]) -> bool:
        name, value = key(field)
        is_zero = value == "0" and name in named and named[name].rule.kind == "count"
        return is_zero and all(column_key(other.name) != name for other in other_side)

    unclaimed = defaultdict(list)
    for place, wanted in enumerate(true):
        unclaimed[key(wanted)].append(place)
    right: list[bool | None] = [None] * len(found)
    missed, seen = dict(enumerate(true)), set()
    for index, field in sorted(enumerate(found), key=lambda f: (-f[1].accepted, -f[1].confidence)):
        found_key = key(field)
        if once and found_key in seen:
            continue
        seen.add(found_key)
        claim = next((place for place in unclaimed[found_key] if _is_at(field, true[place])), None)
        if claim is not None:
            right[index] = True
            unclaimed[found_key].remove(claim)
            if field.accepted:
                del missed[claim]
        elif not (_labels_are_silent(field, numbers) or is_nil(field, true)):
            right[index] = False
    return Judgement(right, [wanted for wanted in missed.values() if not is_nil(wanted, found)])


def _is_at(field: Field, true: TrueField) -> bool:
    return not field.box or not true.box or overlap(true.box, field.box)


def _labels_are_silent(field: Field, numbers: Sequence[Number]) -> bool:
    """On a box with no text, or one that `label` placed; or on "1" and "200", read as 1200."""
    value = strip_separators(field.value)
    under = [n for n in numbers if field.box and overlap(n.box, field.box)]
    # A keyed value may lack the separators that are written, so part of it may be a number too.
    if under and all(not n.text or (n.machine_placed and value in n.text) for n in under):
        return True
    written = " ".join(number.text or "" for number in sorted(under, key=lambda n: n.box))
    return bool(_THOUSANDS.fullmatch(written)) and strip_separators(written) == value


def _normalise(value: str, rule: CompiledRule | None) -> str:
    """A value as its field compares it, or without its separators if the field has no rule."""
    return rule.normalise(value) if rule else strip_separators(value).upper()


def true_fields(keyed: Iterable[tuple[str, str]], rules: Sequence[CompiledRule]) -> list[TrueField]:
    """From pairs of a field's name and a value as it was keyed."""
    named = {column_key(rule.name): rule for rule in rules}
    return [TrueField(name, _normalise(text, named.get(column_key(name)))) for name, text in keyed]


def read_truth(
    data: Sequence[str | os.PathLike[str]], table: Path | None, rules: Sequence[CompiledRule] | None
) -> Truth:
    """From the COCO labels of `data`, or from a keyed `table` about its scans."""
    if table is None:
        rules = rules or parse_fields(None)
        truth = Truth([rule.name for rule in rules], labelled_items(read_coco(data), rules), [])
        texts = [number.text for item in truth.items for number in item.numbers]
        if texts and not any(texts):
            raise FieldFilterError(f"{', '.join(map(str, data))}: {NO_TEXT}")
    else:
        if missing := [path for path in map(Path, data) if not path.exists()]:
            raise FieldFilterError(f"{missing[0]}: no such file or folder")
        keyed = read_keyed(table, find_scans(map(Path, data)), rules or None, data)
        errors = [f"{table}: {name!r} is not among the scans" for name in keyed.unmatched]
        truth = Truth(keyed.fields, [keyed_item(scan, rules or ()) for scan in keyed.scans], errors)
    if not any(item.fields for item in truth.items):
        raise FieldFilterError(
            f"{table or ', '.join(map(str, data))}: no true value for {', '.join(truth.names)}; "
            "do the labels have text, and is it these fields that they hold?"
        )
    return truth


def keyed_item(scan: KeyedScan, rules: Sequence[CompiledRule]) -> Item:
    fields = true_fields(scan.values, rules)
    if scan.index is None:  # in a document, a value counts once
        fields = list(dict.fromkeys(fields))
    return Item(scan.path, scan.index, fields, scan.writer, (), scan.pages, scan.weight)


def labelled_items(pages: Sequence[LabelledPage], rules: Sequence[CompiledRule]) -> list[Item]:
    """A number is a true field of each rule that it fits, unless the categories say otherwise.

    One whose category names a field is no other field. Once a field has a category, a number of
    another, such as `fax` beside `phone`, is not that field; a plain `number` still may be.
    """
    names = {column_key(rule.name) for rule in rules}
    categories = {column_key(number.category) for page in pages for number in page.numbers}

    def may_be(rule: CompiledRule, number: Number) -> bool:
        name, category = column_key(rule.name), column_key(number.category)
        if category in names:
            return category == name
        return name not in categories or bool(_ANY_NUMBER.fullmatch(category))

    def fields_of(page: LabelledPage) -> list[TrueField]:
        return [
            TrueField(rule.name, rule.normalise(number.text), number.box)
            for number in page.numbers
            for rule in rules
            if number.text and may_be(rule, number) and rule.admits(number.text)
        ]

    return [Item(p.path, p.index, fields_of(p), p.writer, p.numbers) for p in pages]

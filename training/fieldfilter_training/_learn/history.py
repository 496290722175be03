"""All the keyed documents that a config was ever taught with, and which of them only ever rate."""

import hashlib
import logging
import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._evaluate.keyed import KeyedScan, KeyedTable
from fieldfilter._evaluate.truth import Item, true_fields
from fieldfilter._io.files import read_json, safe_name, write_atomically
from fieldfilter._live.preparation import checksum
from fieldfilter._pool.manifest import check_version, stays_inside
from fieldfilter._rules.compiled import CompiledRule

log = logging.getLogger("fieldfilter.training")

HELD_OUT_SHARE = 0.25
INDEX, SCANS = "history.json", ".scans"  # hidden, so that no command takes the copies for mail
_FORMAT, _MOST_BYTES = 1, 2**28
_FEWEST_WRITERS = 3  # with fewer, the column names the batch or the clerk, and documents are split


class KeyedDocument(Struct, frozen=True):
    path: str
    digest: str  # of the file
    index: int | None
    pages: tuple[int, ...]
    writer: str | None
    values: dict[str, list[str]]  # as keyed, for each column that its table had
    held_out: bool = False

    @property
    def key(self) -> str:
        return f"{self.digest}/{self.index}/{self.pages}"

    @property
    def scan(self) -> KeyedScan:
        values = [(name, text) for name, texts in self.values.items() for text in texts]
        return KeyedScan(Path(self.path), self.index, self.writer, values, self.pages)

    def only(self, names: Iterable[str]) -> "KeyedDocument":
        """An earlier run may have had other fields."""
        return replace(self, values={n: self.values[n] for n in names if n in self.values})

    def item(self, rules: Sequence[CompiledRule], names: Collection[str]) -> Item:
        fields = true_fields(self.only(names).scan.values, rules)
        if self.index is None:  # in a document, a value counts once
            fields = list(dict.fromkeys(fields))
        return Item(Path(self.path), self.index, fields, self.writer, pages=self.pages)

    def shares_a_page(self, other: "KeyedDocument") -> bool:
        mine, theirs = (set(d.pages if d.index is None else [d.index]) for d in (self, other))
        return not (mine and theirs) or bool(mine & theirs)


class _Index(Struct):
    documents: list[KeyedDocument]
    format_version: int = _FORMAT


def documents_of(table: KeyedTable) -> tuple[list[KeyedDocument], list[str]]:
    """Each once, under whatever names; and what is wrong with the files that cannot be read."""
    documents, errors, digest = {}, [], cache(checksum)
    for scan in table.scans:
        values = {name: [text for own, text in scan.values if own == name] for name in table.fields}
        try:
            one = KeyedDocument(
                str(scan.path), digest(scan.path)[:12], scan.index, scan.pages, scan.writer, values
            )
            documents[one.key] = one
        except FieldFilterError as error:
            errors.append(str(error))
    return list(documents.values()), errors


def read_history(folder: Path) -> list[KeyedDocument]:
    """Less those whose copies have been deleted, as a mailroom may have to."""
    path = folder / INDEX
    if not path.exists():
        return []
    content = read_json(path, _MOST_BYTES)
    try:
        check_version(
            "format", isinstance(content, dict) and content.get("format_version"), _FORMAT
        )
        documents = msgspec.convert(content, _Index).documents
        if not all(stays_inside(one.path) for one in documents):
            raise FieldFilterError("a scan lies outside its folder")
    except (msgspec.ValidationError, FieldFilterError) as error:
        raise FieldFilterError(f"{path}: not a history that `learn` can read: {error}") from None
    kept = [replace(d, path=str(folder / d.path)) for d in documents if (folder / d.path).is_file()]
    if gone := len(documents) - len(kept):
        log.warning("%d earlier document(s) are no longer in %s", gone, folder / SCANS)
    return kept


def merged(
    earlier: Sequence[KeyedDocument], new: Sequence[KeyedDocument], learnt: Collection[str]
) -> list[KeyedDocument]:
    """New keys correct earlier ones. `learnt` names the pages that have trained the pool.

    A writer never changes sides, so no later run rates a pool on a hand that has tuned it.
    """
    by_file = defaultdict(list)
    for one in earlier:
        by_file[one.digest].append(one)
    trained = {digest.partition("/")[0] for digest in learnt}
    settled, fresh = {one.key: one for one in earlier}, []
    for one in new:
        same = [old for old in by_file[one.digest] if old.shares_a_page(one)]
        for old in same:
            settled.pop(old.key, None)
            if old.key == one.key:
                one = replace(one, values=old.values | one.values)
        if same or one.digest in trained:
            held_out = bool(same) and all(old.held_out for old in same)
            settled[one.key] = replace(one, held_out=held_out)
        else:
            fresh.append(one)
    return sorted(_with_sides(list(settled.values()), fresh), key=lambda one: one.key)


def _with_sides(settled: list[KeyedDocument], fresh: list[KeyedDocument]) -> list[KeyedDocument]:
    everything = settled + fresh
    by_writer = len({one.writer or one.key for one in everything}) >= _FEWEST_WRITERS

    def group(one: KeyedDocument) -> str:
        return (by_writer and one.writer) or one.key

    sides = {group(one): one.held_out for one in sorted(settled, key=lambda d: -d.held_out)}
    sizes: dict[str, int] = defaultdict(int)
    for one in fresh:
        sizes[group(one)] += 1
    held = sum(one.held_out for one in settled) + sum(n for g, n in sizes.items() if sides.get(g))
    wanted = math.ceil(HELD_OUT_SHARE * len(everything))
    for name in sorted(sizes.keys() - sides, key=_drawn):
        sides[name] = held + sizes[name] / 2 <= wanted
        held += sides[name] * sizes[name]
    if not held and (new := [name for name in sizes if name not in map(group, settled)]):
        sides[min(new, key=lambda name: (sizes[name], _drawn(name)))] = True
    return settled + [replace(one, held_out=sides[group(one)]) for one in fresh]


def _drawn(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="replace")).digest()


def write_history(folder: Path, documents: Iterable[KeyedDocument]) -> None:
    """With a copy of each scan, since the originals move on."""
    kept, copies = [], {}
    for one in documents:
        source = Path(one.path)
        if one.digest not in copies:
            old = next((folder / SCANS / one.digest).glob("[!.]*"), None)
            copies[one.digest] = (
                f"{SCANS}/{one.digest}/{old.name if old else safe_name(source.name)}"
            )
            try:
                if not old:
                    write_atomically(folder / copies[one.digest], source.read_bytes())
            except OSError as error:
                raise FieldFilterError(f"{os.fsdecode(source)}: {describe(error)}") from error
        kept.append(replace(one, path=copies[one.digest]))
    write_atomically(
        folder / INDEX, msgspec.json.format(msgspec.json.encode(_Index(kept)), indent=1)
    )

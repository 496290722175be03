"""Find the scan that a label file means, when the name comes from another machine or tool."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from heapq import nlargest
from itertools import product
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fieldfilter._errors import FieldFilterError

USUAL_FOLDERS = "images", "data", "img", "scans", "pages"  # names that tell no batch from another
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio adds it to an upload's name
_ROOTED = re.compile(r"[/\\~]|[a-z][a-z0-9]*:[/\\]", re.I)  # from a root, a drive or a URL

Parts = tuple[str, ...]


def _split(name: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))


def _parts(name: str) -> Parts:
    return _split(unicodedata.normalize("NFC", name).casefold())


def _spellings(name: str) -> Iterator[Parts]:
    # An apostrophe is what keeps a spreadsheet from taking a name for a formula.
    plain = name, name.removeprefix("'")
    escaped = (unquote(text, errors="surrogateescape") for text in plain)  # bytes of any encoding
    for spelling in dict.fromkeys((*plain, *escaped)):
        if parts := _parts(spelling.strip()):
            yield parts
            if _UPLOAD_PREFIX.match(parts[-1]):  # its folder is the tool's own
                yield parts[-1:]
                yield (_UPLOAD_PREFIX.sub("", parts[-1]),)


def _tries(name: str) -> Iterator[tuple[bool, Parts]]:
    """Each spelling as a whole file name, and then as a bare one, with no extension."""
    return product((False, True), _spellings(name))


class _Match(NamedTuple):
    scan: Path
    folders: Parts  # as the name has them
    shared: int  # how many of the last of those are the scan's too


class ScanIndex:
    """A name is a scan's if it is the end of the scan's path.

    Or else the scans have been moved: the name ends in the scan's path under its root, and the
    folders before that are another machine's. Whatever hints that they are not undoes the match.
    """

    def __init__(self, scans: Iterable[str], roots: Iterable[str | os.PathLike[str]] = ()) -> None:
        self._given = {_absolute(scan): Path(scan) for scan in scans}
        self._roots = {_absolute(root) for root in roots}
        if strays := [scan.parent for scan in self._given if self._roots.isdisjoint(scan.parents)]:
            with suppress(ValueError):  # on several drives
                self._roots.add(Path(os.path.commonpath(strays)))
        # The scans by every end of their paths, with their extension and bare.
        self._by_end: dict[tuple[bool, Parts], list[Path]] = defaultdict(list)
        for bare, scan in product((False, True), self._given):
            parts = _parts(str(scan.with_suffix("") if bare else scan))
            for start in range(len(parts)):
                self._by_end[bare, parts[start:]].append(scan)
        self._nearest = cache(self._find_nearest)  # many names may end in one large group

    def has_file_name(self, name: str) -> bool:
        """A quick test, which every name that can match passes."""
        return any((bare, parts[-1:]) in self._by_end for bare, parts in _tries(name))

    def match(self, names: Iterable[str]) -> dict[str, Path | FieldFilterError]:
        """The scan of each name that has one, or the error that says why that is unclear."""
        found: dict[str, Path | FieldFilterError] = {}
        matches = {}
        for name in dict.fromkeys(names):
            try:
                if match := self._in_place(name) or self._moved(name):
                    matches[name] = match
            except FieldFilterError as error:
                found[name] = error
        # What the other names say of a scan and of its folder shows a lesser match to be false.
        best: dict[Path, int] = defaultdict(int)
        for scan, _, shared in matches.values():
            for place in (scan, scan.parent):
                best[place] = max(best[place], shared)
        in_place = {m.scan.parent for m in matches.values() if 0 < m.shared == len(m.folders)}
        claims: dict[Path, tuple[str, Parts]] = {}
        for name, (scan, folders, shared) in matches.items():
            if shared == len(folders):
                if shared >= min(best[scan], self._depth(scan) - 1):
                    found[name] = self._given[scan]
            elif shared == best[scan.parent] and scan.parent not in in_place:
                rival, theirs = claims.setdefault(scan, (name, folders))
                found[name] = self._given[scan]
                if theirs != folders:
                    found[name] = FieldFilterError(
                        f"{name!r} and {rival!r} could both be {self._given[scan]}; "
                        "put the scans in folders of those names"
                    )
        return found

    def _in_place(self, name: str) -> _Match | None:
        for bare, parts in _tries(name):
            if scan := self._closest(name, bare, parts):
                return _Match(scan, parts[:-1], len(parts) - 1)
        return None

    def _moved(self, name: str) -> _Match | None:
        for bare, parts in _tries(name):
            for length in range(len(parts) - 1, 0, -1):
                if scan := self._closest(name, bare, parts[-length:], whole=True):
                    if _may_have_moved(name, scan, length - 1):
                        return _Match(scan, parts[:-1], length - 1)
                    break
        return None

    def _depth(self, scan: Path) -> int:
        """The length of the scan's path under its root."""
        return next((n for n, folder in enumerate(scan.parents, 1) if folder in self._roots), 1)

    def _closest(self, name: str, bare: bool, parts: Parts, whole: bool = False) -> Path | None:
        """The scan that ends in `parts`; with `whole`, only one that reaches its root so."""
        nearest = self._nearest(bare, parts, whole, _split(name)[-len(parts) :])
        if len(nearest) > 1:
            first, second = (self._given[scan] for scan in nearest)
            raise FieldFilterError(f"{name!r} could be {first} or {second}; give its folder too")
        return next(iter(nearest), None)

    def _find_nearest(self, bare: bool, parts: Parts, whole: bool, written: Parts) -> list[Path]:
        """The scan in the letter case that is `written`, then the least deep; or two that tie."""

        def likeness(scan: Path) -> tuple[list[bool], int]:
            pairs = zip(written[::-1], scan.parts[::-1], strict=False)
            return [named == actual for named, actual in pairs], -len(scan.parts)

        ending = self._by_end.get((bare, parts), [])
        scans = (scan for scan in ending if not whole or self._depth(scan) <= len(parts))
        best = nlargest(2, scans, key=likeness)
        return [scan for scan in best if likeness(scan) == likeness(best[0])]


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link's own name is the one in the labels)


def _may_have_moved(name: str, scan: Path, shared: int) -> bool:
    """Whether the last folder in which `name` differs from the scan's path may stand for it."""
    folders = _split(name)[:-1]
    if shared >= min(len(folders), len(scan.parents) - 1):
        return True
    named, actual = folders[-1 - shared], scan.parents[shared]
    for here in (actual.parent / named, actual / named):
        if os.path.isdir(here):  # noqa: PTH112 (pathlib's raises on a name that is too long)
            return here.resolve() == actual.resolve()
    return bool(shared or _ROOTED.match(name) or named.casefold() in USUAL_FOLDERS)

"""Find the scan that a label file means, when the name comes from another machine or tool."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from fieldfilter._errors import FieldFilterError

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio adds it to an upload's name


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/").casefold()).parts


class ScanIndex:
    def __init__(self, scans: Iterable[str]) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in dict.fromkeys(map(Path, scans)):
            self._by_name[_parts(path.name)[-1]].append(path)
            self._by_stem[_parts(path.stem)[-1]].append(path)

    def find(self, name: str) -> Path | None:
        """The scan whose path ends most like `name`. Raises if two fit equally well."""
        for spelling in (name, unquote(name)):
            *folders, last = _parts(spelling.strip()) or ("",)
            candidates = (
                self._by_name.get(last)
                or self._by_name.get(_UPLOAD_PREFIX.sub("", last))
                or self._by_stem.get(last)
            )
            if candidates:
                return _closest(name, folders, candidates)
        return None


def _closest(name: str, folders: list[str], candidates: list[Path]) -> Path:
    def likeness(path: Path) -> tuple[int, bool, int]:
        pairs = zip(reversed(folders), reversed(_parts(str(path.absolute().parent))), strict=False)
        same = [a == b for a, b in pairs]
        return [*same, False].index(False), name.endswith(path.name), -len(path.parts)

    best, *others = sorted(candidates, key=likeness, reverse=True)
    if others and likeness(others[0]) == likeness(best):
        raise FieldFilterError(f"{name!r} could be {best} or {others[0]}; give its folder too")
    return best

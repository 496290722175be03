"""The pool's manifest: its types, and a reader that trusts nothing in it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from fieldfilter._errors import FieldFilterError
from fieldfilter._files import read_json
from fieldfilter._pool.detector import FEATURE_VERSION

MANIFEST = "manifest.json"
FORMAT_VERSION = 1
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_MEMBERS = 1000
METHODS = "nsga2", "level-set"


@dataclass(frozen=True)
class Rates:
    """Rates on writers who took no part in training, with one-sided 95% bounds."""

    tpr: float
    fpr: float
    numbers_whole: float
    tpr_lower: float
    fpr_upper: float


@dataclass(frozen=True)
class Member:
    id: str
    method: str
    file: str
    sha256: str
    tpr: float  # these three are what the search saw on the validation pages
    fpr: float
    numbers_whole: float
    fresh: Rates | None
    parameters: dict[str, Any]

    @property
    def expected(self) -> tuple[float, float]:
        """The TPR and FPR that policies go by."""
        rates = self.fresh or self
        return rates.tpr, rates.fpr


@dataclass(frozen=True)
class ModelFile:
    file: str
    sha256: str


@dataclass(frozen=True)
class NetworkFile(ModelFile):
    trained_on: list[str]  # digests of pages, so that none of them ever validates a pool


@dataclass(frozen=True)
class Manifest:
    network: NetworkFile
    speller: ModelFile
    members: list[Member]
    default: str
    min_tpr: float
    digit_share: float  # of the validation components
    training: dict[str, Any]  # what produced the pool; for people, not for the runtime
    format_version: int = FORMAT_VERSION
    feature_version: int = FEATURE_VERSION

    @property
    def fingerprint(self) -> str:
        """Stands for what the pool decides: its networks and its members."""
        checksums = [self.network.sha256, self.speller.sha256, *(m.sha256 for m in self.members)]
        return hashlib.sha256("".join(checksums).encode()).hexdigest()[:8]

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), indent=1, allow_nan=False).encode() + b"\n"


def read_manifest(path: Path) -> Manifest:
    content = read_json(path, MAX_MANIFEST_BYTES)
    try:
        return _parse(content)
    except _Malformed as error:
        raise FieldFilterError(f"{path}: {error}; copy or train the pool again") from None
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from None


def check_version(name: str, found: object, newest: int) -> None:
    if type(found) is not int or found < 1:
        raise FieldFilterError(f"no valid {name} version; is this a fieldfilter pool?")
    if found > newest:
        raise FieldFilterError(
            f"the pool has {name} version {found}, and this release reads up to {newest}; "
            "upgrade fieldfilter, or train the pool again with this release"
        )


class _Malformed(Exception):
    pass


def _parse(content: Any) -> Manifest:
    if not isinstance(content, dict):
        raise _Malformed("not a JSON object")
    check_version("format", content.get("format_version"), FORMAT_VERSION)
    check_version("feature", content.get("feature_version"), FEATURE_VERSION)
    entries = _get(content, "members", list)
    if not 1 <= len(entries) <= MAX_MEMBERS:
        raise _Malformed(f"{len(entries):,} members, where 1 to {MAX_MEMBERS:,} are allowed")
    members = [_member(entry) for entry in entries]
    ids = {member.id for member in members}
    if len(ids) < len(members):
        raise _Malformed("two members have the same id")
    if _get(content, "default", str) not in ids:
        raise _Malformed("the default is not one of the members")
    network, speller = _get(content, "network", dict), _get(content, "speller", dict)
    pages = [str(page) for page in _get(network, "trained_on", list)]
    return Manifest(
        NetworkFile(_file(network), _get(network, "sha256", str), pages),
        ModelFile(_file(speller), _get(speller, "sha256", str)),
        members,
        content["default"],
        _rate(content, "min_tpr"),
        _rate(content, "digit_share"),
        _get(content, "training", dict),
        content["format_version"],
        content["feature_version"],
    )


def _member(entry: Any) -> Member:
    return Member(
        id=_get(entry, "id", str),
        method=_get(entry, "method", str),
        file=_file(entry),
        sha256=_get(entry, "sha256", str),
        tpr=_rate(entry, "tpr"),
        fpr=_rate(entry, "fpr"),
        numbers_whole=_rate(entry, "numbers_whole"),
        fresh=_rates(entry.get("fresh")),
        parameters=_get(entry, "parameters", dict),
    )


def _rates(table: Any) -> Rates | None:
    return None if table is None else Rates(*(_rate(table, key) for key in Rates.__annotations__))


def _get(table: Any, key: str, kind: Any) -> Any:
    if not isinstance(table, dict) or not isinstance(table.get(key), kind):
        raise _Malformed(f"{key!r} is missing or of the wrong type")
    return table[key]


def _rate(table: Any, key: str) -> float:
    value = _get(table, key, int | float)
    if not 0 <= value <= 1:
        raise _Malformed(f"{key!r} is not between 0 and 1")
    return float(value)


def stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    odd = any(character in name for character in "\\:\0")
    return bool(path.parts) and not (odd or path.is_absolute() or ".." in path.parts)


def _file(table: Any) -> str:
    name = _get(table, "file", str)
    if not stays_inside(name):
        raise _Malformed(f"the file {name!r} lies outside the pool")
    return str(name)

"""The pool's manifest, declared once."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from fieldfilter._errors import FieldFilterError
from fieldfilter._pool.confidence import ConfidenceModel

MANIFEST = "manifest.json"
FORMAT_VERSION = 4
FEATURE_VERSION = 1  # the layout of a feature row
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_MEMBERS = 1000
METHODS = "nsga2", "level-set"

Rate = Annotated[float, Meta(ge=0, le=1)]
Pixels = Annotated[int, Meta(ge=1, le=256)]
Alphabet = Annotated[list[Annotated[str, Meta(max_length=1)]], Meta(min_length=2)]  # blank first


class Rates(Struct, frozen=True):
    """Rates on writers who took no part in training, with one-sided 95% bounds."""

    tpr: Rate
    fpr: Rate
    numbers_whole: Rate
    tpr_lower: Rate
    fpr_upper: Rate


class ModelFile(Struct, frozen=True, kw_only=True):
    file: str
    sha256: str

    def __post_init__(self) -> None:
        if not stays_inside(self.file):
            raise ValueError(f"the file {self.file!r} lies outside the pool")


class Member(ModelFile, frozen=True, kw_only=True):
    id: str
    method: str
    tpr: Rate  # these three are what the search saw on the validation pages
    fpr: Rate
    numbers_whole: Rate
    fresh: Rates | None = None
    parameters: dict[str, Any]

    @property
    def expected(self) -> tuple[float, float]:
        """The TPR and FPR that policies go by."""
        rates = self.fresh or self
        return rates.tpr, rates.fpr


class NetworkFile(ModelFile, frozen=True, kw_only=True):
    colour: bool  # whether Cb and Cr follow the darkness in its input
    stride: Pixels  # of input, for each cell or frame of its output
    provenance: dict[str, Any]  # what produced it; for people, not for the runtime


class DetectorFile(NetworkFile, frozen=True, kw_only=True):
    writing_height: Pixels  # to which a page is scaled
    alignment: Pixels  # its input's sides are multiples of this
    trained_on: list[str]  # digests of pages, so that none of them ever validates a pool


class RecognizerFile(NetworkFile, frozen=True, kw_only=True):
    height: Pixels  # of a strip
    digit_height: Pixels  # in a strip
    alphabet: Alphabet

    @property
    def reads_letters(self) -> bool:
        return any(map(str.isalpha, self.alphabet))


class ZoneReaderFile(ModelFile, frozen=True, kw_only=True):
    alphabet: Alphabet
    provenance: dict[str, Any]


class Manifest(Struct, frozen=True):
    detector: DetectorFile
    recognizer: RecognizerFile
    zone_reader: ZoneReaderFile
    confidence: ConfidenceModel
    members: Annotated[list[Member], Meta(min_length=1, max_length=MAX_MEMBERS)]
    default: str
    min_tpr: Rate
    digit_share: Rate  # of the validation components
    training: dict[str, Any]  # what produced the pool; for people, not for the runtime
    format_version: int = FORMAT_VERSION  # as it was stored
    feature_version: int = FEATURE_VERSION
    stored_fingerprint: str | None = None  # a pool of an earlier format keeps the one that it had

    def __post_init__(self) -> None:
        ids = {member.id for member in self.members}
        if len(ids) < len(self.members):
            raise ValueError("two members have the same id")
        if self.default not in ids:
            raise ValueError("the default is not one of the members")

    @property
    def files(self) -> list[ModelFile]:
        return [self.detector, self.recognizer, self.zone_reader, *self.members]

    @property
    def fingerprint(self) -> str:
        """Stands for what the pool decides: its networks, its members and its confidence."""
        if self.stored_fingerprint and self.format_version < FORMAT_VERSION:
            return self.stored_fingerprint
        return digest([file.sha256 for file in self.files], structs.astuple(self.confidence))

    def to_json(self) -> bytes:
        content = msgspec.to_builtins(self) | {"format_version": FORMAT_VERSION}
        del content["stored_fingerprint"]
        return json.dumps(content, indent=1, allow_nan=False).encode() + b"\n"


def digest(checksums: Iterable[str], weights: object = None) -> str:
    text = "".join(checksums) + ("" if weights is None else json.dumps(weights, sort_keys=True))
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def check_version(name: str, found: object, newest: int) -> None:
    if type(found) is not int or found < 1:
        raise FieldFilterError(f"no valid {name} version; is this a fieldfilter pool?")
    if found > newest:
        raise FieldFilterError(
            f"the pool has {name} version {found}, and this release reads up to {newest}; "
            "upgrade fieldfilter, or train the pool again with this release"
        )


def stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    odd = any(character in name for character in "\\:\0")
    return bool(path.parts) and not (odd or path.is_absolute() or ".." in path.parts)

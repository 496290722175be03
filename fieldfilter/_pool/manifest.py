"""The pool's manifest, declared once, and the migration of older ones."""

import hashlib
import json
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.files import read_json
from fieldfilter._pool.confidence import ConfidenceModel

MANIFEST = "manifest.json"
FORMAT_VERSION = 3
FEATURE_VERSION = 1  # the layout of a feature row
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_MEMBERS = 1000
EARLIER_CONFIDENCE = Path(__file__).with_name("earlier_confidence.json")
METHODS = "nsga2", "level-set"

Rate = Annotated[float, Meta(ge=0, le=1)]
Pixels = Annotated[int, Meta(ge=1, le=256)]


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


class Calibration(Struct, frozen=True):
    """What format 2 had for confidence. It stays for its fingerprints, and as keys of `show`."""

    digit_odds: Annotated[float, Meta(ge=0.1, le=10)] = 1.0
    slope: Annotated[float, Meta(gt=0, le=100)] = 1.0
    intercept: Annotated[float, Meta(ge=-100, le=100)] = 0.0


class RecognizerFile(NetworkFile, frozen=True, kw_only=True):
    height: Pixels  # of a strip
    digit_height: Pixels  # in a strip
    alphabet: Annotated[list[Annotated[str, Meta(max_length=1)]], Meta(min_length=2)]  # blank first
    calibration: Calibration = Calibration()

    @property
    def reads_letters(self) -> bool:
        return any(map(str.isalpha, self.alphabet))


class Manifest(Struct, frozen=True):
    detector: DetectorFile
    recognizer: RecognizerFile
    confidence: ConfidenceModel
    members: Annotated[list[Member], Meta(min_length=1, max_length=MAX_MEMBERS)]
    default: str
    min_tpr: Rate
    digit_share: Rate  # of the validation components
    training: dict[str, Any]  # what produced the pool; for people, not for the runtime
    format_version: int = FORMAT_VERSION  # as it was stored
    feature_version: int = FEATURE_VERSION

    def __post_init__(self) -> None:
        ids = {member.id for member in self.members}
        if len(ids) < len(self.members):
            raise ValueError("two members have the same id")
        if self.default not in ids:
            raise ValueError("the default is not one of the members")

    @property
    def fingerprint(self) -> str:
        """Stands for what the pool decides: its networks, its members and its confidence."""
        parts = [one.sha256 for one in (self.detector, self.recognizer, *self.members)]
        if self.format_version == 2:
            parts.append(json.dumps(msgspec.structs.astuple(self.recognizer.calibration)))
        elif self.format_version > 2:
            parts.append(json.dumps(msgspec.structs.astuple(self.confidence), sort_keys=True))
        return hashlib.sha256("".join(parts).encode()).hexdigest()[:8]

    def to_json(self) -> bytes:
        return json.dumps(msgspec.to_builtins(self), indent=1, allow_nan=False).encode() + b"\n"


def read_manifest(path: Path) -> Manifest:
    content = read_json(path, MAX_MANIFEST_BYTES)
    try:
        if isinstance(content, dict):
            check_version("format", content.get("format_version"), FORMAT_VERSION)
            check_version("feature", content.get("feature_version"), FEATURE_VERSION)
            content = _from_format_1(content) if content["format_version"] == 1 else content
            if (version := content["format_version"]) < 3:
                content = content | {"confidence": _earlier_confidence()[f"format {version}"]}
        return msgspec.convert(content, Manifest)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise FieldFilterError(f"{path}: {error}; copy or train the pool again") from None
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from None


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Its networks all had one geometry. Its `speller` is a recognizer of digits and gaps."""
    network, speller = (
        msgspec.convert(content.get(key, {}), dict) for key in ("network", "speller")
    )
    both = {"colour": False, "stride": 4, "provenance": {}}
    strips = {"height": 32, "digit_height": 22, "alphabet": ["", " ", *"0123456789"]}
    return content | {
        "detector": network | both | {"writing_height": 16, "alignment": 16},
        "recognizer": speller | both | strips,
    }


def _earlier_confidence() -> Any:
    """A model for each earlier format, fitted on what that release's shipped pool reads."""
    return json.loads(EARLIER_CONFIDENCE.read_bytes())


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

"""Read a manifest of any released format, and find what stands in for what is shipped no more."""

import json
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.files import read_json
from fieldfilter._pool.manifest import (
    FEATURE_VERSION,
    FORMAT_VERSION,
    MANIFEST,
    MAX_MANIFEST_BYTES,
    Manifest,
    Member,
    check_version,
    digest,
)

_PACKAGE = Path(__file__).parents[1]
# Beside the code in a wheel, or in the checkout.
SHIPPED = _PACKAGE / "_models" if (_PACKAGE / "_models").is_dir() else _PACKAGE.parent / "models"


def read_manifest(path: Path) -> Manifest:
    content = read_json(path, MAX_MANIFEST_BYTES)
    try:
        if isinstance(content, dict):
            check_version("format", content.get("format_version"), FORMAT_VERSION)
            check_version("feature", content.get("feature_version"), FEATURE_VERSION)
            if content["format_version"] < FORMAT_VERSION:
                content = _migrated(content)
        manifest = msgspec.convert(content, Manifest)
        for part, known in _shipped()["confidence"].items():
            if unknown := getattr(manifest.confidence, part).keys() - known:
                raise FieldFilterError(
                    f"its confidence has the unknown feature {min(unknown)!r}; train the pool again"
                )
        return manifest
    except (msgspec.ValidationError, UnicodeError) as error:
        raise FieldFilterError(f"{path}: {error}; copy or train the pool again") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise FieldFilterError(f"{path}: damaged ({error}); copy or train the pool again") from None
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from None


def _migrated(content: dict[str, Any]) -> dict[str, Any]:
    """It keeps its networks and its weights for letters, and gets the rest as it is shipped."""
    version, shipped = content["format_version"], _shipped()
    weights = None
    if version == 1:  # its networks all had one geometry, and its recognizer knew only digits
        both = {"colour": False, "stride": 4, "provenance": {}}
        strips = {"height": 32, "digit_height": 22, "alphabet": ["", " ", *"0123456789"]}
        content["detector"] = content["network"] | both | {"writing_height": 16, "alignment": 16}
        content["recognizer"] = content["speller"] | both | strips
    elif version == 2:
        weights = list(content["recognizer"]["calibration"].values())
    else:
        weights = [content["confidence"][part] for part in ("reading", "meaning")]
    files = content["detector"], content["recognizer"], *content["members"]
    stored = _earlier()["confidence"].get(str(version)) or content["confidence"]
    return content | {
        "stored_fingerprint": digest([file["sha256"] for file in files], weights),
        "zone_reader": shipped["zone_reader"],
        "confidence": {
            part: {name: stored.get(part, {}).get(name, weight) for name, weight in known.items()}
            for part, known in shipped["confidence"].items()
        },
    }


def nearest_member(pinned: str, members: Sequence[Member]) -> str | None:
    """Of `members`, the nearest in its rates to one that an earlier release shipped."""
    rates = _earlier()["members"].get(pinned)
    return rates and min(members, key=lambda member: math.dist(member.expected, rates)).id


def _shipped() -> Any:
    return read_json(SHIPPED / MANIFEST, MAX_MANIFEST_BYTES)


@cache
def _earlier() -> Any:
    """The rates of the members that were shipped once, and a confidence fitted for their pools."""
    return json.loads(Path(__file__).with_name("earlier.json").read_bytes())

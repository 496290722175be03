"""A folder that `train` publishes into: versions side by side, and a pointer to one of them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._io.files import read_json, write_atomically
from fieldfilter._pool.manifest import (
    MANIFEST,
    MAX_MANIFEST_BYTES,
    check_version,
    stays_inside,
)

POINTER = "current.json"
VERSIONS = "versions"
_POINTER_FORMAT = 1
LOCK_MODE = 0o666  # a lock is taken by opening it to write; the folder says who may get that far


def current_folder(root: Path) -> Path:
    """The folder of the pool that `root` stands for now."""
    if history := read_history(root):
        return root / history[-1]
    if not (root / MANIFEST).exists():
        raise FieldFilterError(
            f"{root}: no pool here ({MANIFEST} is missing); name a folder that `train --out` wrote"
        )
    return root


def read_history(root: Path) -> list[str]:
    """The published versions as paths under `root`, the current one last."""
    path = root / POINTER
    if not path.exists():
        return []
    content = read_json(path, MAX_MANIFEST_BYTES)
    pointer = content if isinstance(content, dict) else {}
    try:
        check_version("format", pointer.get("format_version"), _POINTER_FORMAT)
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from None
    history = pointer.get("history")
    if not isinstance(history, list) or not all(
        isinstance(name, str) and stays_inside(name) for name in history
    ):
        raise FieldFilterError(f"{path}: 'history' must list folders inside the pool")
    return history


def serve_alike(one: Path, other: Path) -> bool:
    """Whether two versions differ in nothing but the record of how they were trained."""
    try:
        first, second = (
            read_json(folder / MANIFEST, MAX_MANIFEST_BYTES) | {"training": None}
            for folder in (one, other)
        )
    except (FieldFilterError, TypeError):
        return False
    return bool(first == second)


@contextmanager
def editing_history(root: Path) -> Iterator[list[str]]:
    """Change the history under a lock. The pointer moves in one step, when the block ends."""
    try:
        with FileLock(root / ".pointer.lock", timeout=60, mode=LOCK_MODE):
            history = read_history(root)
            yield history
            pointer = {"format_version": _POINTER_FORMAT, "history": history}
            write_atomically(root / POINTER, json.dumps(pointer, indent=1).encode() + b"\n")
    except OSError as error:
        raise FieldFilterError(f"{root}: {describe(error)}") from error

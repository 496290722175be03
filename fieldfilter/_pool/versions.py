"""A folder that `train` publishes into: versions side by side, and a pointer to one of them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._files import read_json, write_atomically
from fieldfilter._pool.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    MAX_MANIFEST_BYTES,
    check_version,
    stays_inside,
)

POINTER = "current.json"
VERSIONS = "versions"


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
        check_version("format", pointer.get("format_version"), FORMAT_VERSION)
    except FieldFilterError as error:
        raise FieldFilterError(f"{path}: {error}") from None
    history = pointer.get("history")
    if not isinstance(history, list) or not all(
        isinstance(name, str) and stays_inside(name) for name in history
    ):
        raise FieldFilterError(f"{path}: 'history' must list folders inside the pool")
    return history


@contextmanager
def editing_history(root: Path) -> Iterator[list[str]]:
    """Change the history under a lock. The pointer moves in one step, when the block ends."""
    try:
        with FileLock(root / ".pointer.lock", timeout=60):
            history = read_history(root)
            yield history
            pointer = {"format_version": FORMAT_VERSION, "history": history}
            write_atomically(root / POINTER, json.dumps(pointer, indent=1).encode() + b"\n")
    except OSError as error:
        raise FieldFilterError(f"{root}: {describe(error)}") from error

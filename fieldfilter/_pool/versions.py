"""A folder that a job publishes into: versions side by side, and what names the one that serves.

For `train` that is a pointer. For `learn` it is the config, so that all changes in one step.
"""

import json
import os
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
HISTORY, PREVIOUS, _PREVIOUS_HISTORY = "history.json", "previous.toml", "previous-history.json"
_LEARNT = "-learnt"
PRIVATE = 0o600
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


def rights_of(source: Path) -> int:
    """The permissions for a copy of `source`: its own, less those that its folders withhold."""
    mode = source.stat().st_mode & 0o666
    for folder in source.resolve().parents:
        may_enter = folder.stat().st_mode & 0o011  # the group, and all others
        mode &= PRIVATE | may_enter * 0o6
    return mode | 0o400


def learnt_folder(config: Path) -> Path:
    """For the pools, the history and the work in progress of a config that learns."""
    return config.with_name(config.stem + _LEARNT)


def keep_for_rollback(config: Path) -> None:
    """Copy the config and its history as they are. An empty copy stands for no file."""
    folder = learnt_folder(config)
    for path, name in ((config, PREVIOUS), (folder / HISTORY, _PREVIOUS_HISTORY)):
        write_atomically(folder / name, path.read_bytes() if path.exists() else b"", PRIVATE)


def learning_config(path: Path) -> Path | None:
    """The config that `path` is, or whose folder it is; None for what `train` publishes into."""
    if path.is_file():
        return path
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a symlink keeps its name)
    if path.name.endswith(_LEARNT) and not (path / POINTER).exists():
        return path.with_name(f"{path.name.removesuffix(_LEARNT)}.toml")
    return None


def undo_learning(config: Path) -> Path:
    """Put back the config and the history from before the last `learn`. Gives the undone config."""
    folder = learnt_folder(config)
    if not (folder / PREVIOUS).is_file() or not config.is_file():
        raise FieldFilterError(f"{config}: there is no earlier version to go back to")
    write_atomically(undone := folder / "undone.toml", config.read_bytes(), PRIVATE)
    for path, name, mode in (
        (config, PREVIOUS, None),
        (folder / HISTORY, _PREVIOUS_HISTORY, PRIVATE),
    ):
        if (folder / name).exists():  # an earlier release kept no history
            if content := (folder / name).read_bytes():
                write_atomically(path, content, mode)
            else:
                path.unlink(missing_ok=True)
            (folder / name).unlink()
    return undone

"""Read small files within a limit, and write files that are never seen half-written."""

import json
import os
import re
import secrets
import shutil
import stat
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fieldfilter._errors import FieldFilterError, describe

DRAFT = ".*.tmp"  # the name of a file while it is being written

# What editors, shells and spreadsheets write. There is one 8-bit encoding only, since the few
# accents in a table of numbers are too little to tell two apart.
_UNICODE = "8", "8-sig", "16", "16-le", "16-be", "32", "32-le", "32-be"
_ENCODINGS = *(f"utf-{form}" for form in _UNICODE), "cp1252"


def read_limited(path: Path, limit: int) -> bytes:
    """The content of a regular file of at most `limit` bytes."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise FieldFilterError(f"{path}: not a file")
        if path.stat().st_size > limit:
            raise FieldFilterError(f"{path}: larger than the limit of {limit // 2**20} MB")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise FieldFilterError(f"{path}: {describe(error)}") from error


def decode_text(content: bytes) -> str:
    """The text of any file that a person may have saved. Its line ends are left as they are."""
    import chardet  # its models take 25 MB, which a service with no config should not pay

    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
    text = content.decode(found["encoding"] or "utf-8", "replace")
    # Joined exports keep their byte order marks, and DOS tools end a file with Ctrl-Z.
    return text.replace("\ufeff", "").rstrip("\x1a")


def read_json(path: Path, limit: int, decode: Callable[[bytes], str | bytes] = bytes) -> Any:
    """JSON in any form of Unicode. Another program's file may need `decode_text` as `decode`."""
    content = decode(read_limited(path, limit))
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise FieldFilterError(f"{path}: not valid JSON, or cut short ({error})") from error


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Replace the file in one step, through any symlink, and keep its owner and permissions.

    With `mode`, it has those permissions instead, and never had more.
    """
    with writing(path):
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or a device must stay what it is
            return
        target = Path(os.path.realpath(path))
        with drafted(target, content, mode) as draft:
            draft.replace(target)


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Name the file in an error that names none, as a full disk's."""
    try:
        yield
    except OSError as error:
        raise FieldFilterError(f"{path}: cannot be written: {describe(error)}") from error


@contextmanager
def drafted(target: Path, content: bytes, mode: int | None = None) -> Iterator[Path]:
    """A hidden file beside `target` with `content`, safely on disk, for the block to rename."""
    draft = target.with_name(DRAFT.replace("*", secrets.token_hex(6)))
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.touch(0o666 if mode is None else 0o600, exist_ok=False)
        with draft.open("wb") as file:
            with suppress(FileNotFoundError):
                copy_access(target, draft)
            if mode is not None:
                draft.chmod(mode)
            file.write(content)
            file.flush()
            os.utime(draft)
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(target.parent)


def copy_access(old: Path, new: Path) -> None:
    shutil.copystat(old, new)
    if hasattr(os, "chown"):
        status = old.stat()
        # Apart, since any member may keep the group, and only root the owner.
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)


def sync_folder(folder: Path) -> None:
    """Make a rename in `folder` outlast a power cut, on the systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def safe_name(text: str) -> str:
    """Users' text as part of a file name, on any system."""
    name = re.sub(r"[^\w.()° -]", "_", text).lstrip(". -")
    return name.encode()[:150].decode(errors="ignore") or "_"


def unique_stems(paths: Iterable[str | Path]) -> list[str]:
    """A name for each file's outputs, distinct even where the file system ignores case."""
    seen: Counter[str] = Counter()
    stems = []
    for path in paths:
        stem = safe_name(Path(path).stem)
        key = unicodedata.normalize("NFC", stem).casefold()
        seen[key] += 1
        stems.append(stem if seen[key] == 1 else f"{stem}~{seen[key]}")  # no safe name has a ~
    return stems

"""Read small files within a limit, and write files that are never seen half-written."""

import json
import os
import re
import secrets
import stat
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import chardet

from fieldfilter._errors import FieldFilterError, describe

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
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) or 1)
    text = content.decode(found["encoding"] or "utf-8", "replace")
    # Joined exports keep their byte order marks, and DOS tools end a file with Ctrl-Z.
    return text.replace("\ufeff", "").rstrip("\x1a")


def read_text(path: Path, limit: int) -> str:
    return decode_text(read_limited(path, limit))


def read_json(path: Path, limit: int) -> Any:
    text = read_text(path, limit)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FieldFilterError(f"{path}: not valid JSON, or cut short ({error})") from error


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file in one step, through any symlink, and keep its permissions."""
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FieldFilterError(f"{path}: cannot be written: {describe(error)}") from error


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

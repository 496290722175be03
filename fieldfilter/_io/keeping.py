"""Give a file's name to a new file, and keep the old one under a dated name.

Every step that takes a name fails if the name is taken, so runs at once need no lock.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import BinaryIO

from fieldfilter._io.files import copy_access, drafted, writing

_MAX_STEM = 200  # bytes, which leave room for a date in a name of 255


def dated_names(path: Path, when: datetime, remark: str = "") -> Iterator[Path]:
    """`review-20260131-170500.xlsx`, and then the same with `-2`, `-3` and so on."""
    stem = f"{os.fsdecode(os.fsencode(path.stem)[:_MAX_STEM])}-{remark}{when:%Y%m%d-%H%M%S}"
    for number in count(1):
        yield path.with_name(stem + (f"-{number}" if number > 1 else "") + path.suffix)


def write_keeping_old(path: Path, content: bytes) -> list[Path]:
    """Write the file in one step, through any symlink. Gives the names of those moved aside."""
    target, kept = Path(os.path.realpath(path)), []
    with writing(path), drafted(target, content) as draft:
        while not _rename_if_free(draft, target):
            kept += _move_aside(target)
    return kept


def open_keeping_old(path: Path) -> tuple[BinaryIO, list[Path]]:
    """A new, empty and unbuffered file, and the names of those moved aside."""
    target, kept = Path(os.path.realpath(path)), []
    with writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        while True:
            with suppress(FileExistsError):
                file = target.open("xb", buffering=0)
                break
            kept += _move_aside(target)
        with suppress(IndexError, FileNotFoundError):  # none was there; another run has moved ours
            copy_access(kept[0], target)
    return file, kept


def _rename_if_free(draft: Path, target: Path) -> bool:
    """Leaves the draft's own name to the caller. A plain rename would replace what is there."""
    try:
        os.link(draft, target)
    except FileExistsError:
        return False
    except OSError:  # a file system without links, such as a memory stick's
        if os.path.lexists(target):
            return False
        draft.rename(target)
    return True


def _move_aside(path: Path) -> list[Path]:
    """Its new name, dated by its last change; none if another run has just moved it."""
    with suppress(FileNotFoundError):
        for name in dated_names(path, datetime.fromtimestamp(path.stat().st_mtime)):
            with suppress(FileExistsError):
                name.touch(0o600, exist_ok=False)
                break
        try:
            return [path.replace(name)]
        except OSError:
            name.unlink()
            raise
    return []

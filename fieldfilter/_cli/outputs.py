"""Write a command's files, over nothing but what an earlier run left there."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.files import write_atomically, writing
from fieldfilter._report.png import is_our_picture

_HEAD_BYTES = 200  # in which our files say that they are ours
_REPORT = b"<title>fieldfilter pool "


class Outputs:
    def __init__(self, inputs: Iterable[str | Path | None]) -> None:
        self._inputs = {_identity(path) for path in inputs if path} - {None}

    def check_report(self, path: Path) -> None:
        if (head := self._existing(path)) and _REPORT not in head:
            raise _refusal(path, "it is not a report of fieldfilter's")

    def check_table(self, path: Path) -> None:
        """Any other old table will be moved aside."""
        self._existing(path)
        # What Excel and LibreOffice put beside a file that they have open. Office may shorten it.
        locks = (
            file.with_name(lock)
            for file in (path, path.resolve())
            for lock in (f"~${file.name}", f"~${file.name[2:]}", f".~lock.{file.name}#")
        )
        if lock := next(filter(os.path.lexists, locks), None):
            raise FieldFilterError(
                f"{path} is not replaced: it is open in a spreadsheet; close it, or write "
                f"elsewhere. If nobody has it open, delete {lock}"
            )

    def write_report(self, path: Path, content: bytes) -> None:
        self.check_report(path)
        write_atomically(path, content)

    def write_picture(self, path: Path, content: bytes) -> None:
        if (head := self._existing(path)) and not is_our_picture(head):
            raise _refusal(path, "it is not a picture that fieldfilter drew")
        write_atomically(path, content)

    def _existing(self, path: Path) -> bytes:
        """The start of what is there. Raises if that is an input, or if the place is read-only."""
        if _identity(path) in self._inputs:
            raise _refusal(path, "it is one of this command's inputs")
        folder = next(parent for parent in path.resolve().parents if os.path.lexists(parent))
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise FieldFilterError(f"{path}: cannot be written: {folder} is no writable folder")
        with writing(path), suppress(FileNotFoundError):  # another run may move it at any time
            if not stat.S_ISREG(path.stat().st_mode):
                raise _refusal(path, "it is not a file")
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES)
        return b""


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for every name of one file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _refusal(path: Path, cause: str) -> FieldFilterError:
    return FieldFilterError(f"{path} is not replaced: {cause}; move it, or write elsewhere")

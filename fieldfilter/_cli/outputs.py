"""Write a command's files, over nothing but what an earlier run left there."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._io.files import read_limited, write_atomically
from fieldfilter._report.png import is_our_picture
from fieldfilter._report.queue import is_untouched_csv

_LARGEST = 2**30  # of a file that is looked into
_REPORT = b"<title>fieldfilter pool "


class Outputs:
    def __init__(self, inputs: Iterable[str | Path | None]) -> None:
        self._inputs = {_identity(path) for path in inputs if path} - {None}

    def check_report(self, path: Path) -> None:
        if (old := self._existing(path)) and _REPORT not in old[:200]:
            raise _refusal(path, "it is not a report of fieldfilter's")

    def check_table(self, path: Path) -> None:
        if path.suffix.lower() == ".xlsx":
            from fieldfilter._report.workbook import is_untouched_workbook as is_untouched
        elif path.suffix.lower() == ".csv":
            is_untouched = is_untouched_csv
        else:
            raise UsageError(f"{path}: the table's name must end in .csv or .xlsx")
        if (old := self._existing(path)) and not is_untouched(old):
            raise _refusal(
                path, "it is not a table as fieldfilter left it, and may hold corrections or notes"
            )
        if lock := next(filter(os.path.lexists, _lock_files(path)), None):
            raise FieldFilterError(
                f"{path} is not replaced: it is open in a spreadsheet; close it, or write "
                f"elsewhere. If nobody has it open, delete {lock}"
            )

    def write_report(self, path: Path, content: bytes) -> None:
        self.check_report(path)
        write_atomically(path, content)

    def write_table(self, path: Path, content: bytes) -> None:
        self.check_table(path)  # again: a clerk may have saved it during the batch
        write_atomically(path, content)

    def write_picture(self, path: Path, content: bytes) -> None:
        if (old := self._existing(path)) and not is_our_picture(old):
            raise _refusal(path, "it is not a picture that fieldfilter drew")
        write_atomically(path, content)

    def _existing(self, path: Path) -> bytes:
        """What would be replaced. Raises if that is an input, or if the place is read-only."""
        identity = _identity(path)
        if identity in self._inputs:
            raise _refusal(path, "it is one of this command's inputs")
        folder = next(parent for parent in path.resolve().parents if os.path.lexists(parent))
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise FieldFilterError(f"{path}: cannot be written: {folder} is no writable folder")
        return read_limited(path, _LARGEST) if identity else b""


def _lock_files(path: Path) -> Iterator[Path]:
    """What Excel and LibreOffice put beside a file that they have open."""
    for name in (path, path.resolve()):
        yield name.with_name(f"~${name.name}")
        yield name.with_name(f"~${name.name[2:]}")  # Office may shorten a long name so
        yield name.with_name(f".~lock.{name.name}#")


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for every name of one file."""
    try:
        stat = Path(path).stat()
    except (OSError, ValueError):
        return None
    return stat.st_dev, stat.st_ino


def _refusal(path: Path, cause: str) -> FieldFilterError:
    return FieldFilterError(f"{path} is not replaced: {cause}; move it, or write elsewhere")

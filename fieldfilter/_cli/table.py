"""Write the review table, so that neither a clerk's work nor the batch is lost."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.terminal import complain
from fieldfilter._errors import FieldFilterError, UsageError
from fieldfilter._io.files import writing
from fieldfilter._io.keeping import dated_names, open_keeping_old, write_keeping_old
from fieldfilter._report.queue import Columns, QueuedDocument, as_csv, as_json_line


class ReviewTable:
    """Takes documents with `add`, inside `open()`. The other arguments are those of `Columns`."""

    def __init__(
        self,
        path: Path,
        outputs: Outputs,
        names: Sequence[str],
        audit: float = 0.0,
        is_split: bool = False,
    ) -> None:
        suffix = path.suffix.lower()
        if suffix not in (".csv", ".xlsx", ".jsonl"):
            raise UsageError(f"{path}: the table's name must end in .csv, .xlsx or .jsonl")
        self.is_workbook, self._is_lines = suffix == ".xlsx", suffix == ".jsonl"
        self._columns = Columns([] if self._is_lines else names, audit, is_split)
        self._path, self._outputs = path, outputs
        self._queue: list[QueuedDocument] = []
        outputs.check_table(path)

    def add(self, queued: QueuedDocument) -> None:
        if not self._is_lines:
            return self._queue.append(queued)
        line = as_json_line(queued.document)
        with writing(self._path):
            while line:  # a disk that fills takes a part, and fails only then
                line = line[self._lines.write(line) :]

    @contextmanager
    def open(self) -> Iterator[None]:
        """Lines are written as they come, and rows at the end: under another name, on an error."""
        if self._is_lines:
            self._lines, kept = open_keeping_old(self._path)
            _tell_of(kept)
            with self._lines:
                yield
            return
        remark = "partial-"
        try:
            yield
            remark = ""
            self._write(self._path)
        except BaseException:
            if self._queue:
                self._rescue(remark)
            raise

    def _write(self, path: Path) -> None:
        if self.is_workbook:
            from fieldfilter._report.workbook import as_workbook  # openpyxl is slow to load

            with writing(f"{path}, or its draft in the temporary folder"):
                content = as_workbook(self._queue, self._columns, path.parent)
        else:
            content = as_csv(self._queue, self._columns)
        self._outputs.check_table(path)  # again: a clerk may have opened it during the batch
        _tell_of(write_keeping_old(path, content))

    def _rescue(self, remark: str) -> None:
        folders = [self._path.parent, Path()]
        with suppress(FileNotFoundError):  # none is usable
            folders.append(Path(tempfile.gettempdir()))
        for folder in dict.fromkeys(folders):
            names = dated_names(folder / self._path.name, datetime.now(), remark)
            path = next(name for name in names if not os.path.lexists(name))
            try:
                self._write(path)
                return complain(f"the rows of {len(self._queue)} document(s) are saved in {path}")
            except FieldFilterError as error:
                complain(str(error))


def _tell_of(kept: Sequence[Path]) -> None:
    for path in kept:
        complain(f"the old table is kept as {path}")

"""Write the review table, so that neither a clerk's work nor the batch is lost."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Self

from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.terminal import complain
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._io.files import safe_name
from fieldfilter._report.queue import QueuedDocument, as_csv
from fieldfilter._rules.rule import FieldRule


class ReviewTable:
    """Gathers rows in a `with` block. Unless all is well at its end, they go to another name."""

    def __init__(self, path: Path, rules: Sequence[FieldRule], outputs: Outputs) -> None:
        outputs.check_table(path)
        self.queue: list[QueuedDocument] = []
        self.is_workbook = path.suffix.lower() == ".xlsx"
        self._path, self._rules, self._outputs = path, rules, outputs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            return self._rescue("partial-")
        try:
            self._write(self._path)
        except BaseException:
            self._rescue("")
            raise

    def _write(self, path: Path) -> None:
        if self.is_workbook:
            from fieldfilter._report.workbook import as_workbook  # openpyxl is slow to load

            try:
                content = as_workbook(self.queue, self._rules, path.parent)
            except OSError as error:  # openpyxl drafts each sheet in the temporary folder
                cause = f"{describe(error)} in {tempfile.gettempdir()}"
                raise FieldFilterError(f"{path}: cannot be written: {cause}") from error
        else:
            content = as_csv(self.queue, self._rules)
        self._outputs.write_table(path, content)

    def _rescue(self, remark: str) -> None:
        if not self.queue:
            return
        stem = f"{safe_name(self._path.stem)}-{remark}{datetime.now():%Y%m%d-%H%M%S}"
        for folder in self._folders():
            names = (f"{stem}{f'-{n}' * (n > 1)}{self._path.suffix}" for n in count(1))
            path = next(folder / name for name in names if not os.path.lexists(folder / name))
            try:
                self._write(path)
            except (FieldFilterError, OSError) as error:
                complain(describe(error))
            else:
                return complain(f"the rows of {len(self.queue)} document(s) are saved in {path}")

    def _folders(self) -> Iterator[Path]:
        yield self._path.parent
        if self._path.parent != Path():
            yield Path()
        with suppress(FileNotFoundError):  # none is usable
            yield Path(tempfile.gettempdir())

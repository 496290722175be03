"""Gather everything that is wrong with a file, so that it can be mended in one go."""

from collections.abc import Sequence
from pathlib import Path

from fieldfilter._errors import FieldFilterError

MAX_LABEL_BYTES = 256 * 2**20
MAX_SHOWN = 50


def raise_problems(path: Path, problems: Sequence[str]) -> None:
    if len(problems) == 1:
        raise FieldFilterError(f"{path}: {problems[0]}")
    if problems:
        lines = list(problems[:MAX_SHOWN])
        if len(problems) > MAX_SHOWN:
            lines.append(f"and {len(problems) - MAX_SHOWN} more")
        raise FieldFilterError(f"{path}: {len(problems)} problems:\n  " + "\n  ".join(lines))

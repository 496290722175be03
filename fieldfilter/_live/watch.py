"""Notice that the config, or the pool that it names, has changed and come to rest.

Polling the path sees every kind of save alike: in place, by rename, or by a symlink swapped above.
"""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._live.config import parse_config, read_config_bytes
from fieldfilter._pool.pool import pool_root
from fieldfilter._pool.versions import current_folder

POLL_SECONDS = 0.25


class Snapshot(NamedTuple):
    config: bytes | str  # the content, or why there is none
    pool: object  # compared, never read

    def content(self) -> bytes:
        if isinstance(self.config, str):
            raise FieldFilterError(self.config)
        return self.config


def take_snapshot(path: Path) -> Snapshot:
    try:
        content = read_config_bytes(path)
    except FieldFilterError as error:
        return Snapshot(str(error), None)
    try:
        folder = current_folder(_pool_of(path, content)).resolve()
        stats = ((entry.name, entry.stat()) for entry in os.scandir(folder) if entry.is_file())
        files = sorted(
            (name, s.st_ino, s.st_size, s.st_ctime_ns, s.st_mtime_ns) for name, s in stats
        )
        return Snapshot(content, (folder, files))
    except (FieldFilterError, OSError, RuntimeError) as error:
        return Snapshot(content, describe(error))


@lru_cache(maxsize=16)
def _pool_of(path: Path, content: bytes) -> Path:
    return pool_root(parse_config(path, content).pool)

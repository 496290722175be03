"""Notice that the config, or a pool, list or image that it names, has changed and come to rest.

Polling the path sees every kind of save alike: in place, by rename, or by a symlink swapped above.
"""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fieldfilter._config.config import Config, parse_config, read_config_bytes
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._pool.pool import pool_root
from fieldfilter._pool.versions import current_folder

POLL_SECONDS = 0.25


class Snapshot(NamedTuple):
    config: bytes | str  # the content, or why there is none
    pool: object  # compared, never read
    files: object = None  # the lists and the forms' images, likewise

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
        config = _parsed(path, content)
        folder = current_folder(pool_root(config.pool)).resolve()
        files = sorted((e.name, _version(e.path)) for e in os.scandir(folder) if e.is_file())
        return Snapshot(content, (folder, files), [_version(file) for file in config.files])
    except (FieldFilterError, OSError, RuntimeError) as error:
        return Snapshot(content, describe(error))


def _version(path: str | Path) -> tuple[int, ...]:
    stat = Path(path).stat()
    return stat.st_ino, stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns


@lru_cache(maxsize=16)
def _parsed(path: Path, content: bytes) -> Config:
    return parse_config(path, content)

"""Notice that the config, or a pool, list or image that it names, has changed and come to rest.

Polling the path sees every kind of save alike: in place, by rename, or by a symlink swapped above.
"""

import logging
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fieldfilter._config.config import parse_config, read_config_bytes
from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._live.active import Active
from fieldfilter._live.plan import load_active
from fieldfilter._pool.pool import pool_root
from fieldfilter._pool.versions import current_folder
from fieldfilter._types import UserPipeline

log = logging.getLogger("fieldfilter")

_RETRY_SECONDS = 30  # a fault outside the watched files, such as missing data, may heal
_parsed = lru_cache(maxsize=16)(parse_config)


class Snapshot(NamedTuple):
    content: bytes  # of the config
    files: object  # the versions of those that it names, or why there are none


class Watcher:
    """Loads the config at `path`, and again when it changes. Only one thread polls."""

    def __init__(self, path: Path, given: UserPipeline | None, threads: int) -> None:
        self.error: str | None = None
        self._path, self._given, self._threads = path.absolute(), given, threads
        self._seen = self._tried = self.snapshot()  # before the load, so that no change is missed
        self._retry_at = 0.0

    def snapshot(self) -> Snapshot:
        content = b""
        try:
            config = _parsed(self._path, content := read_config_bytes(self._path))
            folder = current_folder(pool_root(config.pool)).resolve()
            files = [*sorted(filter(Path.is_file, folder.iterdir())), *config.files]
            stats = zip(files, map(Path.stat, files), strict=True)
            versions = [(f, s.st_ino, s.st_size, s.st_ctime_ns, s.st_mtime_ns) for f, s in stats]
            return Snapshot(content, versions)
        except (FieldFilterError, OSError, RuntimeError) as error:
            return Snapshot(content, describe(error))

    def load(
        self, serving: Active | None = None, is_wanted: Callable[[], bool] = lambda: True
    ) -> Active:
        config = _parsed(self._path, self._seen.content or read_config_bytes(self._path))
        return load_active(config, self._given, self._threads, serving, is_wanted)

    def poll(
        self, serving: Active, stopped: Callable[[], bool], apply: Callable[[Active, bytes], None]
    ) -> None:
        """Apply the files once two reads in a row agree, so that a save is never caught midway."""
        before, self._seen = self._seen, self.snapshot()
        is_due = self._seen != self._tried or (self.error and time.monotonic() > self._retry_at)
        if self._seen != before or not is_due:
            return

        def is_wanted() -> bool:
            return not stopped() and self.snapshot() == before

        try:
            new = self.load(serving, is_wanted)
            if not is_wanted():
                return
            self.error = None
            apply(new, before.content)
        except Exception as error:  # whatever it is, the last good member goes on serving
            if not is_wanted():
                return
            if describe(error) != self.error:
                log.error("%s; %s goes on serving", describe(error), serving.member)
            self.error, self._retry_at = describe(error), time.monotonic() + _RETRY_SECONDS
        self._tried = before  # only now, so that a copy forked midway makes the change for itself

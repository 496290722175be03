"""A job's work in progress, under a lock that keeps other jobs out."""

import json
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock, Timeout

from fieldfilter._errors import FieldFilterError
from fieldfilter._io.files import DRAFT, read_json, write_atomically
from fieldfilter._pool.versions import LOCK_MODE
from fieldfilter_training._front.search import Rating, Ratings

log = logging.getLogger("fieldfilter.training")

_MAX_BYTES = 2**28
_JOB = "job.json"  # what the work depends on, and the sign that it is ours
_WORK = "network*.pt", "search.json", "pool", "steps"  # nothing else here is ever removed

T = TypeVar("T")


@contextmanager
def only_job(out: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies, so a killed job blocks nobody."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".job.lock", mode=LOCK_MODE).acquire(timeout=0)
    except Timeout:
        raise FieldFilterError(f"{out}: another job is training into this folder") from None
    with lock:
        yield


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @classmethod
    def open(cls, out: Path, identity: Mapping[str, Any], resume: bool) -> "Checkpoint":
        """`identity` holds all that the pool depends on, fieldfilter's version among it."""
        self = cls(out / "checkpoint")
        before = self._identity()
        if resume and before.get("fieldfilter"):
            changed = [key for key, value in identity.items() if before.get(key) != value]
            if not changed:
                return self
            log.warning("starting afresh, because these have changed: %s", ", ".join(changed))
        self.discard()
        self.folder.mkdir(0o700, parents=True, exist_ok=True)  # it may hold pictures of the mail
        write_atomically(self.folder / _JOB, json.dumps(identity).encode())
        return self

    def _identity(self) -> dict[str, Any]:
        """That of the job which left its work here. Raises if another's files are in the way."""
        path = self.folder / _JOB
        with suppress(FieldFilterError):
            identity = read_json(path, _MAX_BYTES)
            if isinstance(identity, dict) and "fieldfilter" in identity:
                return identity
        if foreign := [*self.folder.glob(_JOB), *self._work()]:
            raise FieldFilterError(
                f"{foreign[0]}: fieldfilter did not write it; move it, or choose another --out"
            )
        return {}

    def _work(self) -> list[Path]:
        return [path for pattern in _WORK for path in self.folder.glob(pattern)]

    @property
    def draft(self) -> Path:
        return self.folder / "pool"

    def once(self, name: str, kind: type[T], compute: Callable[[], T]) -> T:
        """A step's result, which a job that resumes does not compute again."""
        path = self.folder / "steps" / name
        if not path.exists():
            write_atomically(path, msgspec.msgpack.encode(compute()))
        return msgspec.msgpack.decode(path.read_bytes(), type=kind)

    def network(self, name: str) -> Path:
        return self.folder / f"network-{name}.pt"

    def ratings(self) -> Ratings:
        path = self.folder / "search.json"
        rows = read_json(path, _MAX_BYTES) if path.exists() else []
        return {tuple(point): Rating(*rating) for point, rating in rows}

    def save_ratings(self, ratings: Ratings) -> None:
        write_atomically(self.folder / "search.json", json.dumps(list(ratings.items())).encode())

    def discard(self) -> None:
        if not self._identity():
            return
        # What a kill leaves from here on is still ours, but is never resumed.
        write_atomically(self.folder / _JOB, json.dumps({"fieldfilter": None}).encode())
        for path in [*self._work(), *self.folder.glob(DRAFT), self.folder / _JOB]:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        with suppress(OSError):  # it holds something else
            self.folder.rmdir()

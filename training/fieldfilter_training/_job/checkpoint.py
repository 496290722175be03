"""A job's work in progress, under a lock that keeps other jobs out."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fieldfilter._errors import FieldFilterError
from fieldfilter._files import read_json, write_atomically
from fieldfilter_training._front.search import Rating, Ratings

_MOST_BYTES = 2**28


@contextmanager
def only_job(out: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies, so a killed job blocks nobody."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".job.lock").acquire(timeout=0)
    except Timeout:
        raise FieldFilterError(f"{out}: another job is training into this folder") from None
    with lock:
        yield


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @classmethod
    def open(cls, out: Path, identity: Mapping[str, Any], resume: bool) -> "Checkpoint":
        """`identity` holds all that the pool depends on."""
        self = cls(out / "checkpoint")
        path = self.folder / "job.json"
        if resume and path.exists():
            before = read_json(path, _MOST_BYTES)
            if changed := [key for key, value in identity.items() if before.get(key) != value]:
                raise FieldFilterError(
                    f"{self.folder}: cannot resume, because these have changed: "
                    f"{', '.join(changed)}; train without --resume to start afresh"
                )
        else:
            self.discard()
            write_atomically(path, json.dumps(identity).encode())
        return self

    @property
    def network(self) -> Path:
        return self.folder / "network.pt"

    def ratings(self) -> Ratings:
        path = self.folder / "search.json"
        rows = read_json(path, _MOST_BYTES) if path.exists() else []
        return {tuple(point): Rating(*rating) for point, rating in rows}

    def save_ratings(self, ratings: Ratings) -> None:
        write_atomically(self.folder / "search.json", json.dumps(list(ratings.items())).encode())

    def discard(self) -> None:
        # The identity goes first: without it, what a kill leaves here is never resumed.
        (self.folder / "job.json").unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

"""A pool, verified and held in memory, so that nothing done to its files can reach it."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from fieldfilter._errors import FieldFilterError, UsageError, describe, suggestion
from fieldfilter._io.files import read_limited
from fieldfilter._pool.detector import Detector
from fieldfilter._pool.manifest import FORMAT_VERSION, MANIFEST, Manifest, ModelFile
from fieldfilter._pool.migration import SHIPPED, nearest_member, read_manifest
from fieldfilter._pool.recognizer import Recognizer
from fieldfilter._pool.session import Session
from fieldfilter._pool.versions import current_folder, editing_history, serve_alike
from fieldfilter._pool.zone_reader import ZoneReader

log = logging.getLogger("fieldfilter")

MAX_MODEL_BYTES = 256 * 2**20
_ROWS_AT_ONCE = 4096  # an SVM's kernel matrix grows with the rows

PoolPath = str | os.PathLike[str] | None


def pool_root(path: PoolPath) -> Path:
    return SHIPPED if path is None else Path(path)


@dataclass(frozen=True, eq=False)
class Pool:
    path: Path
    manifest: Manifest = field(repr=False)
    fingerprint: str
    detector: Detector = field(repr=False)
    recognizer: Recognizer = field(repr=False)
    zone_reader: ZoneReader = field(repr=False)
    _members: dict[str, Session] = field(repr=False)

    @classmethod
    def load(cls, path: PoolPath = None, threads: int = 1, reuse: "Pool | None" = None) -> "Pool":
        """Read and verify every file. Models that `reuse` has too keep their warm sessions."""
        try:
            # Resolved once, so that a symlink swapped midway cannot mix two pools.
            folder = current_folder(pool_root(path)).resolve()
        except (OSError, ValueError, RuntimeError) as error:
            raise FieldFilterError(f"{path}: {describe(error)}") from error
        manifest = read_manifest(folder / MANIFEST)
        warm = {session.model: session for session in reuse._sessions} if reuse else {}

        def session(entry: ModelFile, home: Path = folder, **options: Any) -> Session:
            model = _read_model(home, entry.file, entry.sha256)
            return warm.get(model) or Session(model, **options)

        detector = Detector(session(manifest.detector, threads=threads), manifest.detector)
        recognizer = Recognizer(session(manifest.recognizer), manifest.recognizer)
        home = folder if manifest.format_version == FORMAT_VERSION else SHIPPED.resolve()
        zone_reader = ZoneReader(session(manifest.zone_reader, home), manifest.zone_reader.alphabet)
        # Or each member that has ever served would hold on to its largest kernel matrix.
        members = {member.id: session(member, keeps_memory=False) for member in manifest.members}
        return cls(
            folder, manifest, manifest.fingerprint, detector, recognizer, zone_reader, members
        )

    def resolve(self, member: str) -> str:
        """`member`; or the nearest to it, if it is of a pool that an earlier release shipped."""
        if member in self.ids or self.path != SHIPPED.resolve():
            return member
        if nearest := nearest_member(member, self.manifest.members):
            log.warning("%s is shipped no more; %s, the nearest to it, serves", member, nearest)
        return nearest or member

    @property
    def threads(self) -> int:
        return self.detector.session.threads

    @property
    def _sessions(self) -> list[Session]:
        networks = self.detector.session, self.recognizer.session, self.zone_reader.session
        return [*networks, *self._members.values()]

    @property
    def ids(self) -> list[str]:
        return list(self._members)

    @property
    def models(self) -> dict[str, bytes]:
        """The content of each file that the manifest names."""
        files = zip(self.manifest.files, self._sessions, strict=True)
        return {entry.file: session.model for entry, session in files}

    def only(self, ids: Sequence[str]) -> "Pool":
        """With just these members to choose from. The first is the default."""
        members = [self.manifest.members[self.ids.index(member)] for member in ids]
        manifest = structs.replace(self.manifest, members=members, default=ids[0])
        return replace(self, manifest=manifest, _members={one: self._members[one] for one in ids})

    def warm(self, member: str) -> None:
        """Make sure that the member exists and runs, and spare the first page its start-up."""
        if member not in self.ids:
            raise UsageError(
                f"{self.path} has no member {member!r}{suggestion(str(member), self.ids)}"
            )
        with self._running("the detector"):
            rows = np.zeros((2, self.detector.feature_count()), np.float32)
        with self._running("the recognizer"):
            self.recognizer.check()
        with self._running("the zone reader"):
            self.zone_reader.check()
        with self._running(f"member {member}"):
            scores = self.scores(member, rows)
            if scores.shape != (2,) or not np.isfinite(scores).all():
                raise ValueError("it does not give one score per row")

    @contextmanager
    def _running(self, model: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # onnxruntime's errors share no base
            raise FieldFilterError(
                f"{self.path}: {model} does not run ({describe(error)}); train the pool again"
            ) from error

    def scores(self, member: str, features: np.ndarray) -> np.ndarray:
        return score_rows(self._members[member], features)


def score_rows(member: Session, features: np.ndarray) -> np.ndarray:
    starts = range(0, len(features), _ROWS_AT_ONCE)
    scores = [member(features[start : start + _ROWS_AT_ONCE])[0].ravel() for start in starts]
    return np.concatenate(scores) if scores else np.zeros(0, np.float32)


def _read_model(folder: Path, name: str, checksum: str) -> bytes:
    path = folder / name
    try:
        inside = path.resolve().is_relative_to(folder)
    except (OSError, ValueError, RuntimeError):
        inside = False
    if not inside:
        raise FieldFilterError(f"{path}: it leads outside the pool; copy the file itself in")
    model = read_limited(path, MAX_MODEL_BYTES)
    if hashlib.sha256(model).hexdigest() != checksum:
        raise FieldFilterError(
            f"{path}: wrong checksum, so the file is damaged or was changed; "
            "copy or train the pool again"
        )
    return model


def roll_back(root: Path) -> Pool:
    """Point `root` at the version before its current one, once that has proved to load."""
    current_folder(root)  # refuses a folder that is no pool, before a lock file is made in it
    with editing_history(root) as history:
        current = root / history.pop() if history else root
        while history and serve_alike(root / history[-1], current):
            history.pop()
        if not history:
            raise FieldFilterError(f"{root}: there is no earlier version to go back to")
        pool = Pool.load(root / history[-1])
        pool.warm(pool.manifest.default)
    return pool

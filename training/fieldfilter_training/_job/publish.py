"""Put a finished pool beside the others, and point at it."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._io.files import read_json, sync_folder, write_atomically
from fieldfilter._pool.manifest import MANIFEST, MAX_MANIFEST_BYTES, Manifest
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.versions import VERSIONS, editing_history, serve_alike
from fieldfilter_training._job.checkpoint import only_job

SUMMARY = "summary.json"


def write_draft(draft: Path, manifest: Manifest, models: Mapping[str, bytes]) -> Pool:
    shutil.rmtree(draft, ignore_errors=True)
    for entry in manifest.files:
        write_atomically(draft / entry.file, models[entry.file])
    write_atomically(draft / MANIFEST, manifest.to_json())
    return Pool.load(draft)


def store_version(out: Path, draft: Path, pool: Pool) -> Pool:
    """Write `pool` to `draft`, prove that it runs, then move it under `out` in one step."""
    pool = write_draft(draft, pool.manifest, pool.models)
    for member in pool.ids:
        pool.warm(member)
    (out / VERSIONS).mkdir(exist_ok=True)
    stored = sorted((out / VERSIONS).iterdir(), reverse=True)
    for folder in stored:
        if folder.name.endswith(pool.fingerprint) and serve_alike(folder, draft):
            with suppress(FieldFilterError):  # a damaged copy is no reason to drop a sound one
                return Pool.load(folder, reuse=pool)
    numbers = [path.name.partition("-")[0] for path in stored]
    number = 1 + max((int(text) for text in numbers if text.isdecimal()), default=0)
    folder = draft.rename(out / VERSIONS / f"{number:04}-{pool.fingerprint}")
    sync_folder(folder.parent)  # before the pointer can name it
    return Pool.load(folder, reuse=pool)


def point_at(out: Path, pool: Pool) -> None:
    name = f"{VERSIONS}/{pool.path.name}"
    with editing_history(out) as history:
        if history[-1:] != [name]:
            history.append(name)


def summary_of(new: Pool, previous: Pool | None, is_kept: bool, reason: str) -> dict[str, Any]:
    return {
        "status": "published" if is_kept else "not_published",
        "reason": reason,
        "pool": new.fingerprint,
        "path": str(new.path),
        "previous": previous and previous.fingerprint,
        "default": new.manifest.default,
        "members": len(new.ids),
    }


@contextmanager
def job_summary(out: Path) -> Iterator[dict[str, Any]]:
    """Hold `out` for one job, which fills in the summary. However it ends, no older one stays."""

    def write(**summary: Any) -> None:
        write_atomically(out / SUMMARY, json.dumps(summary, indent=1).encode() + b"\n")

    _check_out_folder(out)
    with only_job(out):
        if (out / SUMMARY).exists():
            write(status="failed", reason="the job was killed, or is still running")
        summary: dict[str, Any] = {}
        try:
            yield summary
        except BaseException as error:
            cause = describe(error) if isinstance(error, Exception) else "interrupted"
            summary = summary or {"status": "failed", "reason": cause}
            raise
        finally:
            write(**summary)


def _check_out_folder(out: Path) -> None:
    if (out / MANIFEST).exists():
        raise FieldFilterError(
            f"{out} is a single pool, and `train` publishes versions side by side; "
            "choose another --out, and name this one with --pool"
        )
    if (out / SUMMARY).exists() and not _is_summary(out / SUMMARY):
        raise FieldFilterError(
            f"{out / SUMMARY}: fieldfilter did not write it; move it, or choose another --out"
        )


def _is_summary(path: Path) -> bool:
    with suppress(FieldFilterError):
        summary = read_json(path, MAX_MANIFEST_BYTES)
        return isinstance(summary, dict) and {"status", "reason"} <= summary.keys()
    return False

"""Put a finished pool beside the others, and point at it if it is no worse."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from fieldfilter._errors import FieldFilterError
from fieldfilter._files import write_atomically
from fieldfilter._pool.manifest import MANIFEST, Manifest
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.versions import VERSIONS, editing_history

# Two runs on the same data differ by about this much in `rating.loss`.
NO_WORSE = 0.002


def store_version(out: Path, draft: Path, manifest: Manifest, models: Mapping[str, bytes]) -> Pool:
    """Write the pool aside, prove that it loads, then move it under `out` in one step."""
    shutil.rmtree(draft, ignore_errors=True)
    for name, content in {**models, MANIFEST: manifest.to_json()}.items():
        write_atomically(draft / name, content)
    pool = Pool.load(draft)
    for member in pool.ids:
        pool.warm(member)
    (out / VERSIONS).mkdir(exist_ok=True)
    numbers = [path.name.partition("-")[0] for path in (out / VERSIONS).iterdir()]
    number = 1 + max((int(text) for text in numbers if text.isdecimal()), default=0)
    return Pool.load(draft.rename(out / VERSIONS / f"{number:04}-{pool.fingerprint}"), reuse=pool)


def point_at(out: Path, pool: Pool) -> None:
    with editing_history(out) as history:
        history.append(f"{VERSIONS}/{pool.path.name}")


def check_out_folder(out: Path) -> None:
    if (out / MANIFEST).exists():
        raise FieldFilterError(
            f"{out} is a single pool, and `train` publishes versions side by side; "
            "choose another --out, and name this one with --pool"
        )

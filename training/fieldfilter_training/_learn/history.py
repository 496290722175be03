"""All the keyed documents that a config was ever taught with, and which of them only ever rate."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter._io.files import read_json, safe_name, write_atomically
from fieldfilter._pool.manifest import check_version, stays_inside
from fieldfilter._pool.versions import HISTORY, PRIVATE, rights_of
from fieldfilter_training._job.split import Sample, set_aside

log = logging.getLogger("fieldfilter.training")

SCANS = ".scans"  # hidden, so that no command takes the copies for mail
_HELD_OUT_SHARE = 0.25
_FORMAT, _MAX_BYTES = 2, 2**28  # format 1 had no weights
_MIN_WRITERS = 3  # with fewer, the column names the batch or the clerk, and documents are split


class _Index(Struct):
    documents: list[Sample]
    format_version: int = _FORMAT


def read_history(folder: Path) -> list[Sample]:
    """Less those whose copies have been deleted, as a mailroom may have to."""
    path, folder = folder / HISTORY, folder.absolute()
    if not path.exists():
        return []
    content = read_json(path, _MAX_BYTES)
    try:
        stated = isinstance(content, dict) and content.get("format_version")
        check_version("format", stated, _FORMAT)
        samples = msgspec.convert(content, _Index).documents
        if not all(stays_inside(sample.path) for sample in samples):
            raise FieldFilterError("a scan lies outside its folder")
    except (msgspec.ValidationError, FieldFilterError) as error:
        raise FieldFilterError(f"{path}: not a history that `learn` can read: {error}") from None
    kept = [replace(s, path=str(folder / s.path)) for s in samples if (folder / s.path).is_file()]
    if gone := len(samples) - len(kept):
        log.warning("%d earlier document(s) are no longer in %s", gone, folder / SCANS)
    return kept


def merged(
    earlier: Sequence[Sample], new: Sequence[Sample], learnt: Collection[str]
) -> list[Sample]:
    """New keys correct earlier ones. `learnt` names the pages that have trained the pool.

    A writer never changes sides, so no later run rates a pool on a hand that has tuned it.
    """
    by_file = defaultdict(list)
    for sample in earlier:
        by_file[sample.checksum].append(sample)
    trained = {digest.partition("/")[0] for digest in learnt}
    samples = {sample.digest: sample for sample in earlier}
    for sample in new:
        same = [old for old in by_file[sample.checksum] if _share_a_page(old, sample)]
        for old in same:
            samples.pop(old.digest, None)
            if old.digest == sample.digest:
                sample = replace(sample, values=old.values | sample.values)
        if same or sample.checksum in trained:
            sample = replace(sample, held_out=bool(same) and all(old.held_out for old in same))
        samples[sample.digest] = sample
    ordered = [samples[digest] for digest in sorted(samples)]
    if len({sample.hand for sample in ordered}) >= _MIN_WRITERS:
        return set_aside(ordered, _HELD_OUT_SHARE)
    return set_aside(ordered, _HELD_OUT_SHARE, lambda sample: sample.digest)


def _share_a_page(*samples: Sample) -> bool:
    first, second = (set(s.pages if s.index is None else [s.index]) for s in samples)
    return not (first and second) or bool(first & second)


def write_history(folder: Path, samples: Iterable[Sample], left_out: Collection[str]) -> None:
    """With a copy of each scan, since the originals move on. Columns `left_out` are not kept."""
    kept, scans = [], folder / SCANS
    try:
        scans.mkdir(0o700, exist_ok=True)
        scans.chmod(0o700)  # an earlier release left it open
        for sample in samples:
            source, home = Path(sample.path), scans / sample.checksum
            if not (copy := next(home.glob("[!.]*"), None)):
                copy = home / safe_name(source.name)
                write_atomically(copy, source.read_bytes(), PRIVATE & rights_of(source))
            values = {name: texts for name, texts in sample.values.items() if name not in left_out}
            kept.append(replace(sample, path=copy.relative_to(folder).as_posix(), values=values))
    except OSError as error:
        raise FieldFilterError(f"{error.filename}: {describe(error)}") from error
    content = msgspec.json.format(msgspec.json.encode(_Index(kept)), indent=1)
    write_atomically(folder / HISTORY, content, PRIVATE)

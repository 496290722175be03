"""Labelled feature rows of pages, computed by the runtime's own code, and cached."""

import hashlib
import io
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from fieldfilter import _pool, _segment
from fieldfilter._errors import FieldFilterError
from fieldfilter._io import pages as _pages
from fieldfilter._io.files import write_atomically
from fieldfilter._pool.detector import Detector, PageFeatures
from fieldfilter._types import Progress
from fieldfilter_training import _labelling
from fieldfilter_training._job.split import Sample
from fieldfilter_training._labelling import UNKNOWN, label_components
from fieldfilter_training._workers import Workers, each


@dataclass(frozen=True)
class Rows:
    features: np.ndarray
    numbers: np.ndarray  # a digit's number, counted across all pages; negative for an outlier
    writers: np.ndarray  # counted from 0
    lost: np.ndarray  # (writers, 2) digits and numbers in which segmentation found no ink

    @property
    def positive(self) -> np.ndarray:
        return self.numbers >= 0


def page_features(detector: Detector, sample: Sample) -> PageFeatures:
    return detector(next(sample.good_pages()))


def _page_rows(detector: Detector, sample: Sample) -> bytes:
    layout, features, *_ = page_features(detector, sample)
    labels = label_components(layout, sample.numbers)
    known = labels.numbers != UNKNOWN
    buffer = io.BytesIO()
    lost = [labels.lost_digits, labels.lost_numbers]
    np.savez(buffer, features=features[known], numbers=labels.numbers[known], lost=lost)
    return buffer.getvalue()


def rows_of(
    samples: Sequence[Sample], detector: Detector, workers: Workers, progress: Progress, stage: str
) -> Rows:
    base = hashlib.sha256(detector.session.model + _code_digest()).hexdigest()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fieldfilter")
    keys = (repr((base, sample.digest, sample.numbers)).encode() for sample in samples)
    paths = [folder / "features" / f"{hashlib.sha256(key).hexdigest()[:32]}.npz" for key in keys]
    pages = [_cached(path) for path in paths]
    missing = [index for index, page in enumerate(pages) if not page]
    if missing:
        tasks = [samples[index] for index in missing]
        computed = each(workers, progress(stage, len(missing)), _page_rows, detector, tasks)
        for index, content in zip(missing, computed, strict=True):
            pages[index] = dict(np.load(io.BytesIO(content)))
            with suppress(FieldFilterError):  # a cache that cannot be written only costs time
                write_atomically(paths[index], content)

    names, writers = np.unique([sample.hand for sample in samples], return_inverse=True)
    lost = np.zeros((len(names), 2), int)
    np.add.at(lost, writers, [page["lost"] for page in pages])
    firsts = np.cumsum([0] + [len(sample.numbers) for sample in samples[:-1]])
    numbers = [
        np.where(page["numbers"] >= 0, page["numbers"] + first, -1)
        for page, first in zip(pages, firsts, strict=True)
    ]
    return Rows(
        np.concatenate([page["features"] for page in pages]),
        np.concatenate(numbers),
        np.repeat(writers, [len(page) for page in numbers]),
        lost,
    )


def _cached(path: Path) -> dict[str, np.ndarray]:
    try:
        return dict(np.load(io.BytesIO(path.read_bytes())))
    except Exception:  # absent or damaged: either way it is computed again
        return {}


@cache
def _code_digest() -> bytes:
    """Segmentation may change without a new feature version, so the cache goes by the code."""
    folders = (Path(package.__path__[0]) for package in (_pages, _segment, _pool))
    files = [Path(_labelling.__file__), *(f for d in folders for f in sorted(d.glob("*.py")))]
    return hashlib.sha256(
        cv2.__version__.encode() + b"".join(f.read_bytes() for f in files)
    ).digest()

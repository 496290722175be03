"""The reference reader: the speller, joined by RapidOCR's recogniser wherever it is in doubt.

The recogniser is run directly, for its per-character odds.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from fieldfilter._errors import needs_extra
from fieldfilter._fields.fusion import beyond_doubt, fuse
from fieldfilter._pool.ctc import character_frames
from fieldfilter._pool.session import Session
from fieldfilter._types import Character, Reading, Region

_MODEL = "PP-OCRv6_rec_small.onnx"
_HEIGHT, _FRAME = 48, 8  # the recogniser's input height, and its columns per output frame
_MOST_WIDTH = 3200
_BATCH_COLUMNS = 1600
_LEAST_ALTERNATIVE = 0.002


def model_path() -> Path:
    # Only its weights are needed, and importing it would set up logging in the host.
    spec = find_spec("rapidocr")
    path = Path(spec.origin).parent / "models" / _MODEL if spec and spec.origin else None
    with needs_extra("ocr", "the reference reader"):
        if path is None or not path.exists():
            raise ModuleNotFoundError(f"no rapidocr with {_MODEL}")
    return path


@cache
def _recogniser() -> tuple[Session, np.ndarray, list[str]]:
    """The model, its classes that Latin mail can hold, and their text. Class 0 is the blank."""
    session = Session(model_path().read_bytes())
    listed = session.start().get_modelmeta().custom_metadata_map["character"]
    alphabet = ["", *listed.rstrip("\n").split("\n"), " "]
    alphabet = [unicodedata.normalize("NFKC", text) for text in alphabet]
    alphabet = ["-" if text in ("–", "—", "−", "一") else text for text in alphabet]
    latin = [i for i, text in enumerate(alphabet) if len(text) <= 1 and text < "\u0180"]
    return session, np.array(latin), [alphabet[i] for i in latin]


def read_regions(regions: Sequence[Region]) -> list[Reading]:
    spelled = list(map(beyond_doubt, regions))
    doubtful = [region for region, sure in zip(regions, spelled, strict=True) if not sure]
    fused = map(fuse, doubtful, recognise(doubtful))
    return [sure or next(fused) for sure in spelled]


def recognise(regions: Sequence[Region]) -> list[list[Character]]:
    session, classes, alphabet = _recogniser()
    crops = [_resized(region.image) for region in regions]
    readings = {}
    for batch in _batches(crops):
        grey = np.stack([crops[index] for index in batch]).astype(np.float32) / 127.5 - 1
        odds = session(np.repeat(grey[:, None], 3, axis=1))[0][..., classes]
        for index, frames in zip(batch, odds, strict=True):
            frame_width = regions[index].image.shape[1] / len(frames)
            readings[index] = _characters(frames, alphabet, frame_width)
    return [readings[index] for index in range(len(regions))]


def _resized(image: np.ndarray) -> np.ndarray:
    width = image.shape[1] * _HEIGHT / image.shape[0]
    size = int(np.clip(round(width / _FRAME) * _FRAME, 2 * _FRAME, _MOST_WIDTH)), _HEIGHT
    shrinking = image.shape[0] > _HEIGHT
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def _batches(crops: list[np.ndarray]) -> Iterator[list[int]]:
    """Only crops of one width go together: padding would cost time and sway the reading."""
    widths = np.array([crop.shape[1] for crop in crops])
    for width in np.unique(widths):
        same = np.flatnonzero(widths == width).tolist()
        size = max(1, _BATCH_COLUMNS // width)
        yield from (same[start : start + size] for start in range(0, len(same), size))


def _characters(frames: np.ndarray, alphabet: list[str], frame_width: float) -> list[Character]:
    frames = frames / frames.sum(axis=1, keepdims=True).clip(1e-12)
    characters = []
    for first, clearest, last in character_frames(frames):
        odds = frames[clearest]
        alternatives: dict[str, float] = defaultdict(float)
        for index in np.flatnonzero(odds >= min(_LEAST_ALTERNATIVE, odds.max())):
            alternatives[alphabet[index]] += float(odds[index])
        span = (first - 0.5) * frame_width, (last + 1.5) * frame_width
        characters.append(Character(alphabet[odds.argmax()], span, dict(alternatives)))
    return characters

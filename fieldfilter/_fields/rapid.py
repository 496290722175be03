"""A second opinion: RapidOCR's recognizer, run directly for its characters' probabilities."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from fieldfilter._errors import needs_extra
from fieldfilter._pool.session import Session
from fieldfilter._types import Character, Reading, Region

_MODEL = "PP-OCRv6_rec_small.onnx"
_HEIGHT, _FRAME = 48, 8  # the recognizer's input height, and its columns per output frame
_MOST_WIDTH = 3200
_BATCH_COLUMNS = 1600
_LEAST_ALTERNATIVE = 0.002
_SURELY_BLANK = 0.98


def _find_model() -> Path | None:
    # Only its weights are needed, and importing it would set up logging in the host.
    spec = find_spec("rapidocr")
    path = Path(spec.origin).parent / "models" / _MODEL if spec and spec.origin else None
    return path if path and path.exists() else None


def is_installed() -> bool:
    return _find_model() is not None


def model_path(purpose: str = "a second opinion") -> Path:
    with needs_extra("ocr", purpose):
        if (path := _find_model()) is None:
            raise ModuleNotFoundError(f"no rapidocr with {_MODEL}")
    return path


@cache
def _recognizer() -> tuple[Session, np.ndarray, list[str]]:
    """The model, its classes that Latin mail can hold, and their text. Class 0 is the blank."""
    session = Session(model_path().read_bytes())
    listed = session.start().get_modelmeta().custom_metadata_map["character"]
    alphabet = ["", *listed.rstrip("\n").split("\n"), " "]
    alphabet = [unicodedata.normalize("NFKC", text) for text in alphabet]
    alphabet = ["-" if text in ("–", "—", "−", "一") else text for text in alphabet]
    latin = [i for i, text in enumerate(alphabet) if len(text) <= 1 and text < "\u0180"]
    return session, np.array(latin), [alphabet[i] for i in latin]


def read_regions(regions: Sequence[Region]) -> list[Reading]:
    session, classes, alphabet = _recognizer()
    crops = [_resized(region.image) for region in regions]
    readings = {}
    for batch in _batches(crops):
        grey = np.stack([crops[index] for index in batch]).astype(np.float32) / 127.5 - 1
        probabilities = session(np.repeat(grey[:, None], 3, axis=1))[0][..., classes]
        for index, frames in zip(batch, probabilities, strict=True):
            frame_width = regions[index].image.shape[1] / len(frames)
            characters = _characters(frames, alphabet, frame_width)
            text = "".join(character.text for character in characters)
            confidence = min((max(c.alternatives.values()) for c in characters), default=0.0)
            readings[index] = Reading(text, confidence, characters)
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
    for first, clearest, last in _character_frames(frames):
        probabilities = frames[clearest]
        alternatives: dict[str, float] = defaultdict(float)
        for index in np.flatnonzero(probabilities >= min(_LEAST_ALTERNATIVE, probabilities.max())):
            alternatives[alphabet[index]] += float(probabilities[index])
        span = (first - 0.5) * frame_width, (last + 1.5) * frame_width
        characters.append(Character(alphabet[probabilities.argmax()], span, dict(alternatives)))
    return characters


def _character_frames(frames: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Each character's first, clearest and last frame. Class 0 is the blank.

    Blank frames that are in doubt count as characters too.
    """
    letters = 1 + frames[:, 1:].argmax(axis=1)
    letters[frames[:, 0] > _SURELY_BLANK] = 0
    blanks = frames[:, 0].tolist()
    firm = (frames[np.arange(len(frames)), letters] > frames[:, 0]).tolist()
    for letter, group in groupby(range(len(frames)), letters.tolist().__getitem__):
        if letter:
            run = list(group)
            # A doubled letter has a blank between its two frames, however faint that blank is.
            repeats = [list(same) for is_firm, same in groupby(run, firm.__getitem__) if is_firm]
            for repeat in repeats or [run]:
                yield repeat[0], min(repeat, key=blanks.__getitem__), repeat[-1]

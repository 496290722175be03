"""A second opinion: RapidOCR's recognizer, run directly for its frames' probabilities."""

import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from fieldfilter._errors import needs_extra
from fieldfilter._pool.session import Session
from fieldfilter._read.lattice import Lattice, from_probabilities

_MODEL = "PP-OCRv6_rec_small.onnx"
_HEIGHT, _STRIDE = 48, 8  # of its input, and its columns for each frame
_MIN_WIDTH, _MAX_WIDTH = 320, 3200  # it learnt on padded crops, and reads a narrow one worse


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
def _recognizer() -> tuple[Session, np.ndarray, np.ndarray, list[str]]:
    """The model; its classes that are Latin; where those of each text start; the texts."""
    session = Session(model_path().read_bytes())
    listed = session.start().get_modelmeta().custom_metadata_map["character"]
    alphabet = ["", *listed.rstrip("\n").split("\n"), " "]
    alphabet = [unicodedata.normalize("NFKC", text) for text in alphabet]
    alphabet = ["-" if text in ("–", "—", "−", "一") else text for text in alphabet]
    latin = [
        index
        for index, text in enumerate(alphabet)
        if len(text) <= 1 and (text < "\u0180" or unicodedata.category(text) == "Sc")
    ]
    texts = list(dict.fromkeys(alphabet[index] for index in latin))
    latin.sort(key=lambda index: texts.index(alphabet[index]))
    starts = np.unique([texts.index(alphabet[index]) for index in latin], return_index=True)[1]
    return session, np.array(latin), starts, texts


def read_crop(image: np.ndarray, left: float, right: float, min_width: int = _MIN_WIDTH) -> Lattice:
    """Read a grey crop whose sides stand at these two columns of its line."""
    session, classes, starts, alphabet = _recognizer()
    frames = int(np.clip(image.shape[1] * _HEIGHT / image.shape[0], 16, _MAX_WIDTH) / _STRIDE)
    way = cv2.INTER_AREA if image.shape[0] > _HEIGHT else cv2.INTER_CUBIC
    grey = cv2.resize(image, (frames * _STRIDE, _HEIGHT), interpolation=way)
    padded = np.zeros((1, 3, _HEIGHT, max(grey.shape[1] + _HEIGHT // 3, min_width)), np.float32)
    padded[..., : grey.shape[1]] = grey / 127.5 - 1
    probabilities = np.add.reduceat(session(padded)[0][0, : frames + 1][:, classes], starts, axis=1)
    probabilities /= probabilities.sum(axis=1, keepdims=True).clip(1e-12)
    columns = left + (np.arange(len(probabilities)) + 0.5) * (right - left) / frames
    return from_probabilities(columns, probabilities, alphabet)

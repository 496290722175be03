"""What each network learns from and starts with, and how it then describes itself."""

import copy
import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from fieldfilter._pool.detector import Detector
from fieldfilter._pool.manifest import Calibration, DetectorFile, RecognizerFile
from fieldfilter._pool.recognizer import Recognizer
from fieldfilter._pool.session import Session
from fieldfilter_training._networks.exchange import load_weights, to_onnx
from fieldfilter_training._networks.fit import Course
from fieldfilter_training._networks.losses import detector_loss, recognizer_loss
from fieldfilter_training._networks.modules import DetectorNetwork, RecognizerNetwork
from fieldfilter_training._synthesis import crops, strips
from fieldfilter_training._synthesis.sheets import Sheet
from fieldfilter_training._synthesis.texts import ALPHABET
from fieldfilter_training._synthesis.writing import Scribe

FULL_RATE = 2e-3
_UNCALIBRATED = Calibration(digit_odds=1.35)  # the middle of the priors that are tried
_EXAMPLE_BATCHES = 4
_DETECTOR_TUNING_RATE, _RECOGNIZER_TUNING_RATE = 4e-4, 1e-4


class Lessons(NamedTuple):
    sheets: Sequence[Sheet]
    scribe: Scribe
    steps: int
    seed: int


def detector_course(lessons: Lessons, start: Detector | None) -> Course:
    with torch.random.fork_rng():
        torch.manual_seed(lessons.seed)
        network = DetectorNetwork()
    if start:
        load_weights(network, start.session.model)
    rate = _DETECTOR_TUNING_RATE if start else FULL_RATE
    return Course(network, crops.Crops(*lessons).batch, detector_loss, lessons.steps, rate)


def recognizer_course(lessons: Lessons, start: Recognizer | None) -> Course:
    with torch.random.fork_rng():
        torch.manual_seed(lessons.seed)
        network = RecognizerNetwork(len(ALPHABET))
    teacher = None
    if start:
        load_weights(network, start.session.model)
        teacher = copy.deepcopy(network).to(memory_format=torch.channels_last).eval()
    loss = partial(recognizer_loss, teacher=teacher)
    rate = _RECOGNIZER_TUNING_RATE if start else FULL_RATE
    return Course(network, strips.Strips(*lessons).batch, loss, lessons.steps, rate)


def _exported(course: Course) -> bytes:
    batches = (course.batch(course.steps + step) for step in range(_EXAMPLE_BATCHES))
    return to_onnx(course.network, (np.stack([one.image for one in batch]) for batch in batches))


def as_detector(course: Course, trained_on: list[str], provenance: dict[str, Any]) -> Detector:
    model = _exported(course)
    entry = DetectorFile(
        file="detector.onnx", sha256=hashlib.sha256(model).hexdigest(), provenance=provenance,
        colour=True, stride=DetectorNetwork.STRIDE, alignment=DetectorNetwork.ALIGNMENT,
        writing_height=crops.WRITING_HEIGHT, trained_on=trained_on,
    )  # fmt: skip
    return Detector(Session(model), entry)


def as_recognizer(
    course: Course, calibration: Calibration | None, provenance: dict[str, Any]
) -> Recognizer:
    model = _exported(course)
    entry = RecognizerFile(
        file="recognizer.onnx", sha256=hashlib.sha256(model).hexdigest(), provenance=provenance,
        colour=True, stride=strips.STRIDE, height=strips.HEIGHT, digit_height=strips.DIGIT_HEIGHT,
        alphabet=ALPHABET, calibration=calibration or _UNCALIBRATED,
    )  # fmt: skip
    return Recognizer(Session(model), entry)

"""What each network learns from and starts with, and how it then describes itself."""

import copy
import hashlib
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch

from fieldfilter._pool.detector import Detector
from fieldfilter._pool.manifest import DetectorFile, RecognizerFile, ZoneReaderFile
from fieldfilter._pool.recognizer import Recognizer
from fieldfilter._pool.session import Session
from fieldfilter._pool.zone_reader import ZoneReader
from fieldfilter_training._networks.exchange import load_weights, to_onnx
from fieldfilter_training._networks.fit import TrainingSpec
from fieldfilter_training._networks.keyed import View
from fieldfilter_training._networks.losses import detector_loss, forgetting, recognizer_loss
from fieldfilter_training._networks.modules import DetectorNetwork, RecognizerNetwork, ZoneNetwork
from fieldfilter_training._synthesis import crops, strips
from fieldfilter_training._synthesis.scanned import scanned_batch
from fieldfilter_training._synthesis.sheets import Sheet
from fieldfilter_training._synthesis.texts import ALPHABET
from fieldfilter_training._synthesis.writing import LineSynthesizer

FULL_RATE = 2e-3
_SERVING_HEIGHT = 16  # a little over the crops' mean: closer looks reject more, and cost more
_EXAMPLE_BATCHES = 16
_UNKNOWN_LOGIT = -5.0
_DETECTOR_TUNING_RATE, _RECOGNIZER_TUNING_RATE, _ZONE_TUNING_RATE = 4e-4, 1e-4, 1e-4


class TrainingData(NamedTuple):
    sheets: Sequence[Sheet]
    synthesizer: LineSynthesizer
    steps: int
    seed: int


def detector_spec(training_data: TrainingData, start: Detector | None) -> TrainingSpec:
    with torch.random.fork_rng():
        torch.manual_seed(training_data.seed)
        network = DetectorNetwork()
    if start:
        load_weights(network, start.session.model)
    rate = _DETECTOR_TUNING_RATE if start else FULL_RATE
    return TrainingSpec(
        network, crops.Crops(*training_data).batch, detector_loss, training_data.steps, rate
    )


def recognizer_spec(training_data: TrainingData, start: Recognizer | None) -> TrainingSpec:
    with torch.random.fork_rng():
        torch.manual_seed(training_data.seed)
        network = RecognizerNetwork(len(ALPHABET))
    teacher = None
    if start:
        load_weights(network, start.session.model)
        with torch.no_grad():  # characters that it never knew start out unlikely
            network.frames.weight[len(start.entry.alphabet) :] = 0
            network.frames.bias[len(start.entry.alphabet) :] = _UNKNOWN_LOGIT
        teacher = copy.deepcopy(network).to(memory_format=torch.channels_last).eval()
    loss = partial(recognizer_loss, teacher=teacher)
    rate = _RECOGNIZER_TUNING_RATE if start else FULL_RATE
    return TrainingSpec(
        network, strips.Strips(*training_data).batch, loss, training_data.steps, rate
    )


def zone_reader_spec(training_data: TrainingData, start: ZoneReader) -> TrainingSpec:
    """It only holds the network to `start`: `keyed.with_keyed_windows` adds what it is to learn."""
    network = ZoneNetwork(len(ALPHABET))
    load_weights(network, start.session.model)
    teacher = copy.deepcopy(network).to(memory_format=torch.channels_last).eval()

    def batch(step: int) -> list[View]:
        random = Random(f"{training_data.seed}/zones/{step}")
        return [View(planes, ()) for planes, _ in scanned_batch(random, training_data.synthesizer)]

    loss = partial(forgetting, teacher=teacher)
    return TrainingSpec(network, batch, loss, training_data.steps, _ZONE_TUNING_RATE)


def _exported(spec: TrainingSpec) -> bytes:
    batches = (spec.batch(spec.steps + step) for step in range(_EXAMPLE_BATCHES))
    return to_onnx(spec.network, (np.stack([one.image for one in batch]) for batch in batches))


def as_detector(spec: TrainingSpec, trained_on: list[str], provenance: dict[str, Any]) -> Detector:
    model = _exported(spec)
    entry = DetectorFile(
        file="detector.onnx", sha256=hashlib.sha256(model).hexdigest(), provenance=provenance,
        colour=True, stride=DetectorNetwork.STRIDE, alignment=DetectorNetwork.ALIGNMENT,
        writing_height=_SERVING_HEIGHT, trained_on=trained_on,
    )  # fmt: skip
    return Detector(Session(model), entry)


def as_recognizer(spec: TrainingSpec, provenance: dict[str, Any]) -> Recognizer:
    model = _exported(spec)
    entry = RecognizerFile(
        file="recognizer.onnx", sha256=hashlib.sha256(model).hexdigest(), provenance=provenance,
        colour=True, stride=strips.STRIDE, height=strips.HEIGHT, digit_height=strips.DIGIT_HEIGHT,
        alphabet=ALPHABET,
    )  # fmt: skip
    return Recognizer(Session(model), entry)


def as_zone_reader(spec: TrainingSpec, provenance: dict[str, Any]) -> tuple[ZoneReaderFile, bytes]:
    """`spec` is as `zone_reader_spec` gave it, with no keyed windows."""
    model = _exported(spec)
    sha256 = hashlib.sha256(model).hexdigest()
    entry = ZoneReaderFile(
        file="zone_reader.onnx", sha256=sha256, alphabet=ALPHABET, provenance=provenance
    )
    return entry, model

"""The training loop. Networks learn side by side, each on a core of its own."""

import io
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch

from fieldfilter._files import write_atomically
from fieldfilter_training._network.model import Architecture, Network
from fieldfilter_training._network.optimiser import Optimiser

_NEW_RATE, _TUNING_RATE = 5e-3, 1.2e-3
_CHECKPOINT_STEPS = 100


class Course(NamedTuple):
    """What one network is to learn."""

    architecture: Architecture
    batch: Callable[[int], Any]  # of a step
    loss: Callable[[Network, Any], torch.Tensor]
    start: bytes | None  # the weights to tune; None starts from scratch


class _Learner:
    def __init__(self, course: Course, seed: int) -> None:
        self._course = course
        self.network = Network(course.architecture, seed)
        if course.start:
            self.network.load_onnx(course.start)
        self.optimiser = Optimiser(self.network.parameters())

    def learn(self, step: int, steps: int) -> None:
        course = self._course
        self.network.zero_grad()
        course.loss(self.network, course.batch(step)).backward()
        warm_up = min(1.0, (step + 1) / (0.05 * steps))
        decay = 0.5 + 0.5 * math.cos(math.pi * step / steps)
        self.optimiser.step((_TUNING_RATE if course.start else _NEW_RATE) * warm_up * decay)


def fit_networks(
    courses: Sequence[Course],
    steps: int,
    seed: int,
    checkpoint: Path,
    advance: Callable[[int], None],
) -> list[bytes]:
    """The networks as ONNX. Goes on from `checkpoint` if it exists."""
    learners = [_Learner(course, seed) for course in courses]
    done = _restore(checkpoint, learners) if checkpoint.exists() else 0
    advance(done)
    # The order of sums, and so the weights, would otherwise depend on the number of cores.
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(len(learners), "fit", torch.set_num_threads, (1,)) as cores:
            for step in range(done, steps):
                for turn in [cores.submit(learner.learn, step, steps) for learner in learners]:
                    turn.result()
                if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
                    _save(checkpoint, learners, step + 1)
                advance(1)
    finally:
        torch.set_num_threads(threads)
    return [learner.network.to_onnx() for learner in learners]


def _save(path: Path, learners: Sequence[_Learner], done: int) -> None:
    buffer = io.BytesIO()
    states = [(one.network.state_dict(), one.optimiser.state_dict()) for one in learners]
    torch.save((states, done), buffer)
    write_atomically(path, buffer.getvalue())


def _restore(path: Path, learners: Sequence[_Learner]) -> int:
    states, done = torch.load(path, weights_only=True)
    for learner, (network, optimiser) in zip(learners, states, strict=True):
        learner.network.load_state_dict(network)
        learner.optimiser.load_state_dict(optimiser)
    return int(done)

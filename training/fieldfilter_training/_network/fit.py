"""The training loop, for either network."""

import io
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import torch

from fieldfilter._files import write_atomically
from fieldfilter_training._network.model import Architecture, Network
from fieldfilter_training._network.optimiser import Optimiser

_NEW_RATE, _TUNING_RATE = 5e-3, 1.2e-3
_CHECKPOINT_STEPS = 100


class Batches(Protocol):
    def batch(self, step: int) -> Any: ...


def fit_network(
    architecture: Architecture,
    batches: Batches,
    loss: Callable[[Network, Any], torch.Tensor],
    start: bytes | None,
    steps: int,
    seed: int,
    checkpoint: Path,
    advance: Callable[[int], None],
) -> bytes:
    """Train from `start`'s weights, or from scratch. Goes on from `checkpoint` if it exists."""
    network = Network(architecture, seed)
    if start:
        network.load_onnx(start)
    optimiser = Optimiser(network.parameters())
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        done = state["done"]
        advance(done)

    # The order of sums, and so the weights, would otherwise depend on the number of cores.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(1) as drawing:
            coming = drawing.submit(batches.batch, done)
            for step in range(done, steps):
                batch, coming = coming.result(), drawing.submit(batches.batch, step + 1)
                network.zero_grad()
                loss(network, batch).backward()
                warm_up = min(1.0, (step + 1) / (0.05 * steps))
                decay = 0.5 + 0.5 * math.cos(math.pi * step / steps)
                optimiser.step((_TUNING_RATE if start else _NEW_RATE) * warm_up * decay)
                if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
                    _save(checkpoint, network, optimiser, step + 1)
                advance(1)
    finally:
        torch.set_num_threads(threads)
    return network.to_onnx()


def _save(path: Path, network: Network, optimiser: Optimiser, done: int) -> None:
    buffer = io.BytesIO()
    state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "done": done}
    torch.save(state, buffer)
    write_atomically(path, buffer.getvalue())

"""The training loop."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

from fieldfilter._io.files import write_atomically
from fieldfilter_training._networks.optimiser import Optimiser

_CHECKPOINT_STEPS = 100
_WARM_UP_STEPS, _DECAYING_SHARE = 100, 0.7
_SETTLED_SHARE = 0.08  # of the steps, at the end


class TrainingSpec(NamedTuple):
    """What one network is to learn."""

    network: torch.nn.Module
    batch: Callable[[int], Any]  # of a step
    loss: Callable[[Any, Any], torch.Tensor]
    steps: int
    rate: float


def fit(spec: TrainingSpec, checkpoint: Path, advance: Callable[[int], None]) -> None:
    """Train the spec's network in place, on a GPU if there is one, and else on one core.

    Goes on from `checkpoint` if it exists.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = spec.network.to(device).to(memory_format=torch.channels_last)
    optimiser, done = Optimiser(network.parameters()), 0
    if checkpoint.exists():
        weights, state, done = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(weights)
        optimiser.load_state_dict(state)
    advance(done)
    for step in range(done, spec.steps):
        # Batches of each width have statistics of their own, and serving has only their mean.
        network.train(step < (1 - _SETTLED_SHARE) * spec.steps)
        network.zero_grad()
        spec.loss(network, spec.batch(step)).backward()
        # The rate is level until it decays, so a run can be made longer while it is under way.
        warm_up = (step + 1) / min(_WARM_UP_STEPS, 0.1 * spec.steps)
        optimiser.step(spec.rate * min(1, warm_up, (1 - step / spec.steps) / _DECAYING_SHARE))
        if (step + 1) % min(_CHECKPOINT_STEPS, spec.steps // 4 + 1) == 0 or step + 1 == spec.steps:
            buffer = io.BytesIO()
            torch.save((network.state_dict(), optimiser.state_dict(), step + 1), buffer)
            write_atomically(checkpoint, buffer.getvalue())
        advance(1)
    network.cpu().eval()

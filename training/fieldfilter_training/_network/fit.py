"""The network's training loop."""

import io
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from torch.nn import functional

from fieldfilter._files import write_atomically
from fieldfilter._vision.features import ALIGN, STRIDE
from fieldfilter_training._network.crops import Batch, Crops
from fieldfilter_training._network.model import FeatureNetwork
from fieldfilter_training._network.optimiser import Optimiser
from fieldfilter_training._network.sheets import FIRST_DIGIT, NOT_DIGIT, SOME_DIGIT

_NEW_RATE, _TUNING_RATE = 5e-3, 1.2e-3
_DIGIT_WEIGHT, _NAME_WEIGHT, _TURN_WEIGHT = 2.0, 0.6, 0.04
_CHECKPOINT_STEPS = 100


def fit_network(
    crops: Crops,
    start: bytes | None,
    steps: int,
    seed: int,
    checkpoint: Path,
    advance: Callable[[int], None],
) -> bytes:
    """Train from `start`'s weights, or from scratch. Goes on from `checkpoint` if it exists."""
    network = FeatureNetwork(seed)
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
            coming = drawing.submit(crops.batch, done)
            for step in range(done, steps):
                batch, coming = coming.result(), drawing.submit(crops.batch, step + 1)
                network.zero_grad()
                _loss(network, batch).backward()
                warm_up = min(1.0, (step + 1) / (0.05 * steps))
                decay = 0.5 + 0.5 * math.cos(math.pi * step / steps)
                optimiser.step((_TUNING_RATE if start else _NEW_RATE) * warm_up * decay)
                if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
                    _save(checkpoint, network, optimiser, step + 1)
                advance(1)
    finally:
        torch.set_num_threads(threads)
    return network.to_onnx()


def _save(path: Path, network: FeatureNetwork, optimiser: Optimiser, done: int) -> None:
    buffer = io.BytesIO()
    state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "done": done}
    torch.save(state, buffer)
    write_atomically(path, buffer.getvalue())


def _loss(network: FeatureNetwork, batch: Batch) -> torch.Tensor:
    """Logistic loss over ink pixels, with a little for naming digits and for which way is up."""
    images, targets, turns = map(torch.from_numpy, batch)
    outputs = network(images.contiguous(memory_format=torch.channels_last))
    upright = targets * (turns == 0)[:, None, None, None]
    digit = functional.avg_pool2d((upright >= SOME_DIGIT).float(), STRIDE)
    other = functional.avg_pool2d((upright == NOT_DIGIT).float(), STRIDE)
    logit = outputs["logit"]
    loss = (_DIGIT_WEIGHT * digit * functional.softplus(-logit)).sum()
    loss += (other * functional.softplus(logit)).sum()

    names = functional.max_pool2d(upright.float(), STRIDE).long()[:, 0] - FIRST_DIGIT
    named = names >= 0
    name_logits = outputs["names"].permute(0, 2, 3, 1)[named]
    misnamed = functional.cross_entropy(name_logits, names[named], reduction="none")
    loss += _NAME_WEIGHT * (misnamed * digit[:, 0][named]).sum()

    ink = functional.avg_pool2d((targets > 0).float(), ALIGN)[:, 0] * (ALIGN / STRIDE) ** 2
    truth = turns[:, None, None].expand_as(ink)
    misturned = functional.cross_entropy(outputs["turns"], truth, reduction="none")
    # Turned crops are few, so each counts for more: the vote must not lean to upright.
    loss += _TURN_WEIGHT * (misturned * ink * torch.where(truth > 0, 15.0, 1.0)).sum()
    return loss / (digit + other).sum().clamp(min=1)

"""Muon for the inner convolutions, and Adam for the rest.

Muon (Jordan et al. 2024) steps along the momentum made orthogonal. PyTorch's own takes only
matrices, and always works in bfloat16, which many CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM, _WEIGHT_DECAY = 0.9, 0.05
_MUON_RATE = 2.5  # times Adam's
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 4


def fastest_precision(device: torch.device) -> torch.autocast:
    """bfloat16 halves the time on a CPU that has it, and multiplies it on one that has not."""
    # oneDNN's own test says yes wherever it can emulate, so ask for the instructions themselves.
    native = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, native)


class Optimiser:
    def __init__(self, parameters: Iterable[torch.Tensor]) -> None:
        self._kernels: dict[torch.Size, list[torch.Tensor]] = {}  # of one shape step together
        rest: list[torch.Tensor] = []
        for parameter in parameters:
            is_inner = parameter.ndim == 4 and min(parameter.shape[:2]) >= 16
            (self._kernels.setdefault(parameter.shape, []) if is_inner else rest).append(parameter)
        self._momenta = [torch.zeros_like(torch.stack(like)) for like in self._kernels.values()]
        self._adam = torch.optim.Adam(rest, fused=True)

    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        rate *= _MUON_RATE
        with torch.no_grad():
            for kernels, momentum in zip(self._kernels.values(), self._momenta, strict=True):
                gradient = torch.stack([kernel.grad for kernel in kernels])  # type: ignore[misc]
                momentum.lerp_(gradient, 1 - _MOMENTUM)
                updates = _orthogonal(gradient.lerp(momentum, _MOMENTUM).flatten(2))
                size = 0.2 * max(updates.shape[1:]) ** 0.5  # as large as one of Adam's steps
                for kernel, update in zip(kernels, updates.view(momentum.shape), strict=True):
                    kernel.mul_(1 - rate * _WEIGHT_DECAY).add_(update, alpha=-rate * size)

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        self._momenta = state["momenta"]


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm(dim=(1, 2), keepdim=True) + 1e-7)
    with fastest_precision(matrix.device):
        for _ in range(_ITERATIONS):
            gram = matrix @ matrix.mT
            polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
            matrix = torch.baddbmm(matrix, polynomial, matrix, beta=a)
    return matrix.float()

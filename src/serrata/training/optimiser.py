"""Muon: momentum whose matrix updates are orthogonalised. It suits short runs from scratch.

The versions in PyTorch and timm orthogonalise in bfloat16, which most CPUs only emulate.
"""

from typing import Any

import torch
from torch import Tensor, nn

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def _orthogonalise_update(update: Tensor) -> Tensor:
    matrix = update.flatten(1)
    tall = matrix.shape[0] > matrix.shape[1]
    matrix = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    # Scaled to the size of a typical Adam update, so that one rate serves both.
    return 0.2 * max(matrix.shape) ** 0.5 * (matrix.T if tall else matrix).reshape(update.shape)


class Muon(torch.optim.AdamW):
    """Muon for convolution kernels; AdamW for biases and normalisation."""

    def __init__(self, network: nn.Module, rate: float, weight_decay: float) -> None:
        vectors = [weight for weight in network.parameters() if weight.ndim < 2]
        kernels = [weight for weight in network.parameters() if weight.ndim >= 2]
        groups: list[dict[str, Any]] = [
            {"params": vectors},
            {"params": kernels, "weight_decay": weight_decay},
        ]
        super().__init__(groups, lr=rate, weight_decay=0)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        kernels = self.param_groups[1]
        for weight in kernels["params"]:
            state = self.state[weight]
            if not state:
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(weight.grad, 0.05)
            update = _orthogonalise_update(weight.grad.lerp(state["momentum"], 0.95))
            weight.mul_(1 - kernels["lr"] * kernels["weight_decay"])
            weight.sub_(update, alpha=kernels["lr"])
            weight.grad = None  # AdamW skips what has no gradient.
        return super().step(closure)

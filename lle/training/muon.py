"""Muon (Jordan et al., 2024) for convolutions, which `torch.optim.Muon` does not take."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ADAM_SIZE = 0.2  # the root mean square of AdamW's updates, so that the two share their rates


class Muon(torch.optim.Optimizer):
    """Each kernel moves along the orthogonalised momentum of its gradient."""

    def __init__(self, kernels: Iterable[Tensor], momentum: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel, gradient in ((each, each.grad) for each in group["params"] if each.grad is not None):
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(gradient, 1 - group["momentum"])
                update = _orthogonalised(gradient.lerp(momentum, group["momentum"]).flatten(1))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * ADAM_SIZE * max(update.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    first, second, third = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=second, alpha=third), matrix, beta=first)
    return matrix

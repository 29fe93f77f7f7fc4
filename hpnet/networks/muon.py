"""AdamW, with Muon's orthogonalised steps for the hidden layers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class MuonAdamW(torch.optim.Optimizer):
    """A group with `muon=k` takes Muon steps, k times the size of AdamW's.

    torch's own Muon takes no stacked (members, inputs, outputs) weights, and works in bfloat16,
    which is slow on most CPUs.
    """

    def __init__(self, groups: list[dict[str, Any]], lr: float, weight_decay: float) -> None:
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay, "muon": 0.0})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                (self._muon if group["muon"] else self._adamw)(group)
        return loss

    def _muon(self, group: dict[str, Any]) -> None:
        rate = group["lr"] * group["muon"]
        for weight in group["params"]:
            momentum = self._state(weight, "momentum", weight).lerp_(weight.grad, 0.1)
            step = orthogonalised(weight.grad.lerp(momentum, 0.9))
            weight.mul_(1 - rate * group["weight_decay"])
            weight.sub_(step, alpha=rate * 0.2 * max(weight.shape[1:]) ** 0.5)

    def _adamw(self, group: dict[str, Any]) -> None:
        weights = group["params"]
        adamw(
            weights,
            [weight.grad for weight in weights],
            [self._state(weight, "mean", weight) for weight in weights],
            [self._state(weight, "square", weight) for weight in weights],
            [],
            [self._state(weight, "updates", weight.new_empty(())) for weight in weights],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            eps=1e-8,
            maximize=False,
        )

    def _state(self, weight: Tensor, name: str, like: Tensor) -> Tensor:
        if name not in self.state[weight]:
            self.state[weight][name] = torch.zeros_like(like)
        return self.state[weight][name]


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each matrix with its singular values moved near 1, by Newton-Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(4):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.mT if tall else x

"""Layers for several independent networks at once. Their first dimension is the member."""

import math

import torch
from torch import Tensor, nn


class StackedLinear(nn.Module):
    """(members, rows, inputs) -> (members, rows, outputs)"""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        bound = gain / math.sqrt(inputs)
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


class ExactLinear(StackedLinear):
    """Stays in float32 under mixed precision, which is too coarse for a price."""

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return super().forward(x.float())


class PeriodicLinear(nn.Module):
    """A linear layer over each number and a few learned waves of it.

    (rows, numbers) -> (members, rows, outputs)
    """

    def __init__(
        self, members: int, numbers: int, outputs: int, waves: int = 8, rank: int = 4
    ) -> None:
        super().__init__()
        self.frequency = nn.Parameter(torch.randn(members, numbers, waves, 1) * 0.2)
        self.phase = nn.Parameter(torch.rand(members, numbers, waves, 1) * math.tau)
        self.mixing = nn.Parameter(torch.randn(members, numbers, rank, waves) * 0.5 / waves**0.5)
        self.linear = StackedLinear(members, numbers * (rank + 1), outputs)

    def forward(self, numbers: Tensor) -> Tensor:
        columns = numbers.T.contiguous()  # With rows last, every operation runs along memory.
        waves = torch.addcmul(self.phase, self.frequency * math.tau, columns[:, None]).cos()
        embedded = (self.mixing @ waves).flatten(1, 2)
        return self.linear(torch.cat([columns.expand(len(embedded), -1, -1), embedded], 1).mT)


class CategoryLinear(nn.Module):
    """A linear layer over a small embedding of each category.

    (rows, categories) -> (members, rows, outputs)
    """

    offsets: Tensor

    def __init__(self, members: int, levels: list[int], outputs: int, size: int = 8) -> None:
        super().__init__()
        self.register_buffer("offsets", torch.tensor([0, *levels[:-1]]).cumsum(0), persistent=False)
        self.table = nn.Parameter(torch.randn(sum(levels), members, size) * 0.1)
        self.linear = StackedLinear(members, size * len(levels), outputs, gain=0.5)

    def forward(self, codes: Tensor) -> Tensor:
        embedded = self.table.index_select(0, (codes + self.offsets).flatten())
        return self.linear(embedded.unflatten(0, codes.shape).permute(2, 0, 1, 3).flatten(2))

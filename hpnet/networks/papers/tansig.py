"""The data fusion paper's small, deep network, for several seeds at once."""

from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "relu": torch.relu,
    "leaky_relu": F.leaky_relu,
}


def nguyen_widrow(inputs: int, units: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Weights (units, inputs) and biases (units,) that spread tanh units evenly over [-1, 1]."""
    length = 1.4 * units ** (1 / inputs)
    weight = length * F.normalize(2 * torch.rand(units, inputs, generator=generator) - 1, dim=1)
    spacing = torch.linspace(-1, 1, units) if units > 1 else torch.zeros(1)
    return weight, length * spacing * weight[:, 0].sign()


class TansigNetwork(nn.Module):
    """(rows, inputs) -> (members, rows), each within [-1, 1]. Member i starts from `seed + i`.

    A member's weights are one row of one parameter, so that an update is a handful of operations.
    """

    def __init__(
        self, inputs: int, depth: int, width: int, activation: str, members: int, seed: int
    ) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[activation]
        self.shapes = list(pairwise([inputs, *[width] * depth, 1]))
        self.sizes = [size for fan_in, units in self.shapes for size in (units * fan_in, units)]
        self.weights = nn.Parameter(torch.stack([self._draw(seed + i) for i in range(members)]))

    def forward(self, inputs: Tensor) -> Tensor:
        members, pieces = len(self.weights), self.weights.split(self.sizes, dim=1)
        x = inputs.T.expand(members, -1, -1)  # With rows last, operations run along memory.
        for layer, (_, units) in enumerate(self.shapes):
            weight, bias = pieces[2 * layer].view(members, units, -1), pieces[2 * layer + 1]
            x = torch.baddbmm(bias.unsqueeze(2), weight, self.activation(x) if layer else x)
        return x.squeeze(1).tanh()

    def _draw(self, seed: int) -> Tensor:
        generator = torch.Generator().manual_seed(seed)
        layers = [nguyen_widrow(*shape, generator) for shape in self.shapes]
        return torch.cat([part.flatten() for layer in layers for part in layer])

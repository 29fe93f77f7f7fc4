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
# Each takes the gradient of an activation's output, and that output. The first two work in place.
_BACKWARD: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "tanh": lambda g, output: torch.ops.aten.tanh_backward(g, output, grad_input=g),
    "sigmoid": lambda g, output: torch.ops.aten.sigmoid_backward(g, output, grad_input=g),
    "relu": lambda g, output: g * (output > 0),
    "leaky_relu": lambda g, output: torch.where(output > 0, g, 0.01 * g),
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
        self._activation_name = activation
        self.shapes = list(pairwise([inputs, *[width] * depth, 1]))
        self.sizes = [size for fan_in, units in self.shapes for size in (units * fan_in, units)]
        self.weights = nn.Parameter(torch.stack([self._draw(seed + i) for i in range(members)]))

    def forward(self, inputs: Tensor) -> Tensor:
        # With rows last, operations run along memory.
        x = inputs.T.expand(len(self.weights), -1, -1)
        for layer, (weight, bias) in enumerate(self._layers()):
            x = torch.baddbmm(bias, weight, self.activation(x) if layer else x)
        return x.squeeze(1).tanh()

    @torch.no_grad()
    def backpropagate(
        self, inputs: Tensor, targets: Tensor, shares: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The weighted squared errors and their gradient, by hand, which is faster than autograd.

        Args:
            inputs: (inputs, rows), with the rows last.
            targets: (rows,)
            shares: (rows, losses): each row's weight in each loss.

        Returns:
            The losses (members, losses), and the gradient of the first (members, weights).
        """
        members, layers = len(self.weights), self._layers()
        names = [self._activation_name] * (len(layers) - 1) + ["tanh"]
        outputs: list[Tensor] = []
        for (weight, bias), name in zip(layers, names, strict=True):
            # tanh(x) = 2 sigmoid(2x) - 1, and a CPU computes the sigmoid several times faster.
            scale = 2 if name == "tanh" else 1
            if outputs:
                x = torch.baddbmm(bias, weight, outputs[-1], beta=scale, alpha=scale)
            else:  # One product for all members reads the inputs only once.
                stacked = bias.flatten(0, 1), weight.flatten(0, 1)
                x = torch.addmm(*stacked, inputs, beta=scale, alpha=scale).unflatten(
                    0, (members, -1)
                )
            outputs.append(x.sigmoid_().mul_(2).sub_(1) if name == "tanh" else self.activation(x))
        errors = outputs[-1].squeeze(1) - targets
        gradient, parts = (errors * (2 * shares[:, 0]))[:, None], []
        for layer in reversed(range(len(layers))):
            gradient = _BACKWARD[names[layer]](gradient, outputs[layer])
            parts.append(gradient.sum(2))
            if layer:
                parts.append(torch.bmm(gradient, outputs[layer - 1].mT).flatten(1))
                gradient = torch.bmm(layers[layer][0].mT, gradient)
        parts.append((gradient.flatten(0, 1) @ inputs.T).view(members, -1))
        return errors.square() @ shares, torch.cat(parts[::-1], dim=1)

    def _layers(self) -> list[tuple[Tensor, Tensor]]:
        """Each layer's weights (members, units, inputs) and biases (members, units, 1)."""
        pieces = self.weights.split(self.sizes, dim=1)
        return [
            (weight.view(*bias.shape, -1), bias.unsqueeze(2))
            for weight, bias in zip(pieces[::2], pieces[1::2], strict=True)
        ]

    def _draw(self, seed: int) -> Tensor:
        generator = torch.Generator().manual_seed(seed)
        layers = [nguyen_widrow(*shape, generator) for shape in self.shapes]
        return torch.cat([part.flatten() for layer in layers for part in layer])

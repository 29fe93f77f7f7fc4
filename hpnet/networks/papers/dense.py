"""The plain network, and the CNN that puts convolutions in front of it."""

from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hpnet.networks.layers import ExactLinear

ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}
POOLINGS: dict[str, Callable[..., nn.Module]] = {"max": nn.MaxPool2d, "average": nn.AvgPool2d}


class DenseNetwork(nn.Module):
    """(rows, inputs) -> (1, rows)"""

    def __init__(
        self, inputs: int, depth: int, width: int, dropout: float, activation: str = "relu"
    ) -> None:
        super().__init__()
        self.hidden = nn.Sequential()
        for shape in pairwise([inputs, *[width] * depth]):
            self.hidden.extend([nn.Linear(*shape), ACTIVATIONS[activation](), nn.Dropout(dropout)])
        self.output = ExactLinear(1, width, 1, gain=0.1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.output(self.hidden(inputs)[None]).squeeze(2)


class PixelNetwork(nn.Module):
    """Convolution, activation and pooling over each house's pixel matrix, then dense layers.

    (rows, inputs) -> (1, rows). `layout` gives each cell's input; `inputs` itself marks a blank.
    """

    layout: Tensor

    def __init__(
        self,
        layout: list[list[int]],
        channels: list[int],
        kernel: int,
        pool: int,
        depth: int,
        width: int,
        dropout: float,
        activation: str = "relu",
        pooling: str = "max",
    ) -> None:
        super().__init__()
        self.register_buffer("layout", torch.tensor(layout), persistent=False)
        self.convolutions = nn.Sequential()
        for fan_in, filters in pairwise([1, *channels]):
            convolution = nn.Conv2d(fan_in, filters, kernel, padding=kernel // 2)
            steps = [ACTIVATIONS[activation](), POOLINGS[pooling](pool, ceil_mode=True)]
            # The maximum before a rising activation is the same as after it, for less work.
            self.convolutions.extend([convolution, *(steps[::-1] if pooling == "max" else steps)])
        features = self.convolutions(torch.zeros(1, 1, *self.layout.shape)).numel()
        self.dense = DenseNetwork(features, depth, width, dropout, activation)

    def forward(self, inputs: Tensor) -> Tensor:
        cells = F.pad(inputs, (0, 1)).index_select(1, self.layout.flatten())
        # Channels last, in which pooling is several times faster.
        matrices = cells.view(-1, *self.layout.shape, 1).permute(0, 3, 1, 2)
        return self.dense(self.convolutions(matrices).permute(0, 2, 3, 1).flatten(1))

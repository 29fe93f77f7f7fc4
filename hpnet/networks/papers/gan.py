"""A GAN over table rows: normal scores of the numbers, then a one-hot block for each category."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_TEMPERATURE = 0.3
_SHARPNESS = 4.0


class Generator(nn.Module):
    def __init__(self, numbers: int, levels: list[int], width: int) -> None:
        super().__init__()
        self.numbers, self.levels, self.noise = numbers, levels, numbers + 16
        outputs = numbers + sum(levels)
        self.layers = nn.Sequential(
            nn.Linear(self.noise, width),
            nn.LeakyReLU(0.2),
            nn.Linear(width, width),
            nn.LeakyReLU(0.2),
            nn.Linear(width, outputs),
        )
        # The shortcut starts every number as the standard normal that it should be.
        self.shortcut = nn.Linear(self.noise, outputs, bias=False)
        with torch.no_grad():
            self.shortcut.weight[:numbers] = torch.eye(numbers, self.noise)

    def forward(self, rows: int, random: torch.Generator | None = None) -> Tensor:
        """(rows, numbers + levels). The largest value in a block is a fair draw of its category."""
        device = self.shortcut.weight.device
        noise = torch.randn(rows, self.noise, generator=random, device=device)
        output = (self.layers(noise) + self.shortcut(noise)).float()
        numbers, logits = output.T.contiguous().tensor_split([self.numbers])  # Rows last is faster.
        # Gumbel-softmax: nearly one-hot, yet with a gradient.
        uniform = torch.rand(logits.shape, generator=random, device=device).clamp(min=1e-9)
        drawn = (_SHARPNESS * logits - (-uniform.log()).log()) / _TEMPERATURE
        blocks = [block.softmax(0) for block in drawn.split(self.levels)] if self.levels else []
        return torch.cat([numbers, *blocks]).T


class Discriminator(nn.Module):
    """(rows, inputs) -> (rows,) logits of being real."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        shapes = (inputs, width), (width, width), (width, 1)
        self.layers = nn.ModuleList(nn.Linear(*shape) for shape in shapes)

    def forward(self, x: Tensor, frozen: bool = False) -> Tensor:
        """With `frozen`, gradients reach the rows but not the weights."""
        for depth, layer in enumerate(self.layers):
            weight, bias = (each.detach() if frozen else each for each in layer.parameters())
            x = F.linear(F.leaky_relu(x, 0.2) if depth else x, weight, bias)
        return x.squeeze(1).float()


class TableGan(nn.Module):
    """Both networks, and a running average of the generator, from which rows are drawn."""

    def __init__(self, numbers: int, levels: list[int], width: int) -> None:
        super().__init__()
        self.generator = Generator(numbers, levels, width)
        self.discriminator = Discriminator(numbers + sum(levels), width)
        self.average = copy.deepcopy(self.generator).requires_grad_(False)

    def losses(self, real: Tensor, generated: Tensor) -> tuple[Tensor, Tensor]:
        """The discriminator's and the generator's losses. Each trains only its own network."""
        on_real, on_generated = self.discriminator(torch.cat([real, generated.detach()])).chunk(2)
        discriminator_loss = F.softplus(-on_real).mean() + F.softplus(on_generated).mean()
        return discriminator_loss, F.softplus(-self.discriminator(generated, frozen=True)).mean()

    @torch.no_grad()
    def update_average(self, share: float) -> None:
        for old, new in zip(self.average.parameters(), self.generator.parameters(), strict=True):
            old.lerp_(new, share)


def moments(rows: Tensor) -> Tensor:
    """(columns + 1, columns): the means, then the covariances."""
    with torch.autocast(rows.device.type, enabled=False):
        mean = rows.mean(0, keepdim=True)
        centred = rows - mean
        return torch.cat([mean, centred.T @ centred / (len(rows) - 1)])


def moment_loss(generated: Tensor, real_moments: Tensor) -> Tensor:
    """The squared distance between moments, as the product of the two half-batches' gaps.

    Squaring one batch's gap would also punish its sampling noise, and so reward a narrow generator.
    """
    first, second = (moments(half) - real_moments for half in generated.tensor_split(2))
    return (first * second).sum()

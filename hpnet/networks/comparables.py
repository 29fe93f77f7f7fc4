"""The default network: a CNN over the appraiser's grid of comparable sales."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hpnet.networks.grid_convolution import convolve_grid
from hpnet.networks.layers import CategoryLinear, ExactLinear, PeriodicLinear, StackedLinear

_HEADS = 4
_SETTING_COLUMNS = 4
_ABSENT = -1e4
_SAME_SPOT = 0.01


class Subjects(NamedTuple):
    """The houses to value."""

    numbers: Tensor
    """(rows, numbers)"""
    codes: Tensor
    """(rows, categories)"""
    grid: Tensor
    """(rows, columns): east, north, years, a guessed-place flag, categories, then attributes."""
    comparables: Tensor
    """(rows, comparables): positions among the sales, or -1."""
    gate: Tensor
    """(rows, comparables): from 0 to 1, how far each may count. 0 for an empty slot."""

    def take(self, rows: Tensor) -> "Subjects":
        return Subjects(*(table.index_select(0, rows) for table in self))


class Sales(NamedTuple):
    """The past sales that the houses are compared with."""

    grid: Tensor
    value: Tensor
    """(sales,): standardised log price."""
    base: Tensor
    """(members, sales): the network's value of each from its attributes alone."""


class Appraisal(NamedTuple):
    """For each member and row, estimate = base + sum(weight * pull) + a small correction."""

    estimate: Tensor
    base: Tensor
    log_spread: Tensor
    """The log of the expected absolute error."""
    weight: Tensor
    """(members, rows, comparables), summing to less than 1."""
    pull: Tensor
    """How far each comparable's adjusted price lies from the house's own value."""


class ComparablesNetwork(nn.Module):
    """Values a house from its attributes, then adjusts that by how its comparables sold."""

    def __init__(
        self,
        numbers: int,
        levels: list[int],
        grid_categories: int,
        grid_attributes: int,
        members: int,
        width: int,
        channels: int,
        dropout: float,
        consensus: bool = False,
        deep: bool = False,
    ) -> None:
        """Model files of format 1 have neither of the last two parts.

        With `consensus`, each row of the grid sees how the house's other comparables sold and
        whether a sale on the same spot came earlier, and the final correction sees the pulls
        magnified. With `deep`, a house's encoding has a third layer and residual connections.
        """
        super().__init__()
        self.consensus = consensus
        self.members, self.grid_categories, self.dropout = members, grid_categories, dropout
        self.numbers = PeriodicLinear(members, numbers, width)
        self.categories = CategoryLinear(members, levels, width) if levels else None
        self.hidden = StackedLinear(members, width, width)
        self.deeper = StackedLinear(members, width, width) if deep else None
        self.base = ExactLinear(members, width, 1)
        columns = 2 * grid_attributes + grid_categories + 4 + consensus
        self.grid_filters = _filters(members, columns, channels, fan_in=columns)
        self.grid_price_filters = _filters(members, 3 + 3 * consensus, channels, fan_in=columns)
        self.grid_scores = _filters(members, _HEADS + 1, channels, fan_in=channels)
        self.conditioning = StackedLinear(members, width, channels + _HEADS)
        self.correction_hidden = StackedLinear(members, width + 2 * _HEADS, 48)
        self.correction = ExactLinear(members, 48, 1, gain=0.1)
        self.spread_hidden = StackedLinear(members, width + 4, 16)
        self.spread = ExactLinear(members, 16, 1)

    def encode(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Each house's encoding (members, rows, width) and base value (members, rows)."""
        x = self.numbers(numbers)
        if self.categories is not None:
            x = x + self.categories(codes)
        x = self._dropped(F.silu(x))
        if self.deeper is None:
            x = self._dropped(F.silu(self.hidden(x)))
        else:
            x = x + F.silu(self.hidden(x))
            x = x + F.silu(self.deeper(x))
        return x, self.base(x).squeeze(2)

    @torch.no_grad()
    def base_values(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """(members, rows), without dropout."""
        was_training, self.training = self.training, False
        size = 65_536 if numbers.is_cuda else 2048
        pieces = zip(numbers.split(size), codes.split(size), strict=True)
        values = torch.cat([self.encode(*piece)[1] for piece in pieces], dim=1)
        self.training = was_training
        return values

    def forward(self, houses: Subjects, sales: Sales) -> Appraisal:
        encoding, base = self.encode(houses.numbers, houses.codes)
        shape = houses.comparables.shape
        chosen = houses.comparables.clamp(min=0).flatten()
        pixels, log_distance = self._pixels(houses, sales.grid.index_select(0, chosen))
        their_base = sales.base.index_select(1, chosen)
        residual = sales.value.index_select(0, chosen) - their_base
        gap = (their_base.unflatten(1, shape) - base.detach()[..., None]).flatten(1)
        columns = [2 * residual, gap, 2 * gap.abs()]
        if self.consensus:
            columns += _consensus(residual.unflatten(1, shape), houses.gate, log_distance)
        prices = torch.stack(columns, dim=1)

        context, empty_slot = self.conditioning(encoding).tensor_split([-_HEADS], dim=2)
        filters = self.grid_filters, self.grid_price_filters, self.grid_scores
        convolved = convolve_grid(pixels, prices, context, *filters)
        scores, adjustment = convolved.float().unflatten(2, shape).split(_HEADS, 1)

        gate = houses.gate
        if self.training:
            gate = gate * (torch.rand(shape, device=gate.device) >= 0.1)
        scores = torch.add(gate.log().clamp(min=_ABSENT), scores, alpha=2)
        # The empty slot takes the weight that poor comparables do not deserve.
        attention = torch.cat([scores, empty_slot.mT[..., None].float()], 3).softmax(3)[..., :-1]
        pull = residual.unflatten(1, shape) + adjustment.squeeze(1)
        pulls, shares = (attention * pull[:, None]).sum(3).mT, attention.sum(3).mT
        # Pulls are small beside the encoding's units, and unscaled they are learnt slowly.
        seen = [encoding, 4 * pulls if self.consensus else pulls, shares]
        summary = F.silu(self.correction_hidden(torch.cat(seen, 2)))
        estimate = base + pulls.mean(2) + self.correction(summary).squeeze(2)
        weight = attention.detach().mean(1)
        log_spread = self._log_spread(encoding.detach(), weight, pull.detach(), log_distance)
        return Appraisal(estimate, base, log_spread, weight, pull)

    def _pixels(self, houses: Subjects, theirs: Tensor) -> tuple[Tensor, Tensor]:
        """The comparison grid (rows * comparables, columns), and each comparable's log distance."""
        own, gate = houses.grid, houses.gate
        theirs = theirs.unflatten(0, (len(own), -1))
        difference = theirs - own[:, None]
        categories_end = _SETTING_COLUMNS + self.grid_categories
        # A guessed place is as good as a few streets away.
        distance = difference[..., 0].hypot(difference[..., 1]) + 3 * (theirs[..., 3] + own[:, 3:4])
        log_distance = (distance.clamp(max=100) + 0.02).log()
        same_spot, years = (1 - distance / _SAME_SPOT).clamp(min=0), difference[..., 2]
        setting = [
            log_distance / 1.5,
            log_distance - (gate * log_distance).sum(1, True) / (gate.sum(1, True) + 1e-6),
            same_spot,
            (4 * years.abs()).log1p(),
        ]
        if self.consensus:
            # A home that is bought to be renovated sells low and then high, so the order matters.
            setting.append(2 * same_spot * (12 * years).tanh())
        same = (difference[..., _SETTING_COLUMNS:categories_end] == 0).float()
        attributes = difference[..., categories_end:]
        pixels = torch.cat([torch.stack(setting, 2), same, attributes, attributes.abs()], 2)
        return pixels.flatten(0, 1), log_distance

    def _log_spread(
        self, encoding: Tensor, weight: Tensor, pull: Tensor, log_distance: Tensor
    ) -> Tensor:
        total = weight.sum(2, keepdim=True)
        share = weight / (total + 1e-6)
        disagreement = (share * (pull - (share * pull).sum(2, keepdim=True)).abs()).sum(2)
        features = [
            (disagreement + 0.02).log() + 2,
            total.squeeze(2),
            share.square().sum(2).sqrt(),
            (share * log_distance).sum(2),
        ]
        hidden = self.spread_hidden(torch.cat([encoding, torch.stack(features, 2)], 2))
        return self.spread(F.silu(hidden)).squeeze(2) - 1.5

    def _dropped(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        # One mask for all members, from `rand`: on a CPU, F.dropout costs more than the layer.
        kept = torch.rand(x.shape[1:], device=x.device) >= self.dropout
        return x * (kept.to(x.dtype) / (1 - self.dropout))


def _consensus(residual: Tensor, gate: Tensor, log_distance: Tensor) -> list[Tensor]:
    """For each row of the grid: the comparables' mean residual, its own dissent, and the usual."""
    share = gate / (log_distance.exp() + 0.3)
    share = share / (share.sum(1, keepdim=True) + 1e-6)
    mean = (share * residual).sum(2, keepdim=True)
    dissent = (residual - mean).abs()
    usual = (share * dissent).sum(2, keepdim=True)
    return [(4 * each).expand_as(residual).flatten(1) for each in (mean, dissent, usual)]


def _filters(*shape: int, fan_in: int) -> nn.Parameter:
    bound = fan_in**-0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))

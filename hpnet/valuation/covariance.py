"""How strongly two sales' residuals go together, and the kriging weights that follow from it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hpnet.features.comparables import Comparables
from hpnet.features.hedonic import robust_deviation

_STEPS = 100
_BATCH = 128
_LEARNING_RATE = 0.2
_HUBER = 1.5
_PLACE, _YEARS, _GUESSED, _CATEGORIES = slice(0, 2), slice(2, 3), 3, 4
"""The columns of `Description.grid`."""


@dataclass
class Covariance:
    """A sum of four kernels, each of which falls with distance and with unlikeness.

    Every parameter is held as its logarithm, with one row for each kernel.
    """

    variance: np.ndarray
    distance: np.ndarray
    """How fast each kernel falls with distance."""
    guessed: np.ndarray
    """How much less it counts for a house without coordinates."""
    categories: np.ndarray
    """(kernels, categories): how far it falls between different levels."""
    attributes: np.ndarray
    """(kernels, 1 + attributes): how fast it falls with the date and with each attribute."""
    nugget: np.ndarray
    """The variance that a sale shares with no other."""

    @classmethod
    def fit(
        cls, grid: np.ndarray, categories: int, found: Comparables, residuals: np.ndarray, seed: int
    ) -> "Covariance":
        """Learn the parameters with which each sale's comparables best predict its residual.

        Args:
            grid: The sales' `Description.grid`.
            categories: How many of its columns are categories.
            found: Each sale's comparables among the others.
            residuals: Each sale's value less the trend.
            seed: Draws the batches.
        """
        # The kernels start as a district, a street, like homes nearby, and like homes anywhere.
        attributes = grid.shape[1] - _CATEGORIES - categories
        start = cls(
            variance=np.array([0.0, -1, -1, 0]),
            distance=np.log([0.3, 3, 1, 0.1]),
            guessed=np.zeros(4),
            categories=np.full((4, categories), -3.0),
            attributes=np.log(np.outer([0.03, 0.03, 0.15, 0.15], np.ones(1 + attributes))),
            nugget=np.array([-1.0]),
        )
        logs = start._tensors(torch.float32)
        optimizer = torch.optim.Adam([each.requires_grad_() for each in logs.values()])
        sales, gate = torch.as_tensor(grid), torch.as_tensor(found.gate)
        cited = torch.as_tensor(found.sale).long()
        scaled = torch.tensor(residuals / robust_deviation(residuals), dtype=torch.float32)
        batches = np.random.default_rng(seed).integers(len(grid), size=(_STEPS, _BATCH))
        for step, rows in enumerate(torch.as_tensor(batches)):
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / _STEPS)
            weights = _weights(logs, sales[rows], sales[cited[rows]], gate[rows])
            estimate = (weights * scaled[cited[rows]]).sum(1)
            optimizer.zero_grad()
            torch.nn.functional.huber_loss(estimate, scaled[rows], delta=_HUBER).backward()
            optimizer.step()
        return cls(**{name: each.detach().numpy() for name, each in logs.items()})

    def weights(self, houses: np.ndarray, sales: np.ndarray, found: Comparables) -> np.ndarray:
        """The simple kriging weights (houses, comparables), given both `Description.grid`s."""
        # In float32, rounding that depends on the batch could send a house down another branch.
        logs, weights = self._tensors(torch.float64), np.empty(found.gate.shape)
        for start in range(0, len(houses), _BATCH // 2):
            rows = slice(start, start + _BATCH // 2)
            tables = houses[rows], sales[found.sale[rows]], found.gate[rows]
            weights[rows] = _weights(logs, *(torch.tensor(t).double() for t in tables)).numpy()
        return weights

    def _tensors(self, dtype: torch.dtype) -> dict[str, Tensor]:
        return {name: torch.tensor(each, dtype=dtype) for name, each in vars(self).items()}


def _weights(logs: dict[str, Tensor], own: Tensor, theirs: Tensor, gate: Tensor) -> Tensor:
    matrix = _covariances(logs, torch.cat([own[:, None], theirs], dim=1))
    # A comparable's nugget is divided by its gate, so its weight fades to 0 as the gate closes.
    root = gate.sqrt()
    among = matrix[:, 1:, 1:] * (root[:, None] * root[..., None])
    among = among + logs["nugget"].exp() * torch.eye(gate.shape[1])
    return root * torch.linalg.solve(among, root * matrix[:, 0, 1:])


def _covariances(logs: dict[str, Tensor], homes: Tensor) -> Tensor:
    """(rows, homes, columns) -> (rows, homes, homes)"""
    end, offsets = _CATEGORIES + logs["categories"].shape[1], homes - homes[:, :1]
    place, codes = offsets[..., _PLACE], homes[..., _CATEGORIES:end].permute(2, 0, 1)
    distance = torch.cdist(place, place, compute_mode="donot_use_mm_for_euclid_dist")
    gaps = torch.cat([distance[None], codes[..., None] != codes[..., None, :]])
    rates = torch.column_stack([logs["distance"], logs["categories"]]).exp()
    # The rest of the exponent is a term for each home, and a product: -|a-b|² = 2a·b - |a|² - |b|².
    numbers = torch.cat([offsets[..., _YEARS], offsets[..., end:]], dim=2)
    numbers = numbers * logs["attributes"].exp()[:, None, None]
    guessed = logs["guessed"].exp()[:, None, None] * homes[..., _GUESSED]
    own = (logs["variance"][:, None, None] / 2 - numbers.square().sum(3) - guessed)[..., None]
    ones = torch.ones_like(own)
    exponent = torch.cat([2 * numbers, own, ones], 3) @ torch.cat([numbers, ones, own], 3).mT
    exponent = torch.addmm(exponent.flatten(1), rates, gaps.flatten(1), alpha=-1)
    return exponent.clamp(min=-30).exp().sum(0).view_as(distance)

"""The comparables network, with the sales that it compares with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from hpnet.data.comparables import Description, Likeness, Search
from hpnet.data.dataset import Lesson
from hpnet.data.houses import Houses
from hpnet.networks.comparables import Sales, Subjects
from hpnet.valuation.predictor import Evidence, Prediction
from hpnet.valuation.stored_network import StoredNetwork


@dataclass
class Comparison:
    """Past sales, ready to be searched and to fill a grid."""

    lesson: Lesson
    likeness: Likeness
    nearest: int
    alike: int
    centre: float
    scale: float
    """Values are standardised by `centre` and `scale`, which come from the training rows."""

    @cached_property
    def search(self) -> Search:
        described = self.likeness.describe(self.lesson.prepared(self.lesson.sales))
        return Search(described, self.nearest, self.alike)

    def subjects(self, houses: Description, device: torch.device | str) -> Subjects:
        arrays = houses.numbers, houses.codes, houses.grid, self.search.find(houses)
        return Subjects(*(torch.as_tensor(array, device=device) for array in arrays))

    def targets(self, device: torch.device | str) -> torch.Tensor:
        values = (self.lesson.values(self.lesson.sales) - self.centre) / self.scale
        return torch.tensor(values, dtype=torch.float32, device=device)


@dataclass
class ComparablesPredictor:
    comparison: Comparison
    network: StoredNetwork

    @cached_property
    def _sales(self) -> Sales:
        past = self.comparison.search.sales
        base = self.network.module.cpu().base_values(
            *map(torch.as_tensor, (past.numbers, past.codes))
        )
        return Sales(torch.as_tensor(past.grid), self.comparison.targets("cpu"), base)

    def predict(self, houses: Houses, device: str = "cpu") -> Prediction:
        comparison = self.comparison
        sales = Sales(*(table.to(device) for table in self._sales))
        network = self.network.module
        if network.base.weight.device != sales.base.device:
            network.to(device)
        subjects = comparison.subjects(comparison.likeness.describe(houses), device)
        size = 512 if device == "cpu" else 16_384
        pieces = []
        with torch.inference_mode():
            for piece in zip(*(table.split(size) for table in subjects), strict=True):
                found = network(Subjects(*piece), sales)
                parts = found.estimate, found.log_spread, found.weight, found.weight * found.pull
                pieces.append([part.mean(0) for part in parts])
        value, log_spread, weight, effect = (
            torch.cat(part).cpu().numpy() for part in zip(*pieces, strict=True)
        )
        pull = comparison.scale * effect / np.maximum(weight, 1e-20)
        return Prediction(
            value.astype(float) * comparison.scale + comparison.centre,
            log_spread.astype(float),
            Evidence(subjects.comparables.cpu().numpy(), weight, pull),
        )

"""The comparables network as a predictor."""

from dataclasses import dataclass

import numpy as np
import torch

from hpnet.features.comparables import Search
from hpnet.features.similarity import Description, Similarity
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.networks.comparables import Sales, Subjects
from hpnet.valuation.predictor import Evidence, Prediction
from hpnet.valuation.stored_network import StoredNetwork


@dataclass
class Comparison:
    """How past sales are found and put into a grid."""

    similarity: Similarity
    nearest: int
    alike: int
    centre: float
    scale: float
    """Values are standardised by `centre` and `scale`, which come from the training rows."""

    def subjects(self, query: Query, device: torch.device | str) -> Subjects:
        houses = self.similarity.describe(query.houses)
        found = Search.of(query.past, self.similarity).find(query, houses, self.nearest, self.alike)
        arrays = houses.numbers, houses.codes, houses.grid, *found
        return Subjects(*(torch.as_tensor(array, device=device) for array in arrays))

    def targets(self, past: TrainingSales, device: torch.device | str) -> torch.Tensor:
        values = (past.values(past.sales) - self.centre) / self.scale
        return torch.tensor(values, dtype=torch.float32, device=device)


@dataclass
class ComparablesPredictor:
    comparison: Comparison
    network: StoredNetwork

    def _base_values(self, houses: Description) -> torch.Tensor:
        inputs = map(torch.as_tensor, (houses.numbers, houses.codes))
        return self.network.module.cpu().base_values(*inputs)

    def _unaided(self, query: Query) -> Prediction:
        comparison = self.comparison
        base = self._base_values(comparison.similarity.describe(query.houses)).mean(0).numpy()
        none = Evidence(*np.zeros((2, len(base), 0), dtype=int))
        return Prediction(base.astype(float) * comparison.scale + comparison.centre, evidence=none)

    def _sales(self, past: TrainingSales) -> Sales:
        sold = Search.of(past, self.comparison.similarity).sales
        base = self._base_values(sold)
        return Sales(torch.as_tensor(sold.grid), self.comparison.targets(past, "cpu"), base)

    def predict(self, query: Query) -> Prediction:
        if query.unaided:
            return self._unaided(query)
        comparison, device = self.comparison, query.device
        sold = query.past.derived(self, lambda: self._sales(query.past))
        sales = Sales(*(table.to(device) for table in sold))
        network = self.network.module
        if network.base.weight.device != sales.base.device:
            network.to(device)
        subjects = comparison.subjects(query, device)
        size = 512 if device == "cpu" else 16_384
        pieces = []
        with torch.inference_mode():
            for piece in zip(*(table.split(size) for table in subjects), strict=True):
                found = network(Subjects(*piece), sales)
                parts = found.estimate, found.log_spread, found.weight
                pieces.append([part.mean(0) for part in parts])
        value, log_spread, weight = (
            torch.cat(part).cpu().numpy() for part in zip(*pieces, strict=True)
        )
        return Prediction(
            value.astype(float) * comparison.scale + comparison.centre,
            log_spread.astype(float),
            Evidence(subjects.comparables.cpu().numpy(), weight),
        )

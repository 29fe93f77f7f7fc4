"""A network that values a house from its own attributes alone."""

from dataclasses import dataclass

import numpy as np
import torch

from hpnet.data.attributes import Attributes
from hpnet.data.houses import Houses
from hpnet.valuation.predictor import Prediction
from hpnet.valuation.stored_network import StoredNetwork

_ROWS_AT_ONCE = 2048


@dataclass
class AttributePredictor:
    attributes: Attributes
    network: StoredNetwork

    def predict(self, houses: Houses, device: str = "cpu") -> Prediction:
        return Prediction(self.member_values(houses, device).mean(axis=0))

    def member_values(self, houses: Houses, device: str = "cpu") -> np.ndarray:
        """(members, rows): each seed's own values."""
        network = self.network.module.to(device)
        inputs = torch.as_tensor(self.attributes.inputs(houses), device=device)
        with torch.inference_mode():
            scaled = torch.cat([network(rows) for rows in inputs.split(_ROWS_AT_ONCE)], dim=1)
        return self.attributes.price.values(scaled.cpu().numpy())

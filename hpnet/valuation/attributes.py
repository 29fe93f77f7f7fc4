"""A network that values a house from its own attributes alone."""

from dataclasses import dataclass

import numpy as np
import torch

from hpnet.features.papers.attributes import Attributes
from hpnet.features.training_sales import Query
from hpnet.valuation.predictor import Prediction
from hpnet.valuation.stored_network import StoredNetwork

_ROWS_AT_ONCE = 2048


@dataclass
class AttributePredictor:
    attributes: Attributes
    network: StoredNetwork

    def predict(self, query: Query) -> Prediction:
        return Prediction(self.member_values(query).mean(axis=0))

    def member_values(self, query: Query) -> np.ndarray:
        """(members, rows): each seed's own values."""
        network = self.network.module.to(query.device)
        inputs = torch.as_tensor(self.attributes.inputs(query.houses), device=query.device)
        with torch.inference_mode():
            scaled = torch.cat(
                [network(rows).reshape(-1, len(rows)) for rows in inputs.split(_ROWS_AT_ONCE)],
                dim=1,
            )
        return self.attributes.price.values(scaled.cpu().numpy())

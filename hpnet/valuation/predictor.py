"""What every trained model, neural or classical, offers to the valuer."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hpnet.features.training_sales import Query


@dataclass
class Evidence:
    """The past sales behind each value. Each array is (rows, comparables)."""

    sale: np.ndarray
    weight: np.ndarray


@dataclass
class Prediction:
    value: np.ndarray
    """Log price with the market's level taken out."""
    log_spread: np.ndarray | None = None
    """The log of the error that the model expects of itself, if it has a view."""
    evidence: Evidence | None = None

    def __getitem__(self, rows: slice | np.ndarray) -> "Prediction":
        spread = None if self.log_spread is None else self.log_spread[rows]
        cited = self.evidence and Evidence(*(each[rows] for each in vars(self.evidence).values()))
        return Prediction(self.value[rows], spread, cited)


class Predictor(Protocol):
    """A dataclass of arrays and plain values, named in `model_file.STORED`."""

    def predict(self, query: Query) -> Prediction:
        """Value the query's houses."""


@dataclass
class Average:
    """A weighted mean of other predictors' log values."""

    members: list[Predictor]
    weights: list[float]

    def predict(self, query: Query) -> Prediction:
        predictions, weights = [member.predict(query) for member in self.members], self.weights
        citing = np.multiply(weights, [each.evidence is not None for each in predictions])
        # The other members may have read the neighbours' prices without citing them.
        if query.unaided and citing.any():
            weights = list(citing / citing.sum())
        return blend(predictions, weights)


def blend(predictions: list[Prediction], weights: list[float]) -> Prediction:
    shares = list(zip(weights, predictions, strict=True))
    spreads = [each.log_spread for each in predictions if each.log_spread is not None]
    cited = [(share, each.evidence) for share, each in shares if each.evidence]
    evidence = None
    if cited:
        evidence = Evidence(
            np.hstack([each.sale for _, each in cited]),
            np.hstack([share * each.weight for share, each in cited]),
        )
    value = np.sum([share * each.value for share, each in shares], axis=0)
    return Prediction(value, np.mean(spreads, axis=0) if spreads else None, evidence)

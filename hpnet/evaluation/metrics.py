"""The scores, as torchmetrics metrics over estimates and prices in the user's own units."""

from typing import Any

import numpy as np
import torch
import torchmetrics
from torch import Tensor
from torchmetrics.utilities import dim_zero_cat

_POWERS_OF_PRICE = {"mae": 1, "rmse": 1, "mse": 2}


class RatioMetric(torchmetrics.Metric):
    """A statistic of estimate / price."""

    full_state_update = False
    ratios: list[Tensor]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("ratios", [], dist_reduce_fx="cat")

    def update(self, estimate: Tensor, price: Tensor) -> None:
        self.ratios.append(estimate / price)

    def compute(self) -> Tensor:
        return self.statistic(dim_zero_cat(self.ratios))

    def statistic(self, ratios: Tensor) -> Tensor:
        raise NotImplementedError


class MAPE(RatioMetric):
    """Mean absolute error, in percent of the price."""

    def statistic(self, ratios: Tensor) -> Tensor:
        return 100 * (ratios - 1).abs().mean()


class MdAPE(RatioMetric):
    """Median absolute error, in percent of the price."""

    def statistic(self, ratios: Tensor) -> Tensor:
        return 100 * (ratios - 1).abs().quantile(0.5)


class PPE10(RatioMetric):
    """The percentage of estimates within 10% of the price."""

    def statistic(self, ratios: Tensor) -> Tensor:
        return 100 * ((ratios - 1).abs() <= 0.1 + 1e-12).double().mean()


class RMSLE(RatioMetric):
    """Root mean square of ln(estimate / price). torchmetrics' own adds 1 to each price."""

    def statistic(self, ratios: Tensor) -> Tensor:
        return ratios.log().square().mean().sqrt()


class PriceScores(torchmetrics.Metric):
    """Accumulates every score over the batches and ranks of a Lightning loop."""

    full_state_update = False
    pairs: list[Tensor]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("pairs", [], dist_reduce_fx="cat")

    def update(self, estimate: Tensor, price: Tensor) -> None:
        self.pairs.append(torch.stack([estimate, price], dim=1))

    def compute(self) -> dict[str, float]:
        estimate, price = dim_zero_cat(self.pairs).cpu().double().numpy().T
        return score(estimate, price)


def price_metrics(**options: Any) -> dict[str, torchmetrics.Metric]:
    """Return a new metric for each score, by name. `options` go to each constructor."""
    return {
        "mae": torchmetrics.MeanAbsoluteError(**options),
        "mse": torchmetrics.MeanSquaredError(**options),
        "rmse": torchmetrics.MeanSquaredError(squared=False, **options),
        "r2": torchmetrics.R2Score(**options),
        "explained_variance": torchmetrics.ExplainedVariance(**options),
        "mape": MAPE(**options),
        "mdape": MdAPE(**options),
        "ppe10": PPE10(**options),
        "rmsle": RMSLE(**options),
    }


def score(estimate: np.ndarray, price: np.ndarray) -> dict[str, float]:
    """Compute every score on these rows, without synchronising with other processes."""
    # Rescale the prices: with small ones, R²'s sums of squares fall under torchmetrics' tolerance.
    unit = float(np.mean(price)) / 1000
    pair = [
        torch.tensor(np.asarray(values) / unit, dtype=torch.float64) for values in (estimate, price)
    ]
    scores = {}
    for name, metric in price_metrics(sync_on_compute=False).items():
        metric.set_dtype(torch.float64).update(*pair)
        scores[name] = float(metric.compute()) * unit ** _POWERS_OF_PRICE.get(name, 0)
    return scores


def format_scores(scores: dict[str, dict[str, float]]) -> str:
    """Format scores for the terminal, with one column for each model."""
    labels = {"r2": "R2", "explained_variance": "Explained var.", "mdape": "MdAPE %"}
    labels |= {"mape": "MAPE %", "ppe10": "PPE10 %"}
    width = max(18, *(len(model) + 2 for model in scores))
    lines = [" " * 15 + "".join(model.rjust(width) for model in scores)]
    for name in next(iter(scores.values())):
        cells = (_format(column[name]).rjust(width) for column in scores.values())
        lines.append(labels.get(name, name.upper()).ljust(15) + "".join(cells))
    return "\n".join(lines)


def _format(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{round(value, 12) + 0:#.4g}"

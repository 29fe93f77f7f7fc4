"""Regression kriging: a smooth trend, plus a weighted sum of the comparables' residuals from it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpnet.features.comparables import Comparables, Search
from hpnet.features.dataset import Dataset
from hpnet.features.similarity import Description, Similarity
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.valuation.covariance import Covariance
from hpnet.valuation.trend import Trend

_NEAREST, _ALIKE = 20, 12


class Kriged(NamedTuple):
    estimate: np.ndarray
    columns: np.ndarray
    """How each house differs from its comparables, and how they sold, for a regressor to read."""


class _Weighted(NamedTuple):
    """Some houses, their comparables, and each comparable's kriging weight."""

    houses: Description
    found: Comparables
    weights: np.ndarray


@dataclass
class Kriging:
    """A Gaussian process that is conditioned, for each house, on its comparables alone.

    Unlike the default network's attention, it discounts comparables that repeat one another.
    """

    similarity: Similarity
    covariance: Covariance
    trend: Trend

    @classmethod
    def fit(cls, dataset: Dataset, seed: int) -> "Kriging":
        """Learn the covariance and the trend from the training rows."""
        past, similarity = dataset.train, dataset.similarity
        sales, found = _search(past.query_itself(), similarity)
        values, levels = past.values(past.sales), list(map(len, dataset.encoding.levels))
        # Each of the two needs the other, so the first trend takes equal weights.
        equal = _sparse(0.9 * found.gate / (found.gate.sum(axis=1, keepdims=True) + 1e-6), found)
        trend = Trend.around(sales, levels, dataset.hedonic.slopes, seed)
        rough = replace(trend, landmarks=trend.landmarks[:0]).fitted(past, sales, equal)
        covariance = Covariance.fit(
            sales.grid, similarity.grid_categories, found, values - rough(sales), seed
        )
        return cls(similarity, covariance, trend).refitted(past)

    def refitted(self, past: TrainingSales) -> "Kriging":
        """The same covariance, with the trend fitted to these sales."""
        sales, found, weights = self._weighted(past.query_itself())
        return replace(self, trend=self.trend.fitted(past, sales, _sparse(weights, found)))

    def predict(self, query: Query) -> Kriged:
        """Each house's log value, and the columns from which a regressor can correct it."""
        past, (houses, found, weights) = query.past, self._weighted(query)
        sales, values = Search.of(past, self.similarity).sales, past.values(past.sales)
        past_trend = past.derived(self.trend, lambda: self.trend(sales))
        trend = past_trend if houses is sales else self.trend(houses)
        # A gate alone would leave a doubted price next door most of its weight.
        residuals = ((values - past_trend) * past.credibility)[found.sale]
        sold = past_trend[found.sale] + residuals
        local = (weights * residuals).sum(axis=1)
        estimate = trend + local
        kriged_price = (weights * (sold - self.trend.intercept)).sum(axis=1)
        dissent = abs(weights * (residuals - local[:, None])).sum(axis=1)
        east, north = houses.grid[:, :2].T
        columns = [estimate, trend, local, kriged_price, dissent, east + north, east - north]
        columns += [weights.sum(axis=1), np.square(weights).sum(axis=1)]
        columns += [houses.numbers - _sparse(weights, found, len(values)) @ sales.numbers]
        columns += [self.trend.category_effects(houses)]
        distance = np.linalg.norm(sales.where[found.sale] - houses.where[:, None], axis=2)
        unlike = np.linalg.norm(sales.what[found.sale] - houses.what[:, None], axis=2)
        for closeness in (0.02 + distance) ** -4, (0.2 + distance) ** -2, 1, (0.2 + unlike) ** -3:
            shares = closeness * found.gate + 1e-12
            means = (np.average(each, 1, shares) for each in (residuals, sold, distance))
            columns += [mean - own for mean, own in zip(means, (local, estimate, 0), strict=True)]
        return Kriged(estimate, np.column_stack(columns))

    def _weighted(self, query: Query) -> _Weighted:
        def weigh() -> _Weighted:
            houses, found = _search(query, self.similarity)
            sales = Search.of(query.past, self.similarity).sales
            return _Weighted(houses, found, self.covariance.weights(houses.grid, sales.grid, found))

        # The past sales' own weights serve both the trend and the regressor.
        return query.past.derived(self.covariance, weigh) if query.itself else weigh()


def _search(query: Query, similarity: Similarity) -> tuple[Description, Comparables]:
    search = Search.of(query.past, similarity)
    houses = search.sales if query.itself else similarity.describe(query.houses)
    return houses, search.find(query, houses, _NEAREST, _ALIKE)


def _sparse(weights: np.ndarray, found: Comparables, sales: int | None = None) -> csr_array:
    """The weights as a matrix of (houses, sales), which is square unless `sales` is given."""
    starts = np.arange(len(weights) + 1) * weights.shape[1]
    parts = weights.flatten(), found.sale.clip(0).ravel(), starts
    return csr_array(parts, shape=(len(weights), sales or len(weights)))

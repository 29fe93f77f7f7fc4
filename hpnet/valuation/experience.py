"""What the past sales have covered: where they lie, and which values each column took."""

from dataclasses import astuple, dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from hpnet.data.houses import Houses
from hpnet.features.encoding import Encoding
from hpnet.features.hedonic import spread_out
from hpnet.features.training_sales import TrainingSales

_NEIGHBOURS = 5
_USUALLY_MISSING = 0.05
_OFTEN_NEW = 0.15
_SAMPLE_ROWS = 3000
_MOST_MEASURES = 12
_MOST_LEVELS = 200


@dataclass
class Bounds:
    """One number column among the sales."""

    low: float
    high: float
    """Its range, without the rarest values."""
    spread: float
    least_positive: float
    """Where its positive values begin, or 0 if it is also negative."""
    usually_given: bool

    @classmethod
    def of(cls, column: np.ndarray) -> "Bounds":
        known = column[~np.isnan(column)]
        if not len(known):
            return cls(np.nan, np.nan, 1.0, 0.0, False)
        low, high = np.quantile(known, [0.0002, 0.9998])
        least = np.quantile(known[known > 0], 0.0002) if low >= 0 and high > 0 else 0.0
        usual = len(known) > (1 - _USUALLY_MISSING) * len(column)
        return cls(low, high, known.clip(low, high).std() or 1.0, least, usual)


@dataclass
class _Measure:
    """A size, as a regression of its logarithm on the other attributes and on the neighbours'."""

    column: int
    logs: np.ndarray
    """For each located sale."""
    level_means: list[np.ndarray]
    coefficients: np.ndarray
    limit: float
    """The largest log ratio to the expected size that real homes show."""


@dataclass
class Experience:
    past: TrainingSales
    encoding: Encoding
    sizes: list[int]
    """The positions of the sizes among the numbers."""

    @cached_property
    def bounds(self) -> list[Bounds]:
        return [Bounds.of(column) for column in self.past.sales.numbers.T]

    @cached_property
    def bounds_table(self) -> np.ndarray:
        """(the fields of `Bounds`, number columns)"""
        rows = [astuple(each) for each in self.bounds]
        return np.array(rows, dtype=float).reshape(-1, len(fields(Bounds))).T

    @cached_property
    def labels(self) -> list[dict[str, int] | None]:
        """The count of each category's labels, less a rare blank; None if new ones are ordinary."""
        counts = [pd.Series(column).value_counts() for column in self.past.sales.categories.T]
        # The share of sales whose label is theirs alone is the chance that the next one is new.
        often = _OFTEN_NEW * len(self.past.sales)
        rare = _USUALLY_MISSING * len(self.past.sales)
        return [
            {str(label): count for label, count in each.items() if label or count >= rare}
            if (each == 1).sum() < often
            else None
            for each in counts
        ]

    @cached_property
    def price_spread(self) -> float:
        return float(self.past.values(self.past.sales).std())

    @property
    def has_places(self) -> bool:
        return self._tree is not None

    def neighbours(self, houses: Houses) -> tuple[np.ndarray, np.ndarray]:
        """The distance to each house's fifth nearest sale, and those five among the located."""
        if self._tree is None:
            return np.zeros(len(houses)), np.zeros((len(houses), 0), dtype=int)
        workers = -1 if len(houses) > 500 else 1
        distance, found = self._tree.query(
            np.nan_to_num(houses.place), _NEIGHBOURS, workers=workers
        )
        return distance[:, -1], found

    @cached_property
    def usual_distances(self) -> tuple[float, float]:
        """How far the fifth nearest sale usually is, and how far it can be within the area."""
        located = self.past.sales[self.past.sales.located]
        distance = self.neighbours(located[:: len(located) // 2000 + 1])[0]
        usual, rare = np.quantile(distance, [0.5, 0.99])
        return max(usual, 0.05), max(3 * rare, 1.0)

    def misfits(self, houses: Houses, near: np.ndarray) -> dict[int, tuple[np.ndarray, float]]:
        """For each size's column: its log ratio to the expected size, and the limit of the usual.

        Args:
            houses: The houses to check.
            near: Their nearest sales, from `neighbours`.
        """
        encoded = self.encoding.attributes(houses), self.encoding.codes(houses)
        return {
            measure.column: (
                _log(houses.numbers[:, measure.column])
                - _design(measure, houses, near, *encoded) @ measure.coefficients,
                measure.limit,
            )
            for measure in self._measures
        }

    @cached_property
    def _tree(self) -> KDTree | None:
        place = self.past.sales.place[self.past.sales.located]
        return KDTree(spread_out(place), balanced_tree=False) if len(place) > _NEIGHBOURS else None

    @cached_property
    def _measures(self) -> list[_Measure]:
        sample, sales = self.past.sample(_SAMPLE_ROWS), self.past.sales
        measures: list[_Measure] = []
        near = self.neighbours(sample)[1][:, 1:]  # The nearest is the sale itself.
        attributes, codes = self.encoding.attributes(sample), self.encoding.codes(sample)
        for at in self.sizes[:_MOST_MEASURES]:
            logs = _log(sample.numbers[:, at])
            known = np.isfinite(logs)
            if known.mean() < 0.8:
                continue
            usual = logs[known].mean()
            means = [
                np.bincount(column[known], logs[known] - usual, len(levels))
                / (np.bincount(column[known], minlength=len(levels)) + 3)
                * (len(levels) <= _MOST_LEVELS)
                for column, levels in zip(codes.T, self.encoding.levels, strict=True)
            ]
            everywhere = np.nan_to_num(_log(sales.numbers[sales.located, at]) - usual)
            measure = _Measure(at, everywhere, means, np.zeros(0), 0.0)
            design = _design(measure, sample, near, attributes, codes)[known]
            penalty = np.diag(np.append(np.ones(design.shape[1] - 1), 0))
            measure.coefficients = np.linalg.solve(
                design.T @ design + penalty, logs[known] @ design
            )
            misses = abs(logs[known] - design @ measure.coefficients)
            measure.limit = max(np.log(1.6), 1.15 * np.quantile(misses, 0.999))
            measures.append(measure)
        return measures


def _design(
    measure: _Measure, houses: Houses, near: np.ndarray, attributes: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    local = measure.logs[near].sum(axis=1) / max(near.shape[1], 1) * houses.located
    by_level = [means[column] for means, column in zip(measure.level_means, codes.T, strict=True)]
    others = attributes[:, : measure.column], attributes[:, measure.column + 1 :]
    return np.column_stack([*others, *by_level, local, np.ones(len(houses))])


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan))

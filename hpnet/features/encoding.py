"""Houses as numbers of a steady scale, with every statistic taken from training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hpnet.data.houses import Houses
from hpnet.tables.cells import map_distinct

_FEW_VALUES = 12
_KNOTS = 256
FEWEST_FOR_LEVEL = 3


@dataclass
class Curve:
    """A piecewise-linear map, flat beyond the training range. Missing values map to 0."""

    inputs: np.ndarray
    outputs: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), 0.0, np.interp(values, self.inputs, self.outputs))

    @classmethod
    def normalising(cls, values: np.ndarray) -> "Curve":
        """Normal scores, which tame outliers, blended with log values, which keep real gaps."""
        known = np.sort(values[~np.isnan(values)])
        knots = np.unique(known)
        if len(knots) < 2:
            return cls(np.zeros(1), np.zeros(1))
        if len(knots) <= _FEW_VALUES:
            return cls(knots, _soft_clip((knots - known.mean()) / known.std()))
        if len(knots) > _KNOTS:
            tails = (1 - np.cos(np.linspace(0, np.pi, _KNOTS))) / 2
            knots = np.unique(known[np.round(tails * (len(known) - 1)).astype(int)])
        ranks = (np.searchsorted(known, knots) + np.searchsorted(known, knots, "right")) / 2
        typical = np.median(abs(known[known != 0]))
        logs = np.log(knots) if knots[0] > 0 else np.arcsinh(knots / typical)

        def standardised(outputs: np.ndarray) -> np.ndarray:
            seen = np.interp(known, knots, outputs)
            return (outputs - seen.mean()) / (seen.std() or 1.0)

        scores = standardised(ndtri(ranks / len(known)))
        return cls(knots, standardised(scores + _soft_clip(standardised(logs))))

    @classmethod
    def standardising(cls, values: np.ndarray) -> "Curve":
        """Standard scores, softly clipped, which keep distances in space and time."""
        known = values[~np.isnan(values)]
        if not len(known) or np.ptp(known) == 0:
            return cls(np.zeros(1), np.zeros(1))
        bulk = known.clip(*np.quantile(known, [0.005, 0.995]))
        scores = np.linspace(-12, 12, 193)
        return cls(bulk.mean() + scores * (bulk.std() or known.std()), _soft_clip(scores))


@dataclass
class Levels:
    """A category's labels. Code 0 is shared by rare and unseen ones."""

    labels: list[str]

    @classmethod
    def fit(
        cls, cells: np.ndarray, most: int | None = None, fewest_sales: int = FEWEST_FOR_LEVEL
    ) -> "Levels":
        counts = pd.Series(cells, dtype=object).value_counts().sort_index()
        common = counts[counts >= fewest_sales].sort_values(ascending=False, kind="stable")
        return cls(common.index[:most].tolist())

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels, 1)}

    def __len__(self) -> int:
        return len(self.labels) + 1

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        return map_distinct(cells, lambda label: self._codes.get(label, 0), int)


@dataclass
class Encoding:
    curves: list[Curve]
    """One for each number column."""
    flagged: list[int]
    """The number columns that get a flag for missing values."""
    levels: list[Levels]
    setting: list[Curve]
    """East, north and time."""

    @classmethod
    def fit(cls, sales: Houses) -> "Encoding":
        return cls(
            [Curve.normalising(column) for column in sales.numbers.T],
            np.flatnonzero(np.isnan(sales.numbers).any(axis=0)).tolist(),
            [Levels.fit(column) for column in sales.categories.T],
            [Curve.standardising(column) for column in (*sales.place.T, sales.day)],
        )

    def attributes(self, houses: Houses) -> np.ndarray:
        """(rows, numbers + flags)"""
        scaled = _along_curves(self.curves, houses.numbers)
        return np.hstack([scaled, np.isnan(houses.numbers[:, self.flagged])])

    def place_and_time(self, houses: Houses) -> np.ndarray:
        """(rows, 3), with zeros for whatever the table lacks."""
        return _along_curves(self.setting, np.column_stack([houses.place, houses.day]))

    def codes(self, houses: Houses) -> np.ndarray:
        """(rows, categories)"""
        columns = zip(self.levels, houses.categories.T, strict=True)
        return stack_columns([levels(column) for levels, column in columns], len(houses), np.int64)


def stack_columns(columns: list[np.ndarray], rows: int, dtype: type = np.float32) -> np.ndarray:
    """(rows, columns), even when there are no columns."""
    return np.ascontiguousarray(np.array(columns, dtype=dtype).reshape(len(columns), rows).T)


def _along_curves(curves: list[Curve], values: np.ndarray) -> np.ndarray:
    """Each column of `values` mapped by its curve."""
    pairs = zip(curves, values.T, strict=True)
    mapped = stack_columns([np.interp(x, c.inputs, c.outputs) for c, x in pairs], len(values))
    mapped[np.isnan(values)] = 0
    return mapped


def _soft_clip(scores: np.ndarray) -> np.ndarray:
    return scores / np.sqrt(1 + (scores / 3) ** 2)

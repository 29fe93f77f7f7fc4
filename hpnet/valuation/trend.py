"""The trend of a kriging model: a smooth function of a house's attributes and place."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from hpnet.features.similarity import Description
from hpnet.features.training_sales import TrainingSales

_KNOTS = (-1.5, -0.5, 0.5, 1.5)
_LEVELS = 100
_LANDMARKS = 600
_ADDITIVE_PENALTY = 40.0
_LANDMARK_PENALTY = 0.6
_ROWS_AT_ONCE = 4000
_ROWS_IN_CACHE = 128
"""Few enough rows that the kernel's temporary arrays stay in the CPU's cache."""


@dataclass
class Trend:
    """A curve for each number, an effect for each level, and a low-rank Gaussian process.

    The process is a sum of kernels around a sample of the sales, the landmarks. It supplies the
    interactions, and the differences between areas that are wider than a search for comparables.
    """

    levels: list[int]
    """For each category, how many of its commonest levels have an effect."""
    scales: np.ndarray
    """How much each attribute, then east, north and the date, counts in the kernel."""
    landmarks: np.ndarray
    coefficients: np.ndarray
    intercept: float = 0.0

    @classmethod
    def around(
        cls, sales: Description, levels: list[int], slopes: np.ndarray, seed: int
    ) -> "Trend":
        """An unfitted trend, whose kernel weighs the attributes by their hedonic `slopes`."""
        scales = np.append(0.7 * np.sqrt(abs(slopes) / (abs(slopes).sum() or 1)), [0.7, 0.7, 0.2])
        points = np.unique(sales.numbers[:, : len(scales)] * scales, axis=0)
        landmarks = np.random.default_rng(seed).permutation(points)[:_LANDMARKS]
        return cls([min(each - 1, _LEVELS) for each in levels], scales, landmarks, np.zeros(0))

    def fitted(self, past: TrainingSales, sales: Description, weights: csr_array) -> "Trend":
        """The trend that, with its residuals kriged by `weights`, best predicts each sale.

        This is ridge regression on each sale's difference from its weighted comparables.

        Args:
            past: The sales, each of which counts as much as its price is credible.
            sales: Their description.
            weights: (sales, sales): the kriging weights of each one's comparables.
        """
        values = past.values(past.sales)
        intercept, kernel = float(values.mean()), self._kernel(self.landmarks)
        additive = sales.numbers.shape[1] * (1 + len(_KNOTS)) + sum(self.levels)
        gram = block_diag(_ADDITIVE_PENALTY * np.eye(additive), _LANDMARK_PENALTY * kernel)
        # The first column is a constant, which is all but free.
        gram = block_diag(0.0, gram) + 1e-6 * np.eye(len(gram) + 1)
        moments, targets = np.zeros(len(gram)), values - intercept - weights @ (values - intercept)
        # Neighbours share their comparables, so a piece of the map needs few sales from outside it.
        order = KDTree(sales.where, leafsize=256, balanced_tree=False).indices
        for rows in _pieces(order, _ROWS_AT_ONCE):
            used = np.union1d(rows, weights[rows].indices)
            basis = np.vstack([self._basis(sales, each) for each in _pieces(used)])
            differences = basis[np.searchsorted(used, rows)] - weights[rows][:, used] @ basis
            differences *= past.credibility[rows, None]
            gram += differences.T @ differences
            moments += differences.T @ (past.credibility * targets)[rows]
        return replace(self, coefficients=np.linalg.solve(gram, moments), intercept=intercept)

    def __call__(self, houses: Description) -> np.ndarray:
        pieces = _pieces(np.arange(len(houses.numbers)))
        values = [self._basis(houses, rows) @ self.coefficients for rows in pieces]
        return self.intercept + np.concatenate(values)

    def category_effects(self, houses: Description) -> np.ndarray:
        """(houses, categories): the effect of each house's levels."""
        start, effects = 1 + houses.numbers.shape[1] * (1 + len(_KNOTS)), houses.codes * 0.0
        for at, count in enumerate(self.levels):
            known = np.pad(self.coefficients[start : start + count], 1)
            effects[:, at], start = known.take(houses.codes[:, at], mode="clip"), start + count
        return effects

    def _basis(self, houses: Description, rows: np.ndarray) -> np.ndarray:
        numbers = houses.numbers[rows]
        blocks = [np.ones(len(rows)), numbers]
        blocks += [np.maximum(numbers - knot, 0) / 2 for knot in _KNOTS]
        for codes, count in zip(houses.codes[rows].T, self.levels, strict=True):
            blocks.append(codes[:, None] == np.arange(1, count + 1))
        points = numbers[:, : len(self.scales)] * self.scales
        return np.column_stack([*blocks, self._kernel(points)])

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        """A Matérn kernel over everything, plus an exponential one over the place alone."""
        unlike = 1.2 * cdist(points, self.landmarks)
        apart = cdist(points[:, -3:-1], self.landmarks[:, -3:-1])
        return (1 + unlike) * np.exp(-unlike) + 0.3 * np.exp(-3 * apart)


def _pieces(rows: np.ndarray, size: int = _ROWS_IN_CACHE) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // size + 1)

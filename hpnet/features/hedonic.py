"""A quick additive model of log price: attributes + categories + neighbourhood + market level.

It values nothing. It gives the market index, shows which attributes matter when looking for
comparables, and exposes gross recording errors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from hpnet.data.houses import Houses
from hpnet.features.encoding import Encoding
from hpnet.features.market_index import MarketIndex
from hpnet.tables.dates import DAYS_IN_MONTH

_ROUNDS = 5
_NEIGHBOURS = 10
_SHRINKAGE = 8.0


@dataclass
class Hedonic:
    index: MarketIndex
    slopes: np.ndarray
    """For each of the encoding's attributes, the effect of one standard deviation."""
    category_effects: list[np.ndarray]
    residuals: np.ndarray
    """Each sale's log price less the model's value of it."""
    neighbours: np.ndarray
    """(located sales, 10): the nearest others, or nothing in a market with too few."""


def fit_hedonic(sales: Houses, encoding: Encoding, heard: np.ndarray | None = None) -> Hedonic:
    """Backfit the four parts in turn, limiting the pull of outliers.

    Args:
        sales: Priced sales.
        encoding: The training rows' encoding.
        heard: A mask of the sales whose prices shape the model. The others only get residuals.
    """
    attributes, codes = encoding.attributes(sales), encoding.codes(sales)
    attributes[:, [_follows_calendar(column, sales.day) for column in attributes.T]] = 0
    codes[:, [_follows_calendar(column, sales.day) for column in codes.T]] = 0
    attributes -= attributes.mean(axis=0)
    gram = attributes.T @ attributes + (10 + 1e-4 * len(sales)) * np.eye(attributes.shape[1])
    neighbours = _neighbours(sales)
    log_price = np.log(sales.price) - np.median(np.log(sales.price))
    parts = np.zeros((3 + codes.shape[1], len(sales)), dtype=np.float32)
    residuals = log_price.copy()
    effects = [np.zeros(len(levels)) for levels in encoding.levels]

    def without(part: int) -> np.ndarray:
        return residuals.clip(-limit, limit) * (1 if heard is None else heard) + parts[part]

    def update(part: int, fitted: np.ndarray) -> None:
        residuals[:] += parts[part] - fitted
        parts[part] = fitted

    for _ in range(_ROUNDS):
        limit = 3 * robust_deviation(residuals)
        # Time goes first, so that it keeps what attributes such as age could also explain.
        index = MarketIndex.through(sales.day, without(0))
        update(0, np.where(sales.dated, index(sales.day), 0))
        slopes = np.linalg.solve(gram, attributes.T @ without(1).astype(np.float32))
        update(1, attributes @ slopes.astype(np.float32))
        for at, column in enumerate(codes.T):
            counts = np.bincount(column, minlength=len(effects[at]))
            effects[at] = np.bincount(column, without(3 + at), len(counts)) / (counts + _SHRINKAGE)
            update(3 + at, effects[at][column])
        if neighbours.size:
            local = np.zeros(len(sales))
            local[sales.located] = without(2)[sales.located][neighbours].mean(axis=1)
            update(2, local)
    residuals -= np.median(residuals)
    return Hedonic(index, slopes * attributes.std(axis=0), effects, residuals, neighbours)


def robust_deviation(values: np.ndarray) -> float:
    return float(1.4826 * np.median(abs(values - np.median(values)))) or float(values.std()) or 1e-6


def spread_out(points: np.ndarray) -> np.ndarray:
    """Points moved by a hair, since a k-d tree cannot divide sales at one coordinate."""
    return points + np.random.RandomState(0).uniform(-1e-6, 1e-6, points.shape)


def _neighbours(sales: Houses) -> np.ndarray:
    if sales.located.sum() <= 2 * _NEIGHBOURS:
        return np.zeros((0, 0), dtype=int)
    points = spread_out(sales.place[sales.located])
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    # In the tree's own order, successive searches reuse the same memory.
    found = np.empty((len(points), _NEIGHBOURS), dtype=np.int32)
    found[tree.indices] = tree.query(points[tree.indices], _NEIGHBOURS + 1, workers=-1)[1][:, 1:]
    return found


def _follows_calendar(column: np.ndarray, days: np.ndarray) -> bool:
    """Whether a column, such as the year of sale, would take the market's movement for its own."""
    dated = np.flatnonzero(~np.isnan(days))
    dated = dated[:: len(dated) // 20_000 + 1]
    if len(dated) < 2 or np.ptp(column[dated]) == 0:
        return False
    months = ((days[dated] - days[dated].min()) // DAYS_IN_MONTH).astype(int)
    counts = np.bincount(months)
    means = np.bincount(months, column[dated]) / counts.clip(1)
    spare = len(dated) - np.count_nonzero(counts)
    return bool(((column[dated] - means[months]) ** 2).sum() < 0.2 * spare * column[dated].var())

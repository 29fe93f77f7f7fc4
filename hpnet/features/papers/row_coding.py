"""Sales as the rows that a GAN learns, and its rows as valid sales."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from hpnet.data.houses import Houses, sale_keys
from hpnet.features.encoding import Levels
from hpnet.features.training_sales import TrainingSales

_MOST_LEVELS = 128


def measures(past: TrainingSales, sales: Houses) -> np.ndarray:
    """(rows, numbers + 4): the numbers, east, north, the day and the value."""
    return np.column_stack([sales.numbers, sales.place, sales.day, past.values(sales)])


@dataclass
class RowCoding:
    """A row is a normal score for each measure that varies, then each category as one-hot.

    A score decodes to the real value of the same rank, so whole numbers, steps and ranges hold
    without a rule for each. Missing values rank last.
    """

    past: TrainingSales

    def __post_init__(self) -> None:
        self._measures = measures(self.past, self.past.sales)
        self._sorted = np.sort(self._measures, axis=0)
        self._varying = np.array([len(np.unique(column)) > 1 for column in self._sorted.T])
        self._varying[-1] = True
        self._codes = [
            np.unique(Levels.fit(column, _MOST_LEVELS, 1)(column), return_inverse=True)[1]
            for column in self.past.sales.categories.T
        ]
        self.numbers = int(self._varying.sum())
        self.levels = [int(codes.max()) + 1 for codes in self._codes]

    def encode(self, random: np.random.Generator, most: int) -> np.ndarray:
        """Up to `most` sales. Ties are broken at random, which makes every score truly normal."""
        count = len(self._measures)
        rows = random.choice(count, most, replace=False) if count > most else np.arange(count)
        columns = self._measures[rows][:, self._varying].T
        ranks = [np.lexsort((random.random(len(column)), column)).argsort() for column in columns]
        scores = ndtri((np.transpose(ranks) + 0.5) / len(rows))
        blocks = [np.eye(codes.max() + 1)[codes[rows]] for codes in self._codes]
        return np.hstack([scores, *blocks]).astype(np.float32)

    def decode(self, rows: np.ndarray, random: np.random.Generator) -> Houses:
        count, real = len(rows), len(self._sorted)
        scores, *blocks = np.split(rows, np.cumsum([self.numbers, *self.levels])[:-1], axis=1)
        ranks = np.zeros((count, len(self._varying)), dtype=int)
        ranks[:, self._varying] = np.minimum(ndtr(scores) * real, real - 1)
        numbers, place, dated = np.split(np.take_along_axis(self._sorted, ranks, 0), [-4, -2], 1)
        place[np.isnan(place).any(axis=1)] = np.nan
        day, value = dated.T
        categories = np.empty((count, len(blocks)), dtype=object)
        for column, block in enumerate(blocks):
            categories[:, column] = self._labels(column, block.argmax(axis=1), random)
        known = self.past.sales.price
        price = np.exp(value + self.past.index(day)).clip(known.min(), known.max())
        unnamed = np.full(count, "", dtype=object)
        keys = sale_keys(np.column_stack([numbers, place]), categories, day, unnamed)
        return Houses(numbers, categories, place, day, price, unnamed, np.full(count, -1), keys)

    def _labels(self, column: int, drawn: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The label of a real sale with each code, since the rarest labels share one."""
        codes = self._codes[column]
        counts = np.bincount(codes)
        positions = (np.cumsum(counts) - counts)[drawn] + random.integers(counts[drawn])
        return self.past.sales.categories[codes.argsort(kind="stable")[positions], column]

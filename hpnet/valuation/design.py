"""Houses as the matrix that a scikit-learn regressor takes."""

import itertools
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hpnet.features.comparables import Search
from hpnet.features.dataset import Dataset
from hpnet.features.encoding import Curve, Encoding
from hpnet.features.similarity import Similarity
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.valuation.kriging import Kriging

_ONE_HOT_LEVELS = 100
_EXPANDED_COLUMNS = 10
_CONTINUOUS_VALUES = 12
_NEAREST, _ALIKE = 24, 10
_CLUSTERS = 8


@dataclass(kw_only=True)
class DesignOptions:
    """How a baseline's inputs are preprocessed."""

    scaling: Literal["ranks", "standard"] = "ranks"
    """ranks tames skew and outliers; standard keeps each column's shape, as the papers do."""
    impute: Literal["middle", "kmeans"] = "middle"
    """What stands for a missing number: the column's middle, or that of the house's cluster."""
    polynomial: int = 1
    """The degree to which the ten most telling continuous columns are expanded."""
    neighbours: bool = False
    """Add columns on how the comparable sales sold."""
    kriging: bool | None = None
    """Start from a kriging estimate, and learn only what it misses."""


@dataclass
class Neighbourhood:
    """What the comparables sold for, as such and beyond what their attributes explain."""

    similarity: Similarity
    slopes: np.ndarray

    def columns(self, query: Query) -> np.ndarray:
        search = Search.of(query.past, self.similarity)
        own, past = self.similarity.describe(query.houses), search.sales
        found, gate = search.find(query, own, _NEAREST, _ALIKE)
        values = query.past.values(query.past.sales)
        linear, past_linear = (
            (each.numbers[:, : len(self.slopes)] * self.slopes).sum(1) for each in (own, past)
        )
        distance = np.linalg.norm(past.where[found] - own.where[:, None], axis=2)
        unlike = np.linalg.norm(past.what[found] - own.what[:, None], axis=2)
        slots = np.arange(found.shape[1])
        weightings = [slots < 1, slots < 4, slots < 10, slots < _NEAREST, slots >= _NEAREST]
        weightings += [1 / (0.1 + distance) ** 2, 1 / (0.1 + 0.3 * distance + unlike) ** 3]
        sold, adjusted = values[found], (values - past_linear)[found] + linear[:, None]
        columns = [linear]
        for weighting in weightings:
            weights = weighting * gate + 1e-12
            means = [
                np.average(each, axis=1, weights=weights) for each in (sold, adjusted, distance)
            ]
            columns += [*means, means[1] - linear]
        return np.column_stack(columns)


@dataclass
class Design:
    """A baseline's fitted preprocessing."""

    encoding: Encoding
    clusters: np.ndarray | None
    """The K-means centres from which missing numbers are filled."""
    products: list[list[int]]
    """The columns that are multiplied to make each polynomial term."""
    neighbourhood: Neighbourhood | None
    kriging: Kriging | None = None

    @classmethod
    def fit(cls, dataset: Dataset, options: DesignOptions, seed: int) -> "Design":
        """Learn the preprocessing that `options` asks for from the training rows."""
        sales, hedonic, encoding = dataset.train.sales, dataset.hedonic, dataset.encoding
        if options.scaling == "standard":
            encoding = Encoding(
                list(map(_standard, sales.numbers.T)),
                encoding.flagged,
                encoding.levels,
                encoding.setting,
            )
        count = len(encoding.curves)
        clusters = None
        if options.impute == "kmeans" and count:
            from sklearn.cluster import KMeans

            scaled = np.unique(encoding.attributes(sales)[:, :count], axis=0)
            clusters = (
                KMeans(min(_CLUSTERS, len(scaled)), random_state=0).fit(scaled).cluster_centers_
            )
        ranked = np.argsort(-abs(hedonic.slopes[:count]), kind="stable").tolist()
        continuous = [
            at for at in ranked if len(dataset.encoding.curves[at].inputs) > _CONTINUOUS_VALUES
        ]
        place = [count + len(encoding.flagged) + axis for axis in (0, 1) if sales.located.any()]
        products = [
            list(columns)
            for degree in range(2, options.polynomial + 1)
            for columns in itertools.combinations_with_replacement(
                (place + continuous)[:_EXPANDED_COLUMNS], degree
            )
        ]
        neighbourhood = None
        if options.neighbours:
            neighbourhood = Neighbourhood(dataset.similarity, hedonic.slopes)
        kriging = Kriging.fit(dataset, seed) if options.kriging else None
        return cls(encoding, clusters, products, neighbourhood, kriging)

    def refitted(self, past: TrainingSales) -> "Design":
        """The design for a regressor that will learn from these sales."""
        return replace(self, kriging=self.kriging and self.kriging.refitted(past))

    def inputs(self, query: Query) -> tuple[np.ndarray, np.ndarray | float]:
        """The regressor's matrix, and the log values to which its output is added."""
        encoding, houses = self.encoding, query.houses
        numbers = np.column_stack([encoding.attributes(houses), encoding.place_and_time(houses)])
        if self.clusters is not None:
            _fill_from_clusters(
                numbers[:, : len(encoding.curves)], np.isnan(houses.numbers), self.clusters
            )
        blocks = [numbers, *(numbers[:, columns].prod(axis=1) for columns in self.products)]
        # Kriging gives each category as one column of effects, in place of its one-hot columns.
        start, columns = (
            self.kriging.predict(query) if self.kriging else (0.0, self._one_hot(query))
        )
        blocks += [columns, houses.words]
        if self.neighbourhood:
            blocks.append(self.neighbourhood.columns(query))
        return np.column_stack(blocks).astype(np.float32), start

    def _one_hot(self, query: Query) -> np.ndarray:
        codes, blocks = self.encoding.codes(query.houses), [np.zeros((len(query.asked), 0), bool)]
        for levels, column in zip(self.encoding.levels, codes.T, strict=True):
            # The commonest level, code 1, is the one that the others are measured against.
            blocks.append(column[:, None] == np.arange(2, min(len(levels), _ONE_HOT_LEVELS + 1)))
        return np.hstack(blocks)


def _standard(values: np.ndarray) -> Curve:
    known = values[~np.isnan(values)]
    if len(np.unique(known)) < 2:
        return Curve(np.zeros(1), np.zeros(1))
    ends = np.array([known.min(), known.max()])
    return Curve(ends, (ends - known.mean()) / known.std())


def _fill_from_clusters(numbers: np.ndarray, missing: np.ndarray, centres: np.ndarray) -> None:
    """Give each gap the value of the cluster that is nearest by the house's known columns."""
    rows = np.flatnonzero(missing.any(axis=1))
    distances = [((numbers[rows] - centre) ** 2 * ~missing[rows]).sum(axis=1) for centre in centres]
    numbers[rows] = np.where(missing[rows], centres[np.argmin(distances, axis=0)], numbers[rows])

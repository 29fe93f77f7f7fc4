"""How a house differs from the sales that a model knows: for its range, and for its warning."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.features.dataset import Dataset
from hpnet.features.encoding import Encoding
from hpnet.features.hedonic import spread_out
from hpnet.features.market_index import MarketIndex
from hpnet.features.training_sales import TrainingSales
from hpnet.tables.dates import DAYS_IN_MONTH, DAYS_IN_YEAR

_NEIGHBOUR = 5
_KEY_EFFECT = 0.03
"""A column that moves log price by this much is worth a warning."""
_USUALLY_MISSING = 0.05
_LEAST_YEARLY_DRIFT = 0.05


@dataclass
class Novelty:
    signs: np.ndarray
    """(rows, 2): how thin the local market is, and how unusual the attributes are."""
    doubt: np.ndarray
    """Variance of log price that held-out sales do not show, since they lack these faults."""
    warnings: dict[str, np.ndarray]
    """For each reason, the rows that it applies to."""


@dataclass
class Familiarity:
    past: TrainingSales
    encoding: Encoding
    number_effects: np.ndarray
    category_effects: np.ndarray

    @classmethod
    def fit(cls, dataset: Dataset, past: TrainingSales) -> "Familiarity":
        codes = dataset.encoding.codes(dataset.train.sales).T
        effects = zip(dataset.hedonic.category_effects, codes, strict=True)
        return cls(
            past,
            dataset.encoding,
            abs(dataset.hedonic.slopes[: len(dataset.encoding.curves)]),
            np.array([effect[column].std() for effect, column in effects]),
        )

    def assess(self, houses: Houses, schema: Schema) -> Novelty:
        found = Novelty(np.zeros((len(houses), 2)), np.zeros(len(houses)), {})

        def note(
            reason: str, rows: np.ndarray, deviation: np.ndarray | float, warn: bool = True
        ) -> None:
            if rows.any():
                found.doubt += np.where(rows, deviation, 0.0) ** 2
                if warn:
                    found.warnings[reason] = rows

        if self._tree is not None:
            distance = self._distance(np.nan_to_num(houses.place))
            usual, furthest = self._usual_distances
            found.signs[:, 0] = (
                np.log(0.3 + np.minimum(distance, furthest) / usual) * houses.located
            )
            note("no coordinates", ~houses.located, 0.5 * self._price_spread)
            note(
                "outside the area of the sales",
                houses.located & (distance > furthest),
                0.7 * self._price_spread,
            )
        shares = self.number_effects / (self.number_effects.sum() or 1)
        found.signs[:, 1] = np.sqrt(
            (self.encoding.attributes(houses)[:, : len(shares)] ** 2 * shares).sum(1)
        )
        for at, name in enumerate(schema.names("number")):
            values, effect = houses.numbers[:, at], self.number_effects[at]
            low, high, margin, usually_given = self._bounds[at]
            key = effect >= min(_KEY_EFFECT, self.number_effects.max())
            note(f"{name} is missing", np.isnan(values) & bool(usually_given), 1.5 * effect, key)
            excess = np.fmax(values - high, low - values) / margin
            note(
                f"{name} is beyond that of the sales",
                excess > 0.25,
                effect * (1 + 2 * np.log1p(excess.clip(0, 50))),
                key,
            )
        for at, name in enumerate(schema.names("category")):
            if (seen := self._labels[at]) is not None:
                unseen = np.array([label not in seen for label in houses.categories[:, at]], bool)
                effect = self.category_effects[at]
                note(f"{name} is missing or new", unseen, effect, effect >= _KEY_EFFECT)
        if len((index := self.past.index).days):
            beyond = np.fmax(np.fmax(houses.day - index.last_day, index.days[0] - houses.day), 0)
            found.doubt += drift_variance(index, beyond / DAYS_IN_MONTH)
            note("dated over a year from the period of the sales", beyond > DAYS_IN_YEAR, 0.0)
        return found

    @cached_property
    def _tree(self) -> KDTree | None:
        place = self.past.sales.place[self.past.sales.located]
        return KDTree(spread_out(place), balanced_tree=False) if len(place) > _NEIGHBOUR else None

    def _distance(self, place: np.ndarray) -> np.ndarray:
        assert self._tree is not None
        workers = -1 if len(place) > 500 else 1
        return self._tree.query(place, [_NEIGHBOUR], eps=0.1, workers=workers)[0][:, 0]

    @cached_property
    def _usual_distances(self) -> tuple[float, float]:
        """How far the fifth nearest sale usually is, and how far it can be within the area."""
        place = self.past.sales.place[self.past.sales.located]
        usual, rare = np.quantile(self._distance(place[:: len(place) // 2000 + 1]), [0.5, 0.99])
        return max(usual, 0.05), max(3 * rare, 1.0)

    @cached_property
    def _price_spread(self) -> float:
        return float(self.past.values(self.past.sales).std())

    @cached_property
    def _bounds(self) -> list[tuple[float, float, float, bool]]:
        """For each number: its range without the rarest values, its spread, and if it is usual."""
        bounds = []
        for column in self.past.sales.numbers.T:
            known = column[~np.isnan(column)]
            low, high = np.quantile(known, [0.0002, 0.9998]) if len(known) else (np.nan, np.nan)
            margin = known.clip(low, high).std() if len(known) else 0
            bounds.append(
                (low, high, margin or 1.0, len(known) > (1 - _USUALLY_MISSING) * len(column))
            )
        return bounds

    @cached_property
    def _labels(self) -> list[set[str] | None]:
        """Each category's labels, or None where new ones are ordinary."""
        labels = [set(column) for column in self.past.sales.categories.T]
        return [seen if len(seen) < 0.1 * len(self.past.sales) else None for seen in labels]


def drift_variance(index: MarketIndex, months: np.ndarray) -> np.ndarray:
    """How far the market may have moved in so many months, judged by how it has moved before."""
    steps = np.diff(index.levels)
    if not len(steps):
        return 0 * months
    lag = min(12, len(steps))
    usual_pace = np.sqrt(np.mean((index.levels[lag:] - index.levels[:-lag]) ** 2)) / lag
    # A market in a boom or a slump may go on, or turn, faster than it usually moves.
    pace = max(usual_pace, abs(steps[-6:].mean()), _LEAST_YEARLY_DRIFT / 12)
    return np.mean(steps**2) * months + (pace * months) ** 2

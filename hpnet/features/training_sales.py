"""The sales that a model learns from and cites, and a request to value houses from them."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from hpnet.data.houses import Houses
from hpnet.features.addresses import Gazetteer
from hpnet.features.market_index import MarketIndex
from hpnet.features.text import TextEncoder

Derived = TypeVar("Derived")


@dataclass
class TrainingSales:
    """Sales to learn from, with the market index that was fitted to them."""

    sales: Houses
    index: MarketIndex
    credibility: np.ndarray
    """From 0 to 1: how much each sale may count as a comparable."""
    adjusted: np.ndarray
    """Each log price, less what the hedonic model puts down to attributes and place."""
    built: int
    """The position of the year of building among the numbers, or -1."""
    timing: list[int]
    """The positions of numbers, such as a month of sale, that tell one sale from another."""
    text: TextEncoder | None = None
    """Turns texts into `Houses.words`, as it did for these sales."""

    def __getitem__(self, rows: Any) -> "TrainingSales":
        return replace(
            self,
            sales=self.sales[rows],
            credibility=self.credibility[rows],
            adjusted=self.adjusted[rows],
        )

    def prepared(self, houses: Houses) -> Houses:
        """The houses as a model reads them: in the sales' period, placed, and with words."""
        houses = replace(self.with_words(houses), day=self.index.within(houses.day))
        if houses.address.size and not houses.located.all() and self.sales.located.any():
            houses.place = self.gazetteer.places(houses)
        return replace(houses, words=self.text.completed(houses)) if self.text else houses

    def with_words(self, houses: Houses) -> Houses:
        """The houses with their texts encoded, unless they already are."""
        if not self.text or houses.words.shape[1]:
            return houses
        return replace(houses, words=self.text.encode(houses))

    def values(self, sales: Houses) -> np.ndarray:
        """What models learn: log price with the market's level taken out."""
        return np.log(sales.price) - self.level_at_sale(sales)

    def level_at_sale(self, sales: Houses) -> np.ndarray:
        """The market's level when each sale was made, or the mean level for one with no date."""
        return np.where(sales.dated, self.index(sales.day), self._mean_level)

    def sample(self, rows: int) -> Houses:
        """At most this many of the sales, the same ones every time."""
        return self.sales[np.sort(np.random.default_rng(0).permutation(len(self.sales))[:rows])]

    def query(self, houses: Houses, device: str = "cpu") -> "Query":
        """A request to value `houses` from these sales."""
        return Query(self, houses, device)

    def query_itself(self) -> "Query":
        """A request to value each of these sales from the others, as in training."""
        return Query(self, self.sales, itself=True)

    def derived(self, owner: object, build: Callable[[], Derived]) -> Derived:
        """What `owner` builds from these sales, such as a search tree, built only once."""
        if id(owner) not in self._derived:
            self._derived[id(owner)] = owner, build()  # Holding the owner keeps its id in use.
        return self._derived[id(owner)][1]

    @cached_property
    def gazetteer(self) -> Gazetteer:
        return Gazetteer(self.sales)

    @cached_property
    def _derived(self) -> dict[int, tuple[object, Any]]:
        return {}

    @cached_property
    def _mean_level(self) -> float:
        dated = self.sales.day[self.sales.dated]
        return float(self.index(dated).mean()) if len(dated) else 0.0

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass
class Query:
    """What a predictor is asked. It holds no sales of its own, and is lent these."""

    past: TrainingSales
    asked: Houses
    """The houses as they were given. One without a date is valued on the model's."""
    device: str = "cpu"
    known_on: float = np.inf
    """No sale after this day is cited."""
    own_sales: bool = True
    """Whether a home's other sales may be cited."""
    itself: bool = False
    """Whether the houses are the past sales, row for row."""
    shown: np.ndarray | None = None
    """Numbers for the model to read in place of the houses' own."""
    rejected: np.ndarray | None = None
    """The positions of past sales that the user will not have cited."""
    unaided: bool = False
    """Whether a model that cites comparables is to give its value before any comparison."""

    def __post_init__(self) -> None:
        self.asked = self.past.with_words(self.asked)

    @cached_property
    def houses(self) -> Houses:
        """The houses as the model reads them."""
        shown = self.asked if self.shown is None else replace(self.asked, numbers=self.shown)
        return self.past.prepared(shown)

    @cached_property
    def days(self) -> np.ndarray:
        """The valuation dates. A past sale with no date has none."""
        days = self.asked.day
        return days if self.itself else np.where(np.isnan(days), self.past.index.last_day, days)

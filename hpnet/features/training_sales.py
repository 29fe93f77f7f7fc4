"""The sales that a model learns from and cites, and a request to value houses from them."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from hpnet.data.houses import Houses
from hpnet.features.market_index import MarketIndex

Derived = TypeVar("Derived")


@dataclass
class TrainingSales:
    """Sales to learn from, with the market index that was fitted to them."""

    sales: Houses
    index: MarketIndex

    def prepared(self, houses: Houses) -> Houses:
        """The houses as a model reads them: dated within the period of the sales."""
        return replace(houses, day=self.index.within(houses.day))

    def values(self, sales: Houses) -> np.ndarray:
        """What models learn: log price with the market's level taken out."""
        return np.log(sales.price) - self.index(sales.day)

    def derived(self, owner: object, build: Callable[[], Derived]) -> Derived:
        """What `owner` builds from these sales, such as a search tree, built only once."""
        if id(owner) not in self._derived:
            self._derived[id(owner)] = owner, build()  # Holding the owner keeps its id in use.
        return self._derived[id(owner)][1]

    @cached_property
    def _derived(self) -> dict[int, tuple[object, Any]]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def query(self, houses: Houses, device: str = "cpu") -> "Query":
        """A request to value `houses` from these sales."""
        return Query(self, houses, device)

    def query_itself(self) -> "Query":
        """A request to value each of these sales from the others, as in training."""
        return Query(self, self.sales)


@dataclass
class Query:
    """What a predictor is asked. It holds no sales of its own, and is lent these."""

    past: TrainingSales
    asked: Houses
    device: str = "cpu"

    @cached_property
    def houses(self) -> Houses:
        return self.past.prepared(self.asked)

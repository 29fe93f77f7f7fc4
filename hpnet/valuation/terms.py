"""What a valuation is asked for."""

import datetime
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np

from hpnet.data.houses import Houses
from hpnet.errors import HpnetError, require
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.tables.dates import to_day


@dataclass(frozen=True)
class Terms:
    """The parameters of `Valuer.predict`, which documents them."""

    coverage: float = 0.9
    as_of: str | datetime.date | None = None
    forecast: bool | None = None
    device: str = "cpu"
    own_sales: bool = True

    def __post_init__(self) -> None:
        require(
            isinstance(self.coverage, Real) and 0 < self.coverage < 1,
            f"The coverage must lie between 0 and 1, such as 0.9 for 90%, not {self.coverage!r}.",
        )
        require(
            isinstance(self.own_sales, bool | np.bool_),
            f"own_sales must be true or false, not {self.own_sales!r}.",
        )

    @cached_property
    def day(self) -> float | None:
        """The as-of date, in days since 1970."""
        if self.as_of is None:
            return None
        try:
            return to_day(datetime.datetime.fromisoformat(str(self.as_of)).date())
        except ValueError as error:
            raise HpnetError(f"Write the as-of date as YYYY-MM-DD, not {self.as_of!r}.") from error

    def query(self, past: TrainingSales, houses: Houses) -> Query:
        """The request to value `houses` from `past` on these terms."""
        require(
            len(past.index.days) or not (self.as_of or self.forecast),
            "This model's sales had no dates, so it cannot value as of a date or forecast.",
        )
        if self.day is None:
            return Query(past, houses, self.device, own_sales=self.own_sales)
        houses = replace(houses, day=np.full(len(houses), self.day))
        return Query(past, houses, self.device, self.day, self.own_sales)

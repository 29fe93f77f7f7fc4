"""What a valuation is asked for."""

import datetime
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.errors import HpnetError, require
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.tables.cells import as_label, as_labels
from hpnet.tables.dates import to_day
from hpnet.valuation.warnings import Reason

REJECTED = Reason("the user rejected some sales", "high")


@dataclass(frozen=True)
class Terms:
    """The parameters of `Valuer.predict`, which documents them."""

    coverage: float = 0.9
    as_of: str | datetime.date | None = None
    forecast: bool | None = None
    device: str = "cpu"
    own_sales: bool = True
    reject: Collection[str] = ()
    unaided: bool = False
    """For the evidence alone: the value before any comparison."""

    def __post_init__(self) -> None:
        require(
            isinstance(self.coverage, Real) and 0 < self.coverage < 1,
            f"The coverage must lie between 0 and 1, such as 0.9 for 90%, not {self.coverage!r}.",
        )
        require(
            isinstance(self.own_sales, bool | np.bool_),
            f"own_sales must be true or false, not {self.own_sales!r}.",
        )
        require(
            isinstance(self.forecast, bool | np.bool_ | None),
            f"forecast must be true or false, not {self.forecast!r}.",
        )
        require(
            not isinstance(self.reject, str) and isinstance(self.reject, Collection),
            f"reject must be a list of identifiers, such as [{self.reject!r}].",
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

    def query(self, past: TrainingSales, houses: Houses, schema: Schema) -> Query:
        """The request to value `houses` from `past` on these terms."""
        require(
            len(past.index.days) or not (self.as_of or self.forecast),
            "This model's sales had no dates, so it cannot value as of a date or forecast.",
        )
        if self.day is not None:
            houses = replace(houses, day=np.full(len(houses), self.day))
        known_on = np.inf if self.day is None else self.day
        query = Query(past, houses, self.device, known_on, self.own_sales, unaided=self.unaided)
        return replace(query, rejected=self.rejected(past, schema)) if len(self.reject) else query

    def rejected(self, past: TrainingSales, schema: Schema) -> np.ndarray:
        """The positions of the past sales that `reject` names."""
        names = past.derived(
            sale_names, lambda: pd.Index(as_labels(pd.Series(sale_names(past.sales, schema))))
        )
        wanted = {as_label(name): name for name in self.reject}
        positions = np.flatnonzero(names.isin(list(wanted)))
        for label, name in wanted.items():
            require(
                label in names[positions],
                f"reject names {name!r}, which is not among the model's sales. Give the "
                "identifier as the comparables show it.",
            )
        return positions


def sale_names(sales: Houses, schema: Schema) -> np.ndarray:
    """Each past sale's identifier or, without one, its row in the training file."""
    return np.where(sales.identifier == "", "row " + schema.row_labels(sales.row), sales.identifier)

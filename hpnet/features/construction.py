"""What a property fetched before its home stood, where the sales record such deals."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.features.training_sales import TrainingSales
from hpnet.tables.dates import DAYS_IN_YEAR

FINISHED_AGE = 1.5
"""Years from the start of the year of building, which is often the permit's, to a sure finish."""
LAND_DISCOUNT = np.log(1.5)
"""A sale at least this far below the finished home's value may have been of the land."""
_AGES = np.array([-0.25, 0.125, 0.375, 0.625, 0.875, 1.25, FINISHED_AGE])
_NEAREST = 7


@dataclass
class Construction:
    """How prices differed from the finished home's value, in logs, at each of `_AGES`.

    Registers change how they record new homes, so each year of building has its own shifts.
    """

    years: np.ndarray = field(default_factory=lambda: np.zeros(1))
    shifts: np.ndarray = field(default_factory=lambda: np.zeros((1, len(_AGES))))
    """(years, ages)"""
    variance: np.ndarray = field(default_factory=lambda: np.zeros(len(_AGES)))

    @classmethod
    def fit(cls, sales: Houses, built: int, residuals: np.ndarray) -> "Construction":
        """Learn from the sales of new homes, given every sale's residual in the hedonic model."""
        new = age_at_sale(sales, built) < FINISHED_AGE
        if new.sum() < _NEAREST:
            return cls()
        ages, own = age_at_sale(sales, built)[new].clip(_AGES[0]), residuals[new]
        year = np.floor(sales.numbers[new, built])
        years = np.unique(year)
        grid = np.stack(np.meshgrid(years, _AGES, indexing="ij"), axis=2)
        near = own[KDTree(np.column_stack([year, ages])).query(grid, _NEAREST)[1]]
        # Where finished homes also sold at this stage, the home is taken for finished.
        land = (np.quantile(near, 0.8, axis=2) < -LAND_DISCOUNT) & (_AGES < FINISHED_AGE)
        shifts = np.median(near, axis=2) * land
        _continue_unfinished(shifts, years[:, None] + _AGES <= (year + ages).max() + 0.125)
        fitted = cls(years, shifts)
        excess = (own - fitted.shift(year, ages)) ** 2 - residuals.var()
        stage = abs(ages[:, None] - _AGES[:-1]).argmin(axis=1)
        counts = np.bincount(stage, minlength=len(_AGES))
        fitted.variance = (np.bincount(stage, excess, len(_AGES)) / (counts + _NEAREST)).clip(0)
        return fitted

    def __call__(self, houses: Houses, past: TrainingSales) -> tuple[np.ndarray, np.ndarray]:
        """Each house's shift in log value, and the variance that it adds to the range."""
        shift, variance = np.zeros((2, len(houses)))
        ages = age_at_sale(houses, past.built)
        if (new := ages < FINISHED_AGE).any():
            shift[new] = self.shift(houses.numbers[new, past.built], ages[new])
            variance[new] = np.interp(ages[new], _AGES, self.variance)
        return shift, variance

    def shift(self, years: np.ndarray, ages: np.ndarray) -> np.ndarray:
        by_age = np.array([np.interp(years, self.years, shifts) for shifts in self.shifts.T])
        weights = np.array([np.interp(ages, _AGES, unit) for unit in np.eye(len(_AGES))])
        return (by_age * weights).sum(axis=0)


def _continue_unfinished(shifts: np.ndarray, seen: np.ndarray) -> None:
    """Fill in the stages that the newest homes have not yet reached."""
    for year in np.flatnonzero(~seen[:, -2]):
        last = max(seen[year].sum() - 1, 0)
        earlier = shifts[year - 1] if year else np.zeros(len(_AGES))
        # Their lots sell at a stage when earlier homes stood: the register now dates homes earlier.
        lasting = year and shifts[year, last] < 0 and not earlier[last]
        shifts[year, last + 1 : -1] = shifts[year, last] if lasting else earlier[last + 1 : -1]


def year_built_column(sales: Houses, schema: Schema) -> int:
    """The position of the year of building among the numbers, or -1 if there is none."""
    for at, name in enumerate(schema.names("number")):
        years = sales.numbers[:, at]
        if suggests(name, "built") and np.mean((years > 1500) & (years < 2200)) > 0.5:
            return at
    return -1


def age_at_sale(houses: Houses, built: int) -> np.ndarray:
    """Years from the start of each house's year of building to its date. NaN where unknown."""
    if built < 0:
        return np.full(len(houses), np.nan)
    return _year(houses.day) - houses.numbers[:, built]


def _year(days: np.ndarray | float) -> np.ndarray | float:
    return 1970 + (days + 0.6) / DAYS_IN_YEAR  # Leap days leave 1 January up to half a day short.

"""Adjusting comparable sales to a house, and how much weight the model really gives them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.features.construction import Construction
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.valuation.increasing import RisingCurve
from hpnet.valuation.novelty import Familiarity
from hpnet.valuation.predictor import Evidence, Prediction
from hpnet.valuation.rates import LEAST_SLOPE, Rates

_SAMPLE_ROWS = 6000
_RELIANCE_ROWS = 600
_MOST_BEND = 0.75
"""A rate is bent by at most this share for one pair of homes, so it keeps its sign."""
_WILD = 0.5
_LEAST_RELIANCE = 0.05
_PLACES = ("place", "postcode", "address", "town", "district", "named after people")


class Citations(NamedTuple):
    """Houses, the sales that they cite and the weights, by falling weight within each house."""

    house: np.ndarray
    sale: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence | None, sales: int) -> "Citations":
        evidence = evidence or Evidence(*np.zeros((2, 0, 0), dtype=int))
        house, slot = np.nonzero((evidence.sale >= 0) & (evidence.weight > 0))
        # Two searches, or the members of an average, may cite the same sale.
        pairs, which = np.unique(house * sales + evidence.sale[house, slot], return_inverse=True)
        weight = np.bincount(which, evidence.weight[house, slot], len(pairs))
        house, sale = np.divmod(pairs, sales)
        order = np.argsort(house - weight / 2, kind="stable")  # Far quicker than lexsort.
        return cls(house[order], sale[order], weight[order])


class _Study(NamedTuple):
    """What a sample of the past sales shows of the model."""

    rates: Rates
    """Fitted to its estimates."""
    own_rates: Rates
    """Fitted to its values before any comparison. What these miss is not additive."""
    kept: float
    """The share of what they miss that lasts into the estimates."""
    sample: Houses
    prediction: Prediction


@dataclass
class Adjuster:
    """Nothing is fitted until a comparable needs adjusting."""

    past: TrainingSales
    schema: Schema
    familiarity: Familiarity
    construction: Construction
    stand_in: int
    """The category that places a house with no coordinates, or -1."""
    curves: list[RisingCurve]
    """Those of the numbers that the valuer keeps rising."""
    values: Callable[[Query], Prediction]
    """The model's log values, before calibration and with the market's level taken out."""

    @cached_property
    def attributes(self) -> list[str]:
        """Those with an adjustment of their own. A street or a postcode is part of the location."""
        names = self.schema.names("number", "category")
        return [name for at, name in enumerate(names, 1) if at not in self._place_lines]

    def rounded(self, houses: Houses, unknown: np.ndarray) -> Houses:
        """The houses, with each filled-in number moved to the nearest that the sales had."""
        numbers = houses.numbers.copy()
        for at, scale in enumerate(self.familiarity.encoding.curves):
            rows = unknown[:, at] & ~np.isnan(numbers[:, at])
            middles = (scale.inputs[1:] + scale.inputs[:-1]) / 2
            numbers[rows, at] = scale.inputs[np.searchsorted(middles, numbers[rows, at])]
        return replace(houses, numbers=numbers)

    def assumed(self, houses: Houses) -> np.ndarray:
        """The numbers to which `gaps` adjusts, with the value that each blank counts as."""
        return np.where(np.isnan(houses.numbers), self._study.rates.blanks[:, 0], houses.numbers)

    def gaps(self, houses: Houses, unknown: np.ndarray, cited: Citations) -> np.ndarray:
        """(lines, citations): the log adjustments for location, `attributes` and any texts.

        Args:
            houses: As the model reads them, with their missing numbers filled in.
            unknown: (houses, numbers and categories): what the model had to assume.
            cited: Their comparables.
        """
        own, (theirs, which) = self._premiums(houses), self._premiums_of_sales(cited.sale)
        numbers = houses.numbers.shape[1]
        labels = slice(1 + numbers, 1 + unknown.shape[1])
        own[labels] *= ~unknown[:, numbers:].T  # An unknown label counts as a typical one.
        gaps = own.take(cited.house, axis=1) - theirs.take(which, axis=1)
        for at in np.flatnonzero(unknown[:, :numbers].any(axis=0)):
            guessed, sold = unknown[cited.house, at], self.past.sales.numbers[cited.sale, at]
            # Where neither is known, they are not known to differ.
            gaps[1 + at, guessed & np.isnan(sold)] = 0
            # A guess is no ground for marking down a sale that has none.
            gaps[1 + at, guessed & (sold == 0) & (gaps[1 + at] < 0)] = 0
        if self._place_lines:
            gaps[0] += gaps[self._place_lines].sum(axis=0)
            gaps = np.delete(gaps, self._place_lines, axis=0)
        # The model's rates vary with the kind of home, so each pair's follow its view of the two.
        lines, sizes = gaps[:-1], abs(gaps[:-1])
        sizes *= (gaps[-1] / (sizes.sum(axis=0) + 1e-12)).clip(-_MOST_BEND, _MOST_BEND)
        lines += sizes
        return lines

    def level_at_sale(self, sales: Houses) -> np.ndarray:
        """The market's log level at each sale, less the discount if the home did not yet stand."""
        return self.past.level_at_sale(sales) + self.construction(sales, self.past)[0]

    def weights(self, cited: Citations) -> np.ndarray:
        """The model's attention, scaled to how far its estimates follow the adjusted prices."""
        attention = np.bincount(cited.house, cited.weight)[cited.house]
        return cited.weight * np.minimum(self.reliance, 1 / attention)

    @cached_property
    def reliance(self) -> float:
        """How far estimates move from own values, for each unit that attention alone implies.

        The network takes part of each sale's surprise for chance, so this is usually below 1.
        """
        rows = slice(None, None, len(self._study.sample) // _RELIANCE_ROWS + 1)
        sample, prediction = self._study.sample[rows], self._study.prediction[rows]
        cited = Citations.of(prediction.evidence, len(self.past.sales))
        if not len(cited.house):
            return 1.0
        own, sold = self._unaided(sample), self.past.sales[cited.sale]
        known = np.zeros((len(sample), len(self.familiarity.effects)), dtype=bool)
        adjusted = np.log(sold.price) - self.level_at_sale(sold)
        adjusted += self.gaps(self.past.prepared(sample), known, cited).sum(axis=0)
        implied = np.bincount(cited.house, cited.weight * (adjusted - own[cited.house]), len(own))
        return max(_slope(implied, prediction.value - own), _LEAST_RELIANCE)

    @cached_property
    def _study(self) -> _Study:
        sample = self.past.sample(_SAMPLE_ROWS)
        prediction = self.values(replace(self.past.query(sample), own_sales=False))
        houses, own = self.past.prepared(sample), self._unaided(_undated(sample))
        floors = self._least_slopes(houses, prediction.value)
        rates, own_rates = (
            Rates.fit(houses, values, self.familiarity.encoding, floors, self.curves, self.stand_in)
            for values in (prediction.value, own)
        )
        nearby = rates.nearby(houses)
        missed = own - own_rates(houses, nearby).sum(axis=0)
        lasting = prediction.value - rates(houses, nearby).sum(axis=0)
        kept = _slope(missed - missed.mean(), lasting - lasting.mean())
        return _Study(rates, own_rates, float(np.clip(kept, 0, 1)), sample, prediction)

    def _unaided(self, houses: Houses) -> np.ndarray:
        return self.values(replace(self.past.query(houses), unaided=True)).value

    def _premiums(self, houses: Houses) -> np.ndarray:
        """The lines of `Rates`, then what the model makes of the attributes in combination."""
        rates, own_rates, kept, *_ = self._study
        nearby = rates.nearby(houses)
        combined = self._unaided(_undated(houses)) - own_rates(houses, nearby).sum(axis=0)
        return np.vstack([rates(houses, nearby), kept * combined])

    def _premiums_of_sales(self, cited: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The premiums of some sales, and the position of each cited one among them."""
        past = self.past
        if len(cited) > max(len(past.sales) / 4, 20 * _RELIANCE_ROWS):
            # The pieces of a long file cite most sales again and again.
            return past.derived(self, lambda: self._premiums(past.prepared(past.sales))), cited
        distinct, which = np.unique(cited, return_inverse=True)
        return self._premiums(past.prepared(past.sales[distinct])), which

    def _least_slopes(self, houses: Houses, values: np.ndarray) -> dict[int, float]:
        """For each number of which more is never worth less."""
        floors = dict.fromkeys(self.familiarity.sizes, LEAST_SLOPE)
        # A code of quality may run either way, so the values say which.
        trends = self.familiarity.encoding.attributes(houses).T @ (values - values.mean())
        for at, column in enumerate(self.schema.having("number")):
            named = any(suggests(column.name, each) for each in ("quality", "bathrooms", "size"))
            if column.order or (named and trends[at] > 0):
                floors[at] = LEAST_SLOPE
            elif suggests(column.name, "rooms"):
                # More rooms in the same area are often worth nothing, and then get no adjustment.
                floors.setdefault(at, 0.0)
        return floors

    @cached_property
    def _place_lines(self) -> list[int]:
        if not self.past.sales.located.any():
            return []
        first = 1 + len(self.schema.names("number"))
        return [
            first + at
            for at, name in enumerate(self.schema.names("category"))
            if any(suggests(name, meaning) for meaning in _PLACES)
        ]


def _undated(houses: Houses) -> Houses:
    return replace(houses, day=np.full(len(houses), np.nan))


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    """Through the origin, without the wild points."""
    usual = (abs(x) < _WILD) & (abs(y) < _WILD)
    return float(x[usual] @ y[usual] / (x[usual] @ x[usual] + 1e-12))

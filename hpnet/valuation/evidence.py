"""An estimate taken apart: the house's own value, and each comparable sale with its adjustments."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy.special import exprel

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.tables.cells import STRING
from hpnet.tables.dates import to_dates
from hpnet.valuation import rates
from hpnet.valuation.predictor import Evidence
from hpnet.valuation.terms import Terms, sale_names

if TYPE_CHECKING:
    from hpnet.valuation.valuer import Appraisal, Valuer

FOR_ATTRIBUTE = "adjustment_for_"
"""An attribute's column of adjustments has this before its name."""


@dataclass
class Explanation:
    """For each house, `own_value` plus its comparables' `effect` is the estimate."""

    estimate: np.ndarray
    """Each house's estimate."""
    own_value: np.ndarray
    """What the house's attributes, place and date make it worth before any comparison."""
    comparables: pd.DataFrame
    """By falling weight within each `house`, which is a position in the input."""
    allowance: np.ndarray
    """What the model adds to the weighted mean of the adjusted prices and the own value."""


def explain(valuer: "Valuer", found: "Appraisal", terms: Terms) -> Explanation:
    """The evidence for an appraisal that `valuer` made on these terms."""
    houses, estimate = found.query.houses, np.exp(found.log_estimate)
    house, sale, weight = _citations(found.prediction.evidence, len(valuer.past.sales))
    total_weight, own_value = np.bincount(house, weight, len(houses)), estimate
    if len(house):
        unaided = valuer.appraise(found.query.asked, replace(terms, unaided=True)).log_estimate
        own_value = np.where(total_weight > 0, np.exp(unaided), estimate)
    sold, which = _described(valuer, sale)
    price, offset = valuer.past.sales.price[sale], sold.place[which] - houses.place[house]
    at_todays_level = price * np.exp(found.level[house] - sold.level[which])
    names = [FOR_ATTRIBUTE + name for name in valuer.schema.names("number", "category")]
    names += ["text_adjustment"] * bool(valuer.past.text)
    gaps = np.zeros((1 + len(names), 0))
    if len(house):
        own = valuer.rates(valuer.filled(found.query).houses)
        gaps = own.take(house, axis=1) - sold.premiums.take(which, axis=1)
        # Where neither is known, they are not known to differ.
        for at in np.flatnonzero(np.isnan(houses.numbers).any(axis=0)):
            unknown = np.isnan(houses.numbers[house, at])
            gaps[1 + at, unknown & np.isnan(valuer.past.sales.numbers[sale, at])] = 0
    total_gap = gaps.sum(axis=0)
    adjusted = at_todays_level * np.exp(total_gap)
    # The gaps add up in logs. This factor, the logarithmic mean, makes them add up in money.
    gaps *= at_todays_level * exprel(total_gap)
    direct = weight * (adjusted - own_value[house])
    allowance = estimate - own_value - np.bincount(house, direct, len(houses))
    columns = {
        "house": house,
        "sale": sale,
        "identifier": sold.identifier.take(which),
        "address": sold.address.take(which),
        "distance_km": np.hypot(*offset.T),
        "east_km": offset[:, 0],
        "north_km": offset[:, 1],
        "date": sold.date.take(which),
        "price": price,
        "adjusted_price": adjusted,
        "weight": weight,
        "effect": direct + allowance[house] * weight / total_weight[house],
        "direct_effect": direct,
        "net_adjustment": adjusted - price,
        "gross_adjustment": abs(at_todays_level - price) + sum(map(abs, gaps)),
        "time_adjustment": at_todays_level - price,
        **dict(zip(["location_adjustment", *names], gaps, strict=True)),
    }
    return Explanation(estimate, own_value, pd.DataFrame(columns, copy=False), allowance)


class _Sold(NamedTuple):
    """What the evidence needs of some past sales."""

    identifier: ExtensionArray
    address: ExtensionArray
    date: ExtensionArray
    place: np.ndarray
    level: np.ndarray
    premiums: np.ndarray

    @classmethod
    def of(cls, valuer: "Valuer", sales: Houses) -> "_Sold":
        read = valuer.past.prepared(sales)
        return cls(
            pd.array(sale_names(sales, valuer.schema), dtype=STRING),
            pd.array(valuer.wording.addresses_of(sales), dtype=STRING),
            pd.array(to_dates(sales.day), dtype=STRING),
            read.place,
            valuer.past.level_at_sale(sales),
            valuer.rates(read) if len(sales) else np.zeros((0, 0)),
        )


def _described(valuer: "Valuer", cited: np.ndarray) -> tuple[_Sold, np.ndarray]:
    """Some sales, and the position of each cited one among them."""
    past = valuer.past
    if len(cited) > len(past.sales) / 4:
        # The pieces of a long file cite most sales again and again.
        return past.derived(valuer.rates, lambda: _Sold.of(valuer, past.sales)), cited
    return _Sold.of(valuer, past.sales[cited]), np.arange(len(cited))


def fit_rates(valuer: "Valuer") -> rates.Rates:
    """The adjustment rates that this valuer's own values of its past sales imply."""
    sample = valuer.past.sample(rates.SAMPLE_ROWS)
    sample = replace(sample, day=np.full(len(sample), np.nan))
    query = replace(valuer.past.query(sample), unaided=True)
    values = valuer.calibration.corrected(valuer.model_values(query).value)
    encoding = valuer.familiarity.encoding
    rising = {*valuer.familiarity.sizes, *(curve.column for curve in valuer.increasing.curves)}
    # A code of quality may run either way, so the values say which.
    trends = encoding.attributes(sample).T @ (values - values.mean())
    for at, column in enumerate(valuer.schema.having("number")):
        named = any(suggests(column.name, meaning) for meaning in ("quality", "bathrooms", "size"))
        if column.order or (named and trends[at] > 0):
            rising.add(at)
    return rates.Rates.fit(query.houses, values, encoding, rising, valuer.similarity.stand_in)


def _citations(evidence: Evidence | None, sales: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Houses, the sales that they cite and the weights, by falling weight within each house."""
    evidence = evidence or Evidence(*np.zeros((2, 0, 0), dtype=int))
    house, slot = np.nonzero((evidence.sale >= 0) & (evidence.weight > 0))
    # Two searches, or the members of an average, may cite the same sale.
    pairs, which = np.unique(house * sales + evidence.sale[house, slot], return_inverse=True)
    weight = np.bincount(which, evidence.weight[house, slot], len(pairs))
    house, sale = np.divmod(pairs, sales)
    order = np.lexsort((-weight, house))
    return house[order], sale[order], weight[order]


def attribute_texts(valuer: "Valuer", houses: Houses) -> dict[str, list[str]]:
    """The houses' attributes as they were written in the sales, the most influential first."""
    schema = valuer.schema
    numbers = zip(schema.having("number"), houses.numbers.T, strict=True)
    cells = [*(column.text(values) for column, values in numbers), *houses.categories.T]
    names = schema.names("number", "category")
    order = np.argsort(-valuer.familiarity.effects, kind="stable")
    return {names[at]: valuer.wording.as_written(names[at], cells[at]) for at in order}

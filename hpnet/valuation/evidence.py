"""An estimate taken apart: each comparable sale with its adjustments, and the house's own value."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy.special import exprel

from hpnet.data.houses import Houses
from hpnet.data.wording import Wording
from hpnet.tables.cells import STRING
from hpnet.tables.dates import to_dates
from hpnet.valuation.adjustments import Adjuster, Citations
from hpnet.valuation.appraisal import Appraisal
from hpnet.valuation.terms import sale_names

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
    indicated_value: np.ndarray
    """The weighted mean of the adjusted prices, or NaN for a house with no comparable."""
    correction: np.ndarray
    """What the calibration adds, so that cheap and dear homes are valued evenly."""
    unexplained: np.ndarray
    """The estimate, less the own value, the comparables' `direct_effect` and the correction."""
    assumed: np.ndarray
    """For each house, each assumed number, then 0 for each label taken as typical. Else NaN."""


def explain(
    found: Appraisal, houses: Houses, own_value: np.ndarray, adjuster: Adjuster, wording: Wording
) -> Explanation:
    """The evidence for an appraisal.

    Args:
        found: The appraisal.
        houses: Its houses as the model reads them, with their missing numbers filled in.
        own_value: Their values before any comparison.
        adjuster: The valuer's.
        wording: The valuer's, which has the addresses.
    """
    past, estimate = adjuster.past, np.exp(found.log_estimate)
    house, sale, weight = cited = Citations.of(found.prediction.evidence, len(past.sales))
    names = ["location_adjustment", *(FOR_ATTRIBUTE + name for name in adjuster.attributes)]
    names += ["text_adjustment"] * bool(past.text)
    gaps = np.zeros((len(names), 0))
    unknown, numbers = found.novelty.gaps[:, :-1].copy(), houses.numbers.shape[1]
    unknown[:, :numbers] = np.isnan(found.query.asked.numbers)
    assumed = np.full(unknown.shape, np.nan)
    if len(house):
        houses = adjuster.rounded(houses, unknown)
        assumed[:, :numbers], assumed[:, numbers:] = adjuster.assumed(houses), 0
        assumed[~unknown] = np.nan
        gaps, weight = adjuster.gaps(houses, unknown, cited), adjuster.weights(cited)
    sold, which = _described(adjuster, wording, sale)
    price, offset = past.sales.price[sale], sold.place[which] - houses.place[house]
    level = found.level + adjuster.construction(found.query.asked, past)[0]
    at_todays_level = price * np.exp(level[house] - sold.level[which])
    total_gap = gaps.sum(axis=0)
    adjusted = at_todays_level * np.exp(total_gap)
    # The gaps add up in logs. This factor, the logarithmic mean, makes them add up in money.
    gaps *= at_todays_level * exprel(total_gap)

    def summed(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(house, amounts, len(houses))

    total_weight = np.where(summed(weight) > 0, summed(weight), np.nan)
    own_value = np.where(total_weight > 0, own_value, estimate)
    direct = weight * (adjusted - own_value[house])
    rest = estimate - own_value - summed(direct)
    correction = np.where(total_weight > 0, -estimate * np.expm1(-found.correction), 0)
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
        "effect": direct + (rest / total_weight)[house] * weight,
        "direct_effect": direct,
        "net_adjustment": adjusted - price,
        "gross_adjustment": abs(at_todays_level - price) + sum(map(abs, gaps)),
        "time_adjustment": at_todays_level - price,
        **dict(zip(names, gaps, strict=True)),
    }
    table, indicated = pd.DataFrame(columns, copy=False), summed(weight * adjusted) / total_weight
    return Explanation(
        estimate, own_value, table, indicated, correction, rest - correction, assumed
    )


class _Sold(NamedTuple):
    """What the evidence needs of some past sales."""

    identifier: ExtensionArray
    address: ExtensionArray
    date: ExtensionArray
    place: np.ndarray
    level: np.ndarray

    @classmethod
    def of(cls, adjuster: Adjuster, wording: Wording, sales: Houses) -> "_Sold":
        return cls(
            pd.array(sale_names(sales, adjuster.schema), dtype=STRING),
            pd.array(wording.addresses_of(sales), dtype=STRING),
            pd.array(to_dates(sales.day), dtype=STRING),
            adjuster.past.prepared(sales).place,
            adjuster.level_at_sale(sales),
        )


def _described(adjuster: Adjuster, wording: Wording, cited: np.ndarray) -> tuple[_Sold, np.ndarray]:
    """Some sales, and the position of each cited one among them."""
    past = adjuster.past
    if len(cited) > len(past.sales) / 4:
        # The pieces of a long file cite most sales again and again.
        return past.derived(wording, lambda: _Sold.of(adjuster, wording, past.sales)), cited
    return _Sold.of(adjuster, wording, past.sales[cited]), np.arange(len(cited))

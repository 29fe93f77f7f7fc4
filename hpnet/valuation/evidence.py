"""An estimate taken apart: the house's own value, and what each comparable sale adds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import exprel

from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.tables.dates import to_dates
from hpnet.valuation.predictor import Evidence


@dataclass
class Explanation:
    """For each house, `own_value` plus its comparables' `effect` is the estimate."""

    estimate: np.ndarray
    own_value: np.ndarray
    """What the house's attributes, place and date make it worth before any comparison."""
    comparables: pd.DataFrame
    """By falling weight within each `house`, which is a position in the input."""


def explain(
    houses: Houses,
    log_estimate: np.ndarray,
    evidence: Evidence | None,
    sales: Houses,
    schema: Schema,
) -> Explanation:
    evidence = evidence or Evidence(*np.zeros((3, len(houses), 0), dtype=int))
    house, slot = np.nonzero((evidence.sale >= 0) & (evidence.weight > 0))
    weight = evidence.weight[house, slot].astype(float)
    cited = pd.DataFrame(
        {
            "house": house,
            "sale": evidence.sale[house, slot],
            "weight": weight,
            "shift": weight * evidence.pull[house, slot],
        }
    )
    # The members of an average may cite the same sale.
    cited = cited.groupby(["house", "sale"], as_index=False).sum()
    cited = cited.sort_values(["house", "weight"], ascending=[True, False], ignore_index=True)
    house, shift, sold = (
        cited["house"].to_numpy(),
        cited["shift"].to_numpy(),
        sales[cited["sale"].to_numpy()],
    )
    total = np.bincount(house, shift, len(houses))
    own_value = np.exp(log_estimate - total)
    offset = sold.place - houses.place[house]
    comparables = pd.DataFrame(
        {
            "house": house,
            "sale": cited["sale"],
            "identifier": np.where(
                sold.identifier == "", "row " + schema.row_labels(sold.row), sold.identifier
            ),
            "distance_km": np.hypot(*offset.T),
            "east_km": offset[:, 0],
            "north_km": offset[:, 1],
            "date": to_dates(sold.day),
            "price": sold.price,
            "adjusted_price": own_value[house] * np.exp(shift / cited["weight"]),
            "weight": cited["weight"],
            # Shifts add up in logs. This factor, the logarithmic mean, makes them add up in money.
            "effect": shift * (own_value * exprel(total))[house],
        }
    )
    return Explanation(np.exp(log_estimate), own_value, comparables)

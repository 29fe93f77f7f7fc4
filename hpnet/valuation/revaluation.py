"""An assessor's revaluation: every parcel on one date, checked against its previous value."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.inputs import read_new_sales
from hpnet.data.options import InputOptions
from hpnet.data.sales import read_rival
from hpnet.errors import naming, require
from hpnet.evaluation.performance import change_gap
from hpnet.features.comparables import Search
from hpnet.features.training_sales import Query
from hpnet.tables.dates import DAYS_IN_MONTH, to_dates
from hpnet.tables.origin import origin_of
from hpnet.tables.writing import Style
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer, append_columns

MATERIAL_GAP = 5.0
"""Sold and unsold parcels whose changes differ by more points than this suggest sales chasing."""
_FEWEST_PARCELS = 10
_TOKEN_FACTOR = 100


@dataclass
class Revaluation:
    """Every parcel's new value, and the checks on the changes from the previous values."""

    table: pd.DataFrame
    """The parcels with `predict`'s columns, `change` in percent, `last_sold` and `review_rank`."""
    largest_changes: pd.DataFrame
    """Each parcel's row, identifier, previous value, estimate, change and confidence, by rank."""
    gap: dict[str, float] | None
    """The median changes of sold and unsold parcels and their `gap`, or None if too few."""
    notes: list[str]
    """Sentences on the joins, the filters and the rows that were left out."""
    style: Style
    """How the input was written."""

    @property
    def alike(self) -> bool | None:
        """Whether sold and unsold parcels changed alike, as far as the interval shows."""
        if self.gap is None:
            return None
        return bool(self.gap["gap_low"] < MATERIAL_GAP and self.gap["gap_high"] > -MATERIAL_GAP)


def revalue(
    valuer: Valuer, source: Any, reading: InputOptions, terms: Terms, previous: str, months: int
) -> Revaluation:
    """Value parcels, and compare those sold in the last `months` with the others."""
    require(months >= 1, f"--months must be at least 1, not {months}.")
    table = read_new_sales(source, valuer.schema, reading, parcels=True)
    origin = origin_of(table)
    with naming(origin.title):
        before = read_rival(table, previous, valuer.schema, "the previous values")
        houses, warnings = valuer.read(table, reading, terms)
    valued, notes = valuer.value(houses, terms, warnings), origin.notes
    # Exempt parcels and common land carry a token value, from which no change can be measured.
    token = ~(before > np.nanmedian(before[before > 0]) / _TOKEN_FACTOR)
    change = 100 * (valued["estimate"].to_numpy() / np.where(token, np.nan, before) - 1)
    # A parcel that the model cannot value, such as a bare lot, says nothing of the others.
    compared = np.isfinite(change) & (valued["confidence"] != "none").to_numpy()
    query = terms.query(valuer.past, houses, valuer.schema)
    last_sold = _last_sold(valuer, query)
    sold = (last_sold > query.days - months * DAYS_IN_MONTH)[compared]
    gap = (
        change_gap(change[compared], sold)
        if min(sold.sum(), (~sold).sum()) >= _FEWEST_PARCELS
        else None
    )
    # A change is remarkable by how far it lies from the usual one, up or down alike.
    growth = np.log1p(np.where(compared, change, np.nan) / 100)
    rank = pd.Series(-abs(growth - np.median(growth[compared] if compared.any() else 0))).rank(
        method="first"
    )
    added = valued.assign(
        change=change.round(1), last_sold=to_dates(last_sold), review_rank=rank.astype("Int64")
    )
    named = {
        "row": origin.row_labels(houses.row),
        "identifier": houses.identifier,
        "previous": before,
    }
    largest = pd.DataFrame(named).join(added[["estimate", "change", "confidence"]])
    order = rank.dropna().sort_values().index
    return Revaluation(
        append_columns(table, added), largest.loc[order], gap, notes, Style.of(table)
    )


def _last_sold(valuer: Valuer, query: Query) -> np.ndarray:
    """The day of each home's newest sale among the model's, up to the valuation date."""
    search, days = Search.of(valuer.past, valuer.similarity), np.full(len(query.asked), np.nan)
    for subjects, rows, sales in search.candidates(query):
        sold = valuer.past.sales.day[sales]
        own = (search.recogniser.own_sales(subjects, rows, sales) > 0.5) & (sold <= query.known_on)
        days[rows] = np.fmax.reduce(np.where(own, sold, np.nan), axis=1)
    return days

"""Checks on houses as they are read, against the sales that the model knows."""

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.errors import HpnetError
from hpnet.tables.numbers import is_area
from hpnet.valuation.experience import Experience
from hpnet.valuation.warnings import Reason, Warnings

FEWEST_ROWS = 10
_FEWEST_VALUES = 5
_MOST_ROWS = 2000
_OTHER_UNIT = 5
"""Units of area differ by at least nine times, and markets' homes by much less than this."""


def blank_impossible(houses: Houses, schema: Schema, experience: Experience) -> Warnings:
    """Treat a negative value as missing where no sale had one, since it is a code or a slip."""
    low, _, spread, *_ = experience.bounds_table
    # A column that reaches 0, such as an age, may go a little below it.
    negative = (houses.numbers < np.where(low > 0, 0, -spread)) & (low >= 0)
    houses.numbers[negative] = np.nan
    names = schema.names("number")
    warnings = {}
    for at in np.flatnonzero(negative.any(axis=0)):
        text = f"{names[at]} is negative, and was taken for missing"
        warnings[Reason(text, replaces=f"{names[at]} is missing")] = negative[:, at]
    return warnings


def other_kinds(table: pd.DataFrame, schema: Schema, experience: Experience) -> Warnings:
    """Houses that differ in a column where all the sales agreed, so its effect is unknown."""
    warnings = {}
    for column in schema.columns:
        if column.constant and column.name in table:
            labels = column.labels(table[column.name])
            if (other := (labels != column.constant) & (labels != "")).any():
                text = f"{column.name} is not {column.constant}, as it was in every sale"
                # Another word may name another kind of property. Another number seldom does.
                worded = any(letter.isalpha() for letter in column.constant)
                grave = Reason(text, "low", experience.price_spread)
                warnings[grave if worded else Reason(text)] = other
    return warnings


def refuse_other_units(houses: Houses, schema: Schema, experience: Experience) -> None:
    """Refuse a file in which a whole column of sizes is many times too small or too large."""
    if len(houses) < FEWEST_ROWS:
        return
    houses = houses[:: len(houses) // _MOST_ROWS + 1]
    misfits = experience.misfits(houses, experience.neighbours(houses)[1])
    suspects = {}
    for at, (ratios, _) in misfits.items():
        known, bounds = np.isfinite(ratios), experience.bounds[at]
        values = houses.numbers[known, at]
        if len(values) < FEWEST_ROWS or len(np.unique(values)) < _FEWEST_VALUES:
            continue
        small, usual, large = np.nanquantile(
            experience.past.sales.numbers[:, at], [0.005, 0.5, 0.995]
        )
        if np.mean((values < small) | (values > large)) < 0.4:
            continue  # The sales have a kind of property of this size, such as parking spaces.
        gap = np.log(np.median(values) / usual)
        # Large homes are explained by their other attributes and their neighbours. Units are not.
        unexplained = np.mean(np.sign(gap) * ratios[known] > np.log(3))
        outside = np.mean((values < bounds.least_positive) | (values > bounds.high))
        if abs(gap) > np.log(_OTHER_UNIT) and max(unexplained, outside) > 0.8:
            suspects[at] = np.median(values), usual
    if suspects:
        names = schema.names("number")
        found = "; ".join(
            f"{names[at]!r} is typically {own:,.4g} here and {usual:,.6g} among the sales"
            for at, (own, usual) in suspects.items()
        )
        remedy = "Convert it to the unit of the sales."
        if all(is_area(schema.having("number")[at].known_unit) for at in suspects):
            remedy = "Convert it, or write the unit in its cells, as in '120 m2' or '0.25 acres'."
        raise HpnetError(
            f"A column seems to be in another unit than the model's: {found}. {remedy}"
        )

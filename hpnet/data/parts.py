"""Columns that are read out of another: a point's axes, a postcode's area, a quantity."""

import re
from typing import Any

import pandas as pd

from hpnet.tables.cells import as_label, as_text, map_distinct
from hpnet.tables.geometry import read_points
from hpnet.tables.numbers import quantities_in

AXES = ["north", "east"]


def part_of(cells: pd.Series, part: str) -> pd.Series:
    """One part of each cell: `north`, `east`, `unit:NAME`, or `leading:CHARACTERS TO DROP`."""
    kind, _, detail = part.partition(":")
    if kind in AXES:
        return pd.Series(read_points(cells)[:, AXES.index(kind)], cells.index)
    if kind == "unit":
        texts = map_distinct(cells, lambda cell: _quantity(as_text(cell), detail))
    else:
        texts = map_distinct(cells, lambda cell: leading_part(cell, int(detail)))
    return pd.Series(texts, cells.index, dtype="str")


def _quantity(text: str, unit: str) -> str:
    """A cell with no quantity at all is passed on as `unread`, so that it is reported."""
    found = quantities_in(text)
    return found.get(unit, "") if found or not text else "unread"


def leading_part(postcode: Any, dropped: int) -> str:
    """`SW1A 2AA` without two characters gives `sw1a2`."""
    label = as_label(postcode)
    if (
        plus_four := re.fullmatch(r"0*(\d{3,5})-\d{4}", as_text(postcode))
        if len(label) > 8
        else None
    ):
        label = plus_four[1]  # Only some American codes have the four further digits.
    return re.sub(r"\W", "", label)[:-dropped]

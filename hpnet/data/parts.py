"""Columns that are derived from another: a point's axes, a postcode's area, a quantity."""

import re
from typing import Any

import pandas as pd

from hpnet.data.addresses import address_words
from hpnet.tables.cells import STRING, as_label, as_text, map_distinct
from hpnet.tables.geometry import read_points
from hpnet.tables.numbers import quantities_in

AXES = ["north", "east"]
_OPENING_AREA = re.compile(
    r"(\d{1,3}(?:[., ]\d{3})+|\d+)(?:[.,]\d\d?)? ?(?:(m2|mq|qm|sq\.? ?m)|sq\.? ?ft|ft2)\b"
)
_FIGURES = re.compile(r"(\d[\d.,]*(?: ?/ ?(?:\d[\d.,]*|[-–—?])){0,3})( ?[^\W\d][\w .]*)?")


def part_of(cells: pd.Series, part: str) -> pd.Series:
    """One part of each cell.

    Args:
        cells: The source column.
        part: `north`, `east`, `words`, `address`, `area`, `unit:NAME`, `figure:N` or
            `leading:N`, which drops the last N characters.
    """
    kind, _, detail = part.partition(":")
    if kind == "words":
        return cells
    if kind in ("address", "area"):
        read = address_words if kind == "address" else opening_area
        return pd.Series(map_distinct(cells, read), cells.index, dtype=STRING)
    if kind in AXES:
        return pd.Series(read_points(cells)[:, AXES.index(kind)], cells.index)
    if kind == "unit":
        texts = map_distinct(cells, lambda cell: _quantity(as_text(cell), detail))
    elif kind == "figure":
        texts = map_distinct(cells, lambda cell: _figure(as_text(cell), int(detail)))
    else:
        texts = map_distinct(cells, lambda cell: leading_part(cell, int(detail)))
    return pd.Series(texts, cells.index, dtype=STRING)


def opening_area(cell: Any) -> str:
    """`1.400 m² - see the plan` gives `1400 m2`. No area is written to three decimal places."""
    found = _OPENING_AREA.match(as_text(cell).casefold())
    return re.sub(r"\D", "", found[1]) + (" m2" if found[2] else " sqft") if found else ""


def figures_of(text: str) -> list[str]:
    """`95/-/14 m2` gives ['95 m2', '', '14 m2']."""
    found = _FIGURES.fullmatch(text)
    figures = found[1].replace(" ", "").split("/") if found else []
    return [
        figure + (found[2] or "") if found and figure[0].isdigit() else "" for figure in figures
    ]


def _figure(text: str, at: int) -> str:
    """Return one figure. A cell of another form counts as the first, so it is read or reported."""
    figures = figures_of(text) or [text]
    return figures[at] if at < len(figures) else ""


def _quantity(text: str, unit: str) -> str:
    """Return the amount in this unit. A cell with no quantity gives `unread`, to be reported."""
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

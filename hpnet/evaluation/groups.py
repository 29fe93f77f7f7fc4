"""Dividing sales into the groups that a study is broken down by."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

_BANDS = 5
_MOST_NUMBERS = 12


def groups_of(values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each group's label and row positions. A number with many values is binned."""
    numeric = values.dtype.kind in "iuf"
    missing = ~np.isfinite(values) if numeric else pd.isna(values) | (values.astype(object) == "")
    if numeric and len(np.unique(values[~missing])) > _MOST_NUMBERS:
        yield from bands(np.where(missing, np.nan, values))
    else:
        labels = pd.Series(values if numeric else values.astype(str)).mask(missing)
        found = labels.groupby(labels).indices
        for label in sorted(found, key=_natural_sort_key):
            yield f"{label:.12g}" if numeric else str(label), found[label]
    if missing.any():
        yield "(missing)", np.flatnonzero(missing)


def bands(values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the quintiles of the values from the lowest, each labelled with its range."""
    edges = np.nanquantile(values, np.arange(1, _BANDS) / _BANDS)
    for low, high in pairwise([-np.inf, *edges, np.inf]):
        if len(rows := np.flatnonzero((low < values) & (values <= high))):
            ends = dict.fromkeys(
                [_format_number(values[rows].min()), _format_number(values[rows].max())]
            )
            yield " to ".join(ends), rows


def periods(days: np.ndarray) -> np.ndarray:
    """Label each day with its month, or with its quarter or year if the days span many months."""
    dates = pd.Series(pd.to_datetime(days, unit="D"))
    months = dates.dt.to_period("M").nunique()
    step = "M" if months <= 24 else "Q" if months <= 72 else "Y"
    return dates.dt.to_period(step).astype(str).mask(dates.isna(), "").to_numpy(object)


def _natural_sort_key(label: object) -> tuple[float, str]:
    """Sort numeric codes by value, and put words after them."""
    text = str(label)
    return float(text) if text.removeprefix("-").replace(".", "", 1).isdecimal() else np.inf, text


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"

"""Which rows to use: `where`, `since` and `until`."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from hpnet.data.options import Cell, InputOptions
from hpnet.errors import HpnetError, listing, require, suggest
from hpnet.tables.cells import as_label, find_column, map_distinct

# YAML reads an unquoted yes or no as a boolean.
_SPELLINGS = {"true": ["yes", "y", "on"], "false": ["no", "n", "off"]}


def wanted_labels(where: Mapping[str, list[Cell] | Cell]) -> dict[str, list[str]]:
    """The `where` option with a list of labels for each column."""
    return {
        name: [as_label(cell) for cell in (cells if isinstance(cells, list) else [cells])]
        for name, cells in where.items()
    }


def rows_where(
    table: pd.DataFrame, where: Mapping[str, list[str]], flag: str, strict: bool = False
) -> np.ndarray:
    """Which rows have a wanted label in each column.

    Args:
        table: The rows.
        where: The wanted labels of each column.
        flag: The option, for messages.
        strict: Refuse a label that no row has, since it is probably misspelt.
    """
    chosen = np.ones(len(table), dtype=bool)
    for name, wanted in where.items():
        cells = table[find_column(name, table.columns, flag)]
        labels = pd.Series(map_distinct(cells, as_label), dtype=object)
        spellings = [[label, *_SPELLINGS.get(label, [])] for label in wanted]
        for forms in spellings if strict else []:
            if not labels.isin(forms).any():
                hint = suggest(forms[0], labels.value_counts().index[:500])
                raise HpnetError(f"{flag}: no row has {forms[0]!r} in column {name!r}. {hint}")
        chosen &= labels.isin([form for forms in spellings for form in forms]).to_numpy()
    return chosen


def rows_in_period(days: np.ndarray, options: InputOptions) -> np.ndarray:
    """Which of these days lie from `since` to `until`. A missing one does not."""
    require(
        np.isfinite(days).any(),
        f"{options.flag('since')} and {options.flag('until')} go by the sale date, and these "
        "rows have none.",
    )
    start = _period(options.since, options.flag("since"))[0] if options.since else -np.inf
    end = _period(options.until, options.flag("until"))[1] if options.until else np.inf
    return (days >= start) & (days < end)


def _period(written: object, flag: str) -> np.ndarray:
    """The first day of a year, a month or a day, and the first day after it."""
    try:
        period = np.datetime64(re.findall(r"^\d{4}(?:-\d\d){0,2}(?=$| 00:00)", str(written))[0])
    except (IndexError, ValueError) as error:
        raise HpnetError(
            f"Write {flag} as YYYY-MM-DD, YYYY-MM or YYYY, not {written!r}."
        ) from error
    return np.array([period, period + 1]).astype("datetime64[D]").astype(float)


def describe_where(where: Mapping[str, list[str]]) -> str:
    return " and ".join(f"{name} is {listing(labels)}" for name, labels in where.items())


def describe_period(options: InputOptions) -> str:
    ends = {"since": options.since, "until": options.until}
    return "the date is " + " and ".join(f"{word} {end}" for word, end in ends.items() if end)

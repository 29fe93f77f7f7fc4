"""Concatenates tables that may differ in their headers, decimal marks and date formats."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from hpnet.errors import HpnetError, listing, naming, require
from hpnet.tables.cells import STRING, as_text, map_distinct, match_column
from hpnet.tables.dates import holds_dates, infer_date_format, read_dates, to_dates
from hpnet.tables.decimals import column_marks, file_mark, given_decimal, unambiguous
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import ROWS_PER_SOURCE, origin_of

_SAMPLE_ROWS = 2000


def stack(tables: Sequence[pd.DataFrame], options: FileOptions) -> pd.DataFrame:
    """Concatenate the tables that one call to `read_table` read."""
    if len(tables) == 1:
        return tables[0]
    origin = origin_of(tables[0])
    origin.notes = [note for table in tables for note in origin_of(table).notes]
    tables = with_same_names(tables)
    names = list(dict.fromkeys(name for table in tables for name in table))
    for table in tables:
        if absent := [repr(name) for name in names if name not in table]:
            origin.notes.append(f"{source_of(table)} lacks {listing(absent)}: read as missing.")
    tables = _with_clear_marks(tables, options)
    for name in names:
        _reconcile_dates([table for table in tables if name in table], name, options)
    return origin.attach(concatenated(tables))


def concatenated(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """`pd.concat` that never turns whole numbers, such as long identifiers, into floats."""
    kinds = pd.DataFrame([table.dtypes.map(lambda dtype: dtype.kind) for table in tables])
    mixed = kinds.columns[kinds.nunique(dropna=False) > 1]

    def exact(table: pd.DataFrame) -> pd.DataFrame:
        return table.astype(
            {n: object for n in mixed if n in table and table[n].dtype.kind in "iu"}
        )

    return pd.concat(map(exact, tables))


def source_of(table: pd.DataFrame) -> str:
    """The name of the file or sheet that the table's first row came from."""
    return (origin_of(table).sources or ["the houses"])[table.index[0] // ROWS_PER_SOURCE]


def with_same_names(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Rename columns that differ only in case or spacing to the first table's spelling."""
    names = list(tables[0])
    renamed = [tables[0]]
    for table in tables[1:]:
        found = {name: match_column(name, names) for name in table if name not in names}
        table = table.rename(columns={n: to for n, to in found.items() if to and to not in table})
        require(
            sum(name in names for name in table) > min(len(tables[0].columns), table.shape[1]) / 2,
            f"{source_of(table)} and {source_of(tables[0])} have mostly different columns, so "
            "they are not parts of one table. Leave one out or, if it describes parcels, join it.",
        )
        names += [name for name in table if name not in names]
        renamed.append(table)
    return renamed


def _with_clear_marks(tables: Sequence[pd.DataFrame], options: FileOptions) -> list[pd.DataFrame]:
    """Where the tables differ in their decimal mark, settle each `1,234` by its own table."""
    marks = [file_mark(table) for table in tables]
    if len(set(marks) - {None}) < 2:
        return [table.copy(deep=False) for table in tables]
    return [clear_marks(table, mark, options) for table, mark in zip(tables, marks, strict=True)]


def clear_marks(table: pd.DataFrame, mark: str | None, options: FileOptions) -> pd.DataFrame:
    """Rewrite ambiguous numbers such as `1,234`, so that they read alike under either mark."""
    table = table.copy(deep=False)
    for name in table.columns[table.dtypes == STRING]:
        shown = column_marks(table[name].unique()[:_SAMPLE_ROWS])
        proven = {each for each in shown if each} or {mark or ""}
        if None in shown and len(proven) == 1 and not given_decimal(options, name):
            own = proven.pop()
            if own:
                rewritten = map_distinct(table[name], partial(unambiguous, decimal=own))
                table[name] = pd.array(rewritten, dtype=STRING)
    return table


def _reconcile_dates(tables: list[pd.DataFrame], name: str, options: FileOptions) -> None:
    """Rewrite a column's dates as YYYY-MM-DD, in place, if the tables write them differently."""
    # With many files, it is enough to test one file of each cell pattern.
    heads = (table[name].head(50) for table in tables)
    by_pattern = {re.sub(r"\w+", "0", max(map(as_text, head))): head for head in heads}
    if options.date_format or not any(map(holds_dates, list(by_pattern.values())[:10])):
        return
    formats = set()
    for table in tables:
        # An ambiguous file is settled later by the others' order of day and month.
        with suppress(HpnetError):
            formats.add(infer_date_format(table[name]))
    for table in tables if len(formats - {None}) > 1 else []:
        try:
            own = infer_date_format(table[name])
        except HpnetError:
            if len({form for form in formats if form and form[:2] in ("%d", "%m")}) < 2:
                continue
            with naming(source_of(table)):
                raise
        if own:
            dates = to_dates(read_dates(table[name], own))
            texts = np.where(dates == "", table[name].astype(STRING).fillna(""), dates)
            table[name] = pd.array(texts, dtype=STRING)

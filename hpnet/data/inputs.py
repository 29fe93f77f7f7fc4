"""Reads, joins and filters a command's files into one table, as was done in training."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data import selection
from hpnet.data.joining import (
    ParcelTable,
    describe_join,
    join_key,
    join_tables,
    main_buildings,
    matching_joins,
    matching_key,
    read_parcels,
)
from hpnet.data.options import DataOptions, InputOptions
from hpnet.data.pooling import read_pooled
from hpnet.data.roles import infer_sale_date
from hpnet.data.schema import Schema, sale_days
from hpnet.errors import listing, naming, require
from hpnet.tables.cells import match_column, with_strings, without_nesting
from hpnet.tables.dates import to_dates
from hpnet.tables.decimals import proven_mark
from hpnet.tables.origin import origin_of
from hpnet.tables.paths import Paths, as_list, find_files
from hpnet.tables.stacking import clear_marks


def joined_files(options: InputOptions) -> list[Path]:
    """The files of the tables that `options.join` names."""
    return [file.path for file in find_files(options.join) if not file.sheet]


def read_sales(options: DataOptions, table: pd.DataFrame | None = None) -> pd.DataFrame:
    """The training rows that the options select, from their files or else from `table`."""
    if table is None:
        table = read_pooled(options.path or [], options, joined_files(options))
    table = with_strings(without_nesting(table.rename(columns=str)))
    if origin_of(table).selected or not any(_choices(options)):
        return table
    table = join_tables(table, options)
    origin, kept = origin_of(table), np.ones(len(table), dtype=bool)
    if where := selection.wanted_labels(options.where):
        kept = selection.rows_where(table, where, options.flag("where"), strict=True)
        origin.notes.append(_kept(kept.sum(), len(table), selection.describe_where(where)))
    if options.since or options.until:
        dates = infer_sale_date(table, options)
        days, before = sale_days(dates, table), kept.sum()
        kept &= selection.rows_in_period(days, options)
        origin.notes.append(_kept(kept.sum(), before, selection.describe_period(options)))
        span = " to ".join(to_dates([np.nanmin(days), np.nanmax(days)]))
        require(kept.any(), f"{origin.notes[-1]} The sales run from {span}.")
    require(kept.any(), " ".join(origin.notes[-1:]))
    return replace(origin, selected=True).attach(table[kept])


def _choices(options: InputOptions) -> list[Any]:
    return [options.join, options.join_on, options.where, options.since, options.until]


def _kept(kept: int, rows: int, condition: str) -> str:
    return f"Kept {kept:,} of {rows:,} rows, where {condition}."


def input_files(paths: Paths, schema: Schema, options: InputOptions) -> list[Path]:
    """Every file that a model may read for these paths, so that no output replaces one."""
    remembered = [join["path"] for join in schema.joins if _exists(join["path"])]
    return [file.path for file in find_files(as_list(paths) + as_list(options.join) + remembered)]


def _exists(path: str) -> bool:
    try:
        return bool(find_files(path))
    except ValueError:
        return False


def read_new_sales(
    source: Paths | pd.DataFrame, schema: Schema, options: InputOptions, parcels: bool = False
) -> pd.DataFrame:
    """Read sales to score, joined and filtered as in training. Notes go in the table's origin.

    Args:
        source: Files, patterns or folders, or the sales themselves.
        schema: The model's schema.
        options: How to read them. A `where` here replaces the model's.
        parcels: Whether the rows are buildings, of which only each parcel's main one is kept.
    """
    given = isinstance(source, pd.DataFrame)
    table = (
        source
        if isinstance(source, pd.DataFrame)
        else read_pooled(source, options, joined_files(options))
    )
    table = main_buildings(table, schema) if parcels else table
    origin, completion = origin_of(table), Completion(schema, options, schema.where)
    with naming("the sales" if given else origin.title):
        table, kept = completion.apply(table)
    origin.notes += completion.notes()
    return origin.attach(table[kept])


def with_joins(houses: pd.DataFrame, schema: Schema, **joining: Any) -> pd.DataFrame:
    """Add the columns that a model took from joined tables, as `hpnet predict` does.

    Args:
        houses: A data frame that has the key column.
        schema: The valuer's `schema`.
        **joining: `join` and `join_on`, to use other tables than those of the training run.

    Returns:
        The data frame with the joined columns.
    """
    return Completion(schema, InputOptions(**joining)).apply(houses)[0]


class Completion:
    """Adds a model's joined columns to a later file, chunk by chunk, and applies the filters."""

    def __init__(
        self, schema: Schema, options: InputOptions, where: dict[str, list[str]] | None = None
    ) -> None:
        """`where` is the training filter. It applies to the columns that the file has.

        A `where` in the options replaces it.
        """
        require(
            options.join or schema.joins or not options.join_on,
            f"{options.flag('join_on')} needs {options.flag('join')}.",
        )
        self.schema, self.options = schema, options
        self._training_where = where or {}
        self._where = selection.wanted_labels(options.where)
        self._tables: dict[str, pd.DataFrame] = {}
        self._parcels: dict[tuple[str, ...], ParcelTable] = {}
        self._unmatched: dict[tuple[str, ...], list[str]] = {}
        self._uncounted: dict[str, None] = {}
        self._rows = self._kept = 0

    def apply(self, table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the chunk with the joined columns, and a mask of the rows that are kept."""
        options = self.options
        if len(origin_of(table).sources) > 1 and (mark := proven_mark(table)):
            # One --decimal could not serve files with different marks.
            table = clear_marks(table, mark, options)
        if options.join or self.schema.joins:
            table = self._joined(with_strings(table.rename(columns=str)))
        if not options.where:
            usual = self._training_where
            self._where = {n: usual[n] for n in usual if match_column(n, map(str, table.columns))}
        kept = selection.rows_where(table, self._where, options.flag("where"))
        if options.since or options.until:
            aligned = self.schema.align(table)
            dates = self.schema.adapted_to(aligned, options).having("date")
            kept &= selection.rows_in_period(sale_days(dates, aligned), options)
        self._rows, self._kept = self._rows + len(table), self._kept + int(kept.sum())
        return table, kept

    def forget_unmatched(self) -> None:
        """For a server, in which the rows kept for `notes` would pile up."""
        self._unmatched.clear()

    def notes(self) -> list[str]:
        """Describe what the joins and the filters have done to the chunks so far."""
        notes = [
            describe_join(key[0], self._parcels[key].lookup.on, self._rows, rows)
            for key, rows in self._unmatched.items()
        ]
        notes += [
            f"{path} is not there now, so each parcel counts as having one building. Give that "
            f"table with {self.options.flag('join')}."
            for path in self._uncounted
        ]
        conditions = [selection.describe_where(self._where)] if self._where else []
        if self.options.since or self.options.until:
            conditions.append(selection.describe_period(self.options))
        return notes + [_kept(self._kept, self._rows, " and ".join(conditions))] * bool(conditions)

    def _joined(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.drop(columns=self._clashing_columns(table))
        for path in as_list(self.options.join):
            table = self._join_one(table, path)
        for join in self.schema.joins:
            needed = [*self.schema.inputs(), *(self._where or self._training_where)]
            lacking = [n for n in join["columns"] if n in needed and not match_column(n, table)]
            if not all(match_column(name, table) for name in join["on"]):
                continue
            if lacking:
                require(
                    _exists(join["path"]),
                    f"The model took {listing(map(repr, lacking))} from {join['path']}, which is "
                    f"not there now. Give that table with {self.options.flag('join')}.",
                )
                table = self._join_one(table, join["path"])
            table = self._with_count(table, join)
        return table

    def _with_count(self, table: pd.DataFrame, join: dict[str, Any]) -> pd.DataFrame:
        """Count each parcel's buildings in the training table, for rows that describe only one."""
        count, path = join["count"], join["path"]
        if count not in self.schema.names("number") or match_column(count, table):
            return table
        if not _exists(path):
            self._uncounted[path] = None
            return table
        parcels = self._parcel_table(table, path)[1]
        table = parcels.joined(table, [], count)[0]
        return table.fillna({count: 1})

    def _clashing_columns(self, table: pd.DataFrame) -> list[str]:
        """Return this parcel table's columns that the model took from another table instead."""
        own = matching_joins(table, self.schema)
        taken = {name for join in self.schema.joins if join not in own for name in join["columns"]}
        return [n for join in own for n in join["shared"] if n in taken and n in table]

    def _parcel_table(self, table: pd.DataFrame, path: str) -> tuple[tuple[str, ...], ParcelTable]:
        """The table at `path`, ready to be joined to `table`, and the key that it is kept under."""
        if path not in self._tables:
            other = read_parcels(path)
            self._tables[path] = other.drop(columns=self._clashing_columns(other))
        other = self._tables[path]
        records = matching_joins(other, self.schema)
        keys = [matching_key(join["on"], table, other) for join in records + self.schema.joins]
        remembered = next(filter(None, keys), None) if not self.options.join_on else None
        on = remembered or join_key(table, other, path, self.options)
        key = (path, *on)
        if key not in self._parcels:
            self._parcels[key] = ParcelTable.of(path, other, on)
        return key, self._parcels[key]

    def _join_one(self, table: pd.DataFrame, path: str) -> pd.DataFrame:
        key, parcels = self._parcel_table(table, path)
        other, keys = self._tables[path], parcels.lookup.on.values()
        names = [n for n in other if n not in keys and not match_column(n, table)]
        records = matching_joins(other, self.schema)
        count = next((join["count"] for join in records if join["count"] not in table), "")
        table, matched = parcels.joined(table, names, count)
        unmatched = origin_of(table).row_labels(table.index[~matched])
        self._unmatched.setdefault(key, []).extend(unmatched)
        return table

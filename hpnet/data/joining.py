"""Joining tables of parcels or buildings to sales, in training and again in later files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.options import InputOptions
from hpnet.data.pooling import read_pooled
from hpnet.data.schema import Schema
from hpnet.errors import HpnetError, listing, require
from hpnet.tables.cells import match_column, words
from hpnet.tables.decimals import file_mark
from hpnet.tables.joins import Lookup, key_texts
from hpnet.tables.numbers import plain_numbers, read_numbers
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import origin_of
from hpnet.tables.paths import as_list

_SAMPLE_ROWS = 20_000


@dataclass
class ParcelTable:
    """A table to join, with one row for each parcel."""

    path: str
    lookup: Lookup
    size: str | None
    """The size column by which a parcel's main building was chosen."""

    @classmethod
    def of(cls, path: str, table: pd.DataFrame, on: dict[str, str]) -> "ParcelTable":
        """Keep each parcel's largest building or, without a size, its most complete row."""
        sizes = [name for name in table if suggests(name, "size") or suggests(name, "floor area")]
        values = {name: read_numbers(table[name], file_mark(table) or ".") for name in sizes}
        sizes = [name for name in sizes if np.nansum(values[name]) > 0]
        fit = {
            name: (suggests(name, "size"), suggests(name, "floor area"), np.mean(values[name] > 0))
            for name in sizes
        }
        size = max(sizes, key=lambda name: fit[name], default=None)
        filled = (table.notna() & (table.astype(object) != "")).mean(axis=1).to_numpy()
        rank = filled / 1000 + (np.nan_to_num(values[size]) if size else 0)
        return cls(path, Lookup.of(table, on, rank), size)

    @property
    def choice(self) -> str:
        """What sets the chosen row apart, to follow "the row with the"."""
        return f"largest {self.size!r}" if self.size else "most cells filled"

    def joined(
        self, table: pd.DataFrame, names: list[str], count: str
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """Add the named columns and any `count` of buildings. Also return which rows matched."""
        positions = self.lookup.positions(table)
        added = self.lookup.columns(names, positions).set_axis(table.index)
        if count:
            added[count] = np.append(self.lookup.counts, np.nan)[positions]
        return origin_of(table).attach(pd.concat([table, added], axis=1)), positions >= 0


def read_parcels(path: str) -> pd.DataFrame:
    """Read a table to join. Its format is detected, since the file options describe the sales."""
    return read_pooled(path, FileOptions())


def join_tables(table: pd.DataFrame, options: InputOptions) -> pd.DataFrame:
    """Join each table in `options.join` to the sales, and record the join in their origin.

    A record has the table's `path` and `delimiter`, the key columns `on`, the `columns` that it
    supplied, the `shared` ones that the sales already had, and the name of any `count` of rows.
    """
    require(
        options.join or not options.join_on,
        f"{options.flag('join_on')} needs {options.flag('join')}.",
    )
    paths, origin = as_list(options.join), origin_of(table)
    for path in paths:
        other = read_parcels(path)
        on = join_key(table, other, path, options)
        parcels, name = ParcelTable.of(path, other, on), Path(path).name
        free = [column for column in other if column not in on.values()]
        shared = [column for column in free if match_column(column, table.columns)]
        columns = [column for column in free if column not in shared]
        several = int((parcels.lookup.counts > 1).sum())
        count = f"rows in {name}" if several else ""
        table, matched = parcels.joined(table, columns, count)
        require(
            matched.any(),
            f"No row of {path} matches a sale on {listing(on)}. Name the shared column with "
            f"{options.flag('join_on')}.",
        )
        record = {"on": on, "columns": columns, "shared": shared, "count": count}
        record["delimiter"] = origin_of(other).delimiter
        origin.joins.append({"path": str(Path(path).absolute()), **record})
        origin.metres_per_unit = origin.metres_per_unit or origin_of(other).metres_per_unit
        origin.notes += origin_of(other).notes
        origin.notes.append(
            describe_join(name, on, len(table), origin.row_labels(table.index[~matched]))
        )
        if several:
            origin.notes.append(
                f"{several:,} parcels have several rows in {name}. The one with the "
                f"{parcels.choice} describes each, and {count!r} counts them."
            )
        if shared:
            origin.notes.append(
                f"Not taken from {name}, being there already: {listing(shared, 8)}."
            )
    return origin.attach(table)


def matching_joins(table: pd.DataFrame, schema: Schema) -> list[dict[str, Any]]:
    """Return the records of the training joins whose columns this table mostly has."""
    return [
        join
        for join in schema.joins
        if sum(bool(match_column(n, table)) for n in join["columns"]) > len(join["columns"]) / 2
    ]


def main_buildings(table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Reduce a table of buildings to a row for each parcel, as a join does in training."""
    table, origin = table.rename(columns=str), origin_of(table)
    joins = matching_joins(table, schema)
    # A join's key may name a block or a postcode, whose homes each need a value of their own.
    keys = [name for join in joins if len(join["on"]) == 1 for name in join["on"]]
    keys = schema.names("identifier") + [name for name in keys if suggests(name, "parcel")]
    if not (key := next((name for name in keys if match_column(name, table)), None)):
        return table
    on = matching_key({key: key}, table, table)
    parcels = ParcelTable.of("", table.reset_index(drop=True), on)
    main = key_texts(table, list(on)) == ""
    main[parcels.lookup.rows.index] = True
    if main.all():
        return table
    origin.notes.append(
        f"Left out {(~main).sum():,} further buildings. As in training, each parcel is described "
        f"by its row with the {parcels.choice}."
    )
    counts = (join["count"] for join in joins if list(join["on"]) == [key])
    count = next((name for name in counts if name not in table), "")
    return parcels.joined(origin.attach(table[main]), [], count)[0]


def describe_join(name: str, on: dict[str, str], rows: int, unmatched: Any) -> str:
    """Say how many of `rows` found no match, and list the labels of the `unmatched`."""
    if not len(unmatched):
        return f"Joined {name} on {listing(on)}: all {rows:,} rows matched."
    return (
        f"Joined {name} on {listing(on)}: {len(unmatched):,} of {rows:,} rows found no match: "
        f"row {listing(unmatched)}."
    )


def join_key(
    table: pd.DataFrame, other: pd.DataFrame, path: str, options: InputOptions
) -> dict[str, str]:
    """Map the key columns' names in `table` to those in `other`, as given or as inferred."""
    given, flag = options.join_on, options.flag("join_on")
    if given:
        pairs = given.items() if isinstance(given, dict) else [(n, n) for n in as_list(given)]
        on = matching_key(dict(pairs), table, other)
        require(on, f"{flag} names {given}, which the sales and {path} do not both have.")
        for name in dict(pairs):
            require(match_column(name, table.columns), f"There is no column {name!r} ({flag}).")
        return on
    shared = matching_key({name: name for name in table}, table, other)
    fits = {name: _key_fit(table, other, name, shared[name]) for name in shared}
    ranked = sorted(
        (name for name in fits if fits[name]), key=lambda name: fits[name], reverse=True
    )
    best = [name for name in ranked if fits[name][:-1] == fits[ranked[0]][:-1]]
    # Two columns that name the same parcels are equally good keys.
    if len(best) != 1 and not (
        best and _agree(table, other, {name: shared[name] for name in best})
    ):
        choice = f"{listing(best)} could each be the key" if best else "no column is a shared key"
        raise HpnetError(
            f"Cannot join {path}: {choice}. Name it with {flag} COLUMN or, if the names differ, "
            f"{flag} '{{SALES COLUMN: TABLE COLUMN}}'."
        )
    return {best[0]: shared[best[0]]}


def matching_key(on: dict[str, str], table: pd.DataFrame, other: pd.DataFrame) -> dict[str, str]:
    """Those of the key columns that both tables have, as each table spells them."""
    found = {
        match_column(left, table.columns): match_column(right, other.columns)
        or match_column(left, other.columns)
        for left, right in on.items()
    }
    return {left: right for left, right in found.items() if left and right}


def _key_fit(table: pd.DataFrame, other: pd.DataFrame, left: str, right: str) -> tuple[float, ...]:
    """Rank a shared column as a key, with its match rate last. Return () if it is no key."""
    keys = pd.Series(key_texts(other, [right], exact=False))
    keys = keys[keys != ""]
    named = suggests(left, "parcel") and not suggests(left, "size")
    measure = any(suggests(left, meaning) for meaning in ("measure", "size", "date", "money"))
    if not named and (measure or keys.nunique() <= 0.5 * len(keys)):
        return ()
    some = table.iloc[:: len(table) // _SAMPLE_ROWS + 1]
    matched = pd.Series(key_texts(some, [left], exact=False)).isin(keys).mean()
    # Each export numbers its own rows from 1, so such columns match by accident.
    values = plain_numbers(other[right])
    counter = values is not None and len(keys) and np.nanmax(values) <= 2 * len(other)
    own_rows = suggests(left, "row index") or "record" in words(left) or left.startswith("Unnamed")
    if not matched or (counter and own_rows):
        return ()
    return named, not counter, suggests(left, "identifier"), matched


def _agree(table: pd.DataFrame, other: pd.DataFrame, on: dict[str, str]) -> bool:
    """Whether the rows that match on the first of these columns also match on the rest."""
    left, right = list(on), list(on.values())
    first, every = (
        pd.Series(key_texts(table, left[:most], False)).isin(key_texts(other, right[:most], False))
        for most in (1, None)
    )
    return bool(every.sum() >= 0.9 * first.sum())


def undescribed(table: pd.DataFrame, schema: Schema) -> np.ndarray:
    """Mark the rows that have no match in the joined tables that supply most attributes."""
    used, lacking = set(schema.inputs()), np.zeros(len(table))
    for join in schema.joins:
        if names := [name for name in join["columns"] if name in table]:
            lacking += table[names].isna().all(axis=1).to_numpy() * len(used.intersection(names))
    return lacking > len(used) / 2

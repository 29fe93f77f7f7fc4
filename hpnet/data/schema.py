"""How each column of a sales file is read. A model stores this to read later files alike."""

import re
from collections import Counter
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.addresses import read_addresses
from hpnet.data.grades import NO_GRADE, ranks
from hpnet.data.headers import suggests
from hpnet.data.houses import Houses, sale_keys
from hpnet.data.parts import part_of
from hpnet.data.places import Projection
from hpnet.errors import HpnetError, listing
from hpnet.tables.adapting import adapted_date_format, refuse_changed_marks
from hpnet.tables.cells import (
    as_label,
    as_text,
    as_texts,
    find_column,
    map_distinct,
    match_column,
    unread_cells,
    without_nesting,
    words,
)
from hpnet.tables.dates import DAYS_IN_YEAR, ISO, holds_dates, read_dates, to_dates
from hpnet.tables.decimals import given_decimal
from hpnet.tables.numbers import DEGREES, read_numbers, split_header
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import row_labels
from hpnet.tables.passages import BLANK, read_passages

_SAMPLE_ROWS = 1000
_HOUSE_NUMBER = re.compile(r"\b(?:apt|unit|flat|no)\b\.? ?\S+|#\S+|\b\d+[a-z]?\b|[,/-]")


@dataclass
class Column:
    """One column's role, and how its cells are parsed."""

    name: str
    role: str
    """price, date, coordinate, identifier, number, category, text or ignore."""
    decimal: str = "."
    unit: str = ""
    date_format: str = ""
    street: bool = False
    """Whether the cells are addresses, of which only the street is kept."""
    note: str = ""
    """Why the column is ignored."""
    order: list[str] = field(default_factory=list)
    """Labels from worst to best, for a number that is written as a grade and read as its rank."""
    constant: str = ""
    """The label that every sale had, for a column that is ignored because it never varied."""
    unknown_codes: list[float] = field(default_factory=list)
    """Numbers such as -999 that stand for a missing value."""
    regional_units: bool = False
    """Whether regional units of area, such as the marla, are converted to `unit`."""
    source: str = ""
    """For a derived column, the name of the file's column that it comes from."""
    part: str = ""
    """Which part of the source's cells; see `parts.part_of`."""
    listed: bool = False
    """Whether a text's cells are lists of features."""
    periods: bool = False
    """Whether a year or a quarter is read as its midpoint; see `read_dates`."""
    zero_labels: list[str] = field(default_factory=list)
    """Words such as `studio` that are 0 in a count."""
    per_degree: float = 1.0
    """The units in one degree, such as a million for microdegrees."""

    @property
    def known_unit(self) -> str:
        """The unit that cells are converted to. Bare numbers are in that of their header."""
        return self.unit or (split_header(self.name)[1] if self.role == "number" else "")

    def cells(self, table: pd.DataFrame) -> pd.Series:
        """This column of `table`, or its part of the source column."""
        return table[self.name] if self.name in table else part_of(table[self.source], self.part)

    def numbers(self, cells: pd.Series) -> np.ndarray:
        if self.date_format:
            return 1970 + read_dates(cells, self.date_format, self.periods) / DAYS_IN_YEAR
        if self.order:
            labels = pd.Series(map_distinct(cells, as_label), dtype=object)
            return labels.map(ranks(self.order, labels.unique())).to_numpy(float)
        values = read_numbers(cells, self.decimal, self.known_unit, self.regional_units)
        values = with_zeros(cells, values, self.zero_labels)
        if self.per_degree != 1:  # A later file may have plain degrees.
            values = np.where(abs(values) > 360, values / self.per_degree, values)
        return np.where(np.equal.outer(values, self.unknown_codes).any(axis=1), np.nan, values)

    def text(self, values: Iterable[float]) -> list[str]:
        """Format the values from `numbers`: a grade as its label, and a missing value as ''."""

        def written(value: float) -> str:
            if self.order:
                return self.order[int(np.clip(round(value), 0, len(self.order) - 1))]
            if self.date_format:
                return str(to_dates([round((value - 1970) * DAYS_IN_YEAR)])[0])
            return np.format_float_positional(value, 7, fractional=False, trim="-")

        return ["" if np.isnan(value) else written(value) for value in values]

    def labels(self, cells: pd.Series) -> np.ndarray:
        return map_distinct(cells, street_of if self.street else as_label)


@dataclass
class Schema:
    """The columns of the training table, with its projection, joins and filters."""

    columns: list[Column] = field(default_factory=list)
    projection: Projection | None = None
    sources: list[str] = field(default_factory=list)
    """The names of the training files or sheets."""
    joins: list[dict[str, Any]] = field(default_factory=list)
    """A record of each table that was joined to the sales; see `joining.join_tables`."""
    where: dict[str, list[str]] = field(default_factory=dict)
    """The labels that the training sales were filtered by."""
    notes: list[str] = field(default_factory=list)
    """What reading the training files found, such as the sales that a join did not match."""
    address: dict[str, list[str]] = field(default_factory=dict)
    """The columns that make up the address; see `addresses.read_addresses`."""

    def row_labels(self, rows: Any) -> np.ndarray:
        """Rows of the training files as text: `12` or, with several files, `2019.csv:12`."""
        return row_labels(rows, self.sources)

    def inputs(self) -> list[str]:
        """The columns that a later file must have."""
        used = self.having("number", "category", "coordinate")
        counts = {join["count"] for join in self.joins}
        return [
            name for name in dict.fromkeys(c.source or c.name for c in used) if name not in counts
        ]

    def optional_inputs(self) -> list[str]:
        """The texts and parts of the address, which are read if a later file has them."""
        parts = {name for names in self.address.values() for name in names}
        read = [c.source or c.name for c in self.columns if c.role == "text" or c.name in parts]
        return [name for name in dict.fromkeys(read) if name not in self.inputs()]

    def with_parts(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the table with its derived columns added."""
        derived = [
            c for c in self.columns if c.source and c.source in table and c.name not in table
        ]
        return table.assign(**{c.name: c.cells(table) for c in derived}) if derived else table

    def having(self, *roles: str) -> list[Column]:
        return [column for role in roles for column in self.columns if column.role == role]

    def names(self, *roles: str) -> list[str]:
        return [column.name for column in self.having(*roles)]

    def read(self, table: pd.DataFrame) -> Houses:
        """Parse a table that has this schema's column names. Absent columns are missing."""
        rows, table = len(table), self.with_parts(table)

        def stack(role: str, dtype: type) -> np.ndarray:
            columns = self.having(role)
            values: np.ndarray = np.empty((rows, len(columns)), dtype=dtype)
            for at, column in enumerate(columns):
                read = column.numbers if dtype is float else column.labels
                absent = np.nan if dtype is float else ""
                values[:, at] = read(table[column.name]) if column.name in table else absent
            return values

        numbers, categories = stack("number", float), stack("category", object)
        coordinates = stack("coordinate", float)
        place = np.full((rows, 2), np.nan)
        if self.projection:
            place = self.projection.to_kilometres(*coordinates.T)
        price = stack("price", float)[:, 0] if self.having("price") else np.full(rows, np.nan)
        identifier = np.full(rows, "", dtype=object)
        for name in set(self.names("identifier")) & set(table):
            identifier = as_texts(table[name])
        day = sale_days(self.having("date"), table)
        keys = sale_keys(np.column_stack([numbers, coordinates]), categories, day, identifier)
        row = table.index.to_numpy() if table.index.dtype.kind == "i" else np.arange(rows)
        texts = np.full((rows, len(self.having("text"))), BLANK, dtype=object)
        for at, column in enumerate(self.having("text")):
            if column.name in table:
                texts[:, at] = read_passages(table[column.name], column.listed)
        houses = Houses(numbers, categories, place, day, price, identifier, row, keys, texts)
        if self.address:
            houses.address = read_addresses(table, self.address)
        return houses

    def unread(self, table: pd.DataFrame, houses: Houses) -> dict[str, np.ndarray]:
        """For each column with cells that `read` could not use, a mask of their rows."""
        table = self.with_parts(table)
        values = dict(zip(self.names("number"), houses.numbers.T, strict=True))
        values |= dict.fromkeys(self.names("date")[:1], houses.day)
        values |= dict.fromkeys(self.names("coordinate")[:1], houses.place[:, 0])
        unread = {
            name: unread_cells(table[name], column)
            for name, column in values.items()
            if name in table and np.isnan(column).any()
        }
        for name in unread.keys() & {column.name for column in self.columns if column.order}:
            unread[name] &= map_distinct(table[name], as_label) != NO_GRADE
        return unread

    def align(self, table: pd.DataFrame, *, needs_date: bool = True) -> pd.DataFrame:
        """Rename a table's columns to this schema's. Only those in `inputs` are required.

        Args:
            table: Houses under their own file's headers.
            needs_date: False drops the sale date, where the valuation date is given otherwise.
        """
        headers = {str(header): header for header in table.columns}
        if len(headers) < table.shape[1]:
            twice = Counter(map(str, table.columns)).most_common(1)[0][0]
            raise HpnetError(f"Two columns are called {twice!r}. Rename one.")
        used, table = self.inputs(), without_nesting(table)
        others = listing([repr(name) for name in used if not match_column(name, headers)][1:], 30)
        remedy = f", and {others} too; add them" if others else "; add it"
        purpose = f"the model uses it{remedy}, with empty cells if unknown"
        found = {name: find_column(name, headers, purpose) for name in used}
        constants = [column for column in self.columns if column.constant]
        counts = [join["count"] for join in self.joins if join["count"]]
        optional = self.names("price", "date", "identifier") + [c.name for c in constants]
        for name in optional + counts + self.optional_inputs():
            if header := match_column(name, headers):
                found[name] = header
        dates = self.names("date")
        if not needs_date:
            table = table.drop(
                columns=[headers[found.pop(name)] for name in dates if name in found]
            )
        elif not set(dates) <= set(found):
            self._refuse_renamed_date(table)
        if any(name != headers[header] for name, header in found.items()):
            table = table[[headers[header] for header in found.values()]]
            table = table.set_axis(list(found), axis=1)
        # Without the parcel table, a house counts as one building.
        lone = {name: 1 for name in counts if name not in found}
        return self.with_parts(table.assign(**lone) if lone else table)

    def _refuse_renamed_date(self, table: pd.DataFrame) -> None:
        """Refuse dates under another name, which would otherwise be silently ignored."""
        dates = self.having("date")
        known = [column.name for column in self.columns] + ["valued_on"]
        for label, cells in table.head(_SAMPLE_ROWS).items():
            header = str(label)
            if match_column(header, self.names("date")):
                renamed = True  # One part of a date is here, and another is not.
            elif match_column(header, known) or suggests(header, "other event"):
                continue
            else:
                parts = len(dates) > 1 and (suggests(header, "year") or suggests(header, "month"))
                renamed = parts or "date" in words(header)
                renamed = renamed or holds_dates(cells, dates[0].date_format or ISO)
            if renamed and any(map_distinct(cells, as_text)):
                raise HpnetError(
                    f"The model takes the sale date from {listing(repr(c.name) for c in dates)}, "
                    f"and here there is {header!r}. Rename it or, to value on another date, "
                    "remove it or give an as-of date."
                )

    def adapted_to(self, table: pd.DataFrame, options: FileOptions) -> "Schema":
        """Adapt the decimal marks and date format to an aligned table from another file."""
        adapted = replace(self, columns=[copy(column) for column in self.columns])
        numbers = [c for c in adapted.having("number", "price", "coordinate") if c.name in table]
        numbers = [column for column in numbers if not (column.date_format or column.order)]
        for column in numbers:
            column.decimal = given_decimal(options, column.source or column.name) or column.decimal
        degrees = {column.name for column in numbers if column.unit == DEGREES}
        refuse_changed_marks(table, {c.name: c.decimal for c in numbers}, degrees, options)
        for date in adapted.having("date")[:1]:
            if date.date_format and date.name in table:
                date.date_format = adapted_date_format(table[date.name], date.date_format, options)
        return adapted


def with_zeros(cells: pd.Series, values: np.ndarray, labels: list[str]) -> np.ndarray:
    """The values, with 0 for each cell that has one of these labels."""
    if labels and cells.dtype.kind == "O" and (unread := np.isnan(values)).any():
        unread[unread] = map_distinct(cells[unread], lambda cell: as_label(cell) in labels, bool)
        return np.where(unread, 0.0, values)
    return values


def street_of(cell: Any) -> str:
    return " ".join(_HOUSE_NUMBER.sub(" ", as_label(cell)).split())


def sale_days(columns: list[Column], table: pd.DataFrame) -> np.ndarray:
    """Compute days since 1970 from one date column, or from the columns of a date's parts."""
    if not columns or any(column.name not in table for column in columns):
        return np.full(len(table), np.nan)
    first, *rest = (table[column.name] for column in columns)
    if columns[0].date_format:
        days = read_dates(first, columns[0].date_format, columns[0].periods)
        if not rest:
            return days
        months = to_dates(days).astype("U8").astype(object)
        return read_dates(pd.Series(months + map_distinct(rest[0], as_label), dtype=object), ISO)
    year = map_distinct(first, as_label)
    if columns[1].date_format:
        quarter = map_distinct(rest[0], lambda cell: re.sub(r"\D", "", as_label(cell)))
        return read_dates(
            pd.Series(year + "Q" + quarter, dtype=object), "quarter", columns[0].periods
        )
    month = map_distinct(rest[0], lambda cell: as_label(cell)[:3])
    day = map_distinct(rest[1], as_label) if len(rest) > 1 else "1"
    return read_dates(pd.Series(year + "-" + month + "-" + day, dtype=object), "%Y-%b-%d")

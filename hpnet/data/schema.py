"""How each column of a sales file is read. A model keeps this, so later files are read alike."""

import re
from collections import Counter
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.grades import NO_GRADE, ranks
from hpnet.data.headers import suggests
from hpnet.data.houses import Houses, sale_keys
from hpnet.data.places import Projection
from hpnet.errors import HpnetError, listing
from hpnet.tables.cells import (
    as_label,
    as_text,
    as_texts,
    find_column,
    map_distinct,
    match_column,
    words,
)
from hpnet.tables.dates import (
    DAYS_IN_YEAR,
    ISO,
    holds_dates,
    infer_date_format,
    read_dates,
    swap_order,
    to_dates,
)
from hpnet.tables.numbers import DEGREES, marks_shown, read_numbers
from hpnet.tables.options import FileOptions

_SAMPLE_ROWS = 1000
_HOUSE_NUMBER = re.compile(r"\b(?:apt|unit|flat|no)\b\.? ?\S+|#\S+|\b\d+[a-z]?\b|[,/-]")


@dataclass
class Column:
    name: str
    role: str
    """price, date, coordinate, identifier, number, category or ignore."""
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

    def numbers(self, cells: pd.Series) -> np.ndarray:
        if self.date_format:
            return 1970 + read_dates(cells, self.date_format) / DAYS_IN_YEAR
        if self.order:
            labels = pd.Series(map_distinct(cells, as_label), dtype=object)
            return labels.map(ranks(self.order, labels.unique())).to_numpy(float)
        values = read_numbers(cells, self.decimal, self.unit)
        return np.where(np.isin(values, self.unknown_codes), np.nan, values)

    def text(self, values: Iterable[float]) -> list[str]:
        """What `numbers` gave, as text: a grade by its label, and nothing if it is missing."""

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
    columns: list[Column] = field(default_factory=list)
    projection: Projection | None = None

    def having(self, *roles: str) -> list[Column]:
        return [column for role in roles for column in self.columns if column.role == role]

    def names(self, *roles: str) -> list[str]:
        return [column.name for column in self.having(*roles)]

    def read(self, table: pd.DataFrame) -> Houses:
        """Type a table that has this schema's column names. Absent columns are read as missing."""
        rows = len(table)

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
        day = self._days(table)
        keys = sale_keys(np.column_stack([numbers, coordinates]), categories, day, identifier)
        row = table.index.to_numpy() if table.index.dtype.kind == "i" else np.arange(rows)
        return Houses(numbers, categories, place, day, price, identifier, row, keys)

    def _days(self, table: pd.DataFrame) -> np.ndarray:
        columns = self.having("date")
        if not columns or any(column.name not in table for column in columns):
            return np.full(len(table), np.nan)
        if len(columns) == 1:
            return read_dates(table[columns[0].name], columns[0].date_format)
        return date_from_parts([table[column.name] for column in columns])

    def unread(self, table: pd.DataFrame, houses: Houses) -> dict[str, np.ndarray]:
        """For each column with cells that `read` could not use, a mask of their rows."""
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
        """A table under this schema's names. It may lack the price, date and identifier.

        Args:
            table: Houses under their own file's headers.
            needs_date: False drops the sale date, where the valuation date is given otherwise.
        """
        headers = {str(header): header for header in table.columns}
        if len(headers) < table.shape[1]:
            twice = Counter(map(str, table.columns)).most_common(1)[0][0]
            raise HpnetError(f"Two columns are called {twice!r}. Rename one.")
        used = self.names("number", "category", "coordinate")
        others = listing([repr(name) for name in used if not match_column(name, headers)][1:], 30)
        remedy = f", and {others} too; add them" if others else "; add it"
        purpose = f"the model uses it{remedy}, with empty cells if unknown"
        found = {name: find_column(name, headers, purpose) for name in used}
        constants = [column for column in self.columns if column.constant]
        for column in self.having("price", "date", "identifier") + constants:
            if header := match_column(column.name, headers):
                found[column.name] = header
        dates = self.names("date")
        if not needs_date:
            table = table.drop(
                columns=[headers[found.pop(name)] for name in dates if name in found]
            )
        elif not set(dates) <= set(found):
            self._refuse_renamed_date(table)
        if all(name == headers[header] for name, header in found.items()):
            return table
        return table[[headers[header] for header in found.values()]].set_axis(list(found), axis=1)

    def _refuse_renamed_date(self, table: pd.DataFrame) -> None:
        """Houses may come without dates, but dates under another name must not be passed over."""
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
        """This schema for an aligned table, which may have been saved with other conventions."""
        adapted = Schema([copy(column) for column in self.columns], self.projection)
        written = [c for c in adapted.having("number", "price", "coordinate") if c.name in table]
        _adapt_decimals([column for column in written if not column.date_format], table, options)
        dates = adapted.having("date")
        if len(dates) == 1 and dates[0].name in table:
            cells = table[dates[0].name]
            dates[0].date_format = _adapt_dates(cells, dates[0].date_format, options)
        return adapted


def street_of(cell: Any) -> str:
    return " ".join(_HOUSE_NUMBER.sub(" ", as_label(cell)).split())


def date_from_parts(parts: list[pd.Series]) -> np.ndarray:
    """Days since 1970 from a year, a month as a number or a name, and perhaps a day."""
    year, month = (
        map_distinct(parts[0], as_label),
        map_distinct(parts[1], lambda c: as_label(c)[:3]),
    )
    day = map_distinct(parts[2], as_label) if len(parts) > 2 else "1"
    return read_dates(pd.Series(year + "-" + month + "-" + day, dtype=object), "%Y-%b-%d")


def given_decimal(options: FileOptions, name: str) -> str | None:
    if not isinstance(options.decimal, dict):
        return options.decimal
    return options.decimal.get(match_column(name, options.decimal) or name)


def _adapt_decimals(columns: list[Column], table: pd.DataFrame, options: FileOptions) -> None:
    """Refuse `1,234` when the file's other numbers contradict the mark that the model remembers."""
    for column in columns:
        column.decimal = given_decimal(options, column.name) or column.decimal
    # Numbers that pandas or a workbook has typed carry no mark.
    typed = {name for name, dtype in table.dtypes.items() if dtype.kind in "biuf"}
    texts = {c.name: table[c.name] for c in columns if c.name not in typed}
    columns = [column for column in columns if column.name in texts]
    changed = [c for c in columns if _shows_other_mark(texts[c.name], c.decimal)]
    for column in columns if changed else []:
        if column.unit == DEGREES or given_decimal(options, column.name):
            continue
        marks = marks_shown(texts[column.name].unique())
        if None in marks and (column in changed or column.decimal not in marks):
            flag = options.flag("decimal")
            raise HpnetError(
                f"{marks[None]!r} in column {column.name!r} is ambiguous, because column "
                f"{changed[0].name!r} has another decimal mark than it had in training. "
                f"Say which this file uses with {flag} , or {flag} ."
            )


def _shows_other_mark(cells: pd.Series, decimal: str) -> bool:
    other = ",."[decimal == ","]
    # Only the other mark, or this one twice over as in 1.234.567, can prove the other.
    texts = (cell for cell in cells.array[:_SAMPLE_ROWS].tolist() if isinstance(cell, str))
    return other in marks_shown(
        {text for text in texts if other in text or text.count(decimal) > 1}
    )


def _adapt_dates(cells: pd.Series, remembered: str, options: FileOptions) -> str:
    if options.date_format:
        return options.date_format
    days = read_dates(cells, remembered)
    unread = unread_cells(cells, days)
    if not unread.any():
        return remembered
    flag = options.flag("date_format")
    if np.array_equal(days, read_dates(cells, ISO), equal_nan=True):
        # No cell needs the remembered format, so another changes no date that was read.
        inferred = infer_date_format(cells[unread], flag)
        if inferred != swap_order(remembered):
            return inferred or remembered
    swapped = cells[unread][~np.isnan(read_dates(cells[unread], swap_order(remembered)))]
    if len(swapped):
        raise HpnetError(
            f"{swapped.iloc[0]!r} in column {cells.name!r} does not fit the format of the "
            f"training file, {remembered}. Give this file's with {flag}."
        )
    return remembered


def unread_cells(cells: pd.Series, values: np.ndarray) -> np.ndarray:
    """Where a cell holds something, yet gave no value."""
    unread = np.isnan(values)
    if unread.any():
        unread[unread] = map_distinct(cells[unread], as_text) != ""
    return unread

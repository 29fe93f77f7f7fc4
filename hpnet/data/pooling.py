"""Reading several files as one table, though they may give their sizes in different units."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.errors import HpnetError, require
from hpnet.tables.cells import as_text, map_distinct
from hpnet.tables.decimals import column_marks, file_mark, given_decimal
from hpnet.tables.numbers import is_area, read_number, read_numbers, split_header, usual_unit
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import ROWS_PER_SOURCE, origin_of
from hpnet.tables.paths import Paths
from hpnet.tables.reading import read_table

_SAMPLE_ROWS = 1000
_FEWEST_SIZES = 5
_OTHER_UNIT = 7
"""Square metres and square feet differ by 10.8 times. Typical homes differ by much less."""


def read_pooled(paths: Paths, options: FileOptions, besides: Iterable[Path] = ()) -> pd.DataFrame:
    """Read as `read_table` does, and merge size columns that differ only in their unit."""
    table = read_table(paths, options, besides)
    origin = origin_of(table)
    if len(origin.sources) < 2:
        return table
    sizes = [n for n in table if split_header(n)[1] or suggests(n, "size")]
    sizes = [name for name in sizes if not suggests(name, "money")]
    for name, other in itertools.combinations(sizes, 2):
        if name in table and other in table and _are_one_size(table, name, other):
            table = _merged(table, name, other, options)
            origin.notes = [note for note in origin.notes if not _lacks_only(note, name, other)]
            origin.notes.append(
                f"Converted {other!r} to the unit of {name!r}, and read them as one."
            )
    for name in sizes:
        if not split_header(name)[1]:
            _refuse_mixed_units(table, name, options)
    return origin.attach(table)


def _lacks_only(note: str, *names: str) -> bool:
    return any(f" lacks {name!r}:" in note for name in names)


def _are_one_size(table: pd.DataFrame, name: str, other: str) -> bool:
    """Whether the headers differ only in their unit, and no file fills both."""
    (stem, unit), (other_stem, other_unit) = split_header(name), split_header(other)
    if not (unit and other_unit and stem == other_stem):
        return False
    files = [set(table.index[table[each].notna()] // ROWS_PER_SOURCE) for each in (name, other)]
    return not files[0] & files[1]


def _merged(table: pd.DataFrame, name: str, other: str, options: FileOptions) -> pd.DataFrame:
    rows, unit = table[other].notna().to_numpy(), split_header(other)[1]
    cells = table.loc[rows, other]
    decimal = _decimal(table, other, options)
    require(
        decimal,
        f"Column {other!r} must be converted to the unit of {name!r}, but does not settle its "
        f"decimal mark. Name it with {options.flag('decimal')}.",
    )
    values = read_numbers(cells, decimal, unit) * read_number(
        f"1 {unit}", unit=split_header(name)[1]
    )
    merged = table[name].to_numpy(dtype=object, copy=True)
    # A cell that is no number stays, so that it is reported.
    merged[rows] = np.where(
        np.isnan(values), cells.to_numpy(object), values.round(6).astype(object)
    )
    return table.drop(columns=other).assign(**{name: merged})


def _decimal(table: pd.DataFrame, name: str, options: FileOptions) -> str:
    """The column's decimal mark, or '' if it matters and nothing settles it."""
    marks = column_marks(table[name].unique()[:_SAMPLE_ROWS])
    proven = [mark for mark in marks if mark]
    own = proven[0] if len(proven) == 1 else file_mark(table) if None in marks else "."
    return given_decimal(options, name) or own or ""


def _refuse_mixed_units(table: pd.DataFrame, name: str, options: FileOptions) -> None:
    cells = table[name]
    some = cells.iloc[:: len(cells) // _SAMPLE_ROWS + 1]
    unit = usual_unit("", map_distinct(some, as_text))
    values = pd.Series(read_numbers(cells, _decimal(table, name, options) or ".", unit))
    files = cells.index.to_numpy() // ROWS_PER_SOURCE
    by_file = values.where(values > 0).groupby(files)
    usual = by_file.median()[by_file.nunique() >= _FEWEST_SIZES]
    if len(usual) < 2 or usual.max() < _OTHER_UNIT * usual.min():
        return
    small, large = int(usual.idxmin()), int(usual.idxmax())
    if by_file.quantile(0.25)[large] < 2 * by_file.quantile(0.75)[small]:
        return  # Sizes vary this much within one file too, as lots do.
    if all(is_area(usual_unit("", cells[files == at][:_SAMPLE_ROWS])) for at in (small, large)):
        return
    sources = origin_of(table).sources
    raise HpnetError(
        f"Column {name!r} is typically {usual[small]:,.6g} in {sources[small]} and "
        f"{usual[large]:,.6g} in {sources[large]}, so they seem to be in different units. Name the "
        f"unit in each file's header, as in '{name} (m2)' and '{name} (sq ft)', and hpnet converts "
        "them. If the unit is the same, name that one in all of them."
    )

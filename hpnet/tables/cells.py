"""Normalises cells and headers, so that they match however they were saved."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hpnet.errors import HpnetError, suggest

# pandas 3's "str". In pandas 2 that name means Python objects, and turns a blank into "nan".
STRING = (
    pd.StringDtype("pyarrow_numpy")
    if pd.__version__.startswith("2.2.")
    else pd.StringDtype("pyarrow", na_value=np.nan)
)

_MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "nil", "-", "--", "–", "—", "?", ".", "\\n"}
_MISSING |= {"#n/a", "#value!", "#div/0!", "#ref!", "#name?", "#num!", "<na>", "nat"}
_NUMERAL = re.compile(r"0*(\d+?)(?:[.,](\d*?)0*)?")
_FEW_CELLS = 16
_PLAIN_CODE = r"[A-Za-z0-9][A-Za-z0-9/_-]{4,}"  # Longer than any word for a missing cell.
_PADDING = r"^0+([0-9]+)$", r"\1"
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")


def is_missing(text: str) -> bool:
    return text.strip().casefold() in _MISSING


def as_text(cell: Any) -> str:
    """The cell as it would be typed, or '' if it is missing."""
    if type(cell) is str and cell.isascii() and cell.replace(".", "", 1).isdigit():
        return cell
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).split())
    # Both ="007" and '007 are ways to keep a spreadsheet from changing the text.
    text = text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")
    return "" if cell is None or is_missing(text) else text


def as_label(cell: Any) -> str:
    """Normalise a category, so that `020`, `20` and `20.0` match, as do `Brick` and `BRICK`."""
    text = as_text(cell).casefold()
    numeral = _NUMERAL.fullmatch(text)
    return f"{numeral[1]}.{numeral[2] or ''}".rstrip(".") if numeral else text


def map_distinct(cells: Any, read: Callable[[Any], Any], dtype: type = object) -> np.ndarray:
    """Apply `read` once for each distinct cell. Missing cells are passed as None."""
    if len(cells) <= _FEW_CELLS:  # For a few cells, factorising costs more than it saves.
        return np.array([read(None if pd.isna(c) else c) for c in cells.tolist()], dtype=dtype)
    codes, distinct = pd.factorize(cells)
    return np.array([*map(read, distinct.tolist()), read(None)], dtype=dtype)[codes]


def as_texts(cells: pd.Series) -> np.ndarray:
    """`as_text` for a column of identifiers, where nearly every cell is distinct."""
    return _map_codes(cells, as_text, lambda codes: codes)


def as_labels(cells: pd.Series) -> np.ndarray:
    """`as_label` for a column of identifiers."""
    return _map_codes(cells, as_label, _code_labels)


def _code_labels(codes: pd.Series) -> pd.Series:
    padded = codes.str.startswith("0").any()
    return codes.str.lower().str.replace(*_PADDING, regex=True) if padded else codes.str.lower()


def _map_codes(
    cells: pd.Series, read: Callable[[Any], str], read_codes: Callable[[pd.Series], pd.Series]
) -> np.ndarray:
    """Read plain codes with the vectorised `read_codes`, and all other cells with `read`."""
    if len(cells) <= _FEW_CELLS or cells.dtype == object or cells.dtype.kind == "f":
        return map_distinct(cells, read)
    texts = cells.astype(STRING)
    plain = texts.str.fullmatch(_PLAIN_CODE, na=False).to_numpy(bool)
    values = np.empty(len(cells), dtype=object)
    values[plain], values[~plain] = read_codes(texts[plain]), map_distinct(cells[~plain], read)
    return values


def unread_cells(cells: pd.Series, values: np.ndarray) -> np.ndarray:
    """Mark the cells that are not empty but could not be parsed."""
    unread = np.isnan(values)
    if unread.any():
        unread[unread] = map_distinct(cells[unread], as_text) != ""
    return unread


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Give each column of Python objects its own dtype. Integers stay integers despite blanks."""

    def column(cells: pd.Series) -> pd.Series:
        if (kind := pd.api.types.infer_dtype(cells)) != "integer":
            return cells.astype(STRING) if kind == "string" else cells.infer_objects()
        fits = cells.dropna().abs().max() < 2**63
        return cells.astype("Int64" if cells.hasnans else "int64") if fits else cells

    return pd.DataFrame({name: column(cells) for name, cells in table.items()}, index=table.index)


def with_strings(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its columns of text as `STRING`, whichever version of pandas made it."""
    table = table.copy(deep=False)
    for at in np.flatnonzero(table.dtypes == np.dtype(object)):
        if pd.api.types.infer_dtype(cells := table.iloc[:, at]) == "string":
            table.isetitem(at, cells.astype(STRING))
    return table


def without_nesting(table: pd.DataFrame) -> pd.DataFrame:
    """The table with Parquet's lists and records as text."""
    nested = {
        name: pd.Series(pa.array(table[name]).to_pandas().to_numpy(), table.index).map(
            str, "ignore"
        )
        for name, dtype in table.dtypes.items()
        if isinstance(dtype, pd.ArrowDtype) and pa.types.is_nested(dtype.pyarrow_dtype)
    }
    return table.assign(**nested) if nested else table


def row_hashes(table: pd.DataFrame) -> np.ndarray:
    """Hash each row by its cells, so that equal rows get equal hashes wherever they stand."""
    hashes = np.zeros(len(table), dtype=np.uint64)
    tied = np.arange(len(table))
    for _, cells in table.items():
        cells = cells.iloc[tied]
        # pandas cannot hash raw bytes, nor a mixture of types.
        plain = cells.dtype.kind in "biuf" or isinstance(cells.dtype, pd.StringDtype)
        cells = cells if plain else pd.Series(map_distinct(cells, repr))
        hashed = pd.util.hash_pandas_object(cells, index=False).to_numpy()
        hashes[tied] = hashes[tied] * np.uint64(1_000_003) + hashed
        tied = tied[pd.Series(hashes[tied]).duplicated(keep=False)]
    return hashes


def words(header: str) -> list[str]:
    """`SalePrice`, `sale_price` and `SALE PRICE` all give ['sale', 'price']."""
    parts = _WORD_BREAK.split(unicodedata.normalize("NFKC", header))
    return [part.casefold() for part in parts if part]


@lru_cache(maxsize=4096)
def _squeezed(header: str) -> str:
    return "".join(words(header))


def match_column(name: str, headers: Iterable[str]) -> str | None:
    """Return `name`, or the one header that differs from it only in case and spacing, or None."""
    headers = list(headers)
    if name in headers:
        return name
    alike = [header for header in headers if _squeezed(header) == _squeezed(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, headers: Iterable[str], purpose: str) -> str:
    """Match as `match_column` does, or raise an error that says what the column is needed for."""
    headers = list(headers)
    found = match_column(name, headers)
    if found is None:
        raise HpnetError(f"There is no column {name!r} ({purpose}). {suggest(name, headers)}")
    return found

"""Cells and headers as text, reduced to one spelling however they were saved."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from hpnet.errors import HpnetError, suggest

_MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "nil", "-", "--", "–", "—", "?", ".", "\\n"}
_MISSING |= {"#n/a", "#value!", "#div/0!", "#ref!", "#name?", "#num!", "<na>", "nat"}
_WHOLE = re.compile(r"0*(\d+?)(?:[.,]0+)?")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")


def is_missing(text: str) -> bool:
    return text.strip().casefold() in _MISSING


def as_text(cell: Any) -> str:
    """The cell as it would be typed, or '' if it is missing."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).split())
    return "" if cell is None or is_missing(text) else text.removeprefix("'")


def as_label(cell: Any) -> str:
    """One spelling for a category, so that `020`, `20` and `20.0`, or `Brick` and `BRICK`, meet."""
    text = as_text(cell).casefold()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def map_distinct(cells: Any, read: Callable[[Any], Any], dtype: type = object) -> np.ndarray:
    """Apply `read` once for each distinct cell. Missing cells are passed as None."""
    codes, distinct = pd.factorize(cells)
    return np.array([*map(read, distinct.tolist()), read(None)], dtype=dtype)[codes]


def words(header: str) -> list[str]:
    """`SalePrice`, `sale_price` and `SALE PRICE` all give ['sale', 'price']."""
    parts = _WORD_BREAK.split(unicodedata.normalize("NFKC", header))
    return [part.casefold() for part in parts if part]


def match_column(name: str, headers: Iterable[str]) -> str | None:
    """The header that is `name`, or is the only one that differs just in case and spacing."""
    headers = list(headers)
    if name in headers:
        return name
    alike = [header for header in headers if "".join(words(header)) == "".join(words(name))]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, headers: Iterable[str], purpose: str) -> str:
    headers = list(headers)
    found = match_column(name, headers)
    if found is None:
        raise HpnetError(f"There is no column {name!r} ({purpose}). {suggest(name, headers)}")
    return found

"""The typed table that every model reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from hpnet.tables.cells import STRING, as_labels

_OPTIONAL = "texts", "words", "address"


@dataclass
class Houses:
    """Houses, one to a row. Missing numbers are NaN and missing text is ''."""

    numbers: np.ndarray
    """(rows, number columns)"""
    categories: np.ndarray
    """(rows, category columns) of labels."""
    place: np.ndarray
    """(rows, 2): kilometres east and north of the market's centre."""
    day: np.ndarray
    """The sale date, in days since 1970."""
    price: np.ndarray
    identifier: np.ndarray
    row: np.ndarray
    """The row's number in its file."""
    keys: np.ndarray
    """(rows, 3): hashes of the identifier and date (0 without both), of the attributes and any
    date, and of the attributes alone."""
    texts: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), dtype=object))
    """(rows, text columns) of passages. A model's past sales drop them, so no text is saved."""
    words: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), dtype=np.float32))
    """(rows, features): the text encoder's output, once it has been applied."""
    address: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), dtype=np.uint64))
    """(rows, 4): hashes of the town, district, street and building, 0 where unknown."""

    def __post_init__(self) -> None:
        for name in _OPTIONAL:
            if len(empty := getattr(self, name)) != len(self):
                setattr(self, name, np.zeros((len(self), 0), dtype=empty.dtype))

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: Any) -> "Houses":
        return Houses(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Houses"]) -> "Houses":
        """Concatenate the parts. Texts, words and addresses are kept only if all have them."""
        columns = {f.name: [getattr(part, f.name) for part in parts] for f in fields(cls)}
        for name in _OPTIONAL:
            if not all(each.shape[1] for each in columns[name]):
                del columns[name]
        return cls(**{name: np.concatenate(each) for name, each in columns.items()})

    @property
    def located(self) -> np.ndarray:
        return ~np.isnan(self.place[:, 0])

    @property
    def dated(self) -> np.ndarray:
        return ~np.isnan(self.day)


def sale_keys(
    numbers: np.ndarray, categories: np.ndarray, day: np.ndarray, identifier: np.ndarray
) -> np.ndarray:
    """Compute `Houses.keys`, the hashes by which identical rows are found."""
    # Single precision drops the last digits, which change when a spreadsheet saves the file.
    measured = np.nan_to_num(np.column_stack([numbers, day]), nan=-0.123).astype(np.float32) + 0
    named = np.zeros(len(day), dtype=np.uint64)
    if (known := (identifier != "") & ~np.isnan(day)).any():
        labels = as_labels(pd.Series(identifier[known], dtype=STRING))
        named[known] = _hash_rows(labels[:, None], measured[known, -1:])
    # pandas reads the word None as a missing cell.
    labels = np.where(categories == "none", "", categories)
    house = _hash_rows(labels, measured[:, :-1])
    described = np.where(np.isnan(day), house, house ^ _hash_rows(measured[:, -1:]))
    return np.column_stack([named, described, house])


def _hash_rows(*tables: np.ndarray) -> np.ndarray:
    combined = np.zeros(len(tables[0]), dtype=np.uint64)
    for table in tables:
        repetitive = table.size > 1000 and len(pd.unique(table[:1000, 0])) < 500
        hashed = pd.util.hash_array(table.ravel(), categorize=repetitive)
        for column in hashed.reshape(table.shape).T:
            combined = combined * np.uint64(1_000_003) + column
    return combined

"""The typed table that every model reads."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from hpnet.tables.cells import as_labels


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

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: Any) -> "Houses":
        return Houses(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Houses"]) -> "Houses":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def located(self) -> np.ndarray:
        return ~np.isnan(self.place[:, 0])

    @property
    def dated(self) -> np.ndarray:
        return ~np.isnan(self.day)

    def among(self, sales: "Houses") -> np.ndarray:
        """Which of these rows are one of `sales`, by the rule of `same_sale`."""
        named, described, house = self.keys.T
        unnamed = sales.keys[sales.keys[:, 0] == 0, 1]
        by_name = np.isin(named, sales.keys[:, 0]) | np.isin(described, unnamed)
        dated = np.where(named != 0, by_name, np.isin(described, sales.keys[:, 1]))
        dated |= np.isin(house, sales.keys[~sales.dated, 2])
        return np.where(self.dated, dated, np.isin(house, sales.keys[:, 2]))


def sale_keys(
    numbers: np.ndarray, categories: np.ndarray, day: np.ndarray, identifier: np.ndarray
) -> np.ndarray:
    """The hashes that recognise a sale when it turns up in another file."""
    # Single precision forgets the last digits, which change when a spreadsheet saves the file.
    measured = np.nan_to_num(np.column_stack([numbers, day]), nan=-0.123).astype(np.float32) + 0
    named = np.zeros(len(day), dtype=np.uint64)
    if (known := (identifier != "") & ~np.isnan(day)).any():
        labels = as_labels(pd.Series(identifier[known], dtype="str"))
        named[known] = _hash_rows(labels[:, None], measured[known, -1:])
    # pandas reads the word None as a missing cell.
    labels = np.where(categories == "none", "", categories)
    house = _hash_rows(labels, measured[:, :-1])
    described = np.where(np.isnan(day), house, house ^ _hash_rows(measured[:, -1:]))
    return np.column_stack([named, described, house])


def same_sale(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A sale is known by its identifier and date or, without them, by all of its attributes."""
    both_named = (keys[..., 0] != 0) & (others[..., 0] != 0)
    undated = (keys[..., 1] == keys[..., 2]) | (others[..., 1] == others[..., 2])
    equal = keys == others
    return np.where(both_named, equal[..., 0], np.where(undated, equal[..., 2], equal[..., 1]))


def _hash_rows(*tables: np.ndarray) -> np.ndarray:
    combined = np.zeros(len(tables[0]), dtype=np.uint64)
    for table in tables:
        repetitive = table.size > 1000 and len(pd.unique(table[:1000, 0])) < 500
        hashed = pd.util.hash_array(table.ravel(), categorize=repetitive)
        for column in hashed.reshape(table.shape).T:
            combined = combined * np.uint64(1_000_003) + column
    return combined

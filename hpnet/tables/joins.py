"""A many-to-one left join, which adds another table's columns and never duplicates a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpnet.tables.cells import as_labels, as_texts, row_hashes


@dataclass
class Lookup:
    """A table reduced to one row for each key."""

    on: dict[str, str]
    """Maps each key column's name in the left table to its name in `rows`."""
    rows: pd.DataFrame
    counts: np.ndarray
    """How many different rows had each key."""

    def __post_init__(self) -> None:
        keys = list(self.on.values())
        self._written = pd.Index(key_texts(self.rows, keys))
        labels = pd.Series(np.arange(len(self.rows)), key_texts(self.rows, keys, exact=False))
        self._by_label = labels[~labels.index.duplicated(keep=False)]

    @classmethod
    def of(cls, table: pd.DataFrame, on: Mapping[str, str], rank: np.ndarray) -> "Lookup":
        """Keep each key's row of highest `rank`. Their content, not their order, breaks ties."""
        keys = pd.Series(key_texts(table, list(on.values())))
        several = (keys.duplicated(keep=False) & (keys != "")).to_numpy()
        content = np.zeros(len(table), dtype=np.uint64)
        content[several] = row_hashes(table[several])
        rows = pd.DataFrame({"key": keys, "rank": rank, "content": content})[keys != ""]
        rows = rows.drop_duplicates(["key", "content"])
        rows["count"] = rows.groupby("key")["key"].transform("size")
        best = rows.sort_values(["rank", "content"], ascending=False).drop_duplicates("key")
        return cls(dict(on), table.iloc[best.index], best["count"].to_numpy())

    def positions(self, table: pd.DataFrame) -> np.ndarray:
        """For each row of `table`, the position of its match in `rows`, or -1."""
        found = self._written.get_indexer(key_texts(table, list(self.on)))
        # Only a key with no exact match may lose its leading zeros: 12.10 is not always 12.1.
        labels = key_texts(table[found < 0], list(self.on), exact=False)
        found[found < 0] = self._by_label.reindex(labels, fill_value=-1)
        return found

    def columns(self, names: Sequence[str], positions: np.ndarray) -> pd.DataFrame:
        """The named columns of the rows at `positions`, with missing cells for -1."""
        rows = self.rows[list(names)].reset_index(drop=True)
        whole = {name: "Int64" for name in names if rows[name].dtype == np.int64}
        return rows.astype(whole).reindex(positions)


def key_texts(table: pd.DataFrame, names: Sequence[str], exact: bool = True) -> np.ndarray:
    """Each row's key, or '' if a part is missing. Unless `exact`, case and padding do not count."""
    parts = [(as_texts if exact else as_labels)(table[name]) for name in names]
    keys = parts[0]
    for part in parts[1:]:
        keys = np.where((keys == "") | (part == ""), "", keys + "\t" + part)
    return keys

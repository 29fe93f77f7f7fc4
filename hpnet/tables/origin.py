"""Where a table's rows came from, and how its file was written."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpnet.errors import listing

ROWS_PER_SOURCE = 10**9
"""The offset between the row indexes of consecutive files or sheets."""


@dataclass
class Origin:
    """What was learnt while reading a table. It is stored in the data frame's `attrs`."""

    sources: list[str] = field(default_factory=list)
    """The name of each file or sheet."""
    notes: list[str] = field(default_factory=list)
    """Messages for the user, such as which rows a join did not match."""
    delimiter: str = ""
    metres_per_unit: float | None = None
    """The unit of projected geometry, where the file names its reference system."""
    geo: str = ""
    """GeoParquet's description of the geometry columns."""
    joins: list[dict[str, Any]] = field(default_factory=list)
    """The record of each table that was joined."""
    selected: bool = False
    """Whether the joins and filters have been applied."""

    @property
    def title(self) -> str:
        return listing((Path(source).name for source in self.sources), 3) or "sales"

    def row_labels(self, rows: Any) -> np.ndarray:
        """Rows of the table as text: `12` or, with several sources, `2019.csv:12`."""
        return row_labels(rows, self.sources)

    def attach(self, table: pd.DataFrame) -> pd.DataFrame:
        """Mark `table` as having this origin, and return it."""
        # As text, because pandas copies `attrs` deeply at every step.
        table.attrs = {"origin": json.dumps(asdict(self))}
        return table


def origin_of(table: pd.DataFrame) -> Origin:
    """The origin of a table that hpnet read, or an empty one for any other data frame."""
    return Origin(**json.loads(table.attrs.get("origin", "{}")))


def row_labels(rows: Any, sources: Sequence[str]) -> np.ndarray:
    """Each row's number as text, after the name of its source if there are several."""
    if len(sources) < 2:
        return np.asarray(rows).astype(str).astype(object)
    source, row = np.divmod(np.asarray(rows, dtype=np.int64), ROWS_PER_SOURCE)
    return np.array(sources, dtype=object)[source] + ":" + row.astype(str).astype(object)

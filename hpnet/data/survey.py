"""The evidence that roles are inferred from: a sample of the rows, and a few counts of them all."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from hpnet.data.options import DataOptions
from hpnet.errors import HpnetError
from hpnet.tables.calendars import has_year_and_word
from hpnet.tables.cells import STRING, as_text, map_distinct, match_column, row_hashes
from hpnet.tables.dates import MONTH_AND_SHORT_YEAR, date_text, infer_date_format
from hpnet.tables.origin import origin_of

_SAMPLE_ROWS = 4000
_DATE_SHAPE = re.compile(r"\w+[-/. 年]+\w+[-/., 月]+\d|\d{8}T|\d{4}[-/]\d\d?$|\w+[-/ ]\d{4}$")
_NUMERIC_DATE = re.compile(r"\d+[-/.년] ?\d+[-/.월] ?\d")


class Survey:
    """A sample of a table, and statistics of it, that do not depend on the order of its rows."""

    def __init__(self, table: pd.DataFrame, options: DataOptions) -> None:
        self.table, self.options, self.origin = table, options, origin_of(table)
        self.current = options.rules_of is None
        """False where the table must be read as an earlier release read it."""
        if self.current:
            price = match_column(options.target or "", table.columns)
            order = np.argsort(row_hashes(table.drop(columns=[price] if price else [])))
            spaced = np.linspace(0, len(table) - 1, min(len(table), _SAMPLE_ROWS)).round()
            chosen = order[spaced.astype(int)]
        else:
            chosen = np.sort(np.random.default_rng(0).permutation(len(table))[:_SAMPLE_ROWS])
        self.sample = table.iloc[chosen]
        texts = {name: map_distinct(cells, as_text) for name, cells in self.sample.items()}
        self.texts = {name: cells[cells != ""] for name, cells in texts.items()}
        """The sample's filled cells."""
        self.notes = list(self.origin.notes)
        """Messages for the user about how the table was read."""
        self.identifier: str | None = None
        """The column that names the property, once it is known."""
        self._date_formats: dict[str, str | None] = {}

    @cached_property
    def properties(self) -> int:
        """How many different properties the rows describe."""
        if not (self.identifier and self.current):
            return len(self.table)
        names = self.table[self.identifier]
        return int(names.nunique() + (names.isna() | (names.astype(STRING) == "")).sum())

    def filled(self, name: str) -> float:
        """The share of rows with something in the column."""
        return len(self.texts[name]) / len(self.sample)

    def share(self, name: str, pattern: str | re.Pattern[str]) -> float:
        """Return the share of the column's filled cells that match the pattern."""
        texts = self.texts[name][:300]
        return sum(bool(re.fullmatch(pattern, text)) for text in texts) / max(1, len(texts))

    def whole_numbers(self, name: str) -> np.ndarray | None:
        """The sample's filled cells, if there are some and all are whole numbers."""
        texts = self.texts[name]
        if not len(texts) or not texts[0][-1].isdigit():
            return None
        try:
            values = texts.astype(float)
        except ValueError:
            return None
        return values if (values == np.floor(values)).all() and np.isfinite(values).all() else None

    def neighbour(self, name: str, step: int) -> str | None:
        """The column `step` places to the right."""
        at = list(self.table).index(name) + step
        return self.table.columns[at] if 0 <= at < self.table.shape[1] else None

    def written_date_format(self, name: str) -> str | None:
        """The format of a column whose cells look like dates, whatever it is called."""
        if name not in self._date_formats:
            texts = self.texts[name][:50]
            shaped = sum(map(self._looks_like_a_date, texts)) > len(texts) / 2
            try:
                self._date_formats[name] = infer_date_format(self.table[name]) if shaped else None
            except HpnetError:
                # Only the year matters, unless this is the sale date, which is settled later.
                self._date_formats[name] = "%d-%m-%Y"
        return self._date_formats[name]

    def _looks_like_a_date(self, text: str) -> bool:
        if _DATE_SHAPE.match(text) or not self.current:
            return bool(_DATE_SHAPE.match(text))
        text = date_text(text)
        if MONTH_AND_SHORT_YEAR.fullmatch(text):
            return True
        return len(text) < 50 and (has_year_and_word(text) or bool(_NUMERIC_DATE.search(text)))

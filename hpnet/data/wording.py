"""Details that are kept only for display: addresses, labels' spellings and the currency."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.options import DataOptions
from hpnet.data.schema import Column, Schema
from hpnet.errors import require
from hpnet.tables.cells import (
    STRING,
    as_label,
    as_text,
    find_column,
    map_distinct,
    match_column,
    words,
)
from hpnet.tables.numbers import is_money

_STREET = r"(street|st|road|rue|voie|stra(ss|ß)e|calle|via|straat|gata)( ?(name|nm))?"
_UNIT = r"\b(unit|apt|apartment|flat|saon)\b"
_FEWEST_STREETS = 5
_LONGEST_ADDRESS = 120
_SYMBOLS = {"eur": "€", "gbp": "£", "usd": "$", "inr": "₹"}


@dataclass
class Wording:
    currency: str = ""
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each column, the commonest original spelling of each normalised label."""
    address_columns: list[str] = field(default_factory=list)
    addresses: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=object))
    sale_keys: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.uint64))
    """Which sale each address belongs to."""

    @classmethod
    def of(
        cls, table: pd.DataFrame, sales: Houses, schema: Schema, options: DataOptions
    ) -> "Wording":
        """Collect the display details of these sales.

        Args:
            table: The sales' cells.
            sales: The same rows, parsed.
            schema: How they were read.
            options: Their `address` and `currency` overrule what is inferred.
        """
        labelled = [c for c in schema.having("category", "number") if c.role != "number" or c.order]
        wording = cls(
            _currency(schema.having("price")[0]) if options.currency is None else options.currency,
            {column.name: _spellings(column, column.cells(table)) for column in labelled},
            address_columns(table, schema, options),
        )
        if wording.address_columns:
            keys, first = np.unique(_sale_keys(sales), return_index=True)
            wording.addresses, wording.sale_keys = wording.addresses_in(table)[first], keys
        return wording

    def as_written(self, name: str, labels: Iterable[str]) -> list[str]:
        """A column's labels in the spelling that most of the sales had."""
        spellings = self.spellings.get(name, {})
        return [spellings.get(label, label) for label in labels]

    def addresses_of(self, sales: Houses) -> np.ndarray:
        """The address of each past sale, or ''."""
        if not len(self.addresses):
            return np.full(len(sales), "", dtype=object)
        found = self._positions.get_indexer(_sale_keys(sales))
        return np.where(found >= 0, self.addresses[found], "")

    def addresses_in(self, table: pd.DataFrame) -> np.ndarray:
        """The address in each row of a table with the sales' headers, or ''."""
        headers = {str(header): header for header in table.columns}
        found = [match_column(name, headers) for name in self.address_columns]
        found = found if any(found) else [match_column("address", headers)]
        text = pd.Series("", range(len(table)), dtype=STRING)
        for header in filter(None, found):
            text += " " + pd.Series(
                map_distinct(table[headers[header]], _address_part), dtype=STRING
            )
        text = text.str.replace(" +", " ", regex=True).str.strip().str[:_LONGEST_ADDRESS]
        return text.to_numpy(dtype=object)

    @cached_property
    def _positions(self) -> pd.Index:
        return pd.Index(self.sale_keys)


def _address_part(cell: object) -> str:
    """Return the cell as text. Registers write 0 for a plot that has no house number."""
    return "" if (text := as_text(cell)) == "0" else text


def _sale_keys(sales: Houses) -> np.ndarray:
    """A data frame's row numbers may repeat, so the attributes help to tell its sales apart."""
    return sales.keys[:, 2] + sales.row.astype(np.uint64)


def _currency(price: Column) -> str:
    named = [word for word in words(price.name) if len(word) == 3 and is_money(word)]
    unit = price.unit if is_money(price.unit) else next(iter(named), "")
    return _SYMBOLS.get(unit, unit.upper())


def _spellings(column: Column, cells: pd.Series) -> dict[str, str]:
    if column.street:
        return {label: label.title() for label in set(column.labels(cells))}
    counts = cells.value_counts()
    texts = zip(counts, map(as_text, counts.index), strict=True)
    usual = {as_label(text): text for _, text in sorted(texts)}  # The commonest comes last.
    return {label: text for label, text in usual.items() if label != text}


def address_columns(table: pd.DataFrame, schema: Schema, options: DataOptions) -> list[str]:
    headers = list(table.columns)
    if options.address == "none":
        for name in schema.names("identifier"):
            require(
                not suggests(name, "address"),
                f"--data.address none would leave the addresses in the model, since {name!r} is "
                "its identifier. Add --data.identifier none.",
            )
        return []
    if options.address:
        given = [options.address] if isinstance(options.address, str) else options.address
        return [find_column(name, headers, "--data.address") for name in given]
    allowed = [
        header
        for header in headers
        if not (suggests(header, "person") or "mail" in words(header))
        and not match_column(header, options.exclude)
        and (not options.only or match_column(header, options.only))
    ]
    return _inferred_address(table, allowed)


def _inferred_address(table: pd.DataFrame, headers: list[str]) -> list[str]:
    """A whole address, or else a street with any house number and unit."""

    def names_places(header: str) -> bool:
        texts = table[header].dropna().head(2000).astype(STRING).drop_duplicates()
        return texts.str.contains(r"[^\d\s.,/-]").sum() >= _FEWEST_STREETS

    spelt = {header: " ".join(words(header)) for header in headers}
    numbers = [header for header in headers if suggests(header, "house number")]
    whole = (h for h in headers if suggests(h, "address") and h not in numbers)
    if address := next(filter(names_places, whole), None):
        return [address]
    streets = (header for header in headers if re.fullmatch(_STREET, spelt[header]))
    if not (street := next(filter(names_places, streets), None)):
        return []
    units = [header for header in numbers if re.search(_UNIT, spelt[header])]
    blocks = [header for header in headers if spelt[header] == "block"]
    return [*[h for h in numbers + blocks if h not in units][:1], street, *units[:1]]

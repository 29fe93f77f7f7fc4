"""The options for reading, selecting and splitting sales. The field docstrings are the `--help`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hpnet.errors import listing, require
from hpnet.tables.options import FileOptions
from hpnet.tables.paths import as_list, find_files

Role = Literal["number", "category", "text", "ignore"]


Cell = str | int | float | bool


@dataclass(kw_only=True)
class InputOptions(FileOptions):
    """How to open a table, what to join to it, and which of its rows to use."""

    join: str | list[str] | None = None
    """Tables of parcels or buildings, to join on a shared identifier."""
    join_on: str | list[str] | dict[str, str] | None = None
    """The key column or columns, or '{sales column: table column}'. Inferred unless given."""
    where: dict[str, list[Cell] | Cell] = field(default_factory=dict)
    """Use only the rows with one of these labels, such as '{type: [house, flat]}'."""
    since: str | int | None = None
    """Use only the sales from this date on: YYYY-MM-DD, YYYY-MM or YYYY."""
    until: str | int | None = None
    """Use only the sales up to the end of this day, month or year."""


@dataclass(kw_only=True)
class DataOptions(InputOptions):
    """The sales to learn from, and how to split them."""

    path: str | list[str] | None = None
    """The sales: CSV, Parquet, Excel or JSON files, a pattern such as '*.csv', or a folder."""
    target: str | None = None
    """The price column."""
    date: str | list[str] | None = None
    """The sale date column, its [year, month] columns, or 'none'. Inferred unless given."""
    coordinates: list[str] | Literal["none"] | None = None
    """[latitude, longitude], [northing, easting], [geometry] or 'none'. Inferred unless given."""
    coordinate_unit: Literal["metres", "feet"] | None = None
    """The unit of projected coordinates: metres or feet. Inferred unless given."""
    identifier: str | None = None
    """The column that identifies the property, or 'none'. Inferred unless given."""
    address: str | list[str] | None = None
    """The address column or columns, or 'none' to store no addresses. Inferred unless given."""
    currency: str | None = None
    """The currency to show on pages, such as $ or SEK. Inferred if the prices name it."""
    roles: dict[str, Role] = field(default_factory=dict)
    """Override roles with number, category, text or ignore, such as '{ward: category}'."""
    exclude: list[str] = field(default_factory=list)
    """Columns to leave out, such as those known only after the sale."""
    only: list[str] = field(default_factory=list)
    """Use only these columns and the identifier."""
    increasing: list[str] | Literal["none"] | None = None
    """Columns in which more never lowers the value, besides the inferred ones; or 'none'."""
    order: dict[str, list[Cell]] = field(default_factory=dict)
    """A column's labels from worst to best, such as '{state: [ruin, dated, new]}'."""
    keep: list[str] = field(default_factory=list)
    """Columns to keep although they seem to be derived from the price."""
    rival: str | None = None
    """A column of someone else's values, which is scored beside the model's and is no input."""
    split: Literal["auto", "time", "random", "parcel"] = "auto"
    """The test split: time, random, parcel, or auto (time if the dates allow, else random)."""
    test_share: float = 0.1
    """The share of sales held out as test rows."""
    validation_share: float | None = None
    """The share of the other sales held out for validation. The default depends on their number."""
    split_seed: int = 0
    """The seed of the split. It is separate from the training seed, so runs share a split."""
    screen: bool = True
    """Leave out nominal transfers, duplicates and gross recording errors."""
    market_index: bool = True
    """Divide prices by a market index before learning from them."""
    tier_correction: bool = True
    """Correct a bias between cheap and expensive homes (PRB), if the validation rows show one."""
    rules_of: Literal["0.2"] | None = None
    """'0.2' reads, screens and splits as release 0.2 did. Its checkpoints set this on resuming."""

    def __post_init__(self) -> None:
        for name, share in ("test", self.test_share), ("validation", self.validation_share):
            require(
                share is None or 0 < share <= 0.5,
                f"--data.{name}_share must be above 0 and at most 0.5, not {share}.",
            )
        require(self.split_seed >= 0, f"--data.split_seed must be 0 or more: {self.split_seed}.")

    @property
    def title(self) -> str:
        """A short name for the sales, for titles and messages."""
        return listing((Path(path).name for path in as_list(self.path)), 3) or "sales"

    def files(self) -> list[Path]:
        """Every file that is read: the sales, and the tables that are joined to them."""
        return [file.path for file in find_files(as_list(self.path) + as_list(self.join))]

    def flag(self, name: str) -> str:
        return f"--data.{name}"

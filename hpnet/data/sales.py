"""Loads a file as sales that are parsed, screened and split."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpnet.data import screening
from hpnet.data.attributes import FREE_TEXT
from hpnet.data.giveaways import find_giveaways
from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.inputs import read_sales
from hpnet.data.joining import undescribed
from hpnet.data.options import DataOptions
from hpnet.data.periods import STRAY_DATE, stray_dates
from hpnet.data.qualification import unqualified
from hpnet.data.roles import IDENTIFIER, infer_schema
from hpnet.data.schema import Schema
from hpnet.data.selection import wanted_labels
from hpnet.data.splits import TEST, TRAIN, VALIDATION, canonical_order, split_sales
from hpnet.data.texts import PART_OF_ADDRESS
from hpnet.data.wording import Wording
from hpnet.errors import HpnetError, listing, naming, require
from hpnet.tables.cells import STRING, find_column, unread_cells
from hpnet.tables.origin import ROWS_PER_SOURCE
from hpnet.tables.paths import as_list

FEWEST_SALES = 30


@dataclass
class SplitSales:
    """Every row of the table, with its part of the split and any reason to leave it out."""

    schema: Schema
    sales: Houses
    parts: np.ndarray
    """TRAIN, VALIDATION or TEST; -1 for a row that is no priced sale."""
    reasons: np.ndarray
    """Why each row is left out, or ''."""
    split_name: str
    unread: dict[str, np.ndarray]
    """For each column, the rows whose cells could not be read."""
    rival: np.ndarray | None
    """Someone else's value of each row."""
    wording: Wording

    def kept(self, part: int) -> np.ndarray:
        return (self.parts == part) & (self.reasons == "")


def load_sales(
    options: DataOptions, table: pd.DataFrame | None = None, fewest_sales: int = FEWEST_SALES
) -> SplitSales:
    """Load, screen and split the sales, sorted so that the file's order does not matter.

    Args:
        options: The files, and everything that the user says about them.
        table: Sales to take in place of the files.
        fewest_sales: The fewest usable sales that are accepted.
    """
    require(options.path or table is not None, "Name the sales file with --data.path FILE.")
    require(options.target, "Name the price column with --data.target COLUMN.")
    table = read_sales(options, table)
    with naming(listing(as_list(options.path), 3)) if options.path else nullcontext():
        return _build(table, options, fewest_sales)


def _build(table: pd.DataFrame, options: DataOptions, fewest_sales: int) -> SplitSales:
    schema = infer_schema(table, options)
    schema.where = wanted_labels(options.where)
    require(
        schema.having("number", "category", "coordinate") or not schema.having("text"),
        "Text alone is too little to value houses by. Add a column such as their size or district.",
    )
    cells = schema.with_parts(table)
    sales = schema.read(cells)
    unread = _unread(cells, schema, sales)
    reasons = _first_screening(sales, table, schema, options)
    if options.screen and not options.rules_of:
        stray = stray_dates(np.where(reasons == "", sales.day, np.nan))
        reasons[stray], sales.day[stray] = STRAY_DATE, np.nan
    order = np.arange(len(sales)) if options.rules_of else canonical_order(sales)
    sales, reasons = sales[order], reasons[order]
    _require_enough(reasons, fewest_sales)
    # Screened rows are split too. Otherwise one test row's price could move every other row.
    parts, priced = np.full(len(sales), -1), ~np.isnan(sales.price)
    if not options.rules_of:
        priced &= reasons != screening.NO_SALE
    parts[priced], split_name = split_sales(sales if priced.all() else sales[priced], options)

    def kept(part: int) -> np.ndarray:
        return (parts == part) & (reasons == "")

    if options.screen and kept(TRAIN).any():
        if options.rules_of:
            token = sales.price < screening.lowest_market_price(sales.price[kept(TRAIN)])
        else:
            token = screening.token_prices(sales, sales[kept(TRAIN)])
        reasons[(reasons == "") & token] = screening.NOMINAL
        _require_enough(reasons, fewest_sales)
    require(
        kept(TRAIN).sum() >= fewest_sales / 3
        and kept(VALIDATION).sum() >= 2
        and kept(TEST).sum() >= 2,
        "Too few different sales are left to train on some and score on others. Add sales, "
        "or raise --data.test_share.",
    )
    if _ignore_giveaways(sales[kept(TRAIN)], schema, options):
        sales = schema.read(cells)[order]
        unread = {name: unread[name] for name in unread if name not in schema.names("ignore")}
    require(
        schema.having("number", "category", "coordinate"),
        "No column describes the houses. `hpnet inspect` shows why each was left out.",
    )
    rival = read_rival(table, options.rival, schema)[order] if options.rival else None
    wording = Wording.of(cells.iloc[order[reasons == ""]], sales[reasons == ""], schema, options)
    return SplitSales(schema, sales, parts, reasons, split_name, unread, rival, wording)


def _first_screening(
    sales: Houses, table: pd.DataFrame, schema: Schema, options: DataOptions
) -> np.ndarray:
    """Return each row's reason to be left out, by the rules that need no other row's price."""
    reasons, prices = screening.unpriced(sales), table[schema.names("price")[0]]
    require(
        (reasons == "").any(),
        f"Column {options.target!r} holds no usable prices: row "
        f"{schema.row_labels(table.index[:1])[0]} has {prices.iloc[0]!r}. "
        "Name the price column with --data.target.",
    )
    _require_in_every_file(schema, table)
    if not options.screen:
        return reasons
    names = _deed_names(schema)
    if options.rules_of:
        return np.where(reasons == "", screening.repeated(sales, table, names), reasons)
    # A price on request is no error, but digits that cannot be read are.
    garbled = unread_cells(prices, sales.price)
    garbled[garbled] = prices[garbled].astype(STRING).str.contains(r"\d")
    screening.require_few_errors(np.where(garbled, reasons, ""), [screening.NO_PRICE])
    return _with_faults(reasons, sales, table, schema, names)


def _deed_names(schema: Schema) -> list[str]:
    """Return the columns, such as a deed number or a text, that tell one sale from another."""
    notes = IDENTIFIER, FREE_TEXT, PART_OF_ADDRESS
    unused = [
        c.name
        for c in schema.having("ignore")
        if c.note in notes and not (c.note == PART_OF_ADDRESS and suggests(c.name, "house number"))
    ]
    return unused + [column.name for column in schema.having("text") if not column.source]


def _require_in_every_file(schema: Schema, table: pd.DataFrame) -> None:
    """Refuse a file that lacks the price or date column, whose rows would be silently lost."""
    for name in schema.names("price", "date") if len(schema.sources) > 1 else []:
        present = table[name].notna().groupby(table.index // ROWS_PER_SOURCE).any()
        lacking = [schema.sources[at] for at in present.index[~present]]
        require(not lacking, f"There is no column {name!r} in {listing(lacking)}. Rename it there.")


def _with_faults(
    reasons: np.ndarray, sales: Houses, table: pd.DataFrame, schema: Schema, names: list[str]
) -> np.ndarray:
    """Add the reasons for rows that are unqualified, unmatched in a join, or duplicated."""
    used = schema.names("number", "category")
    reasons[(reasons == "") & unqualified(table, used)] = screening.UNQUALIFIED
    reasons[(reasons == "") & undescribed(table, schema)] = screening.UNMATCHED
    # A joined table's identifiers name the parcel, and say nothing of the deed.
    joined = {name for join in schema.joins for name in join["columns"]}
    sizes = np.array([suggests(name, "size") for name in schema.names("number")], dtype=bool)
    again = screening.repeated(sales, table, [name for name in names if name not in joined], sizes)
    return np.where(reasons == "", again, reasons)


def screen_new_sales(
    sales: Houses, table: pd.DataFrame, schema: Schema, known: Houses
) -> np.ndarray:
    """Return the reason why each new sale cannot be scored, or '' if it can.

    Args:
        sales: The new sales, as `schema` reads them.
        table: Their cells, with every column of their file.
        schema: The model's schema.
        known: The sales that the model learnt from, which show what a market price is.
    """
    reasons = screening.unpriced(sales)
    reasons[screening.token_prices(sales, known)] = screening.NOMINAL
    return _with_faults(
        reasons, sales, table, schema, [name for name in _deed_names(schema) if name in table]
    )


def read_rival(
    table: pd.DataFrame, name: str, schema: Schema, purpose: str = "the rival's values"
) -> np.ndarray:
    """Read a column of someone else's values, in the format of the price column."""
    cells = table[find_column(name, table.columns, purpose)]
    values = schema.having("price")[0].numbers(cells)
    require((values > 0).sum() >= 2, f"Column {name!r} holds no values to score.")
    return values


def _require_enough(reasons: np.ndarray, fewest_sales: int) -> None:
    usable = int((reasons == "").sum())
    if usable < fewest_sales:
        counts = pd.Series(reasons[reasons != ""]).value_counts()
        why = listing(f"{count:,} with {reason!r}" for reason, count in counts.items())
        raise HpnetError(
            f"Training needs at least {fewest_sales} usable sales, and there are {usable}."
            + (f" Left out: {why}." if why else " Add more sales.")
        )


def _ignore_giveaways(train: Houses, schema: Schema, options: DataOptions) -> bool:
    names = [column.name for column in schema.columns]
    wanted = {find_column(name, names, "--data.keep") for name in options.keep}
    found = {k: why for k, why in find_giveaways(train, schema).items() if k not in wanted}
    for column in schema.columns:
        if column.name in found:
            column.role = "ignore"
            column.note = f"{found[column.name]}; --data.keep '[{column.name}]' keeps it"
    return bool(found)


def screened_rows(sales: Houses, parts: np.ndarray, reasons: np.ndarray) -> pd.DataFrame:
    out = np.flatnonzero(reasons != "")
    out = out[np.argsort(sales.row[out], kind="stable")]
    return pd.DataFrame(
        {
            "row": sales.row[out],
            "identifier": sales.identifier[out],
            "price": sales.price[out],
            "part": np.array(["train", "validation", "test", ""])[parts[out]],
            "reason": reasons[out],
        }
    )


def _unread(table: pd.DataFrame, schema: Schema, sales: Houses) -> dict[str, np.ndarray]:
    priced = ~np.isnan(sales.price)  # Other rows, such as footnotes, are reported as screened.
    rows = {name: sales.row[at & priced] for name, at in schema.unread(table, sales).items()}
    return {name: found for name, found in rows.items() if len(found)}

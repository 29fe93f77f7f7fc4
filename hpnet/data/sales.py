"""The one path from a file to sales that are typed, screened and split."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpnet.data import screening
from hpnet.data.giveaways import find_giveaways
from hpnet.data.houses import Houses
from hpnet.data.options import DataOptions
from hpnet.data.qualification import unqualified
from hpnet.data.roles import FREE_TEXT, IDENTIFIER, infer_schema
from hpnet.data.schema import Schema
from hpnet.data.splits import TEST, TRAIN, VALIDATION, split_sales
from hpnet.errors import HpnetError, listing, naming, require
from hpnet.tables.cells import find_column
from hpnet.tables.reading import read_table

FEWEST_SALES = 30


@dataclass
class SplitSales:
    """Every row of the table, with its part and any reason to leave it out."""

    schema: Schema
    sales: Houses
    parts: np.ndarray
    """TRAIN, VALIDATION or TEST; -1 for a row with no price."""
    reasons: np.ndarray
    """Why each row is left out, or ''."""
    split_name: str
    unread: dict[str, np.ndarray]
    """For each column, the rows whose cells could not be read."""
    rival: np.ndarray | None
    """Someone else's value of each row."""

    def kept(self, part: int) -> np.ndarray:
        return (self.parts == part) & (self.reasons == "")


def load_sales(
    options: DataOptions, table: pd.DataFrame | None = None, fewest_sales: int = FEWEST_SALES
) -> SplitSales:
    """Read the options' file, or take `table` in its place."""
    require(options.path or table is not None, "Name the sales file with --data.path FILE.")
    require(options.target, "Name the price column with --data.target COLUMN.")
    if table is None:
        table = read_table(str(options.path), options)
    with naming(options.path) if options.path else nullcontext():
        return _build(table.rename(columns=str), options, fewest_sales)


def _build(table: pd.DataFrame, options: DataOptions, fewest_sales: int) -> SplitSales:
    schema = infer_schema(table, options)
    sales = schema.read(table)
    reasons = screening.unpriced(sales)
    require(
        (reasons == "").any(),
        f"Column {options.target!r} holds no usable prices: row {table.index[0]} has "
        f"{table[schema.names('price')[0]].iloc[0]!r}. Name the price column with --data.target.",
    )
    if options.screen and not options.rules_of:
        reasons[(reasons == "") & _flagged(table, schema)] = screening.UNQUALIFIED
    if options.screen:
        names = [c.name for c in schema.having("ignore") if c.note in (IDENTIFIER, FREE_TEXT)]
        reasons = np.where(reasons == "", screening.repeated(sales, table, names), reasons)
    _require_enough(reasons, fewest_sales)
    # Screened rows are split too. Otherwise one test row's price could move every other row.
    parts, priced = np.full(len(sales), -1), ~np.isnan(sales.price)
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
        sales = schema.read(table)
    require(
        schema.having("number", "category", "coordinate"),
        "No column describes the houses. `hpnet inspect` shows why each was left out.",
    )
    rival = read_rival(table, options.rival, schema) if options.rival else None
    unread = _unread(table, schema, sales)
    return SplitSales(schema, sales, parts, reasons, split_name, unread, rival)


def _flagged(table: pd.DataFrame, schema: Schema) -> np.ndarray:
    return unqualified(table, schema.names("number", "category"))


def screen_new_sales(
    sales: Houses, table: pd.DataFrame, schema: Schema, known: Houses
) -> np.ndarray:
    """Why each of a model's new sales cannot be scored, or ''.

    Args:
        sales: The new sales, as `schema` reads them.
        table: Their cells, with every column of their file.
        schema: The model's schema.
        known: The sales that the model learnt from, which show what a market price is.
    """
    reasons = screening.unpriced(sales)
    reasons[screening.token_prices(sales, known)] = screening.NOMINAL
    reasons[(reasons == "") & _flagged(table, schema)] = screening.UNQUALIFIED
    return np.where(reasons == "", screening.repeated(sales, table), reasons)


def read_rival(table: pd.DataFrame, name: str, schema: Schema) -> np.ndarray:
    """A column of someone else's values, written as the prices are."""
    cells = table[find_column(name, table.columns, "the rival's values")]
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
    out = reasons != ""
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

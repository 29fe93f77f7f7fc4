"""The one path from a file to sales that are typed, screened and split."""

import hashlib
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hpnet.data import screening
from hpnet.data.cells import find_column
from hpnet.data.encoding import Encoding
from hpnet.data.giveaways import find_giveaways
from hpnet.data.hedonic import Hedonic, fit_hedonic
from hpnet.data.houses import Houses
from hpnet.data.market_index import MarketIndex
from hpnet.data.options import DataOptions
from hpnet.data.reading import read_table
from hpnet.data.roles import FREE_TEXT, IDENTIFIER, infer_schema
from hpnet.data.schema import Schema
from hpnet.data.splits import TEST, TRAIN, VALIDATION, split_sales
from hpnet.errors import HpnetError, listing, naming, require

FEWEST_SALES = 30


@dataclass
class Lesson:
    """Sales to learn from, with the market index that was fitted to them."""

    sales: Houses
    index: MarketIndex

    def prepared(self, houses: Houses) -> Houses:
        return replace(houses, day=self.index.within(houses.day))

    def values(self, sales: Houses) -> np.ndarray:
        """What models learn: log price with the market's level taken out."""
        return np.log(sales.price) - self.index(sales.day)


@dataclass
class Dataset:
    options: DataOptions
    schema: Schema
    encoding: Encoding
    hedonic: Hedonic
    train: Lesson
    validation: Houses
    test: Houses
    split_name: str
    screened: pd.DataFrame
    """The rows left out: row, identifier, price, part and reason."""
    unread: dict[str, np.ndarray]
    """For each column, the rows whose cells could not be read."""
    rival: np.ndarray | None = None
    """Someone else's values of the test rows."""

    @property
    def everything(self) -> Lesson:
        """Training rows, then the held-out ones. Only the saved model, never scored, sees this."""
        return self._widened[0]

    @property
    def scored_only(self) -> pd.DataFrame:
        """Held-out rows that count in the scores, but that the saved model does not believe."""
        return self._widened[1]

    @cached_property
    def _widened(self) -> tuple[Lesson, pd.DataFrame]:
        groups = [self.train.sales, self.validation, self.test]
        sales = Houses.join(groups)
        parts = np.repeat([TRAIN, VALIDATION, TEST], list(map(len, groups)))
        hedonic = fit_hedonic(sales, self.encoding)
        reasons = screening.implausible(sales, hedonic.residuals)
        reasons[(parts == TRAIN) | (not self.options.screen)] = ""
        index = hedonic.index if self.options.market_index else MarketIndex.flat(sales.day)
        # The same base as the training index, so that values keep their meaning.
        days = self.train.sales.day
        index = index.shifted(float(np.mean(self.train.index(days) - index(days))))
        return Lesson(sales[reasons == ""], index), _screened(sales, parts, reasons)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any cell that is used, and with the split."""
        digest = hashlib.sha256(self.train.index.levels.round(4).tobytes())
        for part in (self.train.sales, self.validation, self.test):
            digest.update(f"{len(part)}".encode() + part.keys.tobytes() + part.price.tobytes())
        return digest.hexdigest()[:16]


def load_dataset(
    options: DataOptions, table: pd.DataFrame | None = None, fewest_sales: int = FEWEST_SALES
) -> Dataset:
    """Read the options' file, or take `table` in its place."""
    require(options.path or table is not None, "Name the sales file with --data.path FILE.")
    require(options.target, "Name the price column with --data.target COLUMN.")
    if table is None:
        table = read_table(str(options.path), options)
    with naming(options.path) if options.path else nullcontext():
        return _build(table.rename(columns=str), options, fewest_sales)


def _build(table: pd.DataFrame, options: DataOptions, fewest_sales: int) -> Dataset:
    schema = infer_schema(table, options)
    sales = schema.read(table)
    reasons = screening.unpriced(sales)
    require(
        (reasons == "").any(),
        f"Column {options.target!r} holds no usable prices: row {table.index[0]} has "
        f"{table[schema.names('price')[0]].iloc[0]!r}. Name the price column with --data.target.",
    )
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
        floor = screening.lowest_market_price(sales.price[kept(TRAIN)])
        reasons[(reasons == "") & (sales.price < floor)] = screening.NOMINAL
        _require_enough(reasons, fewest_sales)
    require(
        kept(TRAIN).sum() >= fewest_sales / 3
        and kept(VALIDATION).sum() >= 2
        and kept(TEST).sum() >= 2,
        "Too few different sales are left to train on some and score on others. Add sales, "
        "or raise --data.test_share.",
    )
    train = sales[kept(TRAIN)]
    if _ignore_giveaways(train, schema, options):
        sales = schema.read(table)
        train = sales[kept(TRAIN)]
    require(
        schema.having("number", "category", "coordinate"),
        "No column describes the houses. `hpnet inspect` shows why each was left out.",
    )
    encoding = Encoding.fit(train)
    hedonic = fit_hedonic(train, encoding)
    if options.screen:
        reasons[kept(TRAIN)] = screening.implausible(train, hedonic.residuals)
    index = hedonic.index if options.market_index else MarketIndex.flat(train.day)
    return Dataset(
        options,
        schema,
        encoding,
        hedonic,
        Lesson(sales[kept(TRAIN)], index),
        sales[kept(VALIDATION)],
        sales[kept(TEST)],
        split_name,
        _screened(sales, parts, reasons),
        _unread(table, schema, sales),
        read_rival(table[kept(TEST)], options.rival, schema) if options.rival else None,
    )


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


def _screened(sales: Houses, parts: np.ndarray, reasons: np.ndarray) -> pd.DataFrame:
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

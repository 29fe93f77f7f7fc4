"""Split sales, with the encoding and the market index that the training rows give."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.options import DataOptions
from hpnet.data.sales import FEWEST_SALES, load_sales, screened_rows
from hpnet.data.schema import Schema
from hpnet.data.splits import TEST, TRAIN, VALIDATION
from hpnet.features.credibility import implausible
from hpnet.features.encoding import Encoding
from hpnet.features.hedonic import Hedonic, fit_hedonic
from hpnet.features.market_index import MarketIndex
from hpnet.features.training_sales import TrainingSales


@dataclass
class Dataset:
    options: DataOptions
    schema: Schema
    encoding: Encoding
    hedonic: Hedonic
    train: TrainingSales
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
    def everything(self) -> TrainingSales:
        """Training rows, then the held-out ones. Only the saved model, never scored, sees this."""
        return self._widened[0]

    @property
    def scored_only(self) -> pd.DataFrame:
        """Held-out rows that count in the scores, but that the saved model does not believe."""
        return self._widened[1]

    @cached_property
    def _widened(self) -> tuple[TrainingSales, pd.DataFrame]:
        groups = [self.train.sales, self.validation, self.test]
        sales = Houses.join(groups)
        parts = np.repeat([TRAIN, VALIDATION, TEST], list(map(len, groups)))
        hedonic = fit_hedonic(sales, self.encoding)
        reasons = implausible(sales, hedonic.residuals)
        reasons[(parts == TRAIN) | (not self.options.screen)] = ""
        index = hedonic.index if self.options.market_index else MarketIndex.flat(sales.day)
        # The same base as the training index, so that values keep their meaning.
        days = self.train.sales.day
        index = index.shifted(float(np.mean(self.train.index(days) - index(days))))
        return TrainingSales(sales[reasons == ""], index), screened_rows(sales, parts, reasons)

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
    split = load_sales(options, table, fewest_sales)
    sales, train = split.sales, split.sales[split.kept(TRAIN)]
    encoding = Encoding.fit(train)
    hedonic = fit_hedonic(train, encoding)
    if options.screen:
        split.reasons[split.kept(TRAIN)] = implausible(train, hedonic.residuals)
    index = hedonic.index if options.market_index else MarketIndex.flat(train.day)
    return Dataset(
        options,
        split.schema,
        encoding,
        hedonic,
        TrainingSales(sales[split.kept(TRAIN)], index),
        sales[split.kept(VALIDATION)],
        sales[split.kept(TEST)],
        split.split_name,
        screened_rows(sales, split.parts, split.reasons),
        split.unread,
        None if split.rival is None else split.rival[split.kept(TEST)],
    )

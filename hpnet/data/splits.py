"""Dividing sales into training, validation and test rows. No price has a say in it."""

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.options import DataOptions
from hpnet.errors import require
from hpnet.tables.cells import as_labels
from hpnet.tables.dates import to_dates

TRAIN, VALIDATION, TEST = 0, 1, 2


def split_sales(sales: Houses, options: DataOptions) -> tuple[np.ndarray, str]:
    """Each sale's part, and the test rows' description."""
    random = np.random.default_rng(options.split_seed)
    # Rows that cannot be told apart stay together, or one would give the other's price away.
    groups = pd.factorize(sales.keys[:, 1])[0]
    newest = _newest(sales, options.test_share)
    kind = options.split if options.split != "auto" else "time" if newest.any() else "random"
    if kind == "parcel":
        require(
            (sales.identifier != "").any(),
            "A parcel split needs a column that names the parcel. Give --data.identifier.",
        )
        parcels = pd.factorize(as_labels(pd.Series(sales.identifier, dtype="str")))[0]
        groups = np.where(sales.identifier == "", -1 - groups, parcels)
    if kind == "time":
        require(
            newest.any(),
            "A time split needs sales on several dates. Give --data.date, or --data.split random.",
        )
        test = newest
        name = "the newest sales ({} to {})".format(
            *to_dates([sales.day[test].min(), sales.day[test].max()])
        )
    else:
        test = _draw(groups, options.test_share * len(sales), random)
        name = "a random part of the " + ("parcels" if kind == "parcel" else "sales")
    parts = np.where(test, TEST, TRAIN)
    parts[~test] = (
        _draw(groups[~test], validation_rows(int((~test).sum()), options.validation_share), random)
        * VALIDATION
    )
    return parts, name


def validation_rows(rows: int, share: float | None = None) -> int:
    """A tenth of the rows; more of a small table, since ranges are calibrated on them."""
    usual = np.clip(0.1 * rows, min(0.2 * rows, 1500), 10_000)
    return max(2, int(share * rows if share else usual))


def _newest(sales: Houses, share: float) -> np.ndarray:
    """About `share` of the sales, cut between dates, or none if the dates allow no such cut."""
    days, counts = np.unique(sales.day[sales.dated], return_counts=True)
    later = np.cumsum(counts[::-1])[::-1] / len(sales)
    usable = np.flatnonzero((later[1:] >= share / 3) & (later[1:] <= max(0.4, share * 1.2))) + 1
    if not len(usable):
        return np.zeros(len(sales), dtype=bool)
    return sales.day >= days[usable[np.argmin(abs(later[usable] - share))]]


def _draw(groups: np.ndarray, rows: float, random: np.random.Generator) -> np.ndarray:
    """A mask of whole groups, drawn at random until they hold about `rows` rows."""
    codes = pd.factorize(groups)[0]
    order = random.permutation(codes.max() + 1)
    drawn = np.searchsorted(np.cumsum(np.bincount(codes)[order]), rows) + 1
    return np.isin(codes, order[:drawn])

"""Splits sales into training, validation and test rows, without regard to their prices."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hpnet.data.houses import Houses
from hpnet.data.options import DataOptions
from hpnet.errors import require
from hpnet.tables.cells import STRING, as_labels
from hpnet.tables.dates import DAYS_IN_YEAR, to_dates
from hpnet.tables.sketches import copies, merged_groups

TRAIN, VALIDATION, TEST = 0, 1, 2
_FEWEST_FLATS = 5


def canonical_order(sales: Houses) -> np.ndarray:
    """Sort the sales by their content, so that the order of the file does not matter.

    The keys are location, identifier, attributes and date, so a corrected cell seldom moves a row.
    The price breaks ties only among rows that agree in all of these, which a split keeps together.
    """
    places = pd.DataFrame(sales.place, columns=["east", "north"])
    tied = places.duplicated(keep=False).to_numpy()
    names = np.zeros(len(sales), dtype=np.uint64)
    names[tied] = pd.util.hash_array(as_labels(pd.Series(sales.identifier[tied], dtype=STRING)))
    keys = places.assign(name=names, house=sales.keys[:, 2], day=sales.day, price=sales.price)
    by = [(name, "ascending") for name in keys]
    return pc.sort_indices(pa.Table.from_pandas(keys), sort_keys=by).to_numpy().astype(np.int64)


def split_sales(sales: Houses, options: DataOptions) -> tuple[np.ndarray, str]:
    """Return each sale's part (TRAIN, VALIDATION or TEST), and a description of the test rows."""
    random = np.random.default_rng(options.split_seed)
    # Identical rows stay together, or one would leak the other's price.
    groups = pd.factorize(sales.keys[:, 1])[0]
    if not options.rules_of:
        groups = _with_flats_separated(groups, sales.identifier)
    draw_keys = None if options.rules_of else _draw_keys(sales)
    reposted = copies(sales.texts)
    groups = merged_groups(groups, reposted)
    newest = _newest(sales, options.test_share)
    kind = options.split if options.split != "auto" else "time" if newest.any() else "random"
    if kind == "parcel":
        require(
            (sales.identifier != "").any(),
            "A parcel split needs a column that names the parcel. Give --data.identifier.",
        )
        parcels = pd.factorize(as_labels(pd.Series(sales.identifier, dtype=STRING)))[0]
        groups = np.where(sales.identifier == "", -1 - groups, parcels)
        groups = merged_groups(groups, reposted)
    if kind == "time":
        require(
            newest.any(),
            "A time split needs sales on several dates. Give --data.date, or --data.split random.",
        )
        test = _with_earlier_postings(newest, sales.day, reposted)
        name = "the newest sales ({} to {})".format(
            *to_dates([sales.day[newest].min(), sales.day[newest].max()])
        )
    else:
        test = _draw(groups, options.test_share * len(sales), random, draw_keys)
        name = "a random part of the " + ("parcels" if kind == "parcel" else "sales")
    parts = np.where(test, TEST, TRAIN)
    rows = validation_rows(int((~test).sum()), options.validation_share)
    parts[~test] = VALIDATION * _draw(
        groups[~test], rows, random, None if draw_keys is None else draw_keys[~test]
    )
    return parts, name


def _with_flats_separated(groups: np.ndarray, identifiers: np.ndarray) -> np.ndarray:
    """Split large groups of identical homes by identifier: they are flats, not duplicates."""
    crowded = np.flatnonzero((np.bincount(groups)[groups] >= _FEWEST_FLATS) & (identifiers != ""))
    homes = pd.DataFrame({"group": groups[crowded], "name": identifiers[crowded]})
    parted = groups.copy()
    parted[crowded] = len(groups) + homes.groupby(["group", "name"]).ngroup()
    return parted


def _with_earlier_postings(newest: np.ndarray, days: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Add the test listings' earlier copies. A copy over a year older is another sale."""
    if not len(pairs):
        return newest
    listings = merged_groups(np.arange(len(days)), pairs)
    recent = ~(days < days[newest].min() - DAYS_IN_YEAR)
    return newest | (np.isin(listings, listings[newest]) & recent)


def validation_rows(rows: int, share: float | None = None) -> int:
    """Count the validation rows: a tenth, or more of a small table, to calibrate the ranges."""
    usual = np.clip(0.1 * rows, min(0.2 * rows, 1500), 10_000)
    return max(2, int(share * rows if share else usual))


def _newest(sales: Houses, share: float) -> np.ndarray:
    """Mark about the newest `share` of the sales, cut between dates, or none if no cut fits."""
    days, counts = np.unique(sales.day[sales.dated], return_counts=True)
    later = np.cumsum(counts[::-1])[::-1] / len(sales)
    usable = np.flatnonzero((later[1:] >= share / 3) & (later[1:] <= max(0.4, share * 1.2))) + 1
    if not len(usable):
        return np.zeros(len(sales), dtype=bool)
    return sales.day >= days[usable[np.argmin(abs(later[usable] - share))]]


def _draw_keys(sales: Houses) -> np.ndarray:
    """Return a key for drawing each row, which does not change when other locations' rows do.

    A few faulty dates then change few validation rows, and so barely change the ranges.
    """
    spots = pd.DataFrame(sales.place.round(3))
    spot = pd.util.hash_pandas_object(spots, index=False)
    return spot.to_numpy() + spot.groupby(spot).cumcount().to_numpy(np.uint64)


def _draw(
    groups: np.ndarray, rows: float, random: np.random.Generator, draw_keys: np.ndarray | None
) -> np.ndarray:
    """A mask of whole groups, drawn at random until they hold about `rows` rows."""
    codes = pd.factorize(groups)[0]
    if draw_keys is None:
        order = random.permutation(codes.max() + 1)
    else:
        firsts = draw_keys[np.unique(codes, return_index=True)[1]]
        salt = random.integers(2**63, dtype=np.uint64)
        order = np.argsort(pd.util.hash_array(firsts ^ salt), kind="stable")
    drawn = np.searchsorted(np.cumsum(np.bincount(codes)[order]), rows) + 1
    return np.isin(codes, order[:drawn])

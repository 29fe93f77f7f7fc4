"""Screens out rows that are not single market sales. A row's reason is '' if it is kept."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.errors import listing, require
from hpnet.tables.cells import STRING, as_text, map_distinct

NO_PRICE = "no readable price"
NOMINAL = "not a market price"
NO_SALE = "no attributes, or a line of totals"
UNMATCHED = "not in the table that describes the houses"
UNQUALIFIED = "flagged as not a market sale"
_TOTAL = r" *(?:grand |sub)?(?:totals?|sum|average)[ :]*"


def unpriced(sales: Houses) -> np.ndarray:
    return first_reasons(len(sales), {NO_PRICE: np.isnan(sales.price), NOMINAL: sales.price <= 0})


def lowest_market_price(prices: np.ndarray) -> float:
    """Return a fiftieth of the median real price, even if most transfers are nominal."""
    plausible = prices[prices > np.quantile(prices, 0.9) / 500]
    return float(np.median(plausible) / 50)


def token_prices(sales: Houses, known: Houses) -> np.ndarray:
    """Mark the nominal prices, judged by what each kind of property costs in `known`."""
    floor = lowest_market_price(known.price)
    token = sales.price < floor
    # Under a thousandth of the usual price, nothing is a market sale.
    doubtful = np.flatnonzero(token & (sales.price >= floor / 20))
    known = known[known.price >= floor / 20] if len(doubtful) else known[:0]
    for own, others in zip(_kinds(sales[doubtful]), _kinds(known), strict=True):
        for kind in set(own):
            prices = known.price[others == kind]
            if _is_cheap_kind(prices, floor):
                token[doubtful[(own == kind) & (sales.price[doubtful] > np.median(prices) / 8)]] = (
                    False
                )
    return token


def _kinds(houses: Houses) -> list[np.ndarray]:
    """Return the groupings to test: each category, and each number binned by powers of two."""
    magnitudes = np.floor(np.log2(1 + abs(np.nan_to_num(houses.numbers, nan=np.inf))))
    return [*houses.categories.T, *magnitudes.T]


def _is_cheap_kind(prices: np.ndarray, floor: float) -> bool:
    """Whether low prices vary as market prices do. Nominal prices repeat, or scatter widely."""
    if len(prices) < 5:
        return False
    low, middle, high = np.quantile(prices, [0.25, 0.5, 0.75])
    commonest = np.unique(prices, return_counts=True)[1].max()
    return bool(middle < 8 * floor and high < 4 * low and commonest < len(prices) / 2)


def require_few_errors(reasons: np.ndarray, errors: Collection[str]) -> None:
    """Stop if a quarter of the rows have one of `errors` as their reason: the file is misread."""
    counts = pd.Series(reasons[pd.Series(reasons).isin(errors)]).value_counts()
    why = listing(f"{count:,} with {reason!r}" for reason, count in counts.items())
    require(
        counts.sum() <= max(0.25 * len(reasons), 10),
        f"Of {len(reasons):,} rows, too many look wrong to leave them out unasked: {why}. "
        "Prices in several units, or shifted columns, do this. Check the reading with "
        "`hpnet inspect`, choose rows with --data.where, or go on with --data.screen false.",
    )


def repeated(
    sales: Houses, table: pd.DataFrame, names: Sequence[str] = (), sizes: np.ndarray | None = None
) -> np.ndarray:
    """Give reasons for duplicated sales, sales spread over several rows, and lines of totals.

    Args:
        sales: The parsed rows.
        table: Their cells.
        names: Further columns, such as a deed number or an address, that tell sales apart.
        sizes: A mask of the number columns that are sizes. If it is given, duplicates may differ a
            little in the other numbers.
    """
    names = [name for name in names if not name.startswith("Unnamed")]
    again = _entered_twice(sales, table, bool(names))
    if sizes is not None:
        again[~again] = _later_snapshots(sales[~again] if again.any() else sales, sizes)
    deeds = [sales.keys[:, 0].astype(np.int64), *(_codes(table[name]) for name in names)]
    spread = np.zeros(len(sales), dtype=bool)
    for deed in deeds:
        rows = ~again & (deed != 0) & sales.dated & (sales.price > 0)
        spread[rows] |= _share_a_price(deed[rows], sales.day[rows], sales.price[rows])
    return first_reasons(
        len(sales),
        {
            NO_SALE: _no_sale(sales, table),
            "the same sale entered twice": again,
            "one sale over several rows": spread,
        },
    )


def _entered_twice(sales: Houses, table: pd.DataFrame, has_names: bool) -> np.ndarray:
    rows = pd.DataFrame({"house": sales.keys[:, 1], "sale": sales.keys[:, 0], "price": sales.price})
    twice, again = _repeats(rows), np.zeros(len(rows), dtype=bool)
    again[twice] = rows[twice].duplicated()
    suspects = twice & (sales.keys[:, 0] == 0)
    if suspects.any():
        # Identical flats do sell at one price. Without an identifier, a duplicate needs the same
        # day and location, and no differing cell.
        pinned = (
            has_names | (sales.identifier != "") | (by_day(sales) & sales.dated & sales.located)
        )
        cells = table.loc[suspects, ~table.columns.str.startswith("Unnamed")]
        again[suspects] = cells.duplicated().to_numpy() & pinned[suspects]
    return again


def _later_snapshots(sales: Houses, sizes: np.ndarray) -> np.ndarray:
    """Mark all but one copy of a sale that was collected twice with slightly different figures.

    A listing site's own estimate drifts in this way. Different parts of one property differ in size
    or category, or by more.
    """
    rows = pd.DataFrame({"sale": sales.keys[:, 0], "price": sales.price, "house": sales.keys[:, 2]})
    rows = rows[(rows.sale != 0) & _repeats(rows[["sale", "price"]])]
    rows = rows.assign(at=rows.index).sort_values("house")
    first = rows.groupby(["sale", "price"], dropna=False)["at"].transform("first").to_numpy()
    copies, originals = sales[rows.index.to_numpy()], sales[first]
    equal = np.isclose(copies.numbers, originals.numbers, rtol=0, atol=0, equal_nan=True)
    near = np.isclose(copies.numbers, originals.numbers, rtol=0.15) & ~sizes
    alike = (equal | near).all(axis=1) & (equal.sum(axis=1) >= equal.shape[1] / 2)
    alike &= (copies.categories == originals.categories).all(axis=1)
    alike &= np.isclose(copies.place, originals.place, equal_nan=True).all(axis=1)
    again = np.zeros(len(sales), dtype=bool)
    again[rows.index] = alike & (rows.index != first)
    return again


def _share_a_price(deed: np.ndarray, day: np.ndarray, price: np.ndarray) -> np.ndarray:
    rows = pd.DataFrame({"deed": deed, "day": day, "price": price})
    together = _repeats(rows[["deed", "day"]])
    shared = np.zeros(len(rows), dtype=bool)
    shared[together] = rows[together].duplicated(keep=False)
    # If such rows mostly differ in price, the column does not identify a sale.
    return shared & (shared.sum() >= together.sum() / 2)


def _repeats(rows: pd.DataFrame) -> np.ndarray:
    """Mark the duplicated rows. Checking the first column first rules out most rows quickly."""
    found = rows.iloc[:, 0].duplicated(keep=False).to_numpy(copy=True)
    found[found] = rows[found].duplicated(keep=False)
    return found


def _codes(cells: pd.Series) -> np.ndarray:
    """A number for each distinct cell, and 0 for a missing one."""
    codes = pd.factorize(cells)[0] + 1
    again = np.flatnonzero(np.bincount(codes)[codes] > 1)
    codes[again[map_distinct(cells.iloc[again], as_text) == ""]] = 0
    return codes


def _no_sale(sales: Houses, table: pd.DataFrame) -> np.ndarray:
    given = [~np.isnan(sales.numbers), sales.categories != "", sales.located, sales.dated]
    total = table.iloc[:, 0].astype(STRING).str.fullmatch(_TOTAL, case=False)
    return ~np.column_stack(given).any(axis=1) | total.to_numpy(bool, na_value=False)


def by_day(sales: Houses) -> bool:
    """Whether dates name the day, and not just the month."""
    days = np.unique(sales.day[sales.dated])
    return len(days) > 1 and bool(np.diff(days).min() < 20)


def first_reasons(rows: int, masks: dict[str, np.ndarray]) -> np.ndarray:
    """Give each row the first reason whose mask includes it, or ''."""
    reasons = np.full(rows, "", dtype=object)
    for reason, mask in reversed(masks.items()):
        reasons[mask] = reason
    return reasons

"""Rows that are not one market sale each. Every function gives a reason for each row, or ''."""

import numpy as np
import pandas as pd

from hpnet.data.hedonic import robust_deviation
from hpnet.data.houses import Houses

NO_PRICE = "no readable price"
NOMINAL = "not a market price"
_GROSS_FACTOR = 5
_GROSS_DEVIATIONS = 7


def unpriced(sales: Houses) -> np.ndarray:
    return _reasons(len(sales), {NO_PRICE: np.isnan(sales.price), NOMINAL: sales.price <= 0})


def lowest_market_price(prices: np.ndarray) -> float:
    """A fiftieth of the usual price, even where most transfers are for a token sum."""
    plausible = prices[prices > np.quantile(prices, 0.9) / 500]
    return float(np.median(plausible) / 50)


def repeated(sales: Houses, table: pd.DataFrame) -> np.ndarray:
    """Sales entered twice, sales spread over several rows, and lines of totals."""
    rows = pd.DataFrame({"sale": sales.keys[:, 0], "house": sales.keys[:, 1], "price": sales.price})
    named = sales.keys[:, 0] != 0
    again = rows.duplicated().to_numpy(copy=True)
    suspects = rows.duplicated(keep=False).to_numpy() & ~named
    if suspects.any():
        # Alike flats do sell at one price. Without an identifier, only the same day and spot
        # and no differing cell at all make a duplicate.
        pinned = (sales.identifier != "") | (_by_day(sales) & sales.dated & sales.located)
        cells = table.loc[suspects, ~table.columns.str.startswith("Unnamed")]
        again[suspects] = cells.duplicated().to_numpy() & pinned[suspects]
    spread = np.zeros(len(sales), dtype=bool)
    spread[~again] = rows[~again].duplicated(["sale", "price"], keep=False) & named[~again]
    given = np.column_stack([~np.isnan(sales.numbers), sales.categories != "", sales.located, sales.dated])
    total = table.iloc[:, 0].astype("string").str.fullmatch(r"(?i)\s*(grand )?(totals?|sum)\W*")
    return _reasons(
        len(sales),
        {
            "no attributes, or a line of totals": ~given.any(axis=1) | total.to_numpy(bool, na_value=False),
            "the same sale entered twice": again,
            "one sale over several rows": spread,
        },
    )


def implausible(sales: Houses, residuals: np.ndarray) -> np.ndarray:
    """Prices that the hedonic model cannot believe. Never used to choose the rows that are scored."""
    deviation = robust_deviation(residuals)
    gross = abs(residuals) > max(np.log(_GROSS_FACTOR), _GROSS_DEVIATIONS * deviation)
    # Several houses bought together each carry the whole price, far above their own value.
    high = sales.dated & (residuals > max(np.log(1.6), 3 * deviation))
    bundled = np.zeros(len(sales), dtype=bool)
    if high.any() and _by_day(sales):
        deals = pd.DataFrame({"day": sales.day[high], "price": sales.price[high]})
        alike = deals.assign(house=sales.keys[high, 1]).duplicated(keep=False)
        bundled[high] = deals.duplicated(keep=False) & ~alike
    return _reasons(
        len(sales), {"one price for several houses": bundled, "a gross recording error": gross}
    )


def _by_day(sales: Houses) -> bool:
    """Whether dates name the day, and not just the month."""
    days = np.unique(sales.day[sales.dated])
    return len(days) > 1 and bool(np.diff(days).min() < 20)


def _reasons(rows: int, masks: dict[str, np.ndarray]) -> np.ndarray:
    reasons = np.full(rows, "", dtype=object)
    for reason, mask in reversed(masks.items()):
        reasons[mask] = reason
    return reasons

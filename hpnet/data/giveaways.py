"""Finds target leakage: columns that are computed from the price, and are unknown before a sale."""

import re

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.schema import Schema

# No real attribute predicts half of all prices to within this.
_TOLERANCE = 0.01
_SAMPLE_ROWS = 1500
_FEWEST_ROWS = 15


def find_giveaways(sales: Houses, schema: Schema) -> dict[str, str]:
    """Find the columns that reproduce the price, alone or with one other, and say how each does."""
    # Keep one sale for each price, or identical flats at one price would make their area look like
    # a leak. Shuffle them, because in a file sorted by price any column would seem to predict it.
    random = np.random.default_rng(0)
    shuffled = random.permutation(len(sales))
    rows = random.permutation(shuffled[np.unique(sales.price[shuffled], return_index=True)[1]])
    every, rows = sales[shuffled[: 20 * _SAMPLE_ROWS]], rows[:_SAMPLE_ROWS]
    sales = sales[rows[np.argsort(sales.day[rows], kind="stable")]]
    if len(sales) < _FEWEST_ROWS or _median_deviation(np.log(sales.price)) < 5 * _TOLERANCE:
        return {}
    numbers = dict(zip(schema.names("number"), sales.numbers.T, strict=True))
    categories = dict(zip(schema.names("category"), sales.categories.T, strict=True))
    found = {
        name: "it gives the price away" for name in numbers if _leaks_alone(numbers[name], sales)
    }
    for name, cells in (numbers | categories).items():
        if _is_price_band(cells, sales.price):
            found.setdefault(name, "it gives the price's band away")
    unflagged = {name: values for name, values in numbers.items() if name not in found}
    columns = dict(zip(schema.names("number"), every.numbers.T, strict=True))
    rounded = _rounded_unit_prices({name: columns[name] for name in unflagged}, every.price)
    for pair in _leaking_pairs(unflagged, sales.price) + rounded:
        if not found.keys() & set(pair):
            partner, derived = sorted(
                pair, key=lambda name: _unit_price_likeness(name, unflagged[name])
            )
            found[derived] = f"with {partner!r} it gives the price away"
    return found


def _unit_price_likeness(name: str, values: np.ndarray) -> tuple[float, ...]:
    """Rank a unit price above its size: by name, then missing share, then distinct values."""
    money = suggests(name, "money") or bool(re.search(r"[$€£¥₹₩/]", name))
    lacking = round(float(np.mean(~(values > 0))), 1)
    return money, not suggests(name, "size"), lacking, len(np.unique(values))


def _rounded_unit_prices(
    numbers: dict[str, np.ndarray], price: np.ndarray
) -> list[tuple[str, str]]:
    """Find pairs of a size and a column that ranks the sales as price / size does.

    Rounding can tie two sales, but it never reverses them by more than the size's own rounding. The
    column may be filled in only a few rows.
    """
    names, pairs = list(numbers), []
    table = np.array(list(numbers.values())).reshape(len(names), len(price)).T
    with np.errstate(all="ignore"):
        logs = np.log(table)
        # Some registers give areas to the nearest five or ten.
        coarse = [max(n for n in (1, 5, 10) if n == 1 or not np.nansum(c % n)) for c in table.T]
        rounding = np.where(np.array(coarse) > 1, np.minimum(coarse / table, 0.1) / 2, 0)
        for at, name in enumerate(names):
            rows = np.flatnonzero(table[:, at] > 0)[:300]
            if len(rows) < _FEWEST_ROWS or len(np.unique(table[rows, at])) < 5:
                continue
            drawn = np.random.default_rng(0).choice(rows, (2, 2000))
            first, second = drawn[:, table[drawn[0], at] != table[drawn[1], at]]
            price_steps, column_steps = (
                np.log(price[first] / price[second])[:, None],
                logs[first] - logs[second],
            )
            steps, by_unit = column_steps[:, [at]], price_steps - column_steps
            slack = np.sign(steps) * (rounding[first] + rounding[second])
            # A column that is named as a unit price may be based on a slightly different area.
            allowed = 0.05 if suggests(name, "unit price") else 0.005
            leaks = _discordant_share(by_unit + slack, steps) < allowed
            if not leaks.any():
                continue
            # Neither the price nor the size may give that ranking alone, and the differences must
            # agree in size too.
            leaks &= (
                np.minimum(
                    _discordant_share(price_steps, steps), _discordant_share(-column_steps, steps)
                )
                > 0.05
            )
            leaks &= _median_deviation(by_unit - steps) < 0.5 * _median_deviation(by_unit)
            leaks &= np.isfinite(column_steps).mean(axis=0) > 0.5
            pairs += [(names[size], name) for size in np.flatnonzero(leaks) if size != at]
    return pairs


def _discordant_share(steps: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each column of `steps`, return the share whose sign is opposite to that of `others`."""
    known = np.isfinite(steps)
    return ((steps * others < 0) & known).sum(axis=0) / known.sum(axis=0)


def _median_deviation(values: np.ndarray) -> np.ndarray:
    """Median absolute deviation down each column, over the rows that have a value."""
    known = np.isfinite(values).sum(axis=0)

    def median(table: np.ndarray) -> np.ndarray:
        ordered = np.sort(np.where(np.isfinite(table), table, np.inf), axis=0)
        return np.take_along_axis(ordered, np.expand_dims(known // 2, 0), axis=0)[0]

    with np.errstate(invalid="ignore"):
        return np.where(known >= _FEWEST_ROWS, median(abs(values - median(values))), np.inf)


def _leaks_alone(values: np.ndarray, sales: Houses) -> bool:
    """Whether the values are a function of the price. The sales must be sorted by date."""
    known = np.isfinite(values) & (values != 0)
    values, log_price = values[known], np.log(sales.price[known])
    if len(np.unique(values)) < _FEWEST_ROWS or _median_deviation(log_price) < 5 * _TOLERANCE:
        return False
    # If the values are a smooth function of the price, such as a tax in brackets, each price can be
    # interpolated from its neighbours in their order.
    order = np.argsort(values, kind="stable")
    ordered, prices = values[order], log_price[order]
    gaps = abs(prices[1::2] - np.interp(ordered[1::2], ordered[::2], prices[::2]))
    if np.quantile(gaps, 0.75) < _TOLERANCE:
        return True
    # A price adjusted for inflation is a multiple of the price that changes only with time.
    steps = np.diff(log_price - np.log(abs(values)))
    return bool(np.median(abs(steps)) < _TOLERANCE)


def _is_price_band(cells: np.ndarray, price: np.ndarray) -> bool:
    """Whether each value stands for its own interval of prices, with no overlap."""
    codes = pd.factorize(cells)[0][np.argsort(price, kind="stable")]
    codes = codes[codes >= 0]
    counts = np.bincount(codes)
    if len(counts) < 2 or np.sort(counts)[-2] < _FEWEST_ROWS or len(counts) > len(codes) / 10:
        return False
    return bool(np.count_nonzero(np.diff(codes)) < len(counts))


def _leaking_pairs(numbers: dict[str, np.ndarray], price: np.ndarray) -> list[tuple[str, str]]:
    """Pairs whose product, quotient, sum or difference is a fixed multiple of the price."""
    step = len(price) // 300 + 1
    names, pairs = list(numbers), []
    table = np.array(list(numbers.values())).reshape(len(names), len(price)).T[::step]
    price = price[::step, None]
    for at, name in enumerate(names[:-1]):
        own, rest = table[:, at : at + 1], table[:, at + 1 :]
        with np.errstate(all="ignore"):
            combined = [own * rest, own / rest, rest / own, own + rest, own - rest]
            ratios = [np.log(abs(values) / price) for values in combined]
            # Differences between consecutive sales reveal a multiple that drifts with inflation.
            ratios += [np.diff(ratios[0], axis=0)]
            scatter = np.min([_median_deviation(ratio) for ratio in ratios], axis=0)
        pairs += [(name, names[at + 1 + other]) for other in np.flatnonzero(scatter < _TOLERANCE)]
    return pairs

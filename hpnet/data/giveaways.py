"""Finding columns that are computed from the price, and so would not be known before a sale."""

import re

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.houses import Houses
from hpnet.data.schema import Schema

# No honest attribute places half of all sales this close to their price.
_TOLERANCE = 0.01
_SAMPLE_ROWS = 1500
_FEWEST_ROWS = 15


def find_giveaways(sales: Houses, schema: Schema) -> dict[str, str]:
    """The reason against each column that reproduces the price, alone or with one other."""
    # One sale for each price, or alike flats at one price would make their area look like it.
    # They are shuffled, because in an order that follows the price any column would predict it.
    random = np.random.default_rng(0)
    shuffled = random.permutation(len(sales))
    rows = random.permutation(shuffled[np.unique(sales.price[shuffled], return_index=True)[1]])
    every, rows = sales[shuffled[: 20 * _SAMPLE_ROWS]], rows[:_SAMPLE_ROWS]
    sales = sales[rows[np.argsort(sales.day[rows], kind="stable")]]
    if len(sales) < _FEWEST_ROWS or _scatter(np.log(sales.price)) < 5 * _TOLERANCE:
        return {}
    numbers = dict(zip(schema.names("number"), sales.numbers.T, strict=True))
    categories = dict(zip(schema.names("category"), sales.categories.T, strict=True))
    found = {name: "it gives the price away" for name in numbers if _alone(numbers[name], sales)}
    for name, cells in (numbers | categories).items():
        if _bands_price(cells, sales.price):
            found.setdefault(name, "it gives the price's band away")
    honest = {name: values for name, values in numbers.items() if name not in found}
    columns = dict(zip(schema.names("number"), every.numbers.T, strict=True))
    rounded = _rounded_unit_prices({name: columns[name] for name in honest}, every.price)
    for pair in _telling_pairs(honest, sales.price) + rounded:
        if not found.keys() & set(pair):
            partner, derived = sorted(pair, key=lambda name: _like_a_quotient(name, honest[name]))
            found[derived] = f"with {partner!r} it gives the price away"
    return found


def _like_a_quotient(name: str, values: np.ndarray) -> tuple[float, ...]:
    """Higher for the unit price than for the size: by name, by its gaps, then by its variety."""
    money = suggests(name, "money") or bool(re.search(r"[$€£¥₹₩/]", name))
    lacking = round(float(np.mean(~(values > 0))), 1)
    return money, not suggests(name, "size"), lacking, len(np.unique(values))


def _rounded_unit_prices(
    numbers: dict[str, np.ndarray], price: np.ndarray
) -> list[tuple[str, str]]:
    """Pairs of a size and a column that puts the sales in the order of their price for that size.

    Rounding ties some sales, but never reverses two by more than the size's own rounding. The
    column may be filled on a few rows only.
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
            dearer, larger = (
                np.log(price[first] / price[second])[:, None],
                logs[first] - logs[second],
            )
            steps, by_unit = larger[:, [at]], dearer - larger
            slack = np.sign(steps) * (rounding[first] + rounding[second])
            # Under the name of a unit price, the area that it was worked out from may differ a bit.
            allowed = 0.05 if suggests(name, "unit price") else 0.005
            telling = _reversed(by_unit + slack, steps) < allowed
            if not telling.any():
                continue
            # Neither the price nor the size may give that order alone, and the steps must agree.
            telling &= np.minimum(_reversed(dearer, steps), _reversed(-larger, steps)) > 0.05
            telling &= _scatter(by_unit - steps) < 0.5 * _scatter(by_unit)
            telling &= np.isfinite(larger).mean(axis=0) > 0.5
            pairs += [(names[size], name) for size in np.flatnonzero(telling) if size != at]
    return pairs


def _reversed(steps: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each column of `steps`, the share of its known ones that go the other way."""
    known = np.isfinite(steps)
    return ((steps * others < 0) & known).sum(axis=0) / known.sum(axis=0)


def _scatter(values: np.ndarray) -> np.ndarray:
    """Median absolute deviation down each column, over the rows that have a value."""
    known = np.isfinite(values).sum(axis=0)

    def median(table: np.ndarray) -> np.ndarray:
        ordered = np.sort(np.where(np.isfinite(table), table, np.inf), axis=0)
        return np.take_along_axis(ordered, np.expand_dims(known // 2, 0), axis=0)[0]

    with np.errstate(invalid="ignore"):
        return np.where(known >= _FEWEST_ROWS, median(abs(values - median(values))), np.inf)


def _alone(values: np.ndarray, sales: Houses) -> bool:
    """Whether the values follow from the prices of these sales, which are in order of date."""
    known = np.isfinite(values) & (values != 0)
    values, log_price = values[known], np.log(sales.price[known])
    if len(np.unique(values)) < _FEWEST_ROWS or _scatter(log_price) < 5 * _TOLERANCE:
        return False
    # Any smooth function of the price, such as a tax in brackets, puts the prices in order.
    order = np.argsort(values, kind="stable")
    ordered, prices = values[order], log_price[order]
    gaps = abs(prices[1::2] - np.interp(ordered[1::2], ordered[::2], prices[::2]))
    if np.quantile(gaps, 0.75) < _TOLERANCE:
        return True
    # A price adjusted for inflation is a multiple of the price that changes only with time.
    steps = np.diff(log_price - np.log(abs(values)))
    return bool(np.median(abs(steps)) < _TOLERANCE)


def _bands_price(cells: np.ndarray, price: np.ndarray) -> bool:
    """Whether each value stands for an interval of prices that the others do not share."""
    codes = pd.factorize(cells)[0][np.argsort(price, kind="stable")]
    codes = codes[codes >= 0]
    counts = np.bincount(codes)
    if len(counts) < 2 or np.sort(counts)[-2] < _FEWEST_ROWS or len(counts) > len(codes) / 10:
        return False
    return bool(np.count_nonzero(np.diff(codes)) < len(counts))


def _telling_pairs(numbers: dict[str, np.ndarray], price: np.ndarray) -> list[tuple[str, str]]:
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
            # Steps from one sale to the next find a multiple that drifts with inflation.
            ratios += [np.diff(ratios[0], axis=0)]
            scatter = np.min([_scatter(ratio) for ratio in ratios], axis=0)
        pairs += [(name, names[at + 1 + other]) for other in np.flatnonzero(scatter < _TOLERANCE)]
    return pairs

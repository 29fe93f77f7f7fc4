"""The assessors' ratio study: the level, uniformity and vertical equity of a set of values.

It follows the IAAO's Standard on Ratio Studies of April 2013.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from hpnet.errors import require, suggest
from hpnet.evaluation.groups import bands, groups_of

STANDARD = "IAAO Standard on Ratio Studies (2013)"
PropertyType = Literal[
    "homes", "newer_homes", "other_residential", "income_large", "income_small", "land"
]
HIGHEST_COD = {
    "homes": 15.0,
    "newer_homes": 10.0,
    "other_residential": 20.0,
    "income_large": 15.0,
    "income_small": 20.0,
    "land": 25.0,
}
"""The standard's table 1-3. The lowest COD is 5 for every kind of property."""
IAAO_RANGES = {
    "median_ratio": (0.90, 1.10),
    "cod": (5.0, HIGHEST_COD["homes"]),
    "prd": (0.98, 1.03),
    "prb": (-0.05, 0.05),
}
EQUITY_RANGES = {"mki": (0.95, 1.05), "vei": (-10.0, 10.0)}
"""Two newer measures of vertical equity, which that edition does not have."""
LABELS = {"median_ratio": "Median ratio", "cod": "COD", "prd": "PRD", "prb": "PRB"}
LABELS |= {"mki": "MKI", "vei": "VEI"}
FORMATS = {"median_ratio": ".3f", "cod": ".1f", "prd": ".3f", "prb": "+.3f"}
FORMATS |= {"mki": ".3f", "vei": "+.1f"}
FEWEST_FOR_VERDICT = 30
OVERALL, TIER = "overall", "price tier"
_EXTREME_IQRS = 3
_MOST_TRIMMED = 0.1
_RESAMPLES = 300
_LARGEST_RESAMPLE = 1000


def ratio_statistics(estimate: np.ndarray, price: np.ndarray) -> dict[str, float]:
    """Compute `median_ratio`, `cod`, `prd` and `prb` over the rows with two positive values."""
    estimate, price = np.asarray(estimate, dtype=float), np.asarray(price, dtype=float)
    usable = _usable(estimate, price)
    values = _statistics(estimate[usable], price[usable])
    return dict(zip(IAAO_RANGES, values.tolist(), strict=True))


def prb(estimate: np.ndarray, price: np.ndarray) -> float:
    """Price-related bias: the ratio's relative change as value doubles. Negative is regressive."""
    return ratio_statistics(estimate, price)["prb"]


def ratio_study(
    estimate: np.ndarray,
    price: np.ndarray,
    lower: np.ndarray | None = None,
    upper: np.ndarray | None = None,
    groups: dict[str, np.ndarray] | None = None,
    seed: int = 0,
    property_type: PropertyType = "homes",
) -> pd.DataFrame:
    """Run the study for all sales, for each price tier and for each group.

    Args:
        estimate: The values. Rows without a positive estimate and price are left out.
        price: The prices.
        lower: The lower ends of the ranges, if there are ranges.
        upper: The upper ends of the ranges.
        groups: For each column to break the study down by, each sale's label or number.
        seed: The seed of the bootstrap.
        property_type: Selects the accepted range for COD.

    Returns:
        A row for each group, with `by`, `group`, `n`, the count `trimmed`, `mdape` and `ppe10` in
        percent, and `coverage` as a share. Each statistic appears as `NAME` and, without outliers,
        as `trimmed_NAME`. Both have a 95% bootstrap interval in `_low` and `_high`. `NAME_verdict`
        is `low` or `high` if the whole trimmed interval is outside the accepted range, empty if no
        verdict can be given, and otherwise `pass`. The first row also has `mki` and `vei`, without
        outliers.
    """
    require(
        property_type in HIGHEST_COD,
        f"There is no property type {property_type!r}. {suggest(str(property_type), HIGHEST_COD)}",
    )
    estimate, price = np.asarray(estimate, dtype=float), np.asarray(price, dtype=float)
    usable = _usable(estimate, price)
    covered = np.full(len(price), np.nan)
    if lower is not None and upper is not None:
        covered = (np.asarray(lower) <= price) & (price <= np.asarray(upper))
    estimate, price, covered = estimate[usable], price[usable], covered[usable]
    # Tiers of sale price would make a fair model look regressive, since a low price is partly
    # noise.
    tiers = bands(_value_proxy(estimate, price, np.median(estimate / price)))
    parts = [(OVERALL, "all sales", np.arange(len(price)))]
    parts += [(TIER, label, rows) for label, rows in tiers]
    for name, values in (groups or {}).items():
        parts += [(name, label, rows) for label, rows in groups_of(np.asarray(values)[usable])]
    random, limits = np.random.default_rng(seed), ranges_for(HIGHEST_COD[property_type])
    table = []
    for at, (by, label, rows) in enumerate(parts):
        row = {"by": by, "group": label} | _group_statistics(
            estimate[rows], price[rows], random, at == 0
        )
        for name in [name for name in limits if name in row]:
            # A tier spans a narrow range of prices, so its PRD and PRB do not measure equity.
            judged = len(rows) >= FEWEST_FOR_VERDICT and not (by == TIER and name in ("prd", "prb"))
            row[f"{name}_verdict"] = _verdict(row, name, *limits[name]) if judged else ""
        table.append(row | {"coverage": covered[rows].mean(), "highest_cod": limits["cod"][1]})
    return pd.DataFrame(table)


def ranges_for(highest_cod: float) -> dict[str, tuple[float, float]]:
    """The accepted range of each statistic, given the property type's highest COD."""
    return IAAO_RANGES | {"cod": (IAAO_RANGES["cod"][0], highest_cod)} | EQUITY_RANGES


def without_outliers(ratio: np.ndarray) -> np.ndarray:
    """A mask of the ratios within three interquartile ranges of the quartiles.

    At most a tenth of the sales are trimmed, the furthest out first.
    """
    low, high = np.quantile(ratio, [0.25, 0.75])
    beyond = np.maximum(low - ratio, ratio - high)
    return beyond <= max(
        _EXTREME_IQRS * (high - low), np.quantile(beyond, 1 - _MOST_TRIMMED, method="higher")
    )


def equity_statistics(estimate: np.ndarray, price: np.ndarray) -> np.ndarray:
    """The modified Kakwani index and the Vertical Equity Indicator, over the last axis."""
    count, ratio = price.shape[-1], estimate / price
    # Both Gini coefficients take the sales in the order of their prices.
    order, ranks = np.argsort(price, kind="stable"), 2 * np.arange(count) - (count - 1)
    ginis = [
        np.take_along_axis(each, order, -1) @ ranks / each.sum(-1) for each in (estimate, price)
    ]
    mki = ginis[0] / np.where(ginis[1] > 1e-9, ginis[1], np.nan)
    if count < 10:
        return np.array([mki, mki * np.nan])
    median = np.median(ratio, axis=-1, keepdims=True)
    ordered = np.take_along_axis(
        ratio, np.argsort(_value_proxy(estimate, price, median), kind="stable"), -1
    )
    cheapest, *_, dearest = np.array_split(
        ordered, 2 if count <= 50 else 4 if count <= 500 else 10, -1
    )
    return np.array(
        [mki, 100 * (np.median(dearest, -1) - np.median(cheapest, -1)) / median[..., 0]]
    )


def _usable(estimate: np.ndarray, price: np.ndarray) -> np.ndarray:
    usable = np.isfinite(estimate) & np.isfinite(price) & (estimate > 0) & (price > 0)
    require(usable.any(), "A ratio study needs a sale with both a price and an estimate.")
    return usable


def _value_proxy(estimate: np.ndarray, price: np.ndarray, median: Any) -> np.ndarray:
    return (price + estimate / median) / 2


def _statistics(estimate: np.ndarray, price: np.ndarray) -> np.ndarray:
    """The four statistics over the last axis, so that all resamples are done at once."""
    ratio = estimate / price
    median = np.median(ratio, axis=-1, keepdims=True)
    relative = ratio / median - 1
    level = np.log2(_value_proxy(estimate, price, median))
    level -= level.mean(axis=-1, keepdims=True)
    spread = np.vecdot(level, level)
    return np.array(
        [
            median[..., 0],
            100 * np.abs(relative).mean(axis=-1),
            ratio.mean(axis=-1) * price.sum(axis=-1) / estimate.sum(axis=-1),
            np.vecdot(level, relative) / np.where(spread > 1e-18, spread, np.nan),
        ]
    )


def _group_statistics(
    estimate: np.ndarray, price: np.ndarray, random: np.random.Generator, overall: bool
) -> dict[str, Any]:
    kept, miss = without_outliers(estimate / price), np.abs(estimate - price) / price
    whole = _with_intervals(_statistics, IAAO_RANGES, estimate, price, random)
    trimmed = whole
    if not kept.all():
        trimmed = _with_intervals(_statistics, IAAO_RANGES, estimate[kept], price[kept], random)
    row = {"n": len(price), "trimmed": int((~kept).sum())} | whole
    row |= {f"trimmed_{name}": value for name, value in trimmed.items()}
    if overall:
        row |= _with_intervals(
            equity_statistics, EQUITY_RANGES, estimate[kept], price[kept], random
        )
    return row | {"mdape": 100 * np.median(miss), "ppe10": 100 * np.mean(miss <= 0.1)}


def _with_intervals(
    statistics: Callable[[np.ndarray, np.ndarray], np.ndarray],
    names: Iterable[str],
    estimate: np.ndarray,
    price: np.ndarray,
    random: np.random.Generator,
) -> dict[str, Any]:
    count, values = len(price), statistics(estimate, price)
    # A large group is subsampled, and the spread is rescaled by the square root of the sizes'
    # ratio.
    size = min(count, _LARGEST_RESAMPLE)
    picks = random.integers(count, size=(_RESAMPLES, size))
    deviations = statistics(estimate[picks], price[picks]).T - values
    # A resample of one repeated sale has no PRB.
    ends = values + np.quantile(np.nan_to_num(deviations), [0.025, 0.975], axis=0) * (
        (size / count) ** 0.5 if count > 1 else np.nan
    )
    row: dict[str, Any] = {}
    for name, value, low, high in zip(names, values, *ends, strict=True):
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return row


def judged_column(name: str) -> str:
    """Return the name of the column with a statistic's trimmed value, which decides its verdict."""
    return f"trimmed_{name}" if name in IAAO_RANGES else name


def _verdict(row: dict[str, Any], name: str, least: float, most: float) -> str:
    low, high = (row[f"{judged_column(name)}_{end}"] for end in ("low", "high"))
    return "" if np.isnan(low) else "low" if high < least else "high" if low > most else "pass"

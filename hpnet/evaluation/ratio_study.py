"""The assessors' ratio study: the level, uniformity and fairness of a set of values."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from hpnet.errors import require

IAAO_RANGES = {
    "median_ratio": (0.90, 1.10),
    "cod": (5.0, 15.0),
    "prd": (0.98, 1.03),
    "prb": (-0.05, 0.05),
}
LABELS = {"median_ratio": "Median ratio", "cod": "COD", "prd": "PRD", "prb": "PRB"}
FORMATS = {"median_ratio": ".3f", "cod": ".1f", "prd": ".3f", "prb": "+.3f"}
FEWEST_FOR_VERDICT = 30
OVERALL, TIER = "overall", "price tier"
_BINS = 5
_MOST_LABELS = 12
_RESAMPLES = 300
_LARGEST_RESAMPLE = 1000


def ratio_statistics(estimate: np.ndarray, price: np.ndarray) -> dict[str, float]:
    """median_ratio, cod, prd and prb, over the rows where both values are positive."""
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
) -> pd.DataFrame:
    """One row overall, one for each price tier, and one for each group of each of `groups`.

    The columns are `by`, `group`, `n`; each statistic with `_low` and `_high` (its 95% bootstrap
    interval) and `_verdict` (low, pass or high against the IAAO range; '' under 30 sales);
    `mdape` and `ppe10` in percent; and `coverage` as a share, NaN without ranges.
    Rows without a positive estimate and price are left out.
    """
    estimate, price = np.asarray(estimate, dtype=float), np.asarray(price, dtype=float)
    usable = _usable(estimate, price)
    covered = np.full(len(price), np.nan)
    if lower is not None and upper is not None:
        covered = (np.asarray(lower) <= price) & (price <= np.asarray(upper))
    estimate, price, covered = estimate[usable], price[usable], covered[usable]
    # Tiers of raw price would show a fair model as regressive: a low price is partly bad luck.
    tiers = _bins(_proxy(estimate, price, np.median(estimate / price)))
    parts = [(OVERALL, "all sales", np.ones(len(price), dtype=bool))]
    parts += [(TIER, label, rows) for label, rows in tiers]
    for name, values in (groups or {}).items():
        parts += [(name, label, rows) for label, rows in _groups(np.asarray(values)[usable])]
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {"by": by, "group": label} | _describe(estimate[rows], price[rows], covered[rows], random)
        for by, label, rows in parts
        if rows.any()
    )


def format_ratio_study(frame: pd.DataFrame) -> str:
    """The study for a terminal of 100 columns: the overall intervals, then each group."""
    overall = frame.iloc[0]
    lines = [_overall_line(overall, name) for name in IAAO_RANGES]
    titles = "".join(f"{label:>9} " for label in ["Ratio", "COD", "PRD", "PRB"])
    lines += ["", f"{'':<26}{'Sales':>8}{titles}{'MdAPE':>8}{'PPE10':>8}{'Covered':>9}"]
    for by, rows in frame.groupby("by", sort=False):
        lines += [] if by == OVERALL else [_clipped(str(by), 99)]
        lines += [_group_line(row) for _, row in rows.iterrows()]
    lines.append(
        f"* outside the IAAO range; ? fewer than {FEWEST_FOR_VERDICT} sales, so no verdict"
    )
    return "\n".join(lines)


def _usable(estimate: np.ndarray, price: np.ndarray) -> np.ndarray:
    usable = np.isfinite(estimate) & np.isfinite(price) & (estimate > 0) & (price > 0)
    require(usable.any(), "A ratio study needs a sale with both a price and an estimate.")
    return usable


def _proxy(estimate: np.ndarray, price: np.ndarray, median: Any) -> np.ndarray:
    return (price + estimate / median) / 2


def _statistics(estimate: np.ndarray, price: np.ndarray) -> np.ndarray:
    """The four statistics over the last axis, so that all resamples are done at once."""
    ratio = estimate / price
    median = np.median(ratio, axis=-1, keepdims=True)
    relative = ratio / median - 1
    level = np.log2(_proxy(estimate, price, median))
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


def _describe(
    estimate: np.ndarray, price: np.ndarray, covered: np.ndarray, random: np.random.Generator
) -> dict[str, Any]:
    count = len(price)
    values = _statistics(estimate, price)
    # A large group is resampled in part, and the spread shrunk by the square-root law.
    size = min(count, _LARGEST_RESAMPLE)
    picks = random.integers(count, size=(_RESAMPLES, size))
    deviations = _statistics(estimate[picks], price[picks]).T - values
    # A resample of one repeated sale has no PRB.
    ends = values + np.quantile(np.nan_to_num(deviations), [0.025, 0.975], axis=0) * (
        (size / count) ** 0.5 if count > 1 else np.nan
    )
    row: dict[str, Any] = {"n": count}
    for name, value, low, high in zip(IAAO_RANGES, values, *ends, strict=True):
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
        row[f"{name}_verdict"] = _verdict(name, value, count)
    miss = np.abs(estimate - price) / price
    accuracy = {"mdape": 100 * np.median(miss), "ppe10": 100 * np.mean(miss <= 0.1)}
    return row | accuracy | {"coverage": covered.mean()}


def _verdict(name: str, value: float, count: int) -> str:
    low, high = IAAO_RANGES[name]
    if count < FEWEST_FOR_VERDICT or np.isnan(value):
        return ""
    return "low" if value < low else "high" if value > high else "pass"


def _groups(values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each group's label and rows. Many numbers are binned, and rare labels pooled."""
    numeric = values.dtype.kind in "iuf"
    missing = ~np.isfinite(values) if numeric else pd.isna(values) | (values.astype(object) == "")
    codes, labels = pd.factorize(pd.Series(values).mask(missing), sort=True)
    if numeric and len(labels) > _MOST_LABELS:
        yield from _bins(np.where(missing, np.nan, values))
    else:
        shown = np.sort(np.argsort(-np.bincount(codes[~missing]), kind="stable")[:_MOST_LABELS])
        for code in shown:
            yield f"{labels[code]:.12g}" if numeric else str(labels[code]), codes == code
        yield f"({len(labels) - len(shown):,} more)", ~missing & ~np.isin(codes, shown)
    yield "(missing)", missing


def _bins(values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    edges = np.nanquantile(values, np.arange(1, _BINS) / _BINS)
    for low, high in pairwise([-np.inf, *edges, np.inf]):
        if (rows := (low < values) & (values <= high)).any():
            ends = dict.fromkeys([_number(values[rows].min()), _number(values[rows].max())])
            yield " to ".join(ends), rows


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"


def _overall_line(row: pd.Series, name: str) -> str:
    form, (least, most) = FORMATS[name], IAAO_RANGES[name]
    interval = f"(95%: {row[f'{name}_low']:{form}} to {row[f'{name}_high']:{form}})"
    verdict = row[f"{name}_verdict"] or "no verdict"
    standard = f"IAAO {least:g} to {most:g}"
    return f"{LABELS[name]:<13}{format(row[name], form):>7}  {interval:<26}{standard:<20}{verdict}"


def _group_line(row: pd.Series) -> str:
    marks = {"pass": " ", "": "?", "low": "*", "high": "*"}
    cells = "".join(
        f"{format(row[name], form):>9}{marks[row[f'{name}_verdict']]}"
        for name, form in FORMATS.items()
    ).replace("+nan?", "    ?")
    covered = "" if np.isnan(row.coverage) else f"{row.coverage:.1%}"
    label = _clipped(row.group if row.by == OVERALL else f"  {row.group}", 26)
    return f"{label:<26}{row.n:>8,}{cells}{row.mdape:>7.1f}%{row.ppe10:>7.1f}%{covered:>9}".rstrip()


def _clipped(text: str, width: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= width else text[: width - 3] + "..."

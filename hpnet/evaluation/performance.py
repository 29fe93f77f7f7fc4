"""The statistics of a lender's model review: accuracy by group, by area and over time.

A `sales` table has the columns `price`, `estimate`, `lower`, `upper`, `fsd` and `confidence`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from hpnet.evaluation.ratio_study import FEWEST_FOR_VERDICT

_SIGNIFICANCE = 0.05
_FEWEST_IN_AREA = 10
_LEVEL_TOLERANCE = 0.03
_COVERAGE_TOLERANCE = 0.03
_ERROR_TOLERANCE = 1.2
_CRITICAL_Z = 2.33
"""One-sided, at 1%. Three such checks raise a false alarm in at most 3% of files."""


def performance(sales: pd.DataFrame) -> dict[str, Any]:
    """Compute the error, median ratio, coverage, hit rate, and stated and observed FSD."""
    ratio = (sales["estimate"] / sales["price"]).to_numpy()
    return {
        "n": len(sales),
        "rmsle": np.sqrt(np.mean(np.log(ratio) ** 2)),
        "mdape": 100 * np.median(abs(ratio - 1)),
        "ppe10": 100 * np.mean(abs(ratio - 1) <= 0.1),
        "median_ratio": np.median(ratio),
        "coverage": 100 * sales["price"].between(sales["lower"], sales["upper"]).mean(),
        "hit_rate": 100 * np.mean(sales["confidence"] != "none"),
        "claimed_fsd": np.sqrt(np.mean(sales["fsd"] ** 2)),
        "observed_fsd": np.sqrt(np.mean((ratio - 1) ** 2)),
    }


def performance_by(sales: pd.DataFrame, groups: Iterable[tuple[str, np.ndarray]]) -> pd.DataFrame:
    """Compute `performance` for each group, given as a label and its positions or mask."""
    parts = ((label, sales.iloc[rows]) for label, rows in groups)
    return pd.DataFrame({"group": label} | performance(part) for label, part in parts if len(part))


def differing_areas(errors: np.ndarray, areas: np.ndarray) -> pd.DataFrame:
    """Find the areas that are valued significantly higher or lower than the rest.

    Each area is compared with all the others by a rank-sum test, with Holm's correction.

    Args:
        errors: Each sale's log ratio of estimate to price, less any error common to all areas.
        areas: Each sale's area.

    Returns:
        `area`, `n`, `difference` (in percent, positive where values run high) and `p`.
    """
    table = pd.DataFrame({"error": errors, "rank": pd.Series(errors).rank(), "area": areas})
    found = table.groupby("area").agg(n=("error", "size"), rank=("rank", "mean"))
    found = found[(found["n"] >= _FEWEST_IN_AREA) & (found["n"] < len(table))]
    count, total = found["n"].to_numpy(), len(table)
    score = (found["rank"] - (total + 1) / 2) / np.sqrt(
        (total - count) * (total + 1) / (12 * count)
    )
    found = found.assign(p=2 * special.ndtr(-abs(score))).sort_values("p")
    found["p"] = (found["p"] * np.arange(len(found), 0, -1)).cummax()
    found = found[found["p"] < _SIGNIFICANCE].reset_index()
    gaps = [
        np.median(errors[areas == area]) - np.median(errors[areas != area])
        for area in found["area"]
    ]
    return found.assign(difference=100 * np.expm1(gaps))[["area", "n", "difference", "p"]]


@dataclass
class Drift:
    """Whether new sales show that a model should be fitted again."""

    refit: bool | None
    """None where there are too few sales to tell."""
    reasons: list[str]

    @classmethod
    def judged(cls, sales: pd.DataFrame, coverage: float, usual_mdape: float | None) -> "Drift":
        """Test for drift. A fault counts only if it significantly exceeds its tolerance.

        Args:
            sales: New sales and their values.
            coverage: The share of prices that the ranges should hold.
            usual_mdape: The model's MdAPE when it was fitted, if it is known.
        """
        if len(sales) < FEWEST_FOR_VERDICT:
            return cls(None, [])
        found, ratio = performance(sales), sales["estimate"] / sales["price"]

        def significantly_above(share: float, limit: float = 0.5) -> bool:
            return share > limit + _CRITICAL_Z * np.sqrt(limit * (1 - limit) / len(sales))

        reasons = []
        if significantly_above(
            max((ratio > 1 + _LEVEL_TOLERANCE).mean(), (ratio < 1 - _LEVEL_TOLERANCE).mean())
        ):
            level = found["median_ratio"] - 1
            reasons.append(f"values run {abs(level):.1%} too {'high' if level > 0 else 'low'}")
        if significantly_above(
            1 - found["coverage"] / 100, min(1 - coverage + _COVERAGE_TOLERANCE, 1)
        ):
            reasons.append(f"the {coverage:.0%} ranges hold only {found['coverage']:.1f}%")
        if usual_mdape and significantly_above(
            (100 * abs(ratio - 1) > _ERROR_TOLERANCE * usual_mdape).mean()
        ):
            reasons.append(
                f"the typical error has grown from {usual_mdape:.1f}% to {found['mdape']:.1f}%"
            )
        return cls(bool(reasons), reasons)

    def __str__(self) -> str:
        if self.refit is None:
            return f"Drift cannot be judged on fewer than {FEWEST_FOR_VERDICT} sales."
        if self.refit:
            return (
                f"The model has drifted: {'; '.join(self.reasons)}. Fit it again with these sales."
            )
        return "These sales show no drift in level, error or ranges, so no refit is called for."


def change_gap(changes: np.ndarray, sold: np.ndarray) -> dict[str, float]:
    """Test for sales chasing: compare the change in value of sold and unsold parcels.

    Args:
        changes: Each parcel's change from its previous value, in percent.
        sold: A mask of the parcels that sold.

    Returns:
        Each group's count and median change, their difference `gap` in percentage points, and its
        95% bootstrap interval.
    """
    random, groups = np.random.default_rng(0), (changes[sold], changes[~sold])
    medians, deviations = [np.median(each) for each in groups], []
    for each, median in zip(groups, medians, strict=True):
        size = min(len(each), 2000)
        resampled = np.median(random.choice(each, (500, size)), axis=1)
        deviations.append((resampled - median) * np.sqrt(size / len(each)))
    gap = medians[0] - medians[1]
    low, high = gap + np.quantile(deviations[0] - deviations[1], [0.025, 0.975])
    counts = {"sold": len(groups[0]), "unsold": len(groups[1])}
    changed = {"sold_change": medians[0], "unsold_change": medians[1]}
    return counts | changed | {"gap": gap, "gap_low": low, "gap_high": high}

"""Finds where the sales begin and end, robustly against a few mistyped dates."""

import numpy as np

from hpnet.tables.dates import DAYS_IN_YEAR

STRAY_DATE = "a date far from those of the other sales"
_SHORTEST_WINDOW = 7
_MOST_STRAGGLERS = 0.02


def sales_end(days: np.ndarray) -> float:
    """The newest date that has a run of sales leading up to it, or NaN without dates.

    Args:
        days: Sale dates in days since 1970, with NaN for a missing one.
    """
    days = np.sort(days[~np.isnan(days)])
    run = int(np.clip(len(days) // 300, 3, 20))
    if len(days) <= 4 * run:
        return float(days[-1]) if len(days) else np.nan
    # A run is `run` sales within one window. At the average rate, a window holds four runs.
    window = max(4 * run * _span(days) / len(days), _SHORTEST_WINDOW)
    lengths = days[run:] - days[:-run]
    # If the register thins out over many sales, those are real, so widen the window.
    window = max(window, lengths[-max(run + 1, int(_MOST_STRAGGLERS * len(days))) :].min())
    return float(days[run:][lengths <= window][-1])


def stray_dates(days: np.ndarray) -> np.ndarray:
    """Which dates lie so far outside the period of the sales that they must be mistyped."""
    if np.isnan(days).all():
        return np.zeros(len(days), dtype=bool)
    # Registers often begin with a trickle of real sales, so early dates get a wider margin.
    margin = max(2 * DAYS_IN_YEAR, _span(days[~np.isnan(days)]))
    return (days > sales_end(days) + DAYS_IN_YEAR / 2) | (days < -sales_end(-days) - margin)


def _span(days: np.ndarray) -> float:
    return float(np.ptp(np.quantile(days, [0.05, 0.95])) / 0.9)

"""Forecasts of a monthly log price index, from averaged autoregressions of its changes."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from hpnet.errors import require
from hpnet.evaluation.weights import averaging_weights

FEWEST_MONTHS = 12
_ORDERS = (1, 2, 3, 6, 12)
_CHANGES_PER_LAG = 5
_MOST_ORIGINS = 12


def forecast_levels(levels: np.ndarray, months: int) -> np.ndarray:
    """Forecast the log index for the next `months` months.

    The candidates are a flat market, a steady drift, and autoregressions of the monthly change with
    up to 12 lags, as far as the history allows. They are averaged with smoothed AIC weights.
    """
    changes = _changes(levels)
    require(months >= 0, f"A forecast needs a number of months from 0 up, not {months}.")
    orders = [order for order in _ORDERS if order * _CHANGES_PER_LAG <= len(changes)]
    # AIC is comparable only if every candidate is fitted to the same months.
    common_sample = changes[max(orders) :]
    candidates = [
        (common_sample, np.zeros(months), 0),
        (common_sample - common_sample.mean(), np.full(months, common_sample.mean()), 1),
    ]
    if np.ptp(common_sample) > 1e-9:
        fits = (_autoregression(changes, order, max(orders), months) for order in orders)
        candidates += [fit for fit in fits if fit is not None]
    residuals, paths, parameter_counts = zip(*candidates, strict=True)
    weights = averaging_weights(np.column_stack(residuals), "aic", parameter_counts)
    return np.asarray(levels)[-1] + np.cumsum(weights @ np.array(paths))


def backtest(levels: np.ndarray, horizons: tuple[int, ...] = (1, 3, 6, 12)) -> pd.DataFrame:
    """Score the forecast from up to 12 evenly spaced origins, each with only its own past.

    A smoothed index lets each level see a little of its future, which flatters the forecast.

    Returns:
        A row for each horizon that the history allows: `months`, the number of `origins`, and the
        RMSE in log level of the `forecast` and of a `flat` market.
    """
    levels = np.asarray(levels, dtype=float)
    _changes(levels, FEWEST_MONTHS + 1)
    origins = np.unique(np.linspace(FEWEST_MONTHS, len(levels) - 1, _MOST_ORIGINS).astype(int))
    paths = np.array([forecast_levels(levels[:origin], max(horizons)) for origin in origins])
    rows = []
    for months in horizons:
        if (seen := origins + months <= len(levels)).any():
            actual = levels[origins[seen] + months - 1]
            errors = np.array([paths[seen, months - 1], levels[origins[seen] - 1]]) - actual
            rows.append((months, seen.sum(), *np.sqrt(np.mean(errors**2, axis=1))))
    return pd.DataFrame(rows, columns=["months", "origins", "forecast", "flat"])


def autocorrelations(levels: np.ndarray, lags: int = 12) -> pd.DataFrame:
    """Return the monthly changes' `acf` and `pacf` by `lag`, and white noise's 95% `bound`."""
    from statsmodels.tsa.stattools import acf, pacf

    changes = _changes(levels)
    lags = min(lags, len(changes) // 2 - 1)
    moves = np.ptp(changes) > 1e-9
    return pd.DataFrame(
        {
            "lag": np.arange(1, lags + 1),
            "acf": acf(changes, nlags=lags)[1:] if moves else 0.0,
            "pacf": pacf(changes, nlags=lags, method="ldb")[1:] if moves else 0.0,
            "bound": 1.96 / np.sqrt(len(changes)),
        }
    )


def _changes(levels: np.ndarray, fewest: int = FEWEST_MONTHS) -> np.ndarray:
    require(
        len(levels) >= fewest and np.isfinite(levels).all(),
        f"A forecast needs a market index of at least {fewest} months, and this one has "
        f"{np.isfinite(levels).sum()}. Train on a longer period, or leave the market flat.",
    )
    return np.diff(levels)


def _autoregression(
    changes: np.ndarray, order: int, hold_back: int, months: int
) -> tuple[np.ndarray, np.ndarray, int] | None:
    """Fit one autoregression, or return None if it is not stationary.

    Returns:
        The residuals, the forecast monthly changes and the number of parameters.
    """
    lags = sliding_window_view(changes[hold_back - order : -1], order)
    design = np.column_stack([np.ones(len(lags)), lags])
    coefficients = np.linalg.lstsq(design, changes[hold_back:])[0]
    if (abs(np.roots(np.append(1, -coefficients[:0:-1]))) >= 1).any():
        return None
    path = list(changes[-order:])
    for _ in range(months):
        path.append(coefficients[0] + coefficients[1:] @ path[-order:])
    return changes[hold_back:] - design @ coefficients, np.array(path[order:]), order + 1

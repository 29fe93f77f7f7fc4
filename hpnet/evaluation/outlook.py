"""The default forecast of the market index, and its variance.

The monthly level is a Gaussian process: a random walk, plus a mean-reverting drift, plus a yearly
season. The size of each component is unknown, so the forecasts of many such processes are averaged,
weighted by their marginal likelihoods. The result is blended with the model average paper's
autoregressions.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax

from hpnet.evaluation.forecast import FEWEST_MONTHS, forecast_levels
from hpnet.features.market_index import MarketIndex
from hpnet.tables.dates import DAYS_IN_MONTH

MONTHS_AHEAD = np.arange(37)
_HISTORY_MONTHS = 96
# The candidate standard deviations, in log price, of the monthly step, the drift and the season.
# The drift reverts to zero over one of several time scales, in months.
_STEPS = 0.002, 0.008, 0.02
_DRIFTS = 0.002, 0.005, 0.012, 0.025
_SEASONS = 0, 0.008, 0.02
_DRIFT_SPANS = 4, 12, 36
_CONSTANT_DRIFT = 0.007
_MONTHLY_NOISE = 0.002
_AUTOREGRESSIONS_SHARE = 0.15
_VARIANCE_INFLATION = 1.5
"""A forecast error affects every house at once, and turning points give it heavy tails."""
_SHRINKAGE_SCALE = 0.1
"""A forecast change with this standard error is shrunk by half."""
_BACKTEST_MONTHS = 6
_PRIOR_BACKTESTS = 6
_SMOOTHED_MONTHS = 2


@dataclass
class Outlook:
    """The forecast in log price, for each of `MONTHS_AHEAD` after the model's date."""

    change: np.ndarray = field(default_factory=lambda: np.zeros(len(MONTHS_AHEAD)))
    """The change from the index's last level. Entry 0 smooths that level, which is noisy."""
    variance: np.ndarray = field(default_factory=lambda: np.zeros(len(MONTHS_AHEAD)))

    @classmethod
    def fit(cls, index: MarketIndex, days: np.ndarray, prices: np.ndarray) -> "Outlook":
        """Forecast from quality-adjusted log prices.

        Args:
            index: The market index of these sales.
            days: Each sale's date, or NaN.
            prices: Each sale's log price, less what its attributes and place explain.
        """
        if not len(index.days):
            return cls()
        dated = ~np.isnan(days)
        days, prices = np.minimum(days[dated], index.last_day), prices[dated]
        prices = prices - np.mean(prices - index(days)) - index.levels[-1]
        months, means, noise = _monthly_means((days - index.last_day) / DAYS_IN_MONTH, prices)
        fits = [_fit_candidate(each, means, noise) for each in _covariances(months)]
        log_likelihood, paths, variances, backtests = map(np.array, zip(*fits, strict=True))
        weights = softmax(log_likelihood)
        change = weights @ paths
        variance = weights @ (variances + (paths - change) ** 2)
        # Rescale the variance by how past forecasts' errors compare with their stated variance.
        tests = len(months) / _BACKTEST_MONTHS
        variance *= (_PRIOR_BACKTESTS + tests * weights @ backtests) / (_PRIOR_BACKTESTS + tests)
        if len(levels := index.levels[-_HISTORY_MONTHS:]) >= FEWEST_MONTHS:
            autoregressive = (
                np.append(levels[-1], forecast_levels(levels, MONTHS_AHEAD[-1])) - levels[-1]
            )
            change += _AUTOREGRESSIONS_SHARE * (autoregressive - change)
        # Booms and crashes end without notice, so shrink an uncertain change toward zero.
        shrinkage = (change - change[0]) * variance / (variance + _SHRINKAGE_SCALE**2)
        return cls(change - shrinkage, _VARIANCE_INFLATION * variance + shrinkage**2)

    def __call__(self, months: np.ndarray, forecast: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the change from the index and its variance, `months` after the model's date."""
        knots = np.append(-_SMOOTHED_MONTHS, MONTHS_AHEAD)
        change, variance = (
            np.interp(months, knots, np.append(0, each)) for each in (self.change, self.variance)
        )
        # The forecast is flat after its last month, but its uncertainty keeps growing.
        variance *= np.maximum(months / MONTHS_AHEAD[-1], 1) ** 2
        if forecast:
            return change, variance
        flat = np.where(months > 0, self.change[0], change)
        return flat, variance + (change - flat) ** 2


def _monthly_means(
    months: np.ndarray, prices: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the time, mean price and variance of the mean for each month with sales."""
    kept = months > -_HISTORY_MONTHS
    months, prices = months[kept], prices[kept]
    _, group, counts = np.unique(np.ceil(months - 0.05), return_inverse=True, return_counts=True)
    means = np.bincount(group, prices) / counts
    scatter = np.sum((prices - means[group]) ** 2) / max(len(prices) - len(means), 1)
    return np.bincount(group, months) / counts, means, scatter / counts + _MONTHLY_NOISE**2


def _covariances(months: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each candidate's covariance matrix over the observed months and those ahead."""
    time = np.append(months, MONTHS_AHEAD) - months[0]
    lag = abs(time[:, None] - time)
    trend = 1 + _CONSTANT_DRIFT**2 * np.outer(time, time)
    walk = np.minimum(time[:, None], time)
    season = np.cos(np.pi * lag / 6) + 0.1 * np.cos(np.pi * lag / 3)
    for span in _DRIFT_SPANS:
        # The covariance of an integrated Ornstein-Uhlenbeck drift.
        own, between = (span * each + span**2 * np.expm1(-each / span) for each in (time, lag))
        drifted = own[:, None] + own - between
        for step, drift, amplitude in itertools.product(_STEPS, _DRIFTS, _SEASONS):
            yield trend + step**2 * walk + drift**2 * drifted + amplitude**2 * season


def _fit_candidate(
    covariance: np.ndarray, means: np.ndarray, noise: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, float]:
    """Condition one Gaussian process on the monthly means.

    Returns:
        The log marginal likelihood, the forecast, its variance, and the mean ratio of past
        forecasts' squared errors to their stated variances.
    """
    known = len(means)
    factor = np.linalg.cholesky(covariance[:known, :known] + np.diag(noise))
    columns = np.column_stack([means - means.mean(), covariance[:known, known:]])
    solved = solve_triangular(factor, columns, lower=True, check_finite=False)
    innovations, cross_covariance = solved[:, 0], solved[:, 1:]
    log_likelihood = -innovations @ innovations / 2 - np.log(factor.diagonal()).sum()
    # A past forecast's error is a weighted sum of the innovations since its origin.
    since = np.triu(factor, 1 - _BACKTEST_MONTHS)[_BACKTEST_MONTHS:]
    ratios = (since @ innovations) ** 2 / (since**2).sum(axis=1)
    variance = covariance.diagonal()[known:] - (cross_covariance**2).sum(axis=0)
    return (
        log_likelihood,
        innovations @ cross_covariance + means.mean(),
        variance,
        ratios.mean() if len(ratios) else 1,
    )

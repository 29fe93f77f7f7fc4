"""The default forecast of the market, and how far off it may be.

The monthly level is modelled as a random walk, plus a drift that fades, plus a yearly season. How
much of each this market has is unknown, so the forecasts of many such models are averaged, each by
how well it predicted every past month from those before. The model average paper's autoregressions
join them.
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
_MONTHS_REMEMBERED = 96
# The candidates, as deviations of log price: of a month's random step, of the monthly drift, and
# of the season. The drift fades over one of several spans of months.
_STEPS = 0.002, 0.008, 0.02
_DRIFTS = 0.002, 0.005, 0.012, 0.025
_SEASONS = 0, 0.008, 0.02
_DRIFT_SPANS = 4, 12, 36
_LASTING_DRIFT = 0.007
_MONTHLY_NOISE = 0.002
_AUTOREGRESSIONS_SHARE = 0.15
_TURNS = 1.5
"""A forecast misses every house at once, and turns make its misses heavy-tailed."""
_HALF_FOLLOWED = 0.1
"""A forecast with this standard error is followed half way."""
_BACKTEST_MONTHS = 6
_PRIOR_BACKTESTS = 6
_STEADIED_MONTHS = 2


@dataclass
class Outlook:
    """For each of `MONTHS_AHEAD` of the model's date, in log price."""

    change: np.ndarray = field(default_factory=lambda: np.zeros(len(MONTHS_AHEAD)))
    """From the index's last level. The first steadies that level, which rests on few sales."""
    variance: np.ndarray = field(default_factory=lambda: np.zeros(len(MONTHS_AHEAD)))

    @classmethod
    def fit(cls, index: MarketIndex, days: np.ndarray, prices: np.ndarray) -> "Outlook":
        """Forecast from quality-adjusted log prices.

        Args:
            index: The market index of these sales.
            days: Each sale's date, or NaN.
            prices: Its log price, less what its attributes and place explain.
        """
        if not len(index.days):
            return cls()
        dated = ~np.isnan(days)
        days, prices = np.minimum(days[dated], index.last_day), prices[dated]
        prices = prices - np.mean(prices - index(days)) - index.levels[-1]
        months, means, noise = _monthly((days - index.last_day) / DAYS_IN_MONTH, prices)
        fits = [_candidate(each, means, noise) for each in _covariances(months)]
        evidence, paths, variances, backtests = map(np.array, zip(*fits, strict=True))
        weights = softmax(evidence)
        change = weights @ paths
        variance = weights @ (variances + (paths - change) ** 2)
        # Past forecasts show whether the errors are as small as the models claim.
        tests = len(months) / _BACKTEST_MONTHS
        variance *= (_PRIOR_BACKTESTS + tests * weights @ backtests) / (_PRIOR_BACKTESTS + tests)
        if len(levels := index.levels[-_MONTHS_REMEMBERED:]) >= FEWEST_MONTHS:
            paper = np.append(levels[-1], forecast_levels(levels, MONTHS_AHEAD[-1])) - levels[-1]
            change += _AUTOREGRESSIONS_SHARE * (paper - change)
        # Booms and crashes end without notice, so a very uncertain move is followed only in part.
        held_back = (change - change[0]) * variance / (variance + _HALF_FOLLOWED**2)
        return cls(change - held_back, _TURNS * variance + held_back**2)

    def __call__(self, months: np.ndarray, forecast: bool) -> tuple[np.ndarray, np.ndarray]:
        """The change from the index, and its variance, this many months past the model's date."""
        knots = np.append(-_STEADIED_MONTHS, MONTHS_AHEAD)
        change, variance = (
            np.interp(months, knots, np.append(0, each)) for each in (self.change, self.variance)
        )
        # The forecast ends, but the market goes on moving.
        variance *= np.maximum(months / MONTHS_AHEAD[-1], 1) ** 2
        if forecast:
            return change, variance
        flat = np.where(months > 0, self.change[0], change)
        return flat, variance + (change - flat) ** 2


def _monthly(months: np.ndarray, prices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each month with sales, the oldest first: its time, its mean, and that mean's variance."""
    kept = months > -_MONTHS_REMEMBERED
    months, prices = months[kept], prices[kept]
    _, group, counts = np.unique(np.ceil(months - 0.05), return_inverse=True, return_counts=True)
    means = np.bincount(group, prices) / counts
    scatter = np.sum((prices - means[group]) ** 2) / max(len(prices) - len(means), 1)
    return np.bincount(group, months) / counts, means, scatter / counts + _MONTHLY_NOISE**2


def _covariances(months: np.ndarray) -> Iterator[np.ndarray]:
    """Each candidate's covariance of the level, over these months and then those ahead."""
    time = np.append(months, MONTHS_AHEAD) - months[0]
    lag = abs(time[:, None] - time)
    always = 1 + _LASTING_DRIFT**2 * np.outer(time, time)
    walk = np.minimum(time[:, None], time)
    season = np.cos(np.pi * lag / 6) + 0.1 * np.cos(np.pi * lag / 3)
    for span in _DRIFT_SPANS:
        # The integral of a drift whose memory fades exponentially.
        own, between = (span * each + span**2 * np.expm1(-each / span) for each in (time, lag))
        drifted = own[:, None] + own - between
        for step, drift, swing in itertools.product(_STEPS, _DRIFTS, _SEASONS):
            yield always + step**2 * walk + drift**2 * drifted + swing**2 * season


def _candidate(
    covariance: np.ndarray, means: np.ndarray, noise: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, float]:
    """Log evidence, forecast, its variance, and past forecasts' squared error over the claimed."""
    known = len(means)
    factor = np.linalg.cholesky(covariance[:known, :known] + np.diag(noise))
    columns = np.column_stack([means - means.mean(), covariance[:known, known:]])
    solved = solve_triangular(factor, columns, lower=True, check_finite=False)
    surprises, reach = solved[:, 0], solved[:, 1:]
    evidence = -surprises @ surprises / 2 - np.log(factor.diagonal()).sum()
    # A forecast's error is made of the surprises of the months since its origin.
    since = np.triu(factor, 1 - _BACKTEST_MONTHS)[_BACKTEST_MONTHS:]
    ratios = (since @ surprises) ** 2 / (since**2).sum(axis=1)
    variance = covariance.diagonal()[known:] - (reach**2).sum(axis=0)
    return evidence, surprises @ reach + means.mean(), variance, ratios.mean() if len(ratios) else 1

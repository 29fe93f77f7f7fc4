"""The level of the market over time."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from hpnet.tables.dates import DAYS_IN_MONTH

_STIFFNESSES = np.geomspace(0.3, 1e5, 23)


@dataclass
class MarketIndex:
    """Log price level at monthly knots, the last on the newest sale's day. Flat beyond them."""

    days: np.ndarray
    levels: np.ndarray

    @classmethod
    def flat(cls, days: np.ndarray) -> "MarketIndex":
        known = days[~np.isnan(days)]
        knots = np.unique([known.min(), known.max()]) if len(known) else np.zeros(0)
        return cls(knots, np.zeros(len(knots)))

    @classmethod
    def through(cls, days: np.ndarray, residuals: np.ndarray) -> "MarketIndex":
        """The likeliest random walk through quality-adjusted log prices.

        Its stiffness is chosen by marginal likelihood, so a busy, moving market gets a supple
        index and a thin, quiet one a smooth one.
        """
        span = cls.flat(days)
        if len(span.days) < 2:
            return span
        days, residuals = days[~np.isnan(days)], residuals[~np.isnan(days)]
        steps = int(np.ceil(np.ptp(span.days) / DAYS_IN_MONTH))
        knots = span.days[-1] - DAYS_IN_MONTH * np.arange(steps, -1, -1)
        position = (days - knots[0]) / DAYS_IN_MONTH
        left = position.astype(int).clip(0, steps - 1)
        share = position - left

        def to_knots(on_left: np.ndarray, on_right: np.ndarray) -> np.ndarray:
            return np.bincount(left, on_left, steps + 1) + np.bincount(
                left + 1, on_right, steps + 1
            )

        gram = [to_knots(0 * share, share * (1 - share)), to_knots((1 - share) ** 2, share**2)]
        moments = to_knots((1 - share) * residuals, share * residuals)
        total = residuals @ residuals
        roughness = np.array([[0] + [-1] * steps, [1] + [2] * (steps - 1) + [1]])

        def solve(stiffness: float) -> tuple[float, np.ndarray]:
            factor = cholesky_banded(np.array(gram) + stiffness * roughness)
            levels = cho_solve_banded((factor, False), moments)
            unexplained = max(total - levels @ moments, 1e-12)
            deviance = (len(days) - 1) * np.log(unexplained) + 2 * np.log(factor[1]).sum()
            return deviance - steps * np.log(stiffness), levels

        return cls(knots, min(map(solve, _STIFFNESSES), key=lambda fit: fit[0])[1])

    @property
    def last_day(self) -> float:
        return float(self.days[-1]) if len(self.days) else np.nan

    def __call__(self, days: np.ndarray) -> np.ndarray:
        """The level on each day. A missing day gets the newest level."""
        if not len(self.days):
            return np.zeros(len(days))
        return np.interp(self.within(days), self.days, self.levels)

    def within(self, days: np.ndarray) -> np.ndarray:
        """The days moved into the period of the sales. A missing one becomes the last."""
        return np.fmin(days, self.last_day).clip(self.days[0]) if len(self.days) else days * np.nan

    def shifted(self, amount: float) -> "MarketIndex":
        return MarketIndex(self.days, self.levels + amount)

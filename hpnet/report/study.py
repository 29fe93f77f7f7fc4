"""Everything that a report shows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.evaluation.outlook import Outlook
from hpnet.evaluation.performance import Drift
from hpnet.features.market_index import MarketIndex
from hpnet.valuation.scoring import Contest

Curves = dict[str, list[tuple[float, float]]]


@dataclass
class Study:
    """A model's results. Each optional part adds its section to the page."""

    title: str
    schema: Schema
    sales: Houses
    """The sales to describe."""
    scored: Houses
    valued: pd.DataFrame
    """estimate, lower and upper for the scored rows."""
    coverage: float
    """The share of prices that the ranges are meant to hold."""
    split_name: str
    scores: dict[str, dict[str, float]]
    """First the model that the page is about, then those that it is set against."""
    ratios: pd.DataFrame
    """From `ratio_study`."""
    rival_ratios: pd.DataFrame | None = None
    contest: Contest | None = None
    drift: Drift | None = None
    notes: list[str] = field(default_factory=list)
    """Lines on the split and the screening."""
    index: MarketIndex | None = None
    outlook: Outlook | None = None
    importance: dict[str, float] | None = None
    """The rise in RMSLE when each column is shuffled."""
    phrases: pd.DataFrame | None = None
    """From `market_phrases`."""
    history: dict[str, Curves] = field(default_factory=dict)
    """Model name -> series name -> (epoch, value)."""
    leaderboard: pd.DataFrame | None = None
    """By rising RMSLE: model, the scores, seconds, weight, seeds, rmsle_std, rmsle_min,
    rmsle_max, cv_rmse, gap_low, gap_high and real_gap."""
    runs: pd.DataFrame | None = None
    """model, seed and the scores."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why each model that failed did."""
    effects: pd.DataFrame | None = None
    """From `attribute_effects`."""

    @property
    def estimate(self) -> np.ndarray:
        return self.valued["estimate"].to_numpy(dtype=float)

    @property
    def errors(self) -> np.ndarray:
        """By how many percent each estimate is above its price."""
        return 100 * (self.estimate / self.scored.price - 1)

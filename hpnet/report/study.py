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
    """The sales that the figures of attributes describe."""
    scored: Houses
    valued: pd.DataFrame
    """The `estimate`, `lower` and `upper` of each scored sale."""
    coverage: float
    """The share of prices that the ranges are meant to hold."""
    split_name: str
    scores: dict[str, dict[str, float]]
    """The scores by model: first the subject of the report, then those it is compared with."""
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
    """A row for each model, from the lowest RMSLE.

    The columns are model, the scores, seconds, weight, seeds, rmsle_std, rmsle_min, rmsle_max,
    cv_rmse, gap_low, gap_high and real_gap.
    """
    runs: pd.DataFrame | None = None
    """The scores of each model and seed."""
    failures: dict[str, str] = field(default_factory=dict)
    """The error message of each model that failed."""
    effects: pd.DataFrame | None = None
    """From `attribute_effects`."""

    @property
    def estimate(self) -> np.ndarray:
        return self.valued["estimate"].to_numpy(dtype=float)

    @property
    def errors(self) -> np.ndarray:
        """Each estimate's error, in percent of its price. A high estimate gives a positive one."""
        return 100 * (self.estimate / self.scored.price - 1)

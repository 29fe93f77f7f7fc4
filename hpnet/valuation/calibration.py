"""What the validation rows teach about a model: its tilt across price tiers, and its errors."""

from dataclasses import dataclass, replace

import numpy as np

from hpnet.errors import require
from hpnet.evaluation.ranges import Ranges
from hpnet.evaluation.ratio_study import prb
from hpnet.valuation.novelty import Novelty
from hpnet.valuation.predictor import Prediction

# Inside the standard of 0.05 by about the sampling error of the validation rows.
_PRB_LIMIT = 0.038
_FEWEST_SALES = 30
_LEVEL_TOLERANCE = 0.01
# The features are: the model's own view, a thin market, unusual attributes, value and its square.
_PRIOR = np.array([0.8, 0.05, 0.1, 0.0, 0.0])
_LEAST = np.array([0.0, 0.02, 0.03, -np.inf, -np.inf])
_PRIOR_STALENESS, _PRIOR_SALES = 1.03, 400
_UNSEEN_STALENESS = 1.03
"""The backtest hides later comparables, but not what the weights have learnt from them."""
_STALENESS_MONTHS = 3


@dataclass
class Calibration:
    centre: float
    spread: float
    """The mean and deviation of the validation rows' values."""
    stretch: float
    """Values move away from the centre by this share, to even out cheap and dear homes."""
    ranges: Ranges
    staleness: float = _PRIOR_STALENESS
    """How much errors grow for a date with no later sale to compare with."""
    offset: float = 0.0
    """Added to every value."""
    edge_offset: float = 0.0
    """Added as well on the model's date, and fading over the months before it."""

    @classmethod
    def fit(
        cls,
        prediction: Prediction,
        novelty: Novelty,
        level: np.ndarray,
        price: np.ndarray,
        tier_correction: bool,
    ) -> "Calibration":
        """Calibrate on sales that the model has not learnt from.

        Args:
            prediction: The model's values of them.
            novelty: How unusual each is.
            level: What the valuer adds to each value, such as the market's level.
            price: What each sold for.
            tier_correction: Whether to even out cheap and dear homes.
        """
        require(
            np.isfinite(prediction.value).all(),
            "The model's estimates are not finite. Lower its learning rate, or check its options.",
        )
        centre, spread = float(prediction.value.mean()), float(prediction.value.std()) or 1.0
        stretch = 0.0
        if tier_correction:
            stretch = _fair_stretch(prediction.value - centre, centre + level, price)
        errors = prediction.value + stretch * (prediction.value - centre) + level - np.log(price)
        features = _features(prediction, novelty, centre, spread)
        return cls(centre, spread, stretch, Ranges.fit(errors, features, _PRIOR, _LEAST))

    def carried_over(self, before: Prediction, after: Prediction) -> "Calibration":
        """This calibration for a model that has trained on, given both views of the same houses.

        The final epochs shrink the predicted error with no held-out evidence, so undo that shift.
        """
        if before.log_spread is None or after.log_spread is None:
            return self
        centre = self.ranges.centre.copy()
        centre[0] += np.mean(after.log_spread - before.log_spread)
        return replace(self, ranges=replace(self.ranges, centre=centre))

    def recentred(self, residuals: np.ndarray, edge_changes: np.ndarray) -> "Calibration":
        """This calibration for a model whose training ended off the level of its own sales.

        Args:
            residuals: Some learnt sales' prices less their values.
            edge_changes: How their values change on the model's date. The index carries the
                market, so on average they should not.
        """
        level, edge = (
            float(each) * (abs(each) > _LEVEL_TOLERANCE)
            for each in (np.median(residuals), -edge_changes.mean())
        )
        return replace(self, offset=level, edge_offset=edge)

    def offsets(self, novelty: Novelty) -> np.ndarray | float:
        return self.offset + self.edge_offset * novelty.recency**4

    def corrected(self, value: np.ndarray) -> np.ndarray:
        return value + self.stretch * (value - self.centre)

    def widths(
        self, prediction: Prediction, novelty: Novelty, months: np.ndarray, coverage: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Half the range and the deviation, in log price, `months` past the model's date."""
        features = _features(prediction, novelty, self.centre, self.spread)
        growth = np.interp(months, [-_STALENESS_MONTHS, 0], [1, self.staleness])
        return self.ranges.widths(features, novelty.extra_variance, coverage, growth)

    def scores(self, prediction: Prediction, novelty: Novelty, truth: np.ndarray) -> np.ndarray:
        """Each error's size, in units of the expected error. `truth` is on the values' scale."""
        features = _features(prediction, novelty, self.centre, self.spread)
        return abs(self.corrected(prediction.value) - truth) / self.ranges.expected(features)

    def with_staleness(self, usual: np.ndarray, stale: np.ndarray) -> "Calibration":
        """Given the same sales' `scores` from all comparables, and from earlier ones alone."""
        prior = _PRIOR_SALES * self.ranges.scores.mean()
        growth = (stale.sum() + prior * _PRIOR_STALENESS) / (usual.sum() + prior)
        return replace(self, staleness=max(float(growth), 1.0) * _UNSEEN_STALENESS)


def _features(prediction: Prediction, novelty: Novelty, centre: float, spread: float) -> np.ndarray:
    tier = ((prediction.value - centre) / spread).clip(-2.5, 2.5)
    own = np.zeros(len(tier)) if prediction.log_spread is None else prediction.log_spread
    return np.column_stack([own, novelty.features, tier, tier**2])


def _fair_stretch(offset: np.ndarray, middle: np.ndarray, price: np.ndarray) -> float:
    """The least stretch that brings PRB within its range."""

    def bias(stretch: float) -> float:
        # A wild price would otherwise decide the slope alone.
        estimate = np.exp(middle + (1 + stretch) * offset)
        return prb(estimate, price.clip(estimate / 5, estimate * 5))

    if len(price) < _FEWEST_SALES:
        return 0.0
    # A few hundred sales can show a tilt by chance, and stretching for it would cost accuracy.
    errors = (middle + offset - np.log(price)).clip(-1.6, 1.6)
    chance = np.log(2) * errors.std() / (np.log(price).std() * np.sqrt(len(price)) + 1e-9)
    limit = max(_PRB_LIMIT, _PRB_LIMIT / 2 + 3 * chance)
    if not abs(start := bias(0)) > limit:
        return 0.0
    stretches = -np.sign(start) * np.arange(0.002, 0.3, 0.002)
    return float(next((s for s in stretches if abs(bias(s)) <= limit), stretches[-1]))

"""Taking a home's own price back out of a model that has learnt from it.

A fitted value leans toward its own sale's price by a share that statistics calls the leverage.
Undoing that lean gives about what a model fitted without the sale would say.
"""

from dataclasses import dataclass, replace

import numpy as np

from hpnet.features.comparables import Search
from hpnet.features.training_sales import Query

_MOST_LEVERAGE = 0.6
_FINAL_ERROR = 0.96
"""The saved model errs about this much less than the scored one, having learnt from more."""
_REACH = 3
"""Robust losses cap the pull of a price at about this many typical errors."""
_WILD = 5
"""An error of over this many median errors is left out of the measurements."""


@dataclass
class Memory:
    leverage: float = 0.0
    typical_error: float = 0.0
    """The usual size of a log error on a sale that the model has not learnt from."""
    leverage_without_text: float = 0.0
    """A model knows a sale less well without its words."""

    @classmethod
    def from_unseen(cls, errors: np.ndarray) -> "Memory":
        """From the scored model's log errors on sales that it has not learnt from."""
        return cls(0.0, _FINAL_ERROR * _typical(errors))

    def given(self, learnt_errors: np.ndarray, shown: float = 0.0) -> "Memory":
        """This memory, for a model with these log errors on sales that it has learnt from.

        Comparing two sets of sales is noisy, so the leverage is at least the one `shown` by
        `paired_leverage`. That one alone would miss what was learnt before the final stage.
        """
        leverage = max(1 - _typical(learnt_errors) / (self.typical_error or 1), shown)
        return Memory(float(np.clip(leverage, 0, _MOST_LEVERAGE)), self.typical_error)

    def without_text(self, learnt_errors: np.ndarray, shown: float, widening: float) -> "Memory":
        """`given`, for the same sales with their text blanked, which widens unseen errors."""
        blanked = Memory(0.0, self.typical_error * widening).given(learnt_errors, shown)
        return replace(self, leverage_without_text=blanked.leverage)

    def forgotten(self, values: np.ndarray, query: Query, search: Search) -> np.ndarray:
        """The houses' values, without their lean toward the prices of their own sales."""
        past, lean = query.past, np.zeros(len(values))
        prices, cap = past.values(past.sales), _REACH * self.typical_error
        # The weights have learnt every sale, also those after the valuation date.
        for subjects, rows, sales in search.candidates(past.query(query.asked)):
            own = search.recogniser.own_sales(subjects, rows, sales)
            pulls = own * (prices[sales] - values[rows, None]).clip(-cap, cap)
            lean[rows] = pulls.sum(axis=1) / np.sqrt(own.sum(axis=1).clip(1))
        lack = past.text.lack(query.asked.words) if past.text else 0.0
        leverage = self.leverage + lack * (self.leverage_without_text - self.leverage)
        return values - lean * leverage / (1 - leverage)


def paired_leverage(before: np.ndarray, after: np.ndarray) -> float:
    """The share of its log error on each sale that a model lost by learning from that sale.

    Args:
        before: A model's log errors on sales that it has not learnt from.
        after: Its errors on the same sales, once it has learnt from them.
    """
    # A shift that all the sales share says nothing about any one of them.
    errors, gains = before - np.median(before), before - after
    usual = abs(errors) <= _WILD * np.median(abs(errors))
    errors, gains = errors[usual], gains[usual] - gains[usual].mean()
    cap = _REACH * abs(errors).mean()
    pulls = errors.clip(-cap, cap)
    return float(pulls @ gains / (pulls @ errors or 1))


def _typical(errors: np.ndarray) -> float:
    """The mean size of the errors, without the wild ones, which screening treats unevenly."""
    sizes = abs(errors)
    return float(sizes[sizes <= _WILD * np.median(sizes)].mean())

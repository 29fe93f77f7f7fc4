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

    def given(self, learnt_errors: np.ndarray) -> "Memory":
        """This memory, for a model with these log errors on sales that it has learnt from."""
        leverage = 1 - _typical(learnt_errors) / (self.typical_error or 1)
        return Memory(float(np.clip(leverage, 0, _MOST_LEVERAGE)), self.typical_error)

    def without_text(self, learnt_errors: np.ndarray, widening: float) -> "Memory":
        """`given`, for the same sales with their text blanked, which widens unseen errors."""
        blanked = Memory(0.0, self.typical_error * widening).given(learnt_errors)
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


def _typical(errors: np.ndarray) -> float:
    """The mean size of the errors, without the wild ones, which screening treats unevenly."""
    sizes = abs(errors)
    return float(sizes[sizes <= 5 * np.median(sizes)].mean())

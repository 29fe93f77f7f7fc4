"""How much wider a range must be for a house that comes without its text."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hpnet.data.houses import Houses
from hpnet.features.training_sales import Query, TrainingSales

_NEAR_THE_EDGE = np.linspace(0.8, 0.97, 18)
"""The quantiles of the errors that are compared. Ranges end among them."""


@dataclass
class WithoutText:
    widening: float = 1.0
    """The errors of the validation sales without their text, over their errors as they came."""
    usual_lack: float = 0.0
    """The share of the text that those sales lacked anyway."""

    @classmethod
    def fit(
        cls, past: TrainingSales, held: Houses, scores: Callable[[Houses], np.ndarray]
    ) -> "WithoutText":
        """Value the validation sales with and without their text.

        Args:
            past: The model's sales.
            held: Sales that it has not learnt from.
            scores: Gives each of those sales' errors, in units of the expected error.
        """
        if not past.text:
            return cls()
        held = past.with_words(held)
        blank = replace(held, words=held.words * np.nan)
        given, without = (np.quantile(scores(each), _NEAR_THE_EDGE) for each in (held, blank))
        widening = max(float(without.sum() / (given.sum() or 1)), 1.0)
        return cls(widening, min(float(past.text.lack(held.words).mean()), 0.95))

    def __call__(self, query: Query) -> np.ndarray | float:
        """The factor on each house's expected error."""
        if not query.past.text:
            return 1.0
        lack = (query.past.text.lack(query.asked.words) - self.usual_lack) / (1 - self.usual_lack)
        return np.sqrt(np.maximum(1 + (self.widening**2 - 1) * lack, 0.6))

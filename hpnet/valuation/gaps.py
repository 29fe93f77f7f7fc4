"""What it costs a model to lack a house's place or some of its cells.

The cost is measured, by blanking the same cells in past sales and valuing them again.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from hpnet.data.addresses import BUILDING
from hpnet.data.houses import Houses

SAMPLE_ROWS = 400
_MEASURED_COLUMNS = 7
"""Gaps in the most telling columns are measured together, since one column may cover another."""


@dataclass
class GapCosts:
    sample: Houses
    value: Callable[[Houses], np.ndarray]
    """The model's log values."""
    effects: np.ndarray
    """For the numbers, then the categories: how far each moves log price."""
    stand_in: int
    """The category that places a house with no coordinates, or -1."""
    _measured: dict[bytes, np.ndarray] = field(default_factory=dict)

    def __call__(self, unplaced: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each house's correction in log value, and the variance that its gaps add.

        Args:
            unplaced: Which houses have no coordinates, though the sales do.
            gaps: From `Novelty.gaps`.
        """
        if not (gaps.any() or unplaced.any()):
            return np.zeros(len(gaps)), np.zeros(len(gaps))
        gaps, addressed = gaps[:, :-1], gaps[:, -1]
        main = np.zeros(len(self.effects), dtype=bool)
        main[np.argsort(-self.effects, kind="stable")[:_MEASURED_COLUMNS]] = True
        if self.stand_in >= 0:
            main[self.sample.numbers.shape[1] + self.stand_in] = True
        shift, variance = np.zeros(len(gaps)), (gaps & ~main) @ (1.5 * self.effects) ** 2
        patterns = np.column_stack([unplaced, addressed, gaps & main])
        lacking = np.flatnonzero(patterns.any(axis=1))
        distinct, which = np.unique(patterns[lacking], axis=0, return_inverse=True)
        for at, pattern in enumerate(distinct):
            change = self._values(pattern) - self._values(pattern & False)
            # A blank is read as a centre or a rare label, which is seldom of average value.
            bias = change.mean()
            shift[lacking[which == at]] = -bias
            variance[lacking[which == at]] += np.mean((change - bias) ** 2)
        return shift, variance

    def _values(self, pattern: np.ndarray) -> np.ndarray:
        if (key := pattern.tobytes()) not in self._measured:
            sample = self.sample
            unplaced, addressed = pattern[:2]
            numbers, categories = np.split(pattern[2:], [sample.numbers.shape[1]])
            address = sample.address * (addressed or not unplaced)
            if unplaced:
                address[:, BUILDING:] = 0  # A past sale's building would place it exactly.
            blanked = replace(
                sample,
                place=np.where(unplaced, np.nan, sample.place),
                numbers=np.where(numbers, np.nan, sample.numbers),
                categories=np.where(categories, "", sample.categories),
                address=address,
            )
            self._measured[key] = self.value(blanked)
        return self._measured[key]

"""Filling in the numbers that a house lacks, where nearly every sale had them.

A model learns what such a gap means from a few odd sales, so it is shown the likeliest value
given the house's other numbers instead.
"""

from dataclasses import dataclass

import numpy as np

from hpnet.data.houses import Houses
from hpnet.valuation.experience import Experience

_SAMPLE_ROWS = 5000
_RIDGE = 0.02


@dataclass
class Filling:
    experience: Experience
    unheard: list[int]
    """Columns that inform no other, since more of them must never lower the value."""

    def __call__(self, houses: Houses) -> np.ndarray | None:
        """The houses' numbers with their gaps filled, or None if they have none."""
        missing = np.isnan(houses.numbers)
        gaps = missing & np.array([each.usually_given for each in self.experience.bounds], bool)
        if not gaps.any():
            return None
        mean, covariance = self.experience.past.derived(self.experience, self._moments)
        encoded, filled = self._encoded(houses) - mean, houses.numbers.copy()
        missing[:, self.unheard] = True
        lacking = np.flatnonzero(gaps.any(axis=1))
        patterns, which = np.unique(missing[lacking], axis=0, return_inverse=True)
        for pattern, unknown in enumerate(patterns):
            rows, known = lacking[which == pattern], ~unknown
            slopes = np.linalg.solve(covariance[np.ix_(known, known)], covariance[known])
            encoded[rows] = encoded[np.ix_(rows, known)] @ slopes
        for at in np.flatnonzero(gaps.any(axis=0)):
            curve, rows = self.experience.encoding.curves[at], gaps[:, at]
            filled[rows, at] = np.interp(encoded[rows, at] + mean[at], curve.outputs, curve.inputs)
        return filled

    def _encoded(self, houses: Houses) -> np.ndarray:
        return self.experience.encoding.attributes(houses)[:, : houses.numbers.shape[1]].astype(
            float
        )

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        encoded = self._encoded(self.experience.past.sample(_SAMPLE_ROWS))
        covariance = np.atleast_2d(np.cov(encoded, rowvar=False))
        return encoded.mean(axis=0), covariance + _RIDGE * np.eye(len(covariance))

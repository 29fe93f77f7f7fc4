"""Conformal ranges: errors on held-out sales, each divided by the error expected for that house."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

_FOLDS = 10
_PRIOR_SALES = 40
_WILD = 4
_LARGEST_ERROR = np.log(3)


@dataclass
class Ranges:
    """`features` are (rows, features) of difficulty. The expected error is log-linear in them."""

    centre: np.ndarray
    coefficients: np.ndarray
    """The intercept, then one for each feature."""
    scores: np.ndarray
    """Sorted absolute errors, in units of the expected error."""
    tail: float | None = None
    """The variance that wild errors add. They strike easy houses about as often as hard ones."""

    @classmethod
    def fit(
        cls, errors: np.ndarray, features: np.ndarray, prior: np.ndarray, least: np.ndarray
    ) -> "Ranges":
        """Coefficients are drawn toward `prior`, and never fall below `least`."""
        centre = features.mean(axis=0)
        design = np.column_stack([np.ones(len(features)), features - centre])
        sizes = abs(errors).clip(1e-6)
        # A sale's score comes from coefficients that did not see it, as a new house's will.
        folds = np.arange(len(sizes)) % _FOLDS
        scores = np.empty(len(sizes))
        for fold in np.unique(folds):
            held = folds == fold
            fitted = _fit_sizes(design[~held], sizes[~held], prior, least)
            scores[held] = sizes[held] / np.exp(design[held] @ fitted)
        wild = sizes.clip(max=_LARGEST_ERROR) ** 2 - (_WILD * sizes / scores) ** 2
        coefficients = _fit_sizes(design, sizes, prior, least)
        return cls(centre, coefficients, np.sort(scores), float(wild.clip(0).mean()))

    def expected(self, features: np.ndarray) -> np.ndarray:
        """The mean size of each row's error."""
        return np.exp(
            self.coefficients[0] + ((features - self.centre) * self.coefficients[1:]).sum(1)
        )

    def widths(
        self,
        features: np.ndarray,
        extra_variance: np.ndarray,
        coverage: float,
        growth: np.ndarray | float = 1.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Half the range, and the standard deviation, in log price.

        Args:
            features: Each row's features of difficulty.
            extra_variance: What the held-out sales did not face, such as a moving market.
            coverage: The share of errors that the range should hold.
            growth: A factor on the expected error.
        """
        expected = self.expected(features) * growth
        half = np.hypot(
            self._quantile(coverage) * expected, ndtri(0.5 + coverage / 2) * extra_variance**0.5
        )
        tame = self.scores if self.tail is None else self.scores.clip(max=_WILD)
        return half, np.sqrt(np.mean(tame**2) * expected**2 + (self.tail or 0) + extra_variance)

    def _quantile(self, coverage: float) -> float:
        count = len(self.scores)
        rank = int(np.ceil((count + 1) * coverage - 1e-9))
        if rank <= count:
            return float(self.scores[max(rank, 1) - 1])
        # Too few sales for this coverage: go on from the worst of them along a heavy tail.
        tail = stdtrit(4, 0.5 + np.array([coverage, count / (count + 1)]) / 2)
        return float(self.scores[-1] * tail[0] / tail[1])


def _fit_sizes(
    design: np.ndarray, sizes: np.ndarray, prior: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """Penalised Laplace likelihood, by coordinate steps, which keep the bounds simple."""
    prior, least = np.append(0.0, prior), np.append(-np.inf, least)
    spread = np.mean(design**2, axis=0) + 1e-3
    penalty = _PRIOR_SALES * np.append(0.0, spread[1:])
    coefficients = np.append(np.log(sizes.mean()), prior[1:])
    linear = design @ coefficients
    for _ in range(12):
        for at, column in enumerate(design.T):
            surprise = np.minimum(sizes * np.exp(-linear), 6) - 1
            slope = column @ surprise - penalty[at] * (coefficients[at] - prior[at])
            step = max(
                slope / (len(sizes) * spread[at] + penalty[at]), least[at] - coefficients[at]
            )
            coefficients[at] += step
            linear += step * column
    return coefficients

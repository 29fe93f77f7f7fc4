"""Normalised split-conformal ranges: held-out errors, each divided by its expected size."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

_FOLDS = 10
_PRIOR_SALES = 40
_OUTLIER_SCORE = 4
_LARGEST_ERROR = np.log(3)


@dataclass
class Ranges:
    """The conformal scores, and a log-linear model of the absolute error.

    In each method, `features` is a (rows, features) array that describes how hard each house is to
    value.
    """

    centre: np.ndarray
    coefficients: np.ndarray
    """The intercept, then one for each feature."""
    scores: np.ndarray
    """Sorted absolute errors, in units of the expected error."""
    tail: float | None = None
    """The variance that outliers add. It is the same for easy and hard houses."""

    @classmethod
    def fit(
        cls, errors: np.ndarray, features: np.ndarray, prior: np.ndarray, least: np.ndarray
    ) -> "Ranges":
        """Fit the error model, and compute cross-fitted conformal scores.

        Args:
            errors: The log errors of held-out sales.
            features: The features of those sales.
            prior: The values that the coefficients are shrunk toward.
            least: The lower bounds of the coefficients.
        """
        centre = features.mean(axis=0)
        design = np.column_stack([np.ones(len(features)), features - centre])
        sizes = abs(errors).clip(1e-6)
        # Cross-fit, so that a sale's score is out of sample, as a new house's will be.
        folds = np.arange(len(sizes)) % _FOLDS
        scores = np.empty(len(sizes))
        for fold in np.unique(folds):
            held = folds == fold
            fitted = _fit_scale(design[~held], sizes[~held], prior, least)
            scores[held] = sizes[held] / np.exp(design[held] @ fitted)
        excess = sizes.clip(max=_LARGEST_ERROR) ** 2 - (_OUTLIER_SCORE * sizes / scores) ** 2
        coefficients = _fit_scale(design, sizes, prior, least)
        return cls(centre, coefficients, np.sort(scores), float(excess.clip(0).mean()))

    def expected(self, features: np.ndarray) -> np.ndarray:
        """Return each row's expected absolute error."""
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
        """Return each range's half-width and the standard deviation, in log price.

        Args:
            features: Each row's features.
            extra_variance: Variance that the held-out sales do not show, such as the forecast's.
            coverage: The share of errors that the range should hold.
            growth: A factor on the expected error.
        """
        expected = self.expected(features) * growth
        half = np.hypot(
            self._quantile(coverage) * expected, ndtri(0.5 + coverage / 2) * extra_variance**0.5
        )
        clipped_scores = self.scores if self.tail is None else self.scores.clip(max=_OUTLIER_SCORE)
        return half, np.sqrt(
            np.mean(clipped_scores**2) * expected**2 + (self.tail or 0) + extra_variance
        )

    def _quantile(self, coverage: float) -> float:
        count = len(self.scores)
        rank = int(np.ceil((count + 1) * coverage - 1e-9))
        if rank <= count:
            return float(self.scores[max(rank, 1) - 1])
        # There are too few sales for this coverage, so extrapolate from the largest score along a
        # Student-t tail.
        tail = stdtrit(4, 0.5 + np.array([coverage, count / (count + 1)]) / 2)
        return float(self.scores[-1] * tail[0] / tail[1])


def _fit_scale(
    design: np.ndarray, sizes: np.ndarray, prior: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """Maximise a penalised Laplace likelihood by coordinate ascent, which makes bounds simple."""
    prior, least = np.append(0.0, prior), np.append(-np.inf, least)
    spread = np.mean(design**2, axis=0) + 1e-3
    penalty = _PRIOR_SALES * np.append(0.0, spread[1:])
    coefficients = np.append(np.log(sizes.mean()), prior[1:])
    linear = design @ coefficients
    for _ in range(12):
        for at, column in enumerate(design.T):
            gradient = np.minimum(sizes * np.exp(-linear), 6) - 1
            slope = column @ gradient - penalty[at] * (coefficients[at] - prior[at])
            step = max(
                slope / (len(sizes) * spread[at] + penalty[at]), least[at] - coefficients[at]
            )
            coefficients[at] += step
            linear += step * column
    return coefficients

"""The model average (AM), as scikit-learn regressors."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import VotingRegressor
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from hpnet.errors import require
from hpnet.evaluation.weights import Rule, averaging_weights


class AveragingRegressor(VotingRegressor):
    """A weighted average of regressors. After `fit`, the weights are in `weights_`.

    Args:
        estimators: A list of (name, regressor) pairs.
        rule: `jackknife`, `mean`, `aic`, `bic` or `mallows`. The last three use in-sample residuals
            and parameter counts when every candidate is linear. Otherwise they use out-of-fold
            residuals, as `jackknife` always does.
        cv: A number of shuffled folds, or a scikit-learn splitter that holds each row out once.
    """

    # The parent's settings, which are fixed here.
    weights, n_jobs, verbose = None, None, False

    def __init__(
        self, estimators: list[tuple[str, Any]], rule: Rule = "jackknife", cv: Any = 5
    ) -> None:
        self.estimators = estimators
        self.rule = rule
        self.cv = cv

    def fit(self, X: Any, y: Any) -> Self:
        y = column_or_1d(y, dtype=float, warn=True)
        super().fit(X, y)
        sizes = [_linear_parameters(estimator) for estimator in self.estimators_]
        if self.rule == "mean":
            self.weights_ = np.full(len(sizes), 1 / len(sizes))
        elif self.rule != "jackknife" and all(sizes):
            self.weights_ = averaging_weights(y[:, None] - self._predict(X), self.rule, sizes)
        else:
            self.weights_ = averaging_weights(y[:, None] - self._out_of_fold(X, y), self.rule)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "weights_")
        return self._predict(X) @ self.weights_

    def _predict(self, X: Any) -> np.ndarray:
        return np.column_stack([estimator.predict(X) for estimator in self.estimators_])

    def _out_of_fold(self, X: Any, y: np.ndarray) -> np.ndarray:
        # Sales files are often sorted by date or place, so unshuffled folds would be unlike.
        cv = KFold(self.cv, shuffle=True, random_state=0) if isinstance(self.cv, int) else self.cv
        folds = list(cv.split(X, y) if hasattr(cv, "split") else cv)
        return np.column_stack([cross_val_predict(e, X, y, cv=folds) for e in self.estimators_])


class PrincipalComponentAverager(RegressorMixin, BaseEstimator):
    """The average of the regressions on the first 1, 2, ... k principal components.

    Columns are standardised first. The components are orthogonal, so one decomposition gives every
    regression and its leave-one-out residuals. `weights_` has each regression's weight, and their
    average is the linear model `coef_` and `intercept_`.

    Args:
        rule: The weighting rule: `jackknife`, `mean`, `aic`, `bic` or `mallows`.
        max_components: The largest number of components, k.
    """

    def __init__(self, rule: Rule = "jackknife", max_components: int = 100) -> None:
        self.rule = rule
        self.max_components = max_components

    def fit(self, X: Any, y: Any) -> Self:
        require(
            self.max_components >= 1,
            f"max_components must be at least 1, not {self.max_components}.",
        )
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=3)
        scaler = StandardScaler().fit(X)
        standard = scaler.transform(X)
        axes = _principal_axes(standard)[:, : min(self.max_components, len(y) - 2)]
        scores, centred = standard @ axes, y - y.mean()
        slopes = centred @ scores
        self.weights_ = self._weigh(scores, slopes, centred) if len(slopes) else np.zeros(0)
        # A component counts in its own regression and in every larger one.
        shares = self.weights_[::-1].cumsum()[::-1]
        self.coef_ = axes @ (shares * slopes) / scaler.scale_
        self.intercept_ = y.mean() - scaler.mean_ @ self.coef_
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_

    def _weigh(self, scores: np.ndarray, slopes: np.ndarray, centred: np.ndarray) -> np.ndarray:
        residuals = centred[:, None] - np.cumsum(scores * slopes, axis=1)
        if self.rule == "jackknife":
            leverage = 1 / len(scores) + np.cumsum(scores**2, axis=1)
            residuals /= (1 - leverage).clip(1e-6)
        return averaging_weights(residuals, self.rule, np.arange(len(slopes)) + 2)


def _principal_axes(standard: np.ndarray) -> np.ndarray:
    """(columns, components) by falling variance, scaled to give scores of unit length."""
    variances, axes = np.linalg.eigh(standard.T @ standard)
    real = variances > 1e-10 * max(variances[-1], 1)
    return (axes[:, real] / np.sqrt(variances[real]))[:, ::-1]


def _linear_parameters(estimator: Any) -> int:
    """The intercept and the non-zero slopes of a linear model; 0 for any other."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    return 1 + int(np.count_nonzero(estimator.coef_)) if hasattr(estimator, "coef_") else 0

"""Every network as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from hpnet.data.options import DataOptions
from hpnet.errors import require, suggest
from hpnet.estimators.catalogue import NETWORKS, Candidate
from hpnet.features.dataset import load_dataset
from hpnet.training.fitting import Training
from hpnet.valuation.fitting import calibrated_valuer, final_valuer

_PRICE = "sale price to learn"
_FEWEST_ROWS = 10


class NetworkRegressor(RegressorMixin, BaseEstimator):
    """One of hpnet's networks, for `Pipeline`, `cross_val_score` and `GridSearchCV`.

    X is a data frame, whose columns get roles as a file's do, or an array of numbers. y is the
    price. No row is screened. The fitted `valuer_` gives ranges, comparables and a model file.

    Args:
        model: comparables, fcnn, mlp, cnn, fcnn_gan or cnn_gan.
        options: The model's options. A grid reaches them as `options__NAME`.
        data: `DataOptions` fields, such as {"exclude": ["agent"]}.
        trainer: Lightning's Trainer arguments, such as {"max_epochs": 5}.
        random_state: The seed.
    """

    def __init__(
        self,
        model: str = "comparables",
        options: dict[str, Any] | None = None,
        data: dict[str, Any] | None = None,
        trainer: dict[str, Any] | None = None,
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.options = options
        self.data = data
        self.trainer = trainer
        self.random_state = random_state

    def set_params(self, **params: Any) -> Self:
        nested = {key: params.pop(key) for key in list(params) if "__" in key}
        super().set_params(**params)
        for key, value in nested.items():
            group, name = key.split("__", 1)
            super().set_params(**{group: {**(getattr(self, group, None) or {}), name: value}})
        return self

    def fit(self, X: Any, y: Any) -> Self:
        require(
            self.model in NETWORKS,
            f"There is no network {self.model!r}. {suggest(self.model, NETWORKS)}",
        )
        require(
            y is not None, "NetworkRegressor requires y to be passed, but the target y is None."
        )
        price = column_or_1d(
            check_array(y, ensure_2d=False, dtype=float, input_name="y"), warn=True
        )
        table = self._table(X, reset=True)
        check_consistent_length(table, price)
        require(
            len(price) >= _FEWEST_ROWS,
            f"Give at least {_FEWEST_ROWS} sales: n_samples={len(price)}.",
        )
        require((price > 0).all(), "y must hold prices above 0, not their logarithms or scores.")
        settings: dict[str, Any] = {
            "screen": False,
            "test_share": max(0.02, 2 / len(price)),
            "split": "random",
            "split_seed": self.random_state or 0,
        }
        if not isinstance(X, pd.DataFrame):
            settings |= {"roles": dict.fromkeys(table, "number"), "keep": list(table)}
        options = DataOptions(**settings | (self.data or {}), target=_PRICE)
        dataset = load_dataset(options, table.assign(**{_PRICE: price}), fewest_sales=_FEWEST_ROWS)
        network = Candidate(name=self.model, options=self.options or {}).build(0)
        trainer = {"enable_progress_bar": False} | (self.trainer or {})
        with torch.random.fork_rng(devices=[]):
            Training(network, dataset, self.random_state or 0, trainer).run()
        scored, final = network.predictors()
        self.valuer_ = final_valuer(calibrated_valuer(self.model, dataset, scored), dataset, final)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        houses = self.valuer_.read(self._table(X, reset=False))[0]
        return self.valuer_.value(houses)["estimate"].to_numpy()

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            X = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        return pd.DataFrame(X).set_axis(names, axis=1).reset_index(drop=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.positive_only = True
        return tags

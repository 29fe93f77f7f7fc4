"""Every network as a scikit-learn regressor."""

import copy
import warnings
from dataclasses import asdict, is_dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from hpnet.data.options import DataOptions
from hpnet.errors import HpnetError, listing, require
from hpnet.features.dataset import Dataset, load_dataset
from hpnet.training import Regressor
from hpnet.training.fitting import Training
from hpnet.training.registry import NETWORKS, build_model

_FEWEST_ROWS = 10
_FEWEST_DISTINCT = 6
_GROUPS = ("options", "data", "trainer")


class NetworkRegressor(RegressorMixin, BaseEstimator):
    """One of hpnet's networks, for `Pipeline`, `cross_val_score` and `GridSearchCV`.

    X is a data frame, whose columns get roles as a file's do, or an array of numbers. y is the
    price. No row is screened. The fitted `valuer_` gives ranges, comparables and a model file,
    `trainer_` has the fit's callbacks and loggers, and `ignored_columns_` says why any is unused.

    Args:
        model: comparables, fcnn, mlp, cnn, fcnn_gan, cnn_gan, or your own class or its path.
        options: The model's options. A grid reaches them as `options__NAME`, at any depth.
        data: `DataOptions` fields, such as {"exclude": ["agent"]}.
        trainer: Lightning's Trainer arguments, such as {"max_epochs": 5}.
        random_state: The seed.
    """

    def __init__(
        self,
        model: str | type = "comparables",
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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep=False)
        for group in _GROUPS if deep else ():
            params |= _flattened(params[group], group)
        return params

    def set_params(self, **params: Any) -> Self:
        nested = {key: params.pop(key) for key in list(params) if "__" in key}
        super().set_params(**params)
        for key, value in nested.items():
            group, *names = key.split("__")
            require(group in _GROUPS, f"Only {listing(_GROUPS)} have options of their own: {key}.")
            setattr(self, group, _with(getattr(self, group), names, value))
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network.

        Args:
            X: The houses.
            y: Their prices. A series gives its name to the model file's price column.
            sample_weight: Each sale's weight in the loss. A sale of weight 0 is left out.

        Returns:
            The fitted regressor.
        """
        network = build_model(self.model, self.options)
        require(
            isinstance(network, Regressor),
            f"{self.model!r} is no network. The networks are {listing(NETWORKS, 10)}.",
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
        weight = _check_sample_weight(sample_weight, price, ensure_non_negative=True)
        require(weight.any(), "Sample weights must contain at least one non-zero number.")
        target = _price_column(y, table)
        sales, weight = _merged(table.assign(**{target: price}), weight)
        dataset = self._dataset(sales, target, isinstance(X, pd.DataFrame))
        if np.ptp(weight[sales.index]):
            network.sample_weight = weight
        # Callbacks keep state, so each fit has its own. A logger is the user's to read.
        given = {"enable_progress_bar": False} | (self.trainer or {})
        options = {k: v if k == "logger" else copy.deepcopy(v) for k, v in given.items()}
        training = Training(network, dataset, int(self.random_state or 0), options)
        training.run()
        self.valuer_, self.trainer_ = network.valuer(), training.trainer
        return self

    def _dataset(self, sales: pd.DataFrame, target: str, is_frame: bool) -> Dataset:
        columns, data = [name for name in sales if name != target], self.data or {}
        settings: dict[str, Any] = {
            "screen": False,
            "test_share": min(0.5, max(0.02, 2 / len(sales))),
            "split": "random",
            "split_seed": self.random_state or 0,
        }
        if not is_frame:
            settings |= {"roles": dict.fromkeys(columns, "number"), "keep": columns}
        require(not data.keys() & {"path", "target"}, "The sales are X and y, not part of `data`.")
        try:
            options = DataOptions(**settings | data, target=target)
        except TypeError as error:
            raise HpnetError(f"`data` takes the --data.* options: {error}") from error
        dataset = load_dataset(options, sales, fewest_sales=_FEWEST_DISTINCT)
        self.ignored_columns_ = {each.name: each.note for each in dataset.schema.having("ignore")}
        asked = {*options.exclude, *options.roles, options.rival}
        unasked = [f"{k} ({v})" for k, v in self.ignored_columns_.items() if k not in asked]
        if unasked and not options.only:
            warnings.warn(
                f"NetworkRegressor leaves out {listing(unasked, 20)}. Name each column under "
                "`keep`, `roles` or `exclude` in `data`.",
                stacklevel=3,
            )
        return dataset

    def predict(self, X: Any) -> np.ndarray:
        """Value houses.

        Args:
            X: The houses, with the columns that `fit` was given.

        Returns:
            An array of estimated prices.
        """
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

    def __getstate__(self) -> dict[str, Any]:
        """The Trainer holds the sales and open logs, and predicting needs neither."""
        return {name: each for name, each in super().__getstate__().items() if name != "trainer_"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.positive_only = True
        return tags


def _price_column(y: Any, table: pd.DataFrame) -> str:
    names = list(y.columns) if isinstance(y, pd.DataFrame) else [getattr(y, "name", None)]
    name = names[0] if isinstance(names[0], str) else "price"
    while name in table:
        name = f"sale_{name}"
    return name


def _merged(sales: pd.DataFrame, weight: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Equal rows as one, with their weights summed, so that a weight equals that many repeats."""
    same = pd.factorize(pd.util.hash_pandas_object(sales, index=False))[0]
    if same.max() + 1 < _FEWEST_DISTINCT:  # Too few would be left to split.
        same = np.arange(len(sales))
    total = np.bincount(same, weight)[same]
    return sales[~pd.Series(same).duplicated().to_numpy() & (total > 0)], total


def _flattened(options: Any, prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in options.items() if isinstance(options, dict) else ():
        flat |= {f"{prefix}__{name}": value} | _flattened(value, f"{prefix}__{name}")
    return flat


def _with(options: Any, names: list[str], value: Any) -> Any:
    """A copy of nested options, with one of them set."""
    if not names:
        return value
    given = dict(asdict(options) if is_dataclass(options) else options or {})  # type: ignore[arg-type]
    return given | {names[0]: _with(given.get(names[0]), names[1:], value)}

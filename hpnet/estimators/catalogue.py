"""The models that a comparison knows by name, and how any other is named."""

import pkgutil
from dataclasses import dataclass, field
from typing import Any

from hpnet.errors import HpnetError, require, suggest
from hpnet.valuation.design import DesignOptions

_TREES = {"n_estimators": 200, "min_samples_leaf": 3, "max_features": 0.5, "n_jobs": -1}
_BOOSTING = {"n_estimators": 700, "learning_rate": 0.04, "subsample": 0.8, "colsample_bytree": 0.5}
NETWORKS: dict[str, tuple[str, dict[str, Any]]] = {
    "comparables": ("hpnet.training.ComparablesCNN", {}),
    "fcnn": ("hpnet.training.FCNN", {}),
    "mlp": ("hpnet.training.MLP", {}),
    "cnn": ("hpnet.training.CNN", {}),
    "fcnn_gan": ("hpnet.training.FCNN", {"gan": {}}),
    "cnn_gan": ("hpnet.training.CNN", {"gan": {}}),
}
BASELINES: dict[str, tuple[str, dict[str, Any]]] = {
    "linear": ("sklearn.linear_model.LinearRegression", {}),
    "lasso": ("sklearn.linear_model.Lasso", {"alpha": 5e-4, "max_iter": 5000, "precompute": True}),
    "pcr": ("hpnet.estimators.catalogue.principal_component_regression", {}),
    "pcr_average": (
        "hpnet.estimators.averager.PrincipalComponentAverager",
        {"max_components": 300},
    ),
    "svr": ("sklearn.svm.SVR", {"C": 1.0, "epsilon": 0.15, "cache_size": 1000}),
    "knn": ("sklearn.neighbors.KNeighborsRegressor", {"n_neighbors": 8, "weights": "distance"}),
    "decision_tree": ("sklearn.tree.DecisionTreeRegressor", {"min_samples_leaf": 10}),
    "random_forest": ("sklearn.ensemble.RandomForestRegressor", _TREES),
    "extra_trees": ("sklearn.ensemble.ExtraTreesRegressor", _TREES),
    "gradient_boosting": (
        "sklearn.ensemble.HistGradientBoostingRegressor",
        {"max_iter": 500, "learning_rate": 0.05, "max_features": 0.5},
    ),
    "xgboost": ("xgboost.XGBRegressor", _BOOSTING),
}


@dataclass(kw_only=True)
class Candidate(DesignOptions):
    """One model in a comparison. The design options and `log_price` apply to baselines."""

    name: str
    """Its name on the leaderboard."""
    model: str | None = None
    """A known model's name, or a scikit-learn regressor's class path. The name, unless given."""
    options: dict[str, Any] = field(default_factory=dict)
    """Its constructor's arguments."""
    grid: dict[str, list[Any]] = field(default_factory=dict)
    """Arguments to choose among, by K-fold RMSE on the training rows."""
    log_price: bool = True
    max_epochs: int | None = None

    def build(self, seed: int, chosen: dict[str, Any] | None = None) -> Any:
        """A new, unfitted LightningModule or regressor."""
        known, model = NETWORKS | BASELINES, self.model or self.name
        require(
            model in known or "." in model, f"There is no model {model!r}. {suggest(model, known)}"
        )
        path, usual = known.get(model, (model, {}))
        options = usual | self.options | (chosen or {})
        try:
            built = pkgutil.resolve_name(path)(**options)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise HpnetError(f"Cannot make model {self.name!r} from {path}: {error}") from error
        if hasattr(built, "get_params") and "random_state" in built.get_params():
            built.set_params(random_state=options.get("random_state", seed))
        return built


def principal_component_regression(n_components: float = 0.99) -> Any:
    """Least squares on the components that hold this share of the variance, or on this many."""
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), PCA(n_components), LinearRegression())


def default_candidates() -> list[Candidate]:
    """The set that gives the most accuracy for its time."""
    shallow = {"max_depth": 5, "min_child_weight": 10, "colsample_bytree": 0.3, "max_bin": 128}
    return [
        Candidate(name="comparables"),
        Candidate(
            name="comparables_wide",
            model="comparables",
            options={"nearest": 20, "alike": 12, "width": 112},
        ),
        Candidate(name="xgboost_neighbours", model="xgboost", options=shallow, neighbours=True),
        Candidate(name="linear"),
    ]

"""Every model's name. `fit`, `compare`, the Python API and the bridge all look here."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hpnet.errors import HpnetError, require, suggest
from hpnet.training.checkpoints import module_name, read_checkpoint
from hpnet.training.regressor import Regressor
from hpnet.valuation.class_paths import class_path, import_class
from hpnet.valuation.model_file import require_trust, trusted_paths
from hpnet.valuation.stored_network import accepted_options

DEFAULT_MODEL = "comparables"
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
    # The penalty only settles the slopes of columns that add up to another, as floor areas do.
    "linear": ("sklearn.linear_model.Ridge", {"alpha": 1e-3}),
    "lasso": (
        "sklearn.linear_model.Lasso",
        {"alpha": 5e-4, "max_iter": 200_000, "precompute": True},
    ),
    "pcr": ("hpnet.estimators.baselines.principal_component_regression", {}),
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
MODELS = NETWORKS | BASELINES


def look_up(name: str) -> tuple[str, dict[str, Any]]:
    """Return the class path and default options for a model name, class name or class path."""
    if "." in name:
        return name, {}
    by_class: dict[str, Any] = {
        path.rpartition(".")[2]: (path, {}) for path, _ in NETWORKS.values()
    }
    known = {key.lower(): entry for key, entry in (by_class | MODELS).items()}
    require(name.lower() in known, f"There is no model {name!r}. {suggest(name, MODELS)}")
    return known[name.lower()]


def saved_model(checkpoint: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    """Return the class path and options of a checkpoint's network. A GAN's has neither."""
    name, path = module_name(checkpoint), checkpoint["hpnet"].get("class", "hpnet.")
    if name == "Gan":
        return None, {}
    options = {k: v for k, v in checkpoint["hyper_parameters"].items() if not k.startswith("_")}
    return f"hpnet.training.{name}" if path.startswith("hpnet.") else path, options


def is_stock(path: str) -> bool:
    return any(path == known for known, _ in NETWORKS.values())


def model_for(
    model: Any,
    options: dict[str, Any] | None,
    checkpoint: str | Path | None,
    seed: int = 0,
    trusted: Iterable[str | type] | None = None,
) -> Any:
    """Build the requested model, taking the class and any options not given from the checkpoint."""
    if isinstance(model, Regressor):
        require(not options, "A LightningModule has its options already. Give its class instead.")
        require(
            model.fitted is None or checkpoint,
            f"This {type(model).__name__} has met sales already, and would go on from its present "
            "weights. Give a new one or its class or, to fine-tune, a checkpoint as `weights=`.",
        )
        return model
    path, saved = saved_model(read_checkpoint(checkpoint)) if checkpoint else (None, {})
    if path and model is None:
        if not is_stock(path):
            require_trust(path, trusted_paths(trusted), checkpoint)
        model = path
    if path:
        kind = import_class(look_up(model)[0]) if isinstance(model, str) else model
        saved = accepted_options(kind, saved)
    return build_model(model or DEFAULT_MODEL, saved | (options or {}), seed)


def build_model(model: str | type, options: dict[str, Any] | None = None, seed: int = 0) -> Any:
    """A new, unfitted LightningModule or scikit-learn regressor."""
    require(
        isinstance(model, str | type),
        f"Give a model's name, class path or class, not a {type(model).__name__}.",
    )
    path, usual = look_up(model) if isinstance(model, str) else (class_path(model), {})
    arguments = usual | (options or {})
    try:
        built = (import_class(path) if isinstance(model, str) else model)(**arguments)
    except (TypeError, ValueError) as error:
        raise HpnetError(f"Cannot make model {path}: {error}") from error
    require(
        isinstance(built, Regressor) or (hasattr(built, "fit") and hasattr(built, "predict")),
        f"{path} is neither a subclass of hpnet.training.Regressor nor a scikit-learn regressor.",
    )
    if hasattr(built, "get_params") and "random_state" in built.get_params():
        built.set_params(random_state=arguments.get("random_state", seed))
    return built

"""A scikit-learn regressor as a predictor, stored without pickle."""

import json
import zipfile
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hpnet.errors import listing, require
from hpnet.features.training_sales import Query
from hpnet.valuation.boosted_trees import NODE, BoostedTrees, node_table
from hpnet.valuation.booster_checks import booster_is_sound
from hpnet.valuation.design import Design
from hpnet.valuation.inflation import Allowance, is_within_ratio
from hpnet.valuation.optional import import_xgboost
from hpnet.valuation.predictor import Prediction

# Beyond what skops trusts by itself. These hold data, and call nothing that a file names.
# `tree_checks` checks the indices of the three kinds of tree.
TRUSTED_TYPES = [
    "hpnet.estimators.averager.AveragingRegressor",
    "hpnet.estimators.averager.PrincipalComponentAverager",
    "numpy.dtype",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
]


@dataclass
class StoredEstimator:
    format: str
    """xgboost, trees or skops."""
    content: np.ndarray

    @classmethod
    def of(cls, estimator: Any) -> "StoredEstimator":
        if type(estimator).__module__.startswith("xgboost"):
            stored = cls(
                "xgboost", np.frombuffer(estimator.get_booster().save_raw("ubj"), np.uint8)
            )
        elif (nodes := node_table(estimator)) is not None:
            stored = cls("trees", nodes.view(np.uint8))
        else:
            import skops.io

            content = skops.io.dumps(estimator, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
            content = content if is_within_ratio(content) else skops.io.dumps(estimator)
            stored = cls("skops", np.frombuffer(content, np.uint8))
        vars(stored)["predict"] = estimator.predict
        return stored

    @cached_property
    def allowance(self) -> Allowance:
        """What the content may unpack to. The file that it came from puts its own in this place."""
        return Allowance(len(self.content), "The model file")

    def untrusted_types(self) -> list[str]:
        """The types in this estimator that a model file may not hold."""
        return _untrusted_types(self._inflated()) if self.format == "skops" else []

    def require_trusted(self) -> None:
        _refuse(self.untrusted_types())

    @cached_property
    def predict(self) -> Any:
        if self.format == "xgboost":
            xgboost = import_xgboost()
            self._require_sound(booster_is_sound(self.content.tobytes()))
            booster = xgboost.Booster(model_file=bytearray(self.content))
            learner = json.loads(booster.save_config())["learner"]
            if learner["gradient_booster"]["name"] == "gblinear":  # It cannot predict in place.
                return lambda rows: booster.predict(xgboost.DMatrix(rows))
            return booster.inplace_predict
        if self.format == "trees":
            trees = BoostedTrees(self.content.view(NODE))
            self._require_sound(trees.is_sound())
            return trees.predict
        import skops.io

        from hpnet.valuation.tree_checks import trees_are_sound

        content = self._inflated()
        _refuse(_untrusted_types(content))
        estimator = skops.io.loads(content, trusted=TRUSTED_TYPES)
        self._require_sound(trees_are_sound(estimator))
        return estimator.predict

    def _require_sound(self, sound: bool) -> None:
        require(
            sound,
            f"{self.allowance.source} holds a tree that is not safe to use: its indices are out of "
            "range, or it splits on categories. Train the model again.",
        )

    def _inflated(self) -> bytes:
        return self.allowance.inflated(self.content.tobytes())


def _untrusted_types(content: bytes) -> list[str]:
    import skops.io

    named = skops.io.get_untrusted_types(data=content)
    return [name for name in named if name not in TRUSTED_TYPES]


def _refuse(untrusted: list[str]) -> None:
    require(
        not untrusted, f"The model file holds code that hpnet does not trust: {listing(untrusted)}."
    )


@dataclass
class Target:
    """Standardised log price, or price as the papers' baselines take it."""

    log: bool
    centre: float
    scale: float
    lowest: float
    highest: float

    @classmethod
    def fit(cls, values: np.ndarray, log: bool) -> "Target":
        learnt = values if log else np.exp(values)
        return cls(log, learnt.mean(), learnt.std() or 1.0, values.min() - 1, values.max() + 1)

    def encode(self, values: np.ndarray) -> np.ndarray:
        return ((values if self.log else np.exp(values)) - self.centre) / self.scale

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        learnt = np.ravel(outputs).astype(float) * self.scale + self.centre
        values = learnt if self.log else np.log(learnt.clip(1e-300))
        return values.clip(self.lowest, self.highest)


@dataclass
class EstimatorPredictor:
    design: Design
    target: Target
    estimator: StoredEstimator

    def predict(self, query: Query) -> Prediction:
        matrix, start = self.design.inputs(query)
        return Prediction(start + self.target.decode(self.estimator.predict(matrix)))

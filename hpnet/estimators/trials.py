"""Fitting one candidate with one seed, whether it is a network or a baseline."""

import hashlib
import re
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, ParameterGrid

from hpnet.estimators.catalogue import Candidate
from hpnet.features.dataset import Dataset
from hpnet.features.training_sales import TrainingSales
from hpnet.training.fitting import Training
from hpnet.training.regressor import Regressor
from hpnet.valuation.design import Design
from hpnet.valuation.estimator import EstimatorPredictor, StoredEstimator, Target
from hpnet.valuation.model_file import load_content, save_content
from hpnet.valuation.predictor import Prediction, Predictor

_GRID_FOLDS = 3


@dataclass
class Trial:
    validation: Prediction
    test: Prediction
    seconds: float
    chosen: dict[str, Any]
    """The grid's best arguments."""
    out_of_fold: np.ndarray | None
    """Values of the training rows, each from a fit that did not see it."""
    history: dict[str, list[tuple[float, float]]]
    savable: bool
    predictors: list[Predictor]
    """The scored and the final predictor, if this trial joins the saved model."""


@dataclass
class Recipe:
    candidate: Candidate
    dataset: Dataset
    seed: int
    folds: int
    trainer: dict[str, Any]
    keep: bool
    """Whether this trial joins the saved model."""

    def run(self, folder: Path) -> Trial:
        """Fit, unless `folder` holds the result of this very recipe."""
        facts = [
            asdict(self.candidate),
            self.dataset.fingerprint,
            self.folds,
            self.keep,
            self.trainer.get("precision"),
        ]
        label = re.sub(r"\W", "_", self.candidate.name)
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:10]
        path = folder / f"{label}-{self.seed}-{digest}"
        if (path / "trial.npz").exists():
            return Trial(**load_content(path / "trial.npz"))
        trial = self._trial(path)
        save_content(vars(trial), path / "trial.npz")
        return trial

    def _trial(self, folder: Path) -> Trial:
        started, train = time.perf_counter(), self.dataset.train
        settings = list(ParameterGrid(self.candidate.grid))
        folds = self.folds or (_GRID_FOLDS if len(settings) > 1 else 0)
        chosen, out_of_fold = settings[0], None
        if folds:
            tried = [(setting, self._cross_validate(setting, folds)) for setting in settings]
            truth = train.values(train.sales)
            chosen, out_of_fold = min(tried, key=lambda pair: np.mean((pair[1] - truth) ** 2))
        predictors, history = self._fit(self.dataset, chosen, self.keep, folder)
        seconds = time.perf_counter() - started
        validation, test = (
            replace(predictors[0].predict(train.query(sales)), evidence=None)
            for sales in (self.dataset.validation, self.dataset.test)
        )
        scored = predictors[0]
        savable = not (
            isinstance(scored, EstimatorPredictor) and scored.estimator.untrusted_types()
        )
        kept = predictors if self.keep and savable else []
        return Trial(validation, test, seconds, chosen, out_of_fold, history, savable, kept)

    def _cross_validate(self, setting: dict[str, Any], folds: int) -> np.ndarray:
        sales, index = self.dataset.train.sales, self.dataset.train.index
        values = np.empty(len(sales))
        splitter = GroupKFold(folds, shuffle=True, random_state=self.dataset.options.split_seed)
        for used, held in splitter.split(values, groups=sales.keys[:, 1]):
            fold = self.dataset.refitted(used)
            predictor = self._fit(fold, setting, final=False)[0][0]
            values[held] = predictor.predict(fold.train.query(sales[held])).value
            values[held] += fold.train.index(sales.day[held]) - index(sales.day[held])
        return values

    def _fit(
        self, dataset: Dataset, setting: dict[str, Any], final: bool, folder: Path | None = None
    ) -> tuple[list[Predictor], dict[str, Any]]:
        model = self.candidate.build(self.seed, setting)
        if isinstance(model, Regressor):
            options = self.trainer | {
                "max_epochs": self.candidate.max_epochs,
                "enable_checkpointing": False,
            }
            model.skip_final_part = not final
            training = Training(model, dataset, self.seed, options)
            if folder:
                training.log_to(folder)
            training.run()
            return list(model.predictors()), model.history
        lessons = [dataset.train, dataset.everything] if final else [dataset.train]
        return [self._fit_baseline(dataset, past, setting) for past in lessons], {}

    def _fit_baseline(
        self, dataset: Dataset, past: TrainingSales, setting: dict[str, Any]
    ) -> Predictor:
        design, values = Design.fit(dataset, self.candidate), past.values(past.sales)
        target = Target.fit(values, self.candidate.log_price)
        estimator = self.candidate.build(self.seed, setting)
        estimator.fit(design.matrix(past.query_itself()), target.encode(values))
        return EstimatorPredictor(design, target, StoredEstimator.of(estimator))

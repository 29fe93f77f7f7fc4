"""Fitting one candidate with one seed, and keeping the result for a later run."""

import copy
import re
import time
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from hpnet.estimators.baselines import parameter_count
from hpnet.estimators.digest import digest_of, source_of
from hpnet.estimators.fitting import Fitted, fit_model
from hpnet.estimators.plan import Candidate, Plan
from hpnet.evaluation.metrics import score
from hpnet.features.dataset import Dataset
from hpnet.tables.sketches import copies, merged_groups
from hpnet.training import FCNN, Regressor, tensorboard
from hpnet.valuation.attributes import AttributePredictor
from hpnet.valuation.class_paths import class_path
from hpnet.valuation.estimator import EstimatorPredictor
from hpnet.valuation.fitting import calibrated_valuer
from hpnet.valuation.model_file import load_content, save_content
from hpnet.valuation.predictor import Predictor

GRID_FOLDS = 3
_SHOWN_ONLY = ("default_root_dir", "enable_progress_bar", "enable_model_summary", "logger")


@dataclass
class Trial:
    """The result of fitting one candidate with one seed."""

    validation: np.ndarray
    """The model's own values of the validation rows."""
    estimate: np.ndarray
    """Its valuer's estimates of the test rows."""
    seconds: float
    chosen: dict[str, Any]
    """The grid's best arguments."""
    out_of_fold: np.ndarray | None
    """Values of the training rows, each from a fit that did not see it."""
    in_sample: np.ndarray | None
    """Values of the training rows, from the fit to them all. None unless the plan needs them."""
    parameters: int
    history: dict[str, list[tuple[float, float]]]
    predictors: list[Predictor]
    """The scored and the final predictor, or none if a model file cannot hold them."""


@dataclass
class Recipe:
    """Everything that determines a trial."""

    candidate: Candidate
    dataset: Dataset
    seed: int
    plan: Plan
    stacks: dict[str, tuple[int, Fitted, float]] = field(default_factory=dict)
    """For each model whose seeds train side by side: the first seed, the fit, seconds a seed."""

    def run(self, folder: Path) -> Trial:
        """Fit the candidate, or load its trial if `folder` holds one from the same recipe."""
        kind = type(self._model)
        label = re.sub(r"\W", "_", self.candidate.name)
        path = folder / f"{label}-{self.seed}-{self._digest(kind)}"
        if (path / "trial.npz").exists():
            return Trial(**load_content(path / "trial.npz", [class_path(kind)]))
        trial = self._trial(path)
        save_content(vars(trial), path / "trial.npz")
        return trial

    @property
    def _saved(self) -> bool:
        """Whether this trial joins the saved model."""
        return self.seed == self.plan.seed_everything

    @cached_property
    def _model(self) -> Any:
        return self.candidate.build(self.seed, self.candidate.settings()[0])

    @property
    def _trainer(self) -> dict[str, Any]:
        if not isinstance(self._model, Regressor):
            return {}
        own = {"max_epochs": self.candidate.max_epochs} if self.candidate.max_epochs else {}
        return self.plan.trainer | own

    def _digest(self, kind: type) -> str:
        data = asdict(replace(self.dataset.options, path=None))
        trainer = {name: each for name, each in self._trainer.items() if name not in _SHOWN_ONLY}
        asked = self.plan.folds, self.plan.training_scores, bool(self.plan.paper_rules), self._saved
        sales = self.dataset.fingerprint, data
        return digest_of(asdict(self.candidate), source_of(kind), trainer, *asked, *sales)

    def _trial(self, folder: Path) -> Trial:
        started, dataset, train = time.perf_counter(), self.dataset, self.dataset.train
        settings = self.candidate.settings()
        folds = self.plan.folds or (GRID_FOLDS if len(settings) > 1 else 0)
        chosen, out_of_fold = settings[0], None
        if folds:
            tried = [(setting, self._cross_validate(setting, folds)) for setting in settings]
            truth = train.values(train.sales)
            chosen, out_of_fold = min(tried, key=lambda pair: np.mean((pair[1] - truth) ** 2))
        if not folds and self._can_stack:
            fitted, seconds = self._from_stack(folder)
        else:
            fitted = self._fit(dataset, chosen, self._saved, folder)
            seconds = time.perf_counter() - started
        scored = fitted.scored
        valuer = calibrated_valuer(self.candidate.name, dataset, scored)
        validation = valuer.model_values(train.query(dataset.validation)).value
        estimate = valuer.value(dataset.test)["estimate"].to_numpy()
        self._log(folder, fitted.model, chosen, validation, estimate)
        parameters = self._size(fitted) if self.plan.paper_rules else 0
        wanted = self.plan.needs_training_values
        in_sample = scored.predict(train.query_itself()).value if wanted else None
        unsafe = isinstance(scored, EstimatorPredictor) and scored.estimator.untrusted_types()
        kept = [] if unsafe else [scored, fitted.final]
        return Trial(
            validation,
            estimate,
            seconds,
            chosen,
            out_of_fold,
            in_sample,
            parameters,
            fitted.history,
            kept,
        )

    def _cross_validate(self, setting: dict[str, Any], folds: int) -> np.ndarray:
        train, sales = self.dataset.train, self.dataset.train_with_texts
        values = np.empty(len(sales))
        splitter = GroupKFold(folds, shuffle=True, random_state=self.dataset.options.split_seed)
        for used, rows in splitter.split(values, groups=fold_groups(self.dataset)):
            fold, held = self.dataset.refitted(used), sales[rows]
            value = self._fit(fold, setting, False).scored.predict(fold.train.query(held)).value
            # Each fold has a market index of its own.
            values[rows] = value + fold.train.level_at_sale(held) - train.level_at_sale(held)
        return values

    def _fit(
        self, dataset: Dataset, setting: dict[str, Any], final: bool, folder: Path | None = None
    ) -> Fitted:
        model = self.candidate.build(self.seed, setting)
        # Callbacks and loggers keep state, so each fit has its own.
        options = copy.deepcopy(self._trainer)
        if isinstance(model, Regressor):
            model.run_facts["model"] = self.candidate.name
            if not folder:
                options |= {"logger": False}  # A fold is no run of its own.
            if self._can_stack and "members" in setting:
                options |= {"enable_autolog_hparams": False}
        training = {"options": options, "folder": folder, "checkpointing": False}
        return fit_model(model, dataset, self.candidate, final, self.seed, **training)

    @property
    def _can_stack(self) -> bool:
        """Whether the seeds can train side by side, and each still equal a run of its own."""
        plan, model = self.plan, self._model
        shared = plan.seeds > 1 and plan.only_seed is None and not plan.vary_split
        # A callback or a logger would see the whole stack as one run.
        watched = plan.trainer.keys() & {"callbacks", "logger", "max_time"}
        return shared and type(model) is FCNN and not (model.gan_options or watched)

    def _from_stack(self, folder: Path) -> tuple[Fitted, float]:
        name, members = self.candidate.name, self._model.hparams["members"]
        if name not in self.stacks:
            started, seeds = time.perf_counter(), self.plan.seed_range.stop - self.seed
            setting = self.candidate.settings()[0] | {"members": members + seeds - 1}
            stack = self._fit(self.dataset, setting, self._saved, folder)
            self.stacks[name] = self.seed, stack, (time.perf_counter() - started) / seeds
        first, stack, seconds = self.stacks[name]
        rows = slice(self.seed - first, self.seed - first + members)
        scored, final = (_members(each, rows) for each in (stack.scored, stack.final))
        return replace(stack, scored=scored, final=final), seconds

    def _size(self, fitted: Fitted) -> int:
        if not isinstance(fitted.model, Regressor):
            return parameter_count(fitted.model, self.dataset)
        return sum(each.size for each in fitted.scored.network.weights.values())  # type: ignore[attr-defined]

    def _log(
        self,
        folder: Path,
        model: Any,
        chosen: dict[str, Any],
        validation: np.ndarray,
        estimate: np.ndarray,
    ) -> None:
        """Put the trial into TensorBoard's table of runs."""
        if self.plan.trainer.get("logger") is False:
            return
        dataset, held = self.dataset, self.dataset.validation
        own = {"model": self.candidate.name, "seed": self.seed}
        loggers: list[Any] = [tensorboard.board_in(folder)]
        if not isinstance(model, Regressor):
            usual: dict[str, Any] = getattr(model, "get_params", dict)()
            options = usual | chosen | own | tensorboard.describe_data(dataset)
            tensorboard.log_options(loggers, options)
        elif self.candidate.name in self.stacks:
            own["members"] = self._model.hparams["members"]
            tensorboard.log_options(loggers, model.description | own)
        else:
            loggers = model.loggers
        held_estimate = np.exp(validation + dataset.train.level_at_sale(held))
        scores = score(held_estimate, held.price), score(estimate, dataset.test.price)
        tensorboard.log_scores(loggers, *scores)


def fold_groups(dataset: Dataset) -> np.ndarray:
    """Sales that cannot be told apart share a fold, or one would give the other's price away."""
    return merged_groups(dataset.train.sales.keys[:, 1], copies(dataset.texts))


def _members(predictor: Predictor, rows: slice) -> Predictor:
    assert isinstance(predictor, AttributePredictor)
    network = predictor.network
    weights = {"weights": network.weights["weights"][rows]}
    arguments = network.arguments | {"members": len(weights["weights"])}
    return replace(predictor, network=replace(network, arguments=arguments, weights=weights))

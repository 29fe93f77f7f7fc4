"""Fitting any model by its name, whether it is a network or a baseline."""

from dataclasses import dataclass, field
from typing import Any

from hpnet.estimators.baselines import fit_baseline
from hpnet.estimators.plan import Candidate
from hpnet.features.dataset import Dataset
from hpnet.training.fitting import Training
from hpnet.training.regressor import Regressor
from hpnet.valuation.design import Design
from hpnet.valuation.predictor import Predictor


@dataclass
class Fitted:
    model: Any
    """The LightningModule, or the regressor that learnt from the training rows."""
    scored: Predictor
    """It never saw a held-out row."""
    final: Predictor
    history: dict[str, list[tuple[float, float]]] = field(default_factory=dict)


def fit_model(
    model: Any,
    dataset: Dataset,
    candidate: Candidate,
    final_stage: bool = True,
    seed: int = 0,
    **training: Any,
) -> Fitted:
    """Fit a new model to the training rows and then, if `final_stage`, to every sale.

    A baseline takes its design from `candidate`, and a network takes `Training`'s fields.
    """
    if isinstance(model, Regressor):
        Training(model, dataset, seed, final_stage=final_stage, **training).run()
        return Fitted(model, *model.predictors(), model.history)
    design = Design.fit(dataset, candidate, seed)
    scored, regressor = fit_baseline(model, design, candidate.log_price, dataset.train)
    if not final_stage:
        return Fitted(regressor, scored, scored)
    design = design.refitted(dataset.everything)
    final, _ = fit_baseline(model, design, candidate.log_price, dataset.everything)
    return Fitted(regressor, scored, final)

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
    """A model after its fit to the training rows, and after its fit to every sale."""

    model: Any
    """The LightningModule, or the regressor that learnt from the training rows."""
    scored: Predictor
    """The predictor that is scored, which has seen no held-out row."""
    final: Predictor
    """The predictor that is saved."""
    history: dict[str, list[tuple[float, float]]] = field(default_factory=dict)


def fit_model(
    model: Any,
    dataset: Dataset,
    candidate: Candidate,
    final_stage: bool = True,
    seed: int = 0,
    **training: Any,
) -> Fitted:
    """Fit a new model to the training rows.

    Args:
        model: An unfitted network or scikit-learn regressor.
        dataset: The split sales.
        candidate: Gives a baseline its preprocessing.
        final_stage: Whether to go on and fit the model to every sale.
        seed: The random seed.
        **training: The other fields of `Training`, for a network.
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

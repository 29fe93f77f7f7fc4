"""Several models on the same sales: their trials, their average and their ranking."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hpnet.errors import require
from hpnet.estimators.trials import Trial
from hpnet.evaluation.bootstrap import paired_bootstrap
from hpnet.evaluation.metrics import score
from hpnet.evaluation.weights import Rule, averaging_weights
from hpnet.features.dataset import Dataset
from hpnet.valuation.calibration import Calibration
from hpnet.valuation.fitting import calibrated_valuer, final_valuer
from hpnet.valuation.novelty import Familiarity
from hpnet.valuation.predictor import Average, Prediction, blend
from hpnet.valuation.valuer import Valuer

AVERAGE = "average"
_DEFAULT_MODEL = "comparables"
_ENOUGH_SALES = 1500
_BAGS = 30
_LEAST_WEIGHT = 0.1
"""A model with under this part of an equal share is not worth its place in the file."""


@dataclass
class Round:
    """Every model's trial with one seed, on one split."""

    dataset: Dataset
    seed: int
    rule: Rule
    trials: dict[str, Trial] = field(default_factory=dict)
    averaged: list[str] = field(default_factory=list)
    """The models that may join the average."""

    @cached_property
    def weights(self) -> dict[str, float]:
        """From the validation rows and, where every model has folds, the training rows."""
        require(self.averaged, "No model is left to average. See the failures above.")
        train, trials = self.dataset.train, [self.trials[name] for name in self.averaged]
        residuals = np.column_stack([trial.validation.value for trial in trials])
        residuals -= train.values(self.dataset.validation)[:, None]
        folded = [trial.out_of_fold for trial in trials if trial.out_of_fold is not None]
        if len(folded) == len(trials):
            residuals = np.vstack(
                [residuals, np.column_stack(folded) - train.values(train.sales)[:, None]]
            )
        # Alike models swap their weights on a few sales' say, so the weights are bagged.
        samples = np.random.default_rng(0).choice(
            _tamed(residuals), (_BAGS, min(len(residuals), 20_000))
        )
        weights = np.mean([averaging_weights(sample, self.rule) for sample in samples], axis=0)
        if self.rule == "jackknife" and _DEFAULT_MODEL in self.averaged:
            # A few hundred sales cannot tell good models apart, so lean on the usual best.
            trust = min(1, len(residuals) / _ENOUGH_SALES)
            weights = trust * weights + (1 - trust) * (np.array(self.averaged) == _DEFAULT_MODEL)
        weights[weights < _LEAST_WEIGHT / len(weights)] = 0
        weights /= weights.sum()
        return {name: float(w) for name, w in zip(self.averaged, weights, strict=True) if w > 0}

    @cached_property
    def estimates(self) -> dict[str, np.ndarray]:
        """Each model's estimates of the test rows, as its valuer would give them."""
        pairs = {name: (trial.validation, trial.test) for name, trial in self.trials.items()}
        parts = zip(*(pairs[name] for name in self.weights), strict=True)
        validation, test = (blend(list(part), list(self.weights.values())) for part in parts)
        train, held = self.dataset.train, self.dataset.validation
        familiarity = Familiarity.fit(
            self.dataset.schema, train.sales, self.dataset.encoding, self.dataset.hedonic
        )
        novelty = familiarity.assess(held, self.dataset.schema, train)
        terms = novelty, train.index(held.day), held.price, self.dataset.options.tier_correction

        def estimate(validation: Prediction, test: Prediction) -> np.ndarray:
            value = Calibration.fit(validation, *terms).corrected(test.value)
            return np.exp(value + train.index(self.dataset.test.day))

        return {
            name: estimate(*pair) for name, pair in (pairs | {AVERAGE: (validation, test)}).items()
        }

    def results(self) -> list[dict[str, Any]]:
        train, rows = self.dataset.train, []
        for name, estimate in self.estimates.items():
            trial = self.trials.get(name)
            cv_rmse = np.nan
            if trial and trial.out_of_fold is not None:
                cv_rmse = score(
                    np.exp(trial.out_of_fold + train.index(train.sales.day)), train.sales.price
                )["rmse"]
            seconds = (
                trial.seconds if trial else sum(self.trials[each].seconds for each in self.weights)
            )
            scores = score(estimate, self.dataset.test.price)
            rows.append(
                {"model": name, "seed": self.seed, **scores, "seconds": seconds, "cv_rmse": cv_rmse}
            )
        return rows

    def valuers(self) -> tuple[Valuer, Valuer]:
        """The average as it is scored, and as it is saved."""
        members = zip(*(self.trials[name].predictors for name in self.weights), strict=True)
        scored, final = (Average(list(each), list(self.weights.values())) for each in members)
        valuer = calibrated_valuer(AVERAGE, self.dataset, scored)
        return valuer, final_valuer(valuer, self.dataset, final)


def leaderboard(rounds: list[Round], runs: pd.DataFrame) -> pd.DataFrame:
    """Mean scores over the seeds, and whether each model's gap to the best is more than luck."""
    by_model = runs.drop(columns="seed").groupby("model", sort=False)
    board = by_model.mean().sort_values("rmsle", kind="stable")
    board["weight"] = [
        rounds[0].weights.get(name, 0.0) if name != AVERAGE else np.nan for name in board.index
    ]
    board["seeds"] = by_model.size()
    for statistic in ("std", "min", "max"):
        board[f"rmsle_{statistic}"] = by_model["rmsle"].agg(statistic)
    errors = {name: _test_errors(rounds, name) for name in board.index}
    best = errors[board.index[0]]
    board[["gap_low", "gap_high"]] = [
        paired_bootstrap(own, best) if len(own) == len(best) > 0 else (np.nan, np.nan)
        for own in errors.values()
    ]
    board["real_gap"] = board["gap_low"] > 0
    chosen = {name: trial.chosen for name, trial in rounds[0].trials.items()}
    board["chosen"] = [
        ", ".join(f"{k}={v}" for k, v in chosen.get(name, {}).items()) for name in board.index
    ]
    return board.reset_index()


def format_leaderboard(board: pd.DataFrame) -> str:
    shown = {"model": "Model", "rmsle": "RMSLE", "mdape": "MdAPE %", "r2": "R2", "mae": "MAE"}
    if board["seeds"].max() > 1:
        shown |= {"rmsle_std": "RMSLE sd", "rmsle_min": "min", "rmsle_max": "max"}
    if board["cv_rmse"].notna().any():
        shown["cv_rmse"] = "K-fold RMSE"
    table = board[list(shown)].rename(columns=shown)
    table["Seconds"], table["Weight"] = board["seconds"].round(1), board["weight"].round(3)
    same = (board["gap_low"] == 0) & (board["gap_high"] == 0)
    table["Gap to best"] = np.select([same, board["real_gap"]], ["", "real"], "may be luck")
    return table.to_string(
        index=False, na_rep="", float_format=lambda v: f"{v:,.0f}" if v >= 1000 else f"{v:.4g}"
    )


def _test_errors(rounds: list[Round], name: str) -> np.ndarray:
    """Each test sale's root mean square log error, over the seeds that share the first split."""
    first = rounds[0].dataset
    shared = [
        each.estimates[name] for each in rounds if each.dataset is first and name in each.estimates
    ]
    return (
        np.sqrt(np.mean(np.log(shared / first.test.price) ** 2, axis=0)) if shared else np.zeros(0)
    )


def _tamed(residuals: np.ndarray) -> np.ndarray:
    """Shrink the few sales that every model misses widely, or they alone would set the weights."""
    misses = np.median(abs(residuals), axis=1)
    limit = 6 * np.median(misses) + 1e-12
    return residuals * (limit / np.maximum(misses, limit))[:, None]

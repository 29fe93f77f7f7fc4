"""One seed's trials and their average, and the ranking over all seeds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hpnet.errors import require
from hpnet.estimators.plan import AVERAGE, USUAL_BEST, Plan
from hpnet.estimators.trials import Trial
from hpnet.evaluation.bootstrap import paired_bootstrap
from hpnet.evaluation.metrics import score
from hpnet.evaluation.weights import averaging_weights
from hpnet.features.dataset import Dataset
from hpnet.valuation.fitting import calibrated_valuer
from hpnet.valuation.predictor import Average
from hpnet.valuation.valuer import Valuer

_ENOUGH_SALES = 1500
_BAGS = 30
_RIDGE_SALES = 100
_LEAST_WEIGHT = 0.1
"""A model whose weight is below this fraction of an equal share is left out of the average."""


@dataclass
class Round:
    """Every model's trial with one seed, on one split."""

    dataset: Dataset
    seed: int
    plan: Plan
    trials: dict[str, Trial] = field(default_factory=dict)
    averaged: list[str] = field(default_factory=list)
    """The models that may join the average."""
    average_estimate: np.ndarray | None = None
    """The average's estimates of the test rows, if they are known already."""

    @cached_property
    def weights(self) -> dict[str, float]:
        """The average's weights, fitted to the validation rows and any out-of-fold values."""
        require(self.averaged, "No model is left to average. See the failures above.")
        train, trials = self.dataset.train, [self.trials[name] for name in self.averaged]
        residuals = np.column_stack([trial.validation for trial in trials])
        residuals -= train.values(self.dataset.validation)[:, None]
        folded = [trial.out_of_fold for trial in trials if trial.out_of_fold is not None]
        if len(folded) == len(trials):
            residuals = np.vstack(
                [residuals, np.column_stack(folded) - train.values(train.sales)[:, None]]
            )
        # A few sales can swap the weights of similar models, so the weights are bagged.
        samples: Any = np.random.default_rng(0).choice(
            _winsorised(residuals), (_BAGS, min(len(residuals), 20_000))
        )
        jackknife, usual = self.plan.rule == "jackknife", np.isin(self.averaged, USUAL_BEST)
        samples = [_with_ridge(sample) for sample in samples] if jackknife else samples
        weights = np.mean([averaging_weights(sample, self.plan.rule) for sample in samples], axis=0)
        if jackknife and usual.any():
            # A few hundred sales cannot tell good models apart, so lean on the usual best.
            trust = min(1, len(residuals) / _ENOUGH_SALES)
            weights = trust * weights + (1 - trust) * usual / usual.sum()
        return self._named(weights)

    @cached_property
    def averages(self) -> dict[str, dict[str, float]]:
        """The weights of hpnet's average, and of each that follows the model average paper."""
        found, train = {AVERAGE: self.weights}, self.dataset.train
        trials = [self.trials[name] for name in self.averaged]
        for rule in self.plan.paper_rules:
            fitted = np.array([trial.in_sample for trial in trials]).T
            residuals = fitted - train.values(train.sales)[:, None]
            sizes = [trial.parameters for trial in trials]
            weights = averaging_weights(residuals, "aic" if rule == "s_aic" else "bic", sizes)
            found[f"{AVERAGE}_{rule}"] = self._named(weights)
        return found

    @cached_property
    def estimates(self) -> dict[str, np.ndarray]:
        """Each model's and each average's estimates of the test rows, as its valuer gives them."""
        found = {name: trial.estimate for name, trial in self.trials.items()}
        for name, weights in self.averages.items():
            if name == AVERAGE and self.average_estimate is not None:
                found[name] = self.average_estimate
            elif len(weights) == 1:
                found[name] = found[next(iter(weights))]
            else:
                found[name] = self.valuer(weights).value(self.dataset.test)["estimate"].to_numpy()
        return found

    def release_models(self) -> None:
        """Value the averages now, and free the models, of which only the first seed's are saved."""
        self.estimates  # noqa: B018
        for trial in self.trials.values():
            trial.predictors = []

    def results(self) -> list[dict[str, Any]]:
        train, rows = self.dataset.train, []
        for name, estimate in self.estimates.items():
            trial, members = self.trials.get(name), self.averages.get(name, {name: 1.0})
            row = {"model": name, "seed": self.seed, **score(estimate, self.dataset.test.price)}
            row |= {
                "seconds": sum(self.trials[each].seconds for each in members),
                "cv_rmse": np.nan,
            }
            if trial and trial.out_of_fold is not None:
                folded = np.exp(trial.out_of_fold + train.level_at_sale(train.sales))
                row["cv_rmse"] = score(folded, train.sales.price)["rmse"]
            if trial and self.plan.training_scores:
                fitted = np.exp(trial.in_sample + train.level_at_sale(train.sales))
                row["training_r"] = np.corrcoef(fitted, train.sales.price)[0, 1]
            if trial and self.plan.paper_rules:
                row["parameters"] = trial.parameters
                for rule in self.plan.paper_rules:
                    row[f"weight_{rule}"] = self.averages[f"{AVERAGE}_{rule}"].get(name, 0.0)
            rows.append(row)
        return rows

    def valuer(self, weights: dict[str, float]) -> Valuer:
        """The valuer by which an average is scored. It has seen no held-out sale."""
        members = [self.trials[name].predictors[0] for name in weights]
        return calibrated_valuer(AVERAGE, self.dataset, Average(members, list(weights.values())))

    def final(self) -> Average:
        """The average that is saved, whose models have learnt from every sale."""
        members = [self.trials[name].predictors[1] for name in self.weights]
        return Average(members, list(self.weights.values()))

    def _named(self, weights: np.ndarray) -> dict[str, float]:
        kept = np.where(weights < _LEAST_WEIGHT / len(weights), 0, weights)
        shares = zip(self.averaged, kept / kept.sum(), strict=True)
        return {name: float(weight) for name, weight in shares if weight > 0}


def leaderboard(rounds: list[Round], runs: pd.DataFrame) -> pd.DataFrame:
    """Mean scores over the seeds, and whether each model's gap to the best is more than luck."""
    by_model = runs.drop(columns="seed").groupby("model", sort=False)
    board = by_model.mean().sort_values("rmsle", kind="stable")
    board["weight"] = [
        rounds[0].weights.get(name, 0.0) if name not in rounds[0].averages else np.nan
        for name in board.index
    ]
    board["seeds"] = by_model.size()
    for statistic in ("std", "min", "max"):
        board[f"rmsle_{statistic}"] = by_model["rmsle"].agg(statistic)
    board[["gap_low", "gap_high"]] = [_gap(rounds, name, board.index[0]) for name in board.index]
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
    extras = {"training_r": "Training r", "parameters": "Parameters"}
    shown |= {name: label for name, label in extras.items() if name in board}
    table = board[list(shown)].rename(columns=shown)
    table["Seconds"], table["Weight"] = board["seconds"].round(1), board["weight"].round(3)
    same = (board["gap_low"] == 0) & (board["gap_high"] == 0)
    table["Gap to best"] = np.select([same, board["real_gap"]], ["", "real"], "may be luck")
    return table.to_string(
        index=False, na_rep="", float_format=lambda v: f"{v:,.0f}" if v >= 1000 else f"{v:.4g}"
    )


def _gap(rounds: list[Round], name: str, best: str) -> tuple[float, float]:
    """The interval of the gap in mean RMSLE, over every seed and split that both models have."""
    shared = [each for each in rounds if {name, best} <= each.estimates.keys()]
    if not shared:
        return np.nan, np.nan
    own, others = (
        np.concatenate([np.log(each.estimates[model] / each.dataset.test.price) for each in shared])
        for model in (name, best)
    )
    sales = np.concatenate([each.dataset.test.row for each in shared])
    runs = np.repeat(range(len(shared)), [len(each.dataset.test) for each in shared])
    return paired_bootstrap(own, others, sales=sales, runs=runs)


def _with_ridge(residuals: np.ndarray) -> np.ndarray:
    """Add rows that penalise the squared weights, so that similar models share their weight."""
    sales = min(_RIDGE_SALES, len(residuals) / 10)
    penalty = np.sqrt(sales * np.square(residuals).mean(axis=0).min())
    return np.vstack([residuals, penalty * np.eye(residuals.shape[1])])


def _winsorised(residuals: np.ndarray) -> np.ndarray:
    """Shrink the few sales that every model misses widely, or they alone would set the weights."""
    misses = np.median(abs(residuals), axis=1)
    limit = 6 * np.median(misses) + 1e-12
    return residuals * (limit / np.maximum(misses, limit))[:, None]

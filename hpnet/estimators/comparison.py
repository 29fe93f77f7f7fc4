"""Several models on the same sales: running their trials, and ranking them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.options import DataOptions
from hpnet.errors import require
from hpnet.estimators.effects import attribute_effects
from hpnet.estimators.plan import Plan
from hpnet.estimators.rounds import Round, leaderboard
from hpnet.estimators.trials import GRID_FOLDS, Recipe, fold_groups
from hpnet.features.dataset import Dataset, load_dataset
from hpnet.valuation.outcome import Outcome
from hpnet.valuation.valuer import Valuer


@dataclass
class Comparison:
    """A comparison and, once it has run, its results."""

    plan: Plan
    data: DataOptions
    table: pd.DataFrame | None = None
    """The sales, if they are not read from the files in `data`."""
    folder: Path = field(init=False)
    """The run folder."""
    rounds: list[Round] = field(default_factory=list, init=False)
    failures: dict[str, str] = field(default_factory=dict, init=False)
    """The error message of each model that failed, by its name."""

    def __post_init__(self) -> None:
        self.candidates = self.plan.candidates()
        if self.plan.vary_split:
            require(
                self.data.split != "time",
                "--vary_split draws random splits, but the newest sales are always the same. "
                "Leave out it or --data.split time.",
            )
            split = "random" if self.data.split == "auto" else self.data.split
            self.data = replace(self.data, split=split)

    @cached_property
    def dataset(self) -> Dataset:
        """The sales as they are split for the first seed."""
        dataset = load_dataset(self.data, self.table)
        searched = any(len(each.settings()) > 1 for each in self.candidates)
        folds, groups = self.plan.folds or GRID_FOLDS * searched, set(fold_groups(dataset))
        require(
            folds <= len(groups),
            f"--folds must be at most the {len(groups):,} distinct training sales, not {folds:,}.",
        )
        return dataset

    def run(self, folder: Path, tell: Callable[[str], None]) -> None:
        """Fit each model that `folder` does not hold yet, and `tell` a line as each one ends."""
        plan, stacks, self.folder = self.plan, dict[str, Any](), folder
        for seed in plan.seed_range if plan.only_seed is None else [plan.only_seed]:
            dataset = self.dataset
            if shift := (seed - plan.seed_everything) * plan.vary_split:
                moved = replace(self.data, split_seed=self.data.split_seed + shift)
                dataset = load_dataset(moved, self.table)
            current = Round(dataset, seed, plan)
            for candidate in self.candidates:
                tell(self._add_trial(current, Recipe(candidate, dataset, seed, plan, stacks)))
            if self.rounds and current.averaged:
                current.release_models()
            if current.averaged or not self.rounds:
                self.rounds.append(current)

    @cached_property
    def outcome(self) -> Outcome:
        """The test scores and the saved model of the first seed's average."""
        first = self.rounds[0]
        findings = {"weights": first.weights, "failures": self.failures}
        outcome = Outcome(first.dataset, first.valuer(first.weights), first.final(), findings)
        first.average_estimate = outcome.card.estimate
        return outcome

    @property
    def valuer(self) -> Valuer:
        """The first seed's average, which draws on every sale."""
        return self.outcome.final

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The scores of each model and seed."""
        self.outcome  # noqa: B018  The first average is then valued only once.
        return pd.DataFrame([row for each in self.rounds for row in each.results()])

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """Each model's mean scores, from the best."""
        return leaderboard(self.rounds, self.runs)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each attribute's effect on the price, in a multiple linear regression."""
        return attribute_effects(self.dataset)

    def _add_trial(self, current: Round, recipe: Recipe) -> str:
        name, seed = recipe.candidate.name, recipe.seed
        try:
            trial = recipe.run(self.folder / "models")
            require(np.isfinite(trial.estimate).all(), "Its estimates are not finite.")
        except Exception as error:  # Whatever stops one model must not cost the others' results.
            self.failures[name] = f"Seed {seed}: {str(error) or type(error).__name__}"
            return f"{name} failed. {self.failures[name]}"
        current.trials[name] = trial
        if trial.predictors:
            current.averaged.append(name)
        note = "" if trial.predictors else " It is ranked, but a model file cannot hold it safely."
        return f"{name}, seed {seed}: {trial.seconds:.1f} s.{note}"

"""Train several models, rank them and average them."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hpnet.cli.parser import Parser, plain_errors, quick_imports

with quick_imports():
    import numpy as np
    import pandas as pd

    from hpnet.data.options import DataOptions
    from hpnet.errors import require
    from hpnet.estimators.catalogue import Candidate, default_candidates
    from hpnet.estimators.comparison import AVERAGE, Round, format_leaderboard, leaderboard
    from hpnet.estimators.effects import attribute_effects
    from hpnet.estimators.trials import Recipe
    from hpnet.evaluation.weights import Rule
    from hpnet.features.dataset import Dataset, load_dataset
    from hpnet.report.outcome import Outcome
    from hpnet.report.summary import describe_roles, describe_rows
    from hpnet.tables.files import check_output, write_text
    from hpnet.tables.writing import write_table
    from hpnet.training.runs import claim_folder


@dataclass(kw_only=True)
class Plan:
    """What to compare."""

    models: list[str | Candidate] | None = None
    """Names, such as '[comparables, xgboost]', or a config's entries. A quick set unless given."""
    seeds: int = 1
    """How many times to train each model."""
    vary_split: bool = False
    """Draw another random split for each seed."""
    seed_everything: int = 0
    """The first seed."""
    folds: int = 0
    """Also score each model by K-fold RMSE on the training rows. Grids use 3 unless given."""
    rule: Rule = "jackknife"
    """How the average weighs the models."""
    output: str | None = None
    """Also write the averaged model to this path."""
    folder: str | None = None
    """The run's folder. Models already finished in it are not fitted again."""
    only_seed: int | None = None
    """Fit just this seed's models into --folder, as one task of a job array."""
    trainer: dict[str, Any] = field(default_factory=dict)
    """Lightning Trainer options for the networks, such as --trainer.precision bf16-mixed."""

    def __post_init__(self) -> None:
        require(self.seeds >= 1, f"--seeds must be at least 1, not {self.seeds}.")
        require(self.seed_everything >= 0, "--seed_everything must be 0 or more.")
        require(
            self.folds == 0 or self.folds >= 2, f"--folds must be 0 or at least 2: {self.folds}"
        )
        require(
            self.only_seed is None or (self.folder and self.only_seed in self.seed_range),
            f"--only_seed needs --folder, and must be one of the seeds {list(self.seed_range)}.",
        )
        require(
            str(self.trainer.get("devices", 1)) == str(self.trainer.get("num_nodes", 1)) == "1",
            "A comparison trains on one device. Spread its seeds with --only_seed.",
        )

    @property
    def seed_range(self) -> range:
        return range(self.seed_everything, self.seed_everything + self.seeds)

    def candidates(self) -> list[Candidate]:
        named = [
            Candidate(name=each) if isinstance(each, str) else each
            for each in self.models or default_candidates()
        ]
        names = [AVERAGE, *(candidate.name for candidate in named)]
        require(len(set(names)) == len(names), f"Give each model a name of its own: {names[1:]}")
        for candidate in named:
            candidate.build(0)  # A misspelt name or option fails now, not after the other models.
        return named


def compare(data: DataOptions, plan: Plan, config: str) -> None:
    candidates = plan.candidates()
    if plan.output:
        check_output(plan.output, data.path or "", ending=".hpnet")
    if plan.vary_split and data.split == "auto":
        data = replace(data, split="random")
    dataset = load_dataset(data)
    folder = (
        Path(plan.folder)
        if plan.folder
        else claim_folder(plan.trainer.get("default_root_dir") or ".")
    )
    if plan.only_seed is None:
        write_text(folder / "config.yaml", config)
    print(*describe_roles(dataset.schema), "", *describe_rows(dataset), sep="\n")
    print(f"If this is interrupted, add --folder {folder} to continue.\n", flush=True)
    rounds: list[Round] = []
    failures: dict[str, str] = {}
    for seed in plan.seed_range if plan.only_seed is None else [plan.only_seed]:
        shift = (seed - plan.seed_everything) * plan.vary_split
        split = (
            load_dataset(replace(data, split_seed=data.split_seed + shift)) if shift else dataset
        )
        rounds.append(_play(candidates, split, seed, plan, folder, failures))
    if plan.only_seed is None:
        _conclude(rounds, failures, folder, plan.output)


def _play(
    candidates: list[Candidate],
    dataset: Dataset,
    seed: int,
    plan: Plan,
    folder: Path,
    failures: dict[str, str],
) -> Round:
    played, keep = Round(dataset, seed, plan.rule), seed == plan.seed_everything
    for candidate in candidates:
        name = candidate.name
        try:
            trial = Recipe(candidate, dataset, seed, plan.folds, plan.trainer, keep).run(
                folder / "models"
            )
            require(
                np.isfinite(trial.validation.value).all() and np.isfinite(trial.test.value).all(),
                "Its estimates are not finite.",
            )
        except Exception as error:  # Whatever stops one model must not cost the others' results.
            failures[name] = f"Seed {seed}: {str(error) or type(error).__name__}"
            print(f"{name} failed. {failures[name]}", flush=True)
            continue
        played.trials[name] = trial
        if trial.savable:
            played.averaged.append(name)
        note = "" if trial.savable else " It is ranked, but a model file cannot hold it safely."
        print(f"{name}, seed {seed}: {trial.seconds:.1f} s.{note}", flush=True)
    return played


def _conclude(
    rounds: list[Round], failures: dict[str, str], folder: Path, output: str | None
) -> None:
    first, rounds = rounds[0], [rounds[0], *(each for each in rounds[1:] if each.averaged)]
    runs = pd.DataFrame([row for each in rounds for row in each.results()])
    board = leaderboard(rounds, runs)
    write_table(folder / "leaderboard.csv", board)
    write_table(folder / "runs.csv", runs)
    outcome = Outcome(first.dataset, *first.valuers())
    study = outcome.study
    study.leaderboard, study.runs, study.failures = board, runs, failures
    study.history = {name: trial.history for name, trial in first.trials.items() if trial.history}
    study.effects = attribute_effects(first.dataset)
    write_table(folder / "effects.csv", study.effects)
    outcome.write(folder, output, {"weights": first.weights, "failures": failures})
    print(f"\n{format_leaderboard(board)}\n{outcome.summary(folder, output)}")


def main(arguments: list[str] | None = None) -> None:
    parser = Parser(
        prog="hpnet compare",
        usage="hpnet compare --data.path FILE --data.target COLUMN [options]",
        description=__doc__,
    )
    parser.add_argument("--config", action="config", help="A YAML file of these options.")
    parser.add_class_arguments(DataOptions, "data")
    parser.add_class_arguments(Plan)
    parser.accept_usual_spellings()
    with plain_errors():
        config = parser.parse_args(arguments)
        given = parser.instantiate(config)
        plan = Plan(**{name: given[name] for name in Plan.__dataclass_fields__})
        compare(given["data"], plan, parser.dump(config, skip_unset=False))

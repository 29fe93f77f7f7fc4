"""Runs a fit or a comparison and writes its folder. The API and the commands share this."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpnet.data.options import DataOptions
from hpnet.features.dataset import Dataset
from hpnet.report.outcome import write_outcome
from hpnet.report.summary import describe_roles, describe_rows
from hpnet.tables.files import check_output, write_text
from hpnet.tables.writing import write_table
from hpnet.valuation.fitting import calibrated_valuer
from hpnet.valuation.outcome import Outcome

if TYPE_CHECKING:
    from hpnet.estimators.comparison import Comparison
    from hpnet.training.fitting import Training

Tell = Callable[[str], None]


def run_training(
    training: Training,
    config: str | None,
    output: str | Path | None = None,
    ckpt_path: str | Path | None = None,
    weights: str | Path | None = None,
    tell: Tell = lambda line: None,
) -> Outcome | None:
    """Train, score and save a network.

    Args:
        training: The model, the sales and the Trainer's options.
        config: The text of the run's config.yaml. With '' the run folder has no config, and with
            None there is no run folder.
        output: A further path to write the model file to.
        ckpt_path: A checkpoint whose run is to be resumed.
        weights: A checkpoint whose weights and encodings start a new run.
        tell: Receives the messages that precede the training.

    Returns:
        The outcome on rank 0, and None on every other rank.
    """
    from hpnet.training import runs, tensorboard

    model, is_rank_zero = training.model, training.trainer.is_global_zero
    if config is not None:
        root = training.options.get("default_root_dir") or "."
        training.folder, restart = runs.open_folder(root, config, is_rank_zero)
        if (ckpt_path := restart or ckpt_path) and is_rank_zero:
            tell(f"{'Requeued' if restart else 'Resumed'}: continuing from {ckpt_path}")
    if ckpt_path or weights:
        training.start_from(str(ckpt_path or weights), resuming=bool(ckpt_path))
    if is_rank_zero:
        model.attach(training.dataset, training.seed)
        tell(describe_sales(model.dataset))
    started = time.perf_counter()
    training.run(ckpt_path)
    if not is_rank_zero:
        return None
    speed = {"seconds": time.perf_counter() - started, "rows_per_second": model.rows_per_second()}
    scored, final = model.predictors()
    valuer = calibrated_valuer(type(model).__name__, model.dataset, scored)
    outcome = Outcome(model.dataset, valuer, final, speed | model.findings)
    if training.options.get("fast_dev_run"):
        output = None  # A smoke test must not replace a real model.
    save_outcome(outcome, training.folder, output, history={valuer.name: model.history})
    card = outcome.card
    tensorboard.log_figure(model.loggers, card.estimate, card.sales.price)
    tensorboard.log_scores(
        model.loggers, outcome.final.scores["validation"], card.scores[valuer.name]
    )
    return outcome


def run_baseline(
    regressor: Any, name: str, dataset: Dataset, folder: Path | None, output: str | Path | None
) -> Outcome:
    """Fit, score and save a scikit-learn regressor, with the default preprocessing."""
    from hpnet.estimators.fitting import fit_model
    from hpnet.estimators.plan import Candidate

    started, fitted = time.perf_counter(), fit_model(regressor, dataset, Candidate(name=name))
    findings = {"seconds": time.perf_counter() - started}
    if folder or output:
        fitted.scored.estimator.require_trusted()  # type: ignore[attr-defined]
    outcome = Outcome(
        dataset, calibrated_valuer(name, dataset, fitted.scored), fitted.final, findings
    )
    save_outcome(outcome, folder, output)
    return outcome


def run_comparison(
    comparison: Comparison, config: str = "", tell: Tell = lambda line: None
) -> None:
    """Run a comparison and write its folder.

    Args:
        comparison: What to compare, on which sales.
        config: The text of the run's config.yaml, if it has one.
        tell: Receives each line of progress.
    """
    from hpnet.training.runs import claim_folder

    plan = comparison.plan
    check_model_output(plan.output, comparison.data, None)
    described = describe_sales(comparison.dataset)
    root = plan.trainer.get("default_root_dir") or "."
    folder = Path(plan.folder) if plan.folder else claim_folder(root)
    if config and plan.only_seed is None:
        write_text(folder / "config.yaml", config)
    tell(f"{described}If this is interrupted, add --folder {folder} to continue.\n")
    comparison.run(folder, tell)
    if plan.only_seed is not None:
        return
    tables = {name: getattr(comparison, name) for name in ("leaderboard", "runs", "effects")}
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table)
    history = {
        name: each.history for name, each in comparison.rounds[0].trials.items() if each.history
    }
    save_outcome(
        comparison.outcome,
        folder,
        plan.output,
        **tables,
        history=history,
        failures=comparison.failures,
    )


def check_model_output(
    output: str | Path | None, data: DataOptions, checkpoint: str | Path | None
) -> None:
    """Refuse a model path that cannot be written, or that would overwrite an input."""
    if output:
        check_output(output, *data.files(), *filter(None, [checkpoint]), ending=".hpnet")


def describe_sales(dataset: Dataset) -> str:
    """Describe the columns' roles, the split and the screening, for the terminal."""
    return "\n".join([*describe_roles(dataset.schema), "", *describe_rows(dataset), ""])


def save_outcome(
    outcome: Outcome, folder: Path | None, output: str | Path | None, **shown: Any
) -> None:
    """Write the run folder and the model file, where given. `shown` adds sections to the report."""
    if folder:
        write_outcome(outcome, folder, **shown)
    if output:
        outcome.final.save(output)

"""The Python API: one function for each command.

The functions print nothing, and only those that train import Lightning.
"""

from __future__ import annotations

import datetime
import os
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import pandas as pd

from hpnet.data.inputs import input_files
from hpnet.data.options import DataOptions, InputOptions
from hpnet.errors import require, suggest
from hpnet.evaluation.ratio_study import PropertyType
from hpnet.features.dataset import Dataset, load_dataset
from hpnet.report.reviews import check_evaluation_output, write_backtest, write_evaluation
from hpnet.report.summary import describe_rows, roles_table
from hpnet.running import (
    check_model_output,
    run_baseline,
    run_comparison,
    run_training,
    save_outcome,
)
from hpnet.tables.files import check_output
from hpnet.tables.writing import check_table_path, write_table
from hpnet.valuation import revaluation
from hpnet.valuation.fitting import calibrated_valuer, final_valuer
from hpnet.valuation.loading import load_valuer
from hpnet.valuation.outcome import Outcome
from hpnet.valuation.scoring import Scorecard, score_new_sales
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer

if TYPE_CHECKING:
    from hpnet.estimators.backtest import Backtest
    from hpnet.estimators.comparison import Comparison

__all__ = ["Inspection", "backtest", "compare", "evaluate", "export", "inspect", "revalue", "train"]

Sales: TypeAlias = pd.DataFrame | str | Path | Sequence[str | Path]
Tell = Callable[[str], None]
Options = TypeVar("Options", bound=InputOptions)
_QUIET = {"enable_progress_bar": False}


def train(
    sales: Sales,
    target: str = "price",
    *,
    model: Any = None,
    options: dict[str, Any] | None = None,
    trainer: dict[str, Any] | None = None,
    seed: int = 0,
    output: str | Path | None = None,
    logs: bool = True,
    ckpt_path: str | Path | None = None,
    weights: str | Path | None = None,
    optimizer: Callable[..., Any] | None = None,
    lr_scheduler: Callable[..., Any] | None = None,
    **data: Any,
) -> Valuer:
    """Train a model, score it on held-out sales and return it, as `hpnet fit` does.

    Args:
        sales: A data frame, or one or more files, patterns or folders.
        target: The name of the price column.
        model: A model's name, class path or class, or an untrained LightningModule, which is
            trained in place. The default is the checkpoint's model, or else `comparables`.
        options: The arguments of the model's class, such as `{"width": 64}`.
        trainer: Arguments for Lightning's Trainer, such as `{"max_epochs": 5}`, callbacks and
            loggers included.
        seed: The seed of the initial weights and of the order of the rows.
        output: A path to write the model file to.
        logs: Whether to write a run folder under `lightning_logs/`, with the report, the
            checkpoints and the model file.
        ckpt_path: A checkpoint whose run is to be resumed.
        weights: A checkpoint whose weights and encodings start a new run, for fine-tuning.
        optimizer: A function from the parameters to an optimiser, which replaces the model's own,
            such as `partial(torch.optim.SGD, lr=0.1)`.
        lr_scheduler: A function from the optimiser to a scheduler, which replaces the model's own.
        **data: Fields of `DataOptions`, such as `exclude=["agent"]`.

    Returns:
        The `Valuer`, whose `scores` are the content of `metrics.json`.
    """
    from hpnet.training import Regressor, runs
    from hpnet.training.fitting import Training
    from hpnet.training.registry import model_for

    built = model_for(model, options, ckpt_path or weights, seed)
    data_options, table = _data_options(sales, target, data)
    check_model_output(output, data_options, ckpt_path or weights)
    dataset = load_dataset(data_options, table)
    if not isinstance(built, Regressor):
        given = trainer or ckpt_path or weights or optimizer or lr_scheduler
        require(not given, "A baseline takes no Trainer, checkpoint, optimiser or scheduler.")
        folder = runs.claim_folder(".") if logs else None
        return run_baseline(built, str(model), dataset, folder, output).final
    chosen = _QUIET | (trainer or {})
    training = Training(
        built, dataset, seed, chosen, optimizer=optimizer, lr_scheduler=lr_scheduler
    )
    config = runs.config_of(training, weights) if logs else None
    outcome = run_training(training, config, output, ckpt_path, weights)
    return outcome.final if outcome else built.valuer()


def export(
    ckpt_path: str | Path,
    output: str | Path | None = None,
    *,
    sales: Sales | None = None,
    trusted: Iterable[str | type] | None = None,
) -> Valuer:
    """Score and calibrate a checkpoint with no more training, as `hpnet export` does.

    Args:
        ckpt_path: Any checkpoint of a run, such as the best one that `ModelCheckpoint` kept.
        output: A path to write the model file to.
        sales: The sales of that run. They are needed only if they were a data frame or have moved.
        trusted: The class path of the network, if it is your own.

    Returns:
        The `Valuer`, whose `scores` are those of the checkpoint's weights on the test rows.
    """
    from hpnet.training.checkpoints import data_options_of
    from hpnet.training.fitting import Training
    from hpnet.training.registry import model_for

    saved = data_options_of(ckpt_path)
    sales = saved["path"] if sales is None else sales
    require(sales is not None, f"{ckpt_path} was trained on a data frame. Give it as `sales`.")
    del saved["path"]
    data_options, table = _data_options(sales, saved.pop("target"), saved)
    check_model_output(output, data_options, ckpt_path)
    model = model_for(None, None, ckpt_path, trusted=trusted)
    training = Training(model, load_dataset(data_options, table))
    training.start_from(ckpt_path)
    require(
        model.fingerprint == training.dataset.fingerprint,
        f"{ckpt_path} was trained on other sales. Give its own, or train on with --weights.",
    )
    model.attach(training.dataset)
    scored, final = model.predictors()
    valuer = calibrated_valuer(type(model).__name__, model.dataset, scored)
    outcome = Outcome(model.dataset, valuer, final, {})
    save_outcome(outcome, None, output)
    return outcome.final


def compare(
    sales: Sales,
    target: str = "price",
    *,
    models: Sequence[Any] | None = None,
    trainer: dict[str, Any] | None = None,
    **options: Any,
) -> Comparison:
    """Train several models, rank them and average them, as `hpnet compare` does.

    Args:
        sales: A data frame, or one or more files, patterns or folders.
        target: The name of the price column.
        models: Model names, class paths, classes, or dictionaries of the fields of `Candidate`.
            Without it, the default set is compared.
        trainer: Arguments for Lightning's Trainer. Each network gets its own copy.
        **options: Fields of `Plan`, such as `seeds=5` or `output="best.hpnet"`, and of
            `DataOptions`, such as `split="random"`.

    Returns:
        The `Comparison`, with the leaderboard and the averaged valuer.
    """
    from hpnet.estimators.comparison import Comparison
    from hpnet.estimators.plan import Plan, as_candidate

    asked = {each.name: options.pop(each.name) for each in fields(Plan) if each.name in options}
    candidates = [as_candidate(each) for each in models] if models else None
    plan = Plan(models=candidates, trainer=_QUIET | (trainer or {}), **asked)  # type: ignore[arg-type]
    comparison = Comparison(plan, *_data_options(sales, target, options))
    run_comparison(comparison)
    return comparison


def evaluate(
    model: Valuer | str | Path,
    sales: Sales,
    *,
    by: Sequence[str] = (),
    rival: str | None = None,
    coverage: float = 0.9,
    as_of: str | datetime.date | None = None,
    own_sales: bool = True,
    forecast: bool | None = None,
    property_type: PropertyType = "homes",
    output: str | Path | None = None,
    trusted: Iterable[str | type] | None = None,
    **reading: Any,
) -> Scorecard:
    """Score a model on new sales and run a ratio study, as `hpnet evaluate` does.

    Args:
        model: A `Valuer`, or the path of its model file.
        sales: Sales with their prices, as a data frame or as files. Those that the model was
            trained on are left out.
        by: Columns to break the ratio study down by.
        rival: A column of someone else's values, to score beside the model's.
        coverage: The share of prices that the ranges should hold.
        as_of: Value every sale on this date, and adjust its price to it by the market index.
        own_sales: `False` values each home as if it had never been sold. The sales that the model
            was trained on are then scored too.
        forecast: `False` holds the market flat after the model's date. Otherwise it is forecast.
        property_type: Selects the IAAO range for COD: `homes`, `newer_homes`, `other_residential`,
            `income_large`, `income_small` or `land`.
        output: A path for an `.html` report or `.json` scores, which get a table of the sales
            beside them as `NAME_sales.csv`. A table's suffix, such as `.csv`, writes only that
            table.
        trusted: The class path of the model's network, if it is your own.
        **reading: Fields of `InputOptions`, such as `date_format="%d/%m/%Y"`.

    Returns:
        The `Scorecard`, with the scores, the ratio study and the verdict on drift.
    """
    options = _options(InputOptions, reading)
    terms = Terms(coverage, as_of, forecast, own_sales=own_sales)
    valuer, source, inputs = _open(model, sales, options, trusted)
    if output:
        check_evaluation_output(Path(output), inputs)
    by = [by] if isinstance(by, str) else list(by)
    card = score_new_sales(valuer, source, options, terms, by, rival, property_type)
    if output:
        write_evaluation(card, Path(output))
    return card


def backtest(
    sales: Sales,
    target: str = "price",
    *,
    origins: int | Sequence[str] | None = None,
    months: int = 6,
    area: str | None = None,
    model: str | type | None = None,
    options: dict[str, Any] | None = None,
    trainer: dict[str, Any] | None = None,
    seed: int = 0,
    coverage: float = 0.9,
    forecast: bool | None = None,
    logs: bool = True,
    tell: Tell = lambda line: None,
    **data: Any,
) -> Backtest:
    """Refit at past dates and score the sales that followed, as `hpnet backtest` does.

    Args:
        sales: A data frame, or one or more files, patterns or folders.
        target: The name of the price column.
        origins: The number of dates to fit at, or the dates themselves as `YYYY-MM-DD`. The default
            is six, or as many as the sales have room for.
        months: The number of months to score after each date.
        area: The column that names the areas to break the results down by. It is inferred unless
            given.
        model: A model's name, class path or class. The default is `comparables`.
        options: The arguments of the model's class.
        trainer: Arguments for Lightning's Trainer. Each fit gets its own copy.
        seed: The seed of every fit.
        coverage: The share of prices that the ranges should hold.
        forecast: `False` holds the market flat after each date. Otherwise it is forecast.
        logs: Whether to write `backtest.json`, `report.html` and `scored.csv` to a run folder under
            `lightning_logs/`.
        tell: A function that receives a line of progress after each date, such as `print`.
        **data: Fields of `DataOptions`.

    Returns:
        The `Backtest`, with the results overall, by group and for each sale.
    """
    from hpnet.estimators.backtest import Schedule, run_backtest
    from hpnet.estimators.fitting import fit_model
    from hpnet.estimators.plan import Candidate
    from hpnet.training.registry import DEFAULT_MODEL, build_model
    from hpnet.training.runs import claim_folder

    chosen: dict[str, Any] = _QUIET | (trainer or {})
    schedule = Schedule(origins, months)
    require(
        str(chosen.get("devices", 1)) == "1", "A backtest trains on one device. Drop `devices`."
    )

    def fit(dataset: Dataset) -> Valuer:
        built = build_model(model or DEFAULT_MODEL, options, seed)
        name = type(built).__name__
        fitted = fit_model(
            built, dataset, Candidate(name=name), seed=seed, options=deepcopy(chosen)
        )
        return final_valuer(calibrated_valuer(name, dataset, fitted.scored), dataset, fitted.final)

    terms = Terms(coverage, forecast=forecast)
    result = run_backtest(*_data_options(sales, target, data), schedule, fit, terms, area, tell)
    if logs:
        result.folder = claim_folder(chosen.get("default_root_dir") or ".")
        write_backtest(result, result.folder)
    return result


def revalue(
    model: Valuer | str | Path,
    parcels: Sales,
    *,
    as_of: str | datetime.date,
    previous: str,
    months: int = 24,
    output: str | Path | None = None,
    trusted: Iterable[str | type] | None = None,
    **reading: Any,
) -> revaluation.Revaluation:
    """Value every parcel as if unsold and check the changes, as `hpnet revalue` does.

    Args:
        model: A `Valuer`, or the path of its model file.
        parcels: A data frame, or one or more files, patterns or folders.
        as_of: The valuation date.
        previous: The column of previous values.
        months: The check for sales chasing counts a parcel as sold if it sold within this many
            months before the valuation date.
        output: A path to write the table of parcels to.
        trusted: The class path of the model's network, if it is your own.
        **reading: Fields of `InputOptions`, such as `join="assessments.csv"`.

    Returns:
        The `Revaluation`, with the new values and the check for sales chasing.
    """
    options, terms = _options(InputOptions, reading), Terms(as_of=as_of, own_sales=False)
    valuer, source, inputs = _open(model, parcels, options, trusted)
    if output:
        check_table_path(output)
        check_output(output, *inputs)
    result = revaluation.revalue(valuer, source, options, terms, previous, months)
    if output:
        write_table(output, result.table, result.style)
    return result


def _open(
    model: Valuer | str | Path, sales: Sales, options: InputOptions, trusted: Any
) -> tuple[Valuer, Any, list[str | Path]]:
    """Return the valuer, the source of the sales, and the files that no output may overwrite."""
    valuer = model if isinstance(model, Valuer) else load_valuer(model, trusted)
    source = sales if isinstance(sales, pd.DataFrame) else _paths(sales)
    read = input_files([] if isinstance(source, pd.DataFrame) else source, valuer.schema, options)
    return valuer, source, [*([] if isinstance(model, Valuer) else [model]), *read]


@dataclass
class Inspection:
    """How a table of sales is read, screened and split."""

    columns: pd.DataFrame
    """A row for each `column`, with its `role` and a `note` on how it is read or why it is not."""
    screened: pd.DataFrame
    """The rows that screening leaves out, each with its `reason`."""
    notes: list[str]
    """Sentences that describe the split, the screened rows and the unreadable cells."""


def inspect(sales: Sales, target: str = "price", **data: Any) -> Inspection:
    """Show how sales will be read, screened and split, as `hpnet inspect` does.

    Args:
        sales: A data frame, or one or more files, patterns or folders.
        target: The name of the price column.
        **data: Fields of `DataOptions`, such as `roles={"ward": "category"}`.

    Returns:
        The `Inspection`, with each column's role and the screened rows.
    """
    dataset = load_dataset(*_data_options(sales, target, data))
    return Inspection(roles_table(dataset.schema), dataset.screened, describe_rows(dataset))


def _data_options(
    sales: Any, target: str, data: dict[str, Any]
) -> tuple[DataOptions, pd.DataFrame | None]:
    require("path" not in data, "Give the sales as the first argument, not as `path`.")
    if isinstance(sales, pd.DataFrame):
        return _options(DataOptions, data | {"target": target}), sales
    return _options(DataOptions, data | {"target": target, "path": _paths(sales)}), None


def _options(kind: type[Options], given: dict[str, Any]) -> Options:
    known = [each.name for each in fields(kind)]
    for name in given:
        require(name in known, f"There is no option {name!r}. {suggest(name, known)}")
    return kind(**given)


def _paths(sales: Any) -> str | list[str]:
    if isinstance(sales, str | os.PathLike):
        return os.fspath(sales)
    require(
        isinstance(sales, list | tuple) and all(isinstance(e, str | os.PathLike) for e in sales),
        f"Give the sales as a data frame, a path or a list of paths, not a {type(sales).__name__}.",
    )
    return [os.fspath(each) for each in sales]

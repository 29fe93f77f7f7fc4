"""hpnet's jobs as functions. The commands parse, call these and print; these print nothing.

Lightning is imported only by the functions that train.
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
from hpnet.valuation.model_file import load_valuer
from hpnet.valuation.outcome import Outcome
from hpnet.valuation.scoring import Scorecard, score_new_sales
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer

if TYPE_CHECKING:
    from hpnet.estimators.backtest import Backtest
    from hpnet.estimators.comparison import Comparison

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
    """Train a model, score it on sales that it has not seen, and return it, as `hpnet fit` does.

    Args:
        sales: A data frame, or files, patterns or folders.
        target: The price column.
        model: A model's name, class path or class, or a new LightningModule, which is trained
            in place. Unless given, the checkpoint's, or else `comparables`.
        options: The model's options, such as {"width": 64}.
        trainer: Lightning's Trainer arguments, such as {"max_epochs": 5}.
        seed: Of the first weights and the order of the rows.
        output: Also write the model file to this path.
        logs: Write the run's folder under lightning_logs/, with its report and checkpoints.
        ckpt_path: Continue the run that wrote this checkpoint.
        weights: Start a new run from this checkpoint's weights and encodings.
        optimizer: Makes an optimiser from the parameters, in place of the model's own.
        lr_scheduler: Makes a scheduler from the optimiser, in place of the model's own.
        **data: The `--data.*` options, such as exclude=["agent"].

    Returns:
        The valuer, whose `scores` are the content of metrics.json.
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
    """Turn any checkpoint into a scored and calibrated model, with no more training.

    Args:
        ckpt_path: A checkpoint, such as `ModelCheckpoint`'s best.
        output: Write the model file to this path.
        sales: The sales of its run, if they were a data frame or have moved.
        trusted: The class path of the network, if it is your own.

    Returns:
        The valuer, whose `scores` are those of the checkpoint's weights on the test rows.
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
        sales: A data frame, or files, patterns or folders.
        target: The price column.
        models: Names, class paths, classes, or dictionaries like a config's entries.
        trainer: Lightning's Trainer arguments for the networks. Each fit gets its own copy.
        **options: The command's other options, such as seeds=5, folds=3, output="best.hpnet"
            and folder="results", and the `--data.*` options, such as split="random".

    Returns:
        The comparison, with its `leaderboard`, `runs`, `effects`, `valuer` and `failures`.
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
    """Score a model on new sales, with a ratio study, as `hpnet evaluate` does.

    Args:
        model: A valuer, or its file.
        sales: Sales with their prices. Those that the model learnt from are left out.
        by: Columns to break the ratio study down by.
        rival: A column of someone else's values, to score beside the model's.
        coverage: The share of prices that the ranges should hold.
        as_of: Value on this date, and adjust each price to it by the market index.
        own_sales: False values each home as if it had never been sold, and so also scores the
            sales that the model learnt from.
        forecast: False holds the market flat past the model's date.
        property_type: Sets the range for COD.
        output: Also write a .html report or .json scores, with NAME_sales.csv beside it; or
            just that table, of a row for each sale, under another ending.
        trusted: The class path of the model's network, if it is your own.
        **reading: How to read and choose the sales, such as date_format="%d/%m/%Y".

    Returns:
        The scorecard, with its `metrics`, `ratios`, `rows`, `drift` and `notes`.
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
    origins: int | Sequence[str] = 6,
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
    """Fit at several past dates and score the sales that followed, as `hpnet backtest` does.

    Args:
        sales: A data frame, or files, patterns or folders.
        target: The price column.
        origins: How many dates to fit at, or the dates themselves, as YYYY-MM-DD.
        months: How many months to score from each date.
        area: The column that names areas. Inferred unless given.
        model: A model's name, class path or class. The default model unless given.
        options: The model's options.
        trainer: Lightning's Trainer arguments. Each fit gets its own copy.
        seed: Of every fit.
        coverage: The share of prices that the ranges should hold.
        forecast: False holds the market flat past each date.
        logs: Write a folder under lightning_logs/, with backtest.json, report.html and scored.csv.
        tell: Takes each line of news.
        **data: The `--data.*` options.

    Returns:
        The backtest, with its `metrics`, `tables`, `sales` and `folder`.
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
    """Value every parcel as if it had never been sold, and check the changes in value.

    Args:
        model: A valuer, or its file.
        parcels: A data frame, or files, patterns or folders.
        as_of: The valuation date.
        previous: The column of previous values.
        months: A parcel counts as sold if it sold this recently.
        output: Also write the table of parcels here.
        trusted: The class path of the model's network, if it is your own.
        **reading: How to read, join and choose the parcels.

    Returns:
        The revaluation, with its `table`, `largest_changes`, `gap` and `alike`.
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
    """The valuer, what to read, and the files that no output may replace."""
    valuer = model if isinstance(model, Valuer) else load_valuer(model, trusted)
    source = sales if isinstance(sales, pd.DataFrame) else _paths(sales)
    read = input_files([] if isinstance(source, pd.DataFrame) else source, valuer.schema, options)
    return valuer, source, [*([] if isinstance(model, Valuer) else [model]), *read]


@dataclass
class Inspection:
    """How some sales are read."""

    columns: pd.DataFrame
    """Each column's `role`, with a `note` on how it is read or why it is not."""
    screened: pd.DataFrame
    """The rows left out, with the `reason`."""
    notes: list[str]
    """The split, the screened rows and the unreadable cells, in words."""


def inspect(sales: Sales, target: str = "price", **data: Any) -> Inspection:
    """Show how sales will be read, screened and split, without training anything.

    Args:
        sales: A data frame, or files, patterns or folders.
        target: The price column.
        **data: The `--data.*` options, such as roles={"ward": "category"}.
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

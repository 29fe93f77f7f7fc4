"""A run's options, scores and figure, for its loggers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from lightning.fabric.loggers import Logger
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only

from hpnet.features.dataset import Dataset

_MOST_POINTS = 5000


def board_in(folder: Path) -> TensorBoardLogger:
    return TensorBoardLogger(folder.parent, "", folder.name, default_hp_metric=False)


def describe_data(dataset: Dataset) -> dict[str, Any]:
    options = dataset.options
    return {
        "data": options.title,
        "target": options.target,
        "split": dataset.split_name,
        "split_seed": options.split_seed,
        "training_rows": len(dataset.train.sales),
    }


@rank_zero_only
def log_options(loggers: Sequence[Logger], options: dict[str, Any]) -> None:
    flat = _flattened(options)
    for logger in loggers:
        if not isinstance(logger, TensorBoardLogger):
            logger.log_hyperparams(flat)
            continue
        from torch.utils.tensorboard.summary import hparams

        # Lightning would also write the HParams table's columns, and TensorBoard would show one
        # run's columns for all runs. Without them, it gathers every run's options and scalars.
        logger.hparams.update(flat)
        _, session, _ = hparams(flat, {})
        logger.experiment._get_file_writer().add_summary(session)


def log_scores(loggers: Sequence[Logger], validation: dict[str, Any], test: dict[str, Any]) -> None:
    """Log the finished model's scores, and close the loggers."""
    parts = {"validation": validation, "test": test}
    metrics = {
        f"{part}_{k}": v for part, own in parts.items() for k, v in own.items() if v is not None
    }
    for logger in loggers:
        logger.log_metrics(metrics, step=0)
        logger.finalize("success")


def log_figure(loggers: Sequence[Logger], estimate: np.ndarray, price: np.ndarray) -> None:
    for logger in loggers:
        if isinstance(logger, TensorBoardLogger):
            figure = _predicted_against_actual(estimate[:_MOST_POINTS], price[:_MOST_POINTS])
            logger.experiment.add_figure("test/predicted_against_actual", figure, close=False)


def _flattened(options: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Plain values by name. An option that is switched off is left out."""
    flat: dict[str, Any] = {}
    for name, value in options.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{name}/")
        elif value is not None:
            flat[f"{prefix}{name}"] = value if isinstance(value, int | float | str) else str(value)
    return flat


def _predicted_against_actual(estimate: np.ndarray, price: np.ndarray) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 5))
    axes = figure.add_axes((0.14, 0.11, 0.82, 0.85), xlabel="log10 price", ylabel="log10 estimate")
    axes.plot(np.log10(price), np.log10(estimate), ".", markersize=3, alpha=0.4)
    axes.axline((np.log10(price[0]),) * 2, slope=1, color="black", linewidth=1)
    return figure

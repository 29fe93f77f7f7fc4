"""A finished run's scores, options and figure in TensorBoard."""

import numpy as np
from lightning.pytorch.loggers import TensorBoardLogger
from matplotlib.figure import Figure

from hpnet.training.fitting import Training


def log_result(training: Training, estimate: np.ndarray, scores: dict[str, float]) -> None:
    model = training.model
    options = {"model": type(model).__name__, "seed": training.seed, **model.hparams}
    metrics = {f"test_{name}": value for name, value in scores.items()}
    for logger in training.loggers:
        if isinstance(logger, TensorBoardLogger):
            logger.log_hyperparams(options, metrics)
            figure = _predicted_against_actual(estimate, training.dataset.test.price)
            logger.experiment.add_figure("test/predicted_against_actual", figure, close=False)
        else:
            logger.log_hyperparams(options)
            logger.log_metrics(metrics)
        logger.finalize("success")


def _predicted_against_actual(estimate: np.ndarray, price: np.ndarray) -> Figure:
    figure = Figure(figsize=(5, 5))
    axes = figure.add_axes((0.14, 0.11, 0.82, 0.85), xlabel="log10 price", ylabel="log10 estimate")
    axes.plot(np.log10(price[:5000]), np.log10(estimate[:5000]), ".", markersize=3, alpha=0.4)
    axes.axline((np.log10(price[0]),) * 2, slope=1, color="black", linewidth=1)
    return figure

"""How like the real sales a GAN's are, in numbers and in pictures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from lightning.fabric.loggers import Logger
from lightning.pytorch.loggers import TensorBoardLogger
from scipy.stats import ks_2samp

from hpnet.data.houses import Houses
from hpnet.evaluation.metrics import score
from hpnet.features.dataset import Dataset
from hpnet.features.papers.attribute_types import correlations
from hpnet.features.papers.attributes import Attributes
from hpnet.features.papers.pixel_layout import lay_out, pixel_matrices
from hpnet.features.papers.row_coding import measures
from hpnet.training.papers.gan import Gan

_MOST_ROWS = 20_000
_NEAREST_ROWS = 1000
_PANELS = 24
_MATRICES = 8


def assess(
    gan: Gan, real: Houses, attributes: Attributes, layout: str, loggers: Sequence[Logger]
) -> dict[str, float]:
    """Measure and log the GAN's quality. TensorBoard also gets pictures of its sales."""
    real = real[np.random.default_rng(0).permutation(len(real))[:_MOST_ROWS]]
    generated = gan.generate(len(real))
    found = gan_quality(gan.dataset, real, generated)
    for logger in loggers:
        logger.log_metrics({f"gan/{name}": value for name, value in found.items()}, 0)
        if isinstance(logger, TensorBoardLogger):
            figure = draw_distributions(gan.dataset, real, generated)
            logger.experiment.add_figure("gan/distributions", figure, close=False)
            real, generated = map(gan.dataset.train.prepared, (real, generated))
            matrices = draw_matrices(attributes.pixels(real), attributes.pixels(generated), layout)
            logger.experiment.add_image("gan/pixel_matrices", matrices, dataformats="HW")
    return found


def gan_quality(dataset: Dataset, real: Houses, generated: Houses) -> dict[str, float]:
    """Compare `generated` sales with the `real` training sales and with the validation sales."""
    held = dataset.validation
    found = {
        "marginal_distance": _marginal_distance(dataset, real, generated),
        "correlation_distance": _correlation_distance(dataset, real, generated),
        "nearest_real_distance": _nearest_distance(dataset, real, generated),
        "nearest_real_distance_of_validation": _nearest_distance(dataset, real, held),
    }
    for name, sales in ("generated", generated), ("real", real):
        scores = _scores_after_learning(dataset, sales)
        found |= {f"{key}_trained_on_{name}": scores[key] for key in ("r2", "rmsle")}
    return found


def draw_distributions(dataset: Dataset, real: Houses, generated: Houses) -> Any:
    """A matplotlib figure: real against generated, for the price and the first measures."""
    from matplotlib.figure import Figure

    names = [*dataset.schema.names("number"), "km east", "km north", "day", "log price"]
    pairs = _varying_pairs(dataset, real, generated)
    shown = sorted(pairs, key=lambda column: column != len(names) - 1)[:_PANELS]
    height = -(-len(shown) // 4)
    figure = Figure((10, 0.4 + 1.6 * height), dpi=80)
    figure.subplots_adjust(0.03, 0.05, 0.97, 0.9, wspace=0.15, hspace=0.6)
    for at, column in enumerate(shown, 1):
        axes = figure.add_subplot(height, 4, at, yticks=[])
        ends = np.quantile(pairs[column][0], [0.005, 0.995])
        for values in pairs[column]:
            counts, edges = np.histogram(values, 30, tuple(ends))
            axes.stairs(counts / len(values), edges, fill=True, alpha=0.5)
        axes.set_title(names[column].encode("ascii", "replace").decode(), size=9, parse_math=False)
        axes.locator_params("x", nbins=3)
    figure.legend(["real", "generated"], ncols=2, loc="upper right", frameon=False)
    return figure


def draw_matrices(real: np.ndarray, generated: np.ndarray, layout: str) -> np.ndarray:
    """A grey image of pixel matrices: real houses above, generated ones below."""
    cells, count = lay_out(real, layout), min(_MATRICES, len(real), len(generated))
    strips = [
        np.hstack(list(np.pad(pixel_matrices(rows[:count], cells), 1, constant_values=0.5)[1:-1]))
        for rows in (real, generated)
    ]
    return np.kron(np.vstack(strips), np.ones((8, 8))).clip(0, 1)


def _varying_pairs(
    dataset: Dataset, real: Houses, generated: Houses
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    tables = (measures(dataset.train, sales).T for sales in (real, generated))
    known = [(a[~np.isnan(a)], b[~np.isnan(b)]) for a, b in zip(*tables, strict=True)]
    return {at: (a, b) for at, (a, b) in enumerate(known) if len(b) and len(np.unique(a)) > 1}


def _marginal_distance(dataset: Dataset, real: Houses, generated: Houses) -> float:
    """The columns' mean Kolmogorov-Smirnov or, for categories, total variation distance."""
    pairs = _varying_pairs(dataset, real, generated).values()
    distances = [ks_2samp(*pair, method="asymp").statistic for pair in pairs]
    for levels, *columns in zip(
        dataset.encoding.levels, real.categories.T, generated.categories.T, strict=True
    ):
        a, b = (np.bincount(levels(each), minlength=len(levels)) / len(each) for each in columns)
        distances.append(abs(a - b).sum() / 2)
    return float(np.mean(distances or [0.0]))


def _correlation_distance(dataset: Dataset, real: Houses, generated: Houses) -> float:
    """The mean absolute difference between the correlations of each pair of measures."""
    tables = [
        np.column_stack([_numbers(dataset, sales), dataset.train.values(sales)])
        for sales in (real, generated)
    ]
    varying = np.ptp(tables[0], axis=0) > 0
    a, b = (
        np.array([correlations(table[:, varying], column) for column in table[:, varying].T])
        for table in tables
    )
    gaps = abs(a - b)[np.triu_indices(len(a), 1)] if len(a) > 1 else [0.0]
    return float(np.mean(gaps))


def _nearest_distance(dataset: Dataset, real: Houses, others: Houses) -> float:
    """The median distance to the closest real sale, in normalised attributes. Copies give 0."""
    from sklearn.metrics import pairwise_distances_argmin_min

    def points(sales: Houses) -> np.ndarray:
        codes = zip(dataset.encoding.levels, dataset.encoding.codes(sales).T, strict=True)
        flags = [column[:, None] == np.arange(min(len(levels), 128)) for levels, column in codes]
        return np.hstack([_numbers(dataset, sales), *flags])

    found = pairwise_distances_argmin_min(points(others[:_NEAREST_ROWS]), points(real))
    return float(np.median(found[1]))


def _scores_after_learning(dataset: Dataset, sales: Houses) -> dict[str, float]:
    """Boosted trees learn from these sales alone, and value the real validation sales."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    def inputs(houses: Houses) -> np.ndarray:
        return np.hstack([_numbers(dataset, houses), dataset.encoding.codes(houses)])

    past, held = dataset.train, dataset.validation
    trees = HistGradientBoostingRegressor(early_stopping=False, random_state=0)
    values = trees.fit(inputs(sales), past.values(sales)).predict(inputs(held))
    return score(np.exp(values + past.index(held.day)), held.price)


def _numbers(dataset: Dataset, sales: Houses) -> np.ndarray:
    return np.hstack([dataset.encoding.attributes(sales), dataset.encoding.place_and_time(sales)])

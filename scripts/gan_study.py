"""Score each GAN variant beside its unaugmented twin, at several training sizes.

    python scripts/gan_study.py king_county.csv --target price --rows 200 1000 all

Each seed holds out its own random fifth of the sales, and draws the training rows from the rest.
Models have their default options. `linear` is least squares on the same inputs as the networks.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count, product
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LinearRegression

from hpnet.data.houses import Houses
from hpnet.data.options import DataOptions
from hpnet.data.splits import validation_rows
from hpnet.evaluation.metrics import score
from hpnet.features.dataset import Dataset, load_dataset
from hpnet.features.papers.attribute_options import AttributeOptions
from hpnet.features.papers.attributes import Attributes
from hpnet.features.training_sales import Query
from hpnet.tables.reading import read_table
from hpnet.training import CNN, FCNN, MLP
from hpnet.training.fitting import Training
from hpnet.valuation.predictor import Prediction, Predictor

NETWORKS = {
    "fcnn": FCNN,
    "fcnn_gan": partial(FCNN, gan={}),
    "cnn": CNN,
    "cnn_gan": partial(CNN, gan={}),
    "mlp": MLP,
    "cnn_plain": partial(CNN, attributes={"layout": "plain"}),
    "cnn_gan_moments": partial(CNN, gan={"loss": "moments"}),
}
SPARE_ROWS = 3
"""hpnet insists on test rows of its own. The study scores on its held-out fifth instead."""


@dataclass
class Linear:
    dataset: Dataset

    def predict(self, query: Query) -> Prediction:
        past = self.dataset.train
        attributes = Attributes.fit(past, self.dataset.schema, AttributeOptions())
        known = attributes.examples(past, past.sales).astype(float)
        line = LinearRegression().fit(known[:, :-1], known[:, -1])
        return Prediction(attributes.price.values(line.predict(attributes.inputs(query.houses))))


def split(options: argparse.Namespace, rows: str, seed: int) -> tuple[Dataset, Houses]:
    table = read_table(options.path, DataOptions()).sample(frac=1, random_state=seed)
    held, rest = table[: len(table) // 5], table[len(table) // 5 :]
    if rows != "all":
        enough = next(n for n in count(int(rows)) if n - validation_rows(n) >= int(rows))
        rest = rest[: enough + SPARE_ROWS]
    reading = DataOptions(
        target=options.target, split="random", split_seed=seed, test_share=SPARE_ROWS / len(rest)
    )
    dataset = load_dataset(reading, rest.sort_index())
    test = dataset.schema.read(held)
    return dataset, test[test.price > 0]


def train(name: str, dataset: Dataset, seed: int, accelerator: str) -> tuple[Predictor, dict]:
    """The predictor, and its GAN's quality if it has one."""
    if name == "linear":
        return Linear(dataset), {}
    model = NETWORKS[name]()
    trainer = {"accelerator": accelerator, "enable_progress_bar": False}
    Training(model, dataset, seed, trainer, final_stage=False).run()
    return model.predictors()[0], model.findings.get("gan", {})


def trial(options: argparse.Namespace, rows: str, seed: int) -> list[dict[str, Any]]:
    torch.set_num_threads(1)
    dataset, test = split(options, rows, seed)
    results = []
    for name in options.models:
        predictor, quality = train(name, dataset, seed, options.accelerator)
        values = predictor.predict(dataset.train.query(test)).value
        scores = score(np.exp(values + dataset.train.index(test.day)), test.price)
        results.append({"rows": rows, "seed": seed, "model": name} | scores | quality)
    return results


def summarise(results: pd.DataFrame) -> str:
    """Means over seeds. `change` is in RMSLE against the twin on the same split."""
    rmsle = results.set_index(["rows", "seed", "model"]).rmsle
    twins = zip(results.rows, results.seed, results.model.str.split("_").str[0], strict=True)
    change = results.rmsle - [rmsle.get(twin, np.nan) for twin in twins]
    results = results.assign(change=change.where(results.model.str.contains("_")))
    groups = results.groupby(["rows", "model"], sort=False)
    scores = groups.agg(
        rmsle=("rmsle", "mean"),
        deviation=("rmsle", "std"),
        r2=("r2", "mean"),
        change=("change", "mean"),
        change_error=("change", "sem"),
        wins=("change", lambda each: (each < 0).sum() if each.notna().any() else np.nan),
    )
    quality = groups.mean().filter(regex="distance|trained_on").dropna().T
    tables = [table for table in (scores, quality) if not table.empty]
    return "\n\n".join(table.to_string(float_format="%.4f", na_rep="") for table in tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", help="the sales")
    parser.add_argument("--target", default="price", help="the price column")
    parser.add_argument("--rows", nargs="+", default=["200", "1000", "all"], help="training rows")
    names = ["linear", *NETWORKS]
    parser.add_argument("--models", nargs="+", choices=names, default=names[:5])
    parser.add_argument("--seeds", type=int, default=5, help="use seeds 1 to this")
    parser.add_argument("--accelerator", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="processes, of one thread each")
    parser.add_argument("--output", help="write every run's figures to this CSV file")
    options = parser.parse_args()
    tasks = list(zip(*product(options.rows, range(1, options.seeds + 1)), strict=True))
    if options.jobs == 1:
        trials = list(map(partial(trial, options), *tasks))
    else:
        with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
            trials = list(pool.map(partial(trial, options), *tasks))
    results = pd.DataFrame([result for each in trials for result in each])
    if options.output:
        results.to_csv(options.output, index=False)
    print(summarise(results))


if __name__ == "__main__":
    main()

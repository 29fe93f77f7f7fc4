from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hpnet.data.options import DataOptions
from hpnet.data.simulation import simulate_market
from hpnet.estimators.effects import attribute_effects
from hpnet.evaluation.ratio_study import ratio_study
from hpnet.features.dataset import load_dataset
from hpnet.report.study import Study
from hpnet.report.summary import describe_rows


def made_up_scores(rmsle):
    sizes = {"mae": 2e5, "mse": 1e10, "rmse": 3e5, "mape": 80, "mdape": 60, "rmsle": 1}
    fit = {"r2": 1 - rmsle, "explained_variance": 1 - rmsle, "ppe10": 100 - 300 * rmsle}
    return {key: size * rmsle for key, size in sizes.items()} | fit


@pytest.fixture(scope="session")
def report_dataset():
    return load_dataset(DataOptions(target="price"), simulate_market(2000).sales)


@pytest.fixture(scope="session")
def bare_study(report_dataset):
    """Only the required parts, with made-up estimates."""
    test = report_dataset.test
    estimate = test.price * np.exp(np.random.default_rng(0).normal(0, 0.1, len(test)))
    lower, upper = estimate * np.exp(-0.165), estimate * np.exp(0.165)
    return Study(
        title="Simulated town",
        schema=report_dataset.schema,
        sales=report_dataset.train.sales,
        scored=test,
        valued=pd.DataFrame({"estimate": estimate, "lower": lower, "upper": upper}),
        coverage=0.9,
        split_name=report_dataset.split_name,
        scores={"average": made_up_scores(0.1), "naive baseline": made_up_scores(0.25)},
        ratios=ratio_study(estimate, test.price, lower, upper, {"style": test.categories[:, -1]}),
    )


@pytest.fixture(scope="session")
def full_study(bare_study, report_dataset):
    models = {"average": 0.1, "hpnet": 0.102, "xgboost": 0.12, "linear": 0.2}
    board = pd.DataFrame({"model": name} | made_up_scores(rmsle) for name, rmsle in models.items())
    board = board.assign(
        seconds=[9.5, 7.2, 2.2, 0.1],
        weight=[np.nan, 0.7, 0.3, 0],
        seeds=[1, 3, 3, 3],
        rmsle_std=0.001,
        rmsle_min=board.rmsle - 0.001,
        rmsle_max=board.rmsle + 0.001,
        cv_rmse=[np.nan, np.nan, 37_000, 61_000],
        gap_low=board.rmsle - 0.104,
        gap_high=board.rmsle - 0.096,
        real_gap=[False, False, True, True],
    )
    runs = pd.DataFrame(
        {"model": name, "seed": seed} | made_up_scores(models[name] + (seed - 1) / 1000)
        for name in list(models)[1:]
        for seed in range(3)
    )
    names = ["train_loss", "val_loss", "learning_rate", "gan/generator_loss"]
    curves = {name: [(e, 0.1 * at + 1 / e) for e in range(1, 21)] for at, name in enumerate(names)}
    return replace(
        bare_study,
        rival_ratios=ratio_study(0.8 * bare_study.estimate, bare_study.scored.price),
        notes=describe_rows(report_dataset),
        index=report_dataset.train.index,
        importance={"area": 0.2, "condition": 0.05, "style": 0.02, "bedrooms": -0.001},
        history={"hpnet": curves},
        leaderboard=board,
        runs=runs,
        failures={"svr": "It ran out of memory."},
        effects=attribute_effects(report_dataset),
    )

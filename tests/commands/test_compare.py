import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.linear_model import Ridge
from support import ROOT, refusal, rmsle

import hpnet
from hpnet.cli import compare
from hpnet.estimators.trials import Recipe
from hpnet.training.registry import BASELINES


class Outsider(Ridge):
    """A regressor whose code a model file must not name."""


def run_with(small_file, models, *more):
    Path("plan.yaml").write_text(yaml.safe_dump({"models": models}))
    compare.main([*small_file, "--config", "plan.yaml", "--folder", "run", *more])
    return pd.read_csv("run/leaderboard.csv", index_col="model")


def test_networks_and_baselines_are_ranked_averaged_and_saved(small_file, unseen):
    models = [
        {"name": "comparables", "max_epochs": 8, "options": {"members": 1}},
        {"name": "xgboost", "neighbours": True, "options": {"n_estimators": 60}},
        {"name": "ridge", "model": "sklearn.linear_model.Ridge", "grid": {"alpha": [1e6, 1.0]}},
    ]
    board = run_with(small_file, models, "--seeds", "2", "--output", "best.hpnet")
    runs = pd.read_csv("run/runs.csv")
    assert set(board.index) == {"comparables", "xgboost", "ridge", "average"}
    assert board["rmsle"].is_monotonic_increasing
    assert board["weight"].sum() == pytest.approx(1)
    assert board.loc["comparables", "weight"] > 0.9  # So few validation rows earn no departure.
    assert board.loc["ridge", "chosen"] == "alpha=1.0"
    assert board.loc["comparables", "rmsle_std"] > 0
    first = runs.query("model == 'average' and seed == 0")["rmsle"].item()
    assert json.loads(Path("run/metrics.json").read_text())["rmsle"] == pytest.approx(
        first, rel=1e-5
    )
    valuer = hpnet.load("best.hpnet")
    valued, explained = valuer.predict(unseen.sales[:300]), valuer.explain(unseen.sales[:300])
    assert rmsle(valued["estimate"], unseen.value[:300]) < 0.22
    effects = np.bincount(explained.comparables["house"], explained.comparables["effect"], 300)
    np.testing.assert_allclose(explained.own_value + effects, valued["estimate"], atol=0.02)


@pytest.mark.parametrize("name", BASELINES)
def test_every_baseline_survives_its_model_file(small_file, name, unseen):
    fewer = {
        key: 40
        for key in ("n_estimators", "max_iter")
        if key in BASELINES[name][1] and name != "lasso"
    }
    run_with(small_file, [{"name": name, "options": fewer, "impute": "kmeans"}])
    houses = unseen.sales[:300].assign(lot=lambda table: table["lot"].where(table.index % 5 > 0))
    estimate = hpnet.load("run/model.hpnet").predict(houses)["estimate"]
    assert rmsle(estimate, unseen.value[:300]) < 0.92 * np.log(unseen.value).std()


def test_a_failure_costs_only_that_model(small_file):
    board = run_with(small_file, [{"name": "knn", "options": {"n_neighbors": 10**6}}, "linear"])
    assert set(board.index) == {"linear", "average"}
    assert "n_neighbors" in json.loads(Path("run/metrics.json").read_text())["failures"]["knn"]


def test_a_lone_model_has_no_gap_to_its_own_average(small_file, capsys):
    run_with(small_file, ["linear"])
    assert "luck" not in capsys.readouterr().out


def test_foreign_code_is_ranked_but_stays_out_of_the_model_file(small_file):
    board = run_with(
        small_file, [{"name": "outsider", "model": f"{__name__}.Outsider"}, "decision_tree"]
    )
    assert board["weight"].dropna().to_dict() == {"outsider": 0, "decision_tree": 1}


def test_finished_models_are_gathered_and_not_fitted_again(small_file, monkeypatch):
    options = [*small_file, "--models", "[linear, knn]", "--seeds", "2", "--folder", "run"]
    for seed in "01":
        compare.main([*options, "--only_seed", seed])
    fitted, original = [], Recipe._trial
    monkeypatch.setattr(Recipe, "_trial", lambda *a: fitted.append(a) or original(*a))
    compare.main(options)
    assert not fitted
    assert len(pd.read_csv("run/runs.csv")) == 6
    compare.main([*options, "--data.exclude", "[lot]"])
    assert len(fitted) == 4


def test_test_prices_touch_neither_weights_nor_scored_estimates(small_file):
    models = ["linear", {"name": "xgboost", "neighbours": True, "options": {"n_estimators": 60}}]
    board = run_with(small_file, models, "--folds", "2")
    scored, sales = pd.read_csv("run/scored.csv"), pd.read_csv("sales.csv")
    sales.loc[sales["id"].isin(scored["identifier"]), "price"] *= 3
    sales.to_csv("sales.csv", index=False)
    changed = run_with(small_file, models, "--folds", "2")
    assert changed["weight"].sort_index().equals(board["weight"].sort_index())
    assert pd.read_csv("run/scored.csv").drop(columns="price").equals(scored.drop(columns="price"))
    assert changed["rmsle"].min() > 0.8


def test_varying_the_split_varies_a_deterministic_model(small_file):
    assert run_with(small_file, ["linear"], "--seeds", "2").loc["linear", "rmsle_std"] == 0
    assert (
        run_with(small_file, ["linear"], "--seeds", "2", "--vary_split").loc["linear", "rmsle_std"]
        > 0
    )


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--models", "[xgbost]"], "Did you mean 'xgboost'"),
        (["--models", "[sklearn.Nothing]"], "Cannot import"),
        (["--models", "[linear, linear]"], "name of its own"),
        (["--seeds", "0"], "at least 1"),
        (["--only_seed", "0"], "needs --folder"),
    ],
)
def test_bad_plans_are_refused_before_any_fitting(small_file, more, message, capsys):
    assert re.search(message, refusal(compare.main, [*small_file, *more], capsys))
    assert not Path("lightning_logs").exists()


@pytest.mark.parametrize(
    "config",
    [path for path in sorted((ROOT / "configs").rglob("*.yaml")) if "models:" in path.read_text()],
    ids=lambda path: path.stem,
)
def test_every_comparison_config_loads_and_is_saved_whole(config, monkeypatch):
    plans = []
    monkeypatch.setattr(compare, "compare", lambda *given: plans.append(given))
    compare.main(["--config", str(config)])
    data, plan, saved = plans[0]
    assert len(plan.candidates()) == len(yaml.safe_load(config.read_text())["models"])
    Path("saved.yaml").write_text(saved)
    compare.main(["--config", "saved.yaml"])
    assert plans[1][:2] == (data, plan)

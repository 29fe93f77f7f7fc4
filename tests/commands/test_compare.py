import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from lightning.pytorch.callbacks import EarlyStopping
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from support import REAL_SALES, ROOT, dataset_of, needs_real_sales, refusal, rmsle

import hpnet
from hpnet.cli import compare
from hpnet.data.simulation import simulate_market
from hpnet.estimators.plan import Candidate, Plan
from hpnet.estimators.rounds import Round
from hpnet.estimators.trials import Recipe, fold_groups
from hpnet.training.fitting import Training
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


@pytest.mark.parametrize(
    "kept",
    [["area"], ["style"], ["latitude", "longitude"], ["area", "style", "sale_date"]],
    ids="+".join,
)
def test_kriging_needs_no_particular_column(kept, unseen, monkeypatch):
    monkeypatch.setattr("hpnet.valuation.covariance._STEPS", 3)
    sales, models = unseen.sales[:200][[*kept, "price"]], [{"name": "linear", "kriging": True}]
    compared = hpnet.api.compare(sales, models=models)
    assert not compared.failures
    estimate = compared.valuer.predict(unseen.sales[200:])["estimate"]
    assert rmsle(estimate, unseen.value[200:]) < 1.1 * np.log(unseen.value).std()


def test_a_preset_keeps_the_options_that_it_is_not_given():
    given = {"name": "quick", "model": "kriged_boosting", "options": {"max_iter": 5}}
    (quick,) = Plan(models=[given]).candidates()
    assert quick.kriging
    assert (quick.build(0).max_iter, quick.build(0).early_stopping) == (5, False)


def test_similar_models_share_their_weight_and_a_poor_one_gets_none():
    dataset, random = dataset_of(simulate_market(600).sales), np.random.default_rng(0)
    truth = dataset.train.values(dataset.validation)
    shared, own = random.normal(0, 0.1, len(truth)), random.normal(0, 0.3, len(truth))
    errors = {"good": shared, "nearly": 1.005 * shared, "poor": 2 * shared + own}
    trials = {k: SimpleNamespace(validation=truth + v, out_of_fold=None) for k, v in errors.items()}
    weights = Round(dataset, 0, Plan(), trials, list(trials)).weights
    assert weights == pytest.approx({"good": 0.5, "nearly": 0.5}, abs=0.05)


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


def test_a_trial_is_reused_only_for_the_same_options_and_code(small_file, monkeypatch):
    def trials(callback=None, **options):
        trainer = {"max_epochs": 1, "callbacks": [callback or EarlyStopping("val_loss")]}
        trainer |= options.pop("trainer", {})
        hpnet.api.compare("sales.csv", models=["mlp"], trainer=trainer, folder="run", **options)
        return len(list(Path("run/models").glob("*/trial.npz")))

    monkeypatch.setattr("hpnet.running.write_outcome", lambda *_, **__: None)
    assert [trials(), trials(trainer={"enable_model_summary": True})] == [1, 1]
    assert trials(trainer={"gradient_clip_val": 0.1}) == 2
    assert trials(EarlyStopping("val_loss", patience=1)) == 3
    assert trials(screen=False) == 4
    monkeypatch.setattr("hpnet.estimators.digest._code_version", lambda: ["later"])
    assert trials() == 5


def test_the_trainers_length_applies_unless_a_model_has_its_own(small_file):
    models = ["mlp", {"name": "cnn", "max_epochs": 1}]
    trials = (
        hpnet.api.compare("sales.csv", models=models, trainer={"max_epochs": 3}).rounds[0].trials
    )
    assert [len(each.history["train_loss"]) for each in trials.values()] == [3, 1]


def test_a_fold_is_valued_without_its_own_prices():
    dataset, plan = dataset_of(simulate_market(600).sales), Plan(folds=2)
    sales = dataset.train.sales
    _, held = next(
        GroupKFold(2, shuffle=True, random_state=0).split(sales.row, groups=fold_groups(dataset))
    )
    price = sales.price.copy()
    price[held] *= np.exp((sales.day[held] - sales.day.min()) / 1000)
    moved = replace(dataset, train=replace(dataset.train, sales=replace(sales, price=price)))
    moved = moved.refitted(np.arange(len(sales)))
    before, after = (
        Recipe(Candidate(name="linear"), each, 0, plan)._cross_validate({}, 2)
        + each.train.level_at_sale(sales)
        for each in (dataset, moved)
    )
    np.testing.assert_allclose(before[held], after[held], atol=1e-9)
    assert not np.allclose(before, after, atol=0.01)


def test_the_gap_to_the_best_is_that_of_the_table(small_file):
    board = run_with(small_file, ["linear", "knn", "decision_tree"], "--seeds", "3", "--vary_split")
    gap = board["rmsle"] - board["rmsle"].min()
    np.testing.assert_allclose((board["gap_low"] + board["gap_high"]) / 2, gap, atol=0.003)


def test_a_linear_booster_predicts_from_its_file(small_file, unseen):
    run_with(
        small_file,
        [{"name": "xgboost", "model": "xgboost.XGBRegressor", "options": {"booster": "gblinear"}}],
    )
    estimate = hpnet.load("run/model.hpnet").predict(unseen.sales[:300])["estimate"]
    assert rmsle(estimate, unseen.value[:300]) < 0.92 * np.log(unseen.value).std()


def test_the_tansig_networks_seeds_train_once_and_equal_their_own_runs(small_file, monkeypatch):
    runs, original = [], Training.run
    monkeypatch.setattr(
        Training, "run", lambda run: runs.append(run.model.hparams["members"]) or original(run)
    )
    models = [{"name": "fcnn", "options": {"updates": 40, "members": 2}, "max_epochs": 5}]
    stacked = hpnet.api.compare("sales.csv", models=models, seeds=3).runs.query("model == 'fcnn'")
    alone = hpnet.api.compare("sales.csv", models=models, seed_everything=2).runs
    assert runs == [4, 2]
    assert stacked["rmsle"].nunique() == 3
    assert stacked["rmsle"].iloc[2] == pytest.approx(alone["rmsle"][0], rel=1e-3)


def test_the_papers_rules_weigh_training_residuals_against_parameter_counts(small_file):
    tree = {"name": "decision_tree", "options": {"max_leaf_nodes": 15, "min_samples_leaf": 1}}
    rules = {"paper_rules": ["s_aic", "s_bic"], "training_scores": True}
    compared = hpnet.api.compare("sales.csv", models=["linear", "lasso", tree], **rules)
    board, train = compared.leaderboard.set_index("model"), compared.dataset.train
    assert board.loc["decision_tree", "training_r"] > board.loc["linear", "training_r"] > 0.5
    assert board.loc["decision_tree", "parameters"] == 15
    trials, rows = compared.rounds[0].trials, len(train.sales)
    for rule, cost in ("s_aic", 2), ("s_bic", np.log(rows)):
        criterion = {
            name: rows * np.log(np.mean((each.in_sample - train.values(train.sales)) ** 2))
            + cost * each.parameters
            for name, each in trials.items()
        }
        weights = softmax(-np.array(list(criterion.values())) / 2)
        np.testing.assert_allclose(board.loc[list(trials), f"weight_{rule}"], weights, atol=0.04)
        assert board.loc[f"average_{rule}", "rmsle"] < 0.45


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
        (["--models", "[{name: mlp, polynomial: 2}]"], "takes no polynomial"),
        (["--models", "[{name: linear, max_epochs: 2}]"], "takes no max_epochs"),
        (["--models", "[{name: linear, kriging: true, log_price: false}]"], "needs log_price"),
        (["--models", "linear", "--trainer.max_epochs", "2"], "is for networks"),
        (["--folds", "9999"], "--folds must be at most"),
        (["--vary_split", "--data.split", "time"], "always the same"),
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


@needs_real_sales
def test_the_data_fusion_config_has_the_papers_seven_inputs():
    config = yaml.safe_load((ROOT / "configs/papers/data_fusion.yaml").read_text())
    (recipe, _), data = config["models"], config["data"]
    recipe["options"]["updates"] = 2
    compared = hpnet.api.compare(REAL_SALES / "sindian.xlsx", models=[recipe], **data)
    assert compared.valuer.predictor.members[0].network.arguments["inputs"] == 7

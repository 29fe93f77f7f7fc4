import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from support import REAL_SALES, ROOT, needs_real_sales, refusal, rmsle
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import hpnet
from hpnet import fit
from hpnet.cli.fit_options import FitCLI
from hpnet.data.simulation import simulate_market
from hpnet.training import FCNN, ComparablesCNN

BRIEF = ["--trainer.max_epochs", "2", "--model.members", "1"]


def test_the_run_folder_holds_what_the_manual_promises(run):
    names = {path.name for path in run.logs.iterdir()}
    assert {"config.yaml", "checkpoints", "metrics.json", "report.html", "model.hpnet"} <= names
    assert {"scored.csv", "market_index.csv"} <= names


def test_metrics_are_those_of_the_newest_sales(run):
    metrics = json.loads((run.logs / "metrics.json").read_text())
    scored = pd.read_csv(run.logs / "scored.csv")
    held = run.sales["id"].isin(scored["identifier"])
    assert run.sales["sale_date"][held].min() > run.sales["sale_date"][~held].max()
    assert "newest" in metrics["split"]
    assert metrics["rmsle"] == pytest.approx(rmsle(scored["estimate"], scored["price"]))
    assert metrics["mae"] == pytest.approx((scored["estimate"] - scored["price"]).abs().mean())
    assert metrics["rmsle"] < 0.4 * metrics["beside"]["naive baseline"]["rmsle"]


def test_tensorboard_has_curves_scores_options_and_a_figure(run):
    events = EventAccumulator(str(run.logs)).Reload()
    assert {"train_loss", "val_loss", "learning_rate", "val_mdape", "test_rmsle"} <= set(
        events.Tags()["scalars"]
    )
    assert events.Tags()["images"] == ["test/predicted_against_actual"]
    assert events.PluginTagToContent("hparams")


def test_the_model_comes_close_to_the_simulated_truth(run, unseen):
    assert rmsle(run.valuer.predict(unseen.sales)["estimate"], unseen.value) < 0.065


def test_the_saved_model_cites_the_held_out_sales(run):
    held = pd.read_csv(run.logs / "scored.csv")["identifier"]
    neighbours = run.sales[run.sales["id"].isin(held)].assign(id="new", sale_date="2025-06-01")
    cited = run.valuer.explain(neighbours.assign(area=neighbours["area"] * 1.1)).comparables
    assert set(cited["identifier"]) >= set(held)


@pytest.mark.parametrize("absent", [["latitude", "longitude"], ["sale_date", "id"]])
def test_a_hundred_rows_without_places_or_dates(absent, unseen):
    simulate_market(100).sales.drop(columns=absent).to_csv("sales.csv", index=False)
    fit.main(["--data.path", "sales.csv", "--data.target", "price", "--output", "m.hpnet"])
    valued = hpnet.load("m.hpnet").predict(unseen.sales.drop(columns=absent))
    assert rmsle(valued["estimate"], unseen.value) < 0.8 * np.log(unseen.value).std()


def test_the_saved_config_repeats_the_run(small_file, unseen):
    fit.main([*small_file, *BRIEF, "--seed_everything", "3", "--trainer.gradient_clip_val", "0.01"])
    fit.main(["--config", "lightning_logs/version_0/config.yaml"])
    fit.main(["--config", "lightning_logs/version_0/config.yaml", "--seed_everything", "4"])
    first, again, other = (
        hpnet.load(f"lightning_logs/version_{n}/model.hpnet").predict(unseen.sales[:50])
        for n in range(3)
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data.path", "sale.csv"], "no file sale.csv.*Did you mean 'sales.csv'"),
        (["--data.target", "prise"], "Did you mean 'price'"),
        (["--data.target", "style"], "no usable prices"),
        (["--data.path", "few.csv"], "at least 30 usable sales"),
        (["--data.tagret", "price"], "Did you mean '--data.target'"),
        (["--model.width", "wide"], "width"),
        (["--model.width", "0"], "--model.width must be above 0"),
        (["--trainer.max_epochs", "0"], "max_epochs"),
        (["--trainer.strategy", "dpp"], "dpp"),
        (["--seed_everything", "-1"], "seed"),
        (["--model.learning_rate", "1e12"], "stopped being finite"),
        (["--output", "sales.csv"], "also an input"),
        (["--output", "few.csv"], "not a table"),
        (["--model", "CNNN"], "Did you mean 'cnn'"),
        (["--trainer.precision", "64"], "must be 32"),
        (["--trainer.callbacks", "EarlyStopping", "--trainer.callbacks.monitor", "x"], "val_loss"),
        (["--ckpt_path", "sales.csv"], "not an hpnet checkpoint"),
    ],
)
def test_bad_input_is_named_and_spares_the_old_model(small_file, arguments, message, capsys):
    simulate_market(12).sales.to_csv("few.csv", index=False)
    Path("model.hpnet").write_text("a good model")
    given = [*small_file, *BRIEF, "--output", "model.hpnet", *arguments]
    assert re.search(message, refusal(fit.main, given, capsys))
    assert Path("model.hpnet").read_text() == "a good model"


def test_another_model_keeps_its_own_defaults():
    assert FitCLI(["--model", "FCNN"]).model.hparams == FCNN().hparams
    assert FitCLI(["--model.width", "7"]).model.hparams == ComparablesCNN(width=7).hparams


def test_the_saved_config_keeps_an_option_set_to_null():
    Path("config.yaml").write_text(FitCLI(["--model", "FCNN", "--model.patience", "null"]).dumped)
    assert FitCLI(["--config", "config.yaml"]).model.hparams["patience"] is None


def test_a_list_given_twice_keeps_both():
    given = ["--data.exclude", "No, sex", "--data.exclude=[age]", "--data.exclude", "race"]
    assert FitCLI(given).datamodule.options.exclude == ["No", "sex", "age", "race"]


def test_a_smoke_test_spares_the_old_model(small_file):
    Path("model.hpnet").write_text("a good model")
    fit.main([*small_file, "--output", "model.hpnet", "--trainer.fast_dev_run", "true"])
    assert Path("model.hpnet").read_text() == "a good model"


def test_help_leads_with_the_sales_file(capsys):
    with pytest.raises(SystemExit):
        fit.main(["--help"])
    shown = capsys.readouterr().out
    assert "The price column" in shown
    assert " %d/%m/%Y" in shown
    options = re.findall(r"^  (--[\w.]+)", shown, re.MULTILINE)
    assert options[:2] == ["--data.path", "--data.target"]
    assert len(options) < 55


@pytest.mark.parametrize(("name", "option"), [([], "nearest"), (["fcnn"], "patience")])
def test_a_models_help_lists_its_own_options(name, option, capsys):
    with pytest.raises(SystemExit):
        fit.main(["--model.help", *name])
    assert option in capsys.readouterr().out


@pytest.mark.parametrize(
    "config",
    [
        path
        for path in sorted((ROOT / "configs").rglob("*.yaml"))
        if "models:" not in path.read_text()
    ],
    ids=lambda path: path.stem,
)
def test_every_training_config_loads(config):
    given = yaml.safe_load(config.read_text())
    cli = FitCLI(["--config", str(config)])
    named = given.get("model", {}).get("class_path", "ComparablesCNN")
    assert type(cli.model).__name__ == named.rpartition(".")[2]
    assert given.get("trainer", {}).items() <= cli.trainer_options.items()


@needs_real_sales
def test_real_sales_in_projected_metres():
    sales = pd.read_csv(REAL_SALES / "lucas.csv", dtype=str).sample(4000, random_state=0)
    sales.to_csv("lucas.csv", index=False)
    fit.main(["--data.path", "lucas.csv", "--data.target", "price", "--data.rival", "avalue"])
    metrics = json.loads(Path("lightning_logs/version_0/metrics.json").read_text())
    assert metrics["rmsle"] < 0.5 * metrics["beside"]["naive baseline"]["rmsle"]
    assert "avalue" in metrics["beside"]

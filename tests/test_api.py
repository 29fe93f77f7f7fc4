import json
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support import QUICK, refusal
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins import base_plugin
from tensorboard.plugins.hparams import backend_context

import hpnet
from hpnet import fit
from hpnet.cli.fit_options import FitCLI
from hpnet.training.registry import build_model

TIMES = {"seconds": 0, "rows_per_second": 0, "identifier": ""}


def metrics(run):
    return json.loads(Path(f"lightning_logs/version_{run}/metrics.json").read_text())


def test_train_gives_the_commands_result_and_prints_nothing(small_file, capfd):
    sales = pd.read_csv("sales.csv")
    from_frame = hpnet.train(sales, target="price", trainer={"max_epochs": 3})
    hpnet.train(Path("sales.csv"), trainer={"max_epochs": 3})
    assert capfd.readouterr() == ("", "")
    fit.main([*small_file, "--trainer.max_epochs", "3", "--output", "model.hpnet"])
    fit.main(["--config", "lightning_logs/version_1/config.yaml"])
    assert from_frame.scores == metrics(0)
    assert hpnet.load("model.hpnet").scores == metrics(2)
    assert all(metrics(run) | TIMES == metrics(2) | TIMES for run in (0, 1, 3))
    assert from_frame.predict(sales[:9]).equals(hpnet.load("model.hpnet").predict(sales[:9]))


def test_train_takes_a_baseline_and_can_write_nothing(small_file):
    scores = hpnet.train("sales.csv", model="linear", logs=False).scores
    assert scores["rmsle"] < 0.9 * scores["beside"]["naive baseline"]["rmsle"]
    assert [path.name for path in Path().iterdir()] == ["sales.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exlude": ["lot"]}, "Did you mean 'exclude'"),
        ({"trainer": {"max_epoch": 1}}, "Did you mean 'max_epochs'"),
        ({"options": {"widht": 1}}, "widht"),
        ({"model": "linear", "trainer": {"max_epochs": 1}}, "takes no Trainer"),
        ({"seed": -1}, "seed"),
        ({"output": "sales.csv"}, "also an input"),
    ],
)
def test_bad_arguments_are_named(small_file, options, message):
    with pytest.raises(hpnet.HpnetError, match=message):
        hpnet.train("sales.csv", **options)


@pytest.mark.parametrize("name", QUICK)
def test_every_name_works_on_the_command_line_and_in_a_config(name):
    Path("config.yaml").write_text(yaml.safe_dump({"model": name}))
    for arguments in [f"--model={name}"], ["--config", "config.yaml"]:
        model = FitCLI(arguments).model
        assert (type(model), model.hparams) == (type(build_model(name)), build_model(name).hparams)


def test_tensorboard_compares_runs_of_different_models(small_file):
    hpnet.train("sales.csv", trainer={"max_epochs": 2})
    hpnet.api.compare("sales.csv", models=["cnn", "lasso"], trainer={"max_epochs": 2})
    events = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory("lightning_logs")
    provider = data_provider.MultiplexerDataProvider(events.Reload(), "lightning_logs")
    board, request = (
        backend_context.Context(base_plugin.TBContext(data_provider=provider)),
        RequestContext(),
    )
    runs = board.hparams_metadata(request, "")
    table = board.experiment_from_metadata(
        request, "", True, runs, board.hparams_from_data_provider(request, "", None)
    )
    columns = {each.name: list(each.domain_discrete) for each in table.hparam_infos}
    assert sorted(columns["model"]) == ["ComparablesCNN", "cnn", "lasso"]
    assert {"nearest", "kernel", "alpha", "members", "batch_size", "weight_decay"} <= set(columns)
    assert {"data", "split", "epochs", "precision"} <= set(columns)
    assert not any("None" in values for values in columns.values())
    assert "validation_rmsle" in {each.name.tag for each in table.metric_infos}
    assert all("validation_rmsle" in events.Runs()[run]["tensors"] for run in runs)


def test_the_command_fits_a_baseline_with_its_options(small_file, capsys):
    fit.main([*small_file, "--model", "knn", "--model.n_neighbors", "2"])
    scores = hpnet.train("sales.csv", model="knn", options={"n_neighbors": 2}, logs=False).scores
    assert metrics(0)["rmsle"] == scores["rmsle"]
    trainer = [*small_file, "--model", "knn", "--trainer.max_epochs", "2"]
    assert "--trainer.max_epochs" in refusal(fit.main, trainer, capsys)

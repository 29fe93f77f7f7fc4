import json
import re
import shutil
from pathlib import Path

import pytest
from support import OWN_NETWORK, own_network, python, refusal
from torch import nn

import hpnet
from hpnet import evaluate, fit
from hpnet.data.simulation import simulate_market
from hpnet.estimators.bridge import NetworkRegressor
from hpnet.training import MLP

SALES, HOUSES = simulate_market(250).sales, simulate_market(40, seed=1).sales
BRIEF = {"trainer": {"max_epochs": 2}, "logs": False, "output": "model.hpnet"}


class Smooth(MLP):
    def build_network(self, inputs):
        network = super().build_network(inputs)
        network.hidden[1] = nn.Tanh()
        return network


class ChangedInAHook(MLP):
    def on_fit_start(self):
        self.network.hidden[1] = nn.ReLU6()


class ChangedInForward(MLP):
    def forward(self, batch):
        return super().forward(batch).tanh() + 0.1


class TwoOutputs(MLP):
    def build_network(self, inputs):
        return nn.Linear(inputs, 2)


def test_the_example_runs_from_any_folder_and_opens_only_if_trusted(capsys):
    assert float(re.search(r"unseen sales: (\S+)", python(OWN_NETWORK))[1]) < 0.3
    HOUSES.to_csv("new.csv", index=False)
    options = ["--model", "own.hpnet", "--input", "new.csv"]
    for others in [], ["--trusted", "own_network.Other"]:
        assert "--trusted own_network.OwnNetwork" in refusal(
            evaluate.main, options + others, capsys
        )
    shutil.copy(OWN_NETWORK, ".")
    evaluate.main([*options, "--trusted", "own_network.OwnNetwork"])
    assert "Scores on 40 unseen sales" in capsys.readouterr().out


def test_its_class_path_works_in_fit_resume_compare_and_the_bridge(small_file):
    path = "own_network.OwnNetwork"
    shutil.copy(OWN_NETWORK, ".")
    fit.main([*small_file, "--model", path, "--model.width", "8", "--trainer.max_epochs", "2"])
    fit.main(["--ckpt_path", "lightning_logs/version_0/checkpoints/last.ckpt"])
    first, second = (
        json.loads(Path(f"lightning_logs/version_{n}/metrics.json").read_text()) for n in (0, 1)
    )
    assert first["rmsle"] == second["rmsle"]
    with pytest.raises(hpnet.HpnetError, match="--trusted"):
        hpnet.api.export("lightning_logs/version_0/checkpoints/last.ckpt")
    entry = {"name": "own", "model": path, "options": {"width": 8}, "max_epochs": 2}
    for _ in range(2):  # The second time, from the finished trial.
        compared = hpnet.api.compare("sales.csv", models=[entry], folder="run")
        assert compared.leaderboard["rmsle"][0] == pytest.approx(first["rmsle"])
    bridge = NetworkRegressor(own_network(), {"width": 8}, trainer={"max_epochs": 2})
    assert bridge.fit(SALES.drop(columns="price"), SALES["price"]).valuer_.name == "OwnNetwork"


def test_a_changed_activation_is_what_the_file_rebuilds():
    model = Smooth()
    hpnet.train(SALES, model=model, **BRIEF)
    network = hpnet.load("model.hpnet", trusted=[Smooth]).predictor.network.module
    assert repr(network) == repr(model.network)
    assert "Tanh" in repr(network)


@pytest.mark.parametrize("kind", [ChangedInAHook, ChangedInForward])
def test_a_network_that_a_file_would_not_reproduce_is_not_written(kind):
    with pytest.raises(hpnet.HpnetError, match="would not reproduce"):
        hpnet.train(SALES, model=kind, **BRIEF)
    assert not Path("model.hpnet").exists()


def test_a_network_must_give_one_number_a_row():
    with pytest.raises(hpnet.HpnetError, match=r"one number a row.*, 2\)"):
        hpnet.train(SALES, model=TwoOutputs, **BRIEF)


def test_a_trained_instance_is_not_trained_again():
    model = MLP(width=8)
    hpnet.train(SALES, model=model, **BRIEF)
    with pytest.raises(hpnet.HpnetError, match="weights="):
        hpnet.train(SALES, model=model, **BRIEF)

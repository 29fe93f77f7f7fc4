"""Files written by each released format version. Never regenerate them: add a migration."""

import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch
from support import ROOT

import hpnet
from hpnet import fit
from hpnet.evaluation.outlook import Outlook
from hpnet.training.checkpoints import LAST, read_checkpoint
from hpnet.training.migration import CHECKPOINT_VERSION
from hpnet.valuation.increasing import Increasing
from hpnet.valuation.model_file import FORMAT_VERSION

RELEASED = ROOT / "tests" / "released"
MODELS = sorted(RELEASED.glob("version_*"))
MIDWAY = sorted(RELEASED.glob("checkpoint_*"))
"""Checkpoints from the fifth epoch of a run of the usual length, on version_1's sales."""
EVERY_MODEL = RELEASED / "0.2.0"
"""Each network's model file and its checkpoint after five epochs, and an average."""
NETWORKS = ["comparables", "fcnn", "mlp", "cnn", "fcnn_gan", "cnn_gan"]
OUTPUTS = ["estimate", "lower", "upper", "fsd"]
RUN = Path("lightning_logs", "version_0")


def resume(folder, *arguments, sales=MODELS[0], checkpoint=LAST):
    """The scored estimates of the resumed run, and of the released one."""
    shutil.copy(sales / "sales.csv", ".")
    shutil.copytree(folder, "earlier")
    # The released scores were of a flat market, with no column kept rising.
    with patch.object(Outlook, "fit", return_value=Outlook()):
        fit.main(["--ckpt_path", f"earlier/{checkpoint}", "--data.increasing", "none", *arguments])
    return [pd.read_csv(at / "scored.csv")["estimate"] for at in (RUN, folder)]


def assert_near(found, released):
    """Comparables fade at the edge of the search, which moves a tiny market's values a little."""
    change = abs(np.asarray(found) / np.asarray(released) - 1)
    assert np.median(change) < 0.04
    assert change.max() < 0.15


def test_every_released_format_has_its_files():
    assert MODELS[-1].name == f"version_{FORMAT_VERSION - 1}"
    assert MIDWAY[-1].name == f"checkpoint_{CHECKPOINT_VERSION - 1}"


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: folder.name)
def test_a_released_model_gives_the_same_values(folder):
    """The model averages every kind of predictor, so each stored class is read."""
    expected = pd.read_csv(folder / "valued.csv")
    valued = hpnet.load(folder / "model.hpnet").predict(expected.drop(columns=OUTPUTS))
    np.testing.assert_allclose(valued[OUTPUTS], expected[OUTPUTS], rtol=0.01)


def test_a_finished_runs_checkpoint_gives_the_same_scores():
    assert_near(*resume(MODELS[0]))


def test_format_2_resumes():
    assert_near(*resume(MIDWAY[-1]))


def test_format_1_resumes_with_its_own_options_length_and_optimiser_state():
    folder = shutil.copytree(MIDWAY[0], "alone", ignore=shutil.ignore_patterns("config.yaml"))
    estimates = resume(Path(folder), "--data.path", "sales.csv", "--data.target", "price")
    np.testing.assert_allclose(*estimates, rtol=0.07)  # Two matrices have changed optimiser.
    before, after = (read_checkpoint(at / LAST) for at in (MIDWAY[0], RUN))
    assert after["hyper_parameters"] == before["hyper_parameters"]
    assert after["hpnet"]["history"]["train_loss"][:5] == before["hpnet"]["history"]["train_loss"]
    assert after["hpnet"]["epochs"] == 20
    states = after["optimizer_states"][0]["state"].values()
    assert {int(state["updates"]) for state in states if "updates" in state} == {20}
    assert all(torch.isfinite(weight).all() for weight in after["state_dict"].values())


@pytest.mark.parametrize("name", [*NETWORKS, "average"])
def test_every_released_model_gives_its_values(name):
    valuer, houses = (
        hpnet.load(EVERY_MODEL / name / "model.hpnet"),
        pd.read_csv(EVERY_MODEL / "houses.csv"),
    )
    expected = pd.read_csv(EVERY_MODEL / name / "valued.csv")
    assert_near(valuer.predict(houses)[OUTPUTS], expected[OUTPUTS])
    valuer.save("again.hpnet")
    assert hpnet.load("again.hpnet").predict(houses).equals(valuer.predict(houses))
    if name not in ("comparables", "average"):
        plain = replace(valuer, increasing=Increasing(valuer.increasing.encoding))
        np.testing.assert_allclose(
            plain.predict(houses)["estimate"], expected["estimate"], rtol=1e-4
        )


@pytest.mark.parametrize(
    ("name", "checkpoint"),
    [*((name, LAST) for name in NETWORKS), ("cnn_gan", "checkpoints/gan.ckpt")],
)
def test_every_released_network_resumes(name, checkpoint):
    scores = resume(EVERY_MODEL / name, sales=EVERY_MODEL, checkpoint=checkpoint)
    assert_near(*scores)
    houses = pd.read_csv(EVERY_MODEL / "houses.csv")
    valuers = [hpnet.load(at / "model.hpnet") for at in (RUN, EVERY_MODEL / name)]
    values = [
        each.predictor.predict(each.past.query(each.read(houses)[0])).value for each in valuers
    ]
    np.testing.assert_allclose(*values, atol=0.1 if name == "comparables" else 1e-3)

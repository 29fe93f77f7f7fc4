"""Files written by each released format version. Never regenerate them: add a migration."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import hpnet
from hpnet import fit
from hpnet.valuation.model_file import FORMAT_VERSION

RELEASED = sorted((ROOT / "tests" / "released").glob("version_*"))
OUTPUTS = ["estimate", "lower", "upper", "fsd"]


def test_the_current_format_has_its_files():
    assert [folder.name for folder in RELEASED][-1] == f"version_{FORMAT_VERSION}"


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_model_gives_the_same_values(folder):
    """The model averages every kind of predictor, so each stored class is read."""
    expected = pd.read_csv(folder / "valued.csv")
    valued = hpnet.load(folder / "model.hpnet").predict(expected.drop(columns=OUTPUTS))
    np.testing.assert_allclose(valued[OUTPUTS], expected[OUTPUTS], rtol=1e-3)


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_checkpoint_resumes(folder):
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    fit.main(["--ckpt_path", "checkpoints/last.ckpt"])
    scored, expected = (pd.read_csv(f"{at}/scored.csv") for at in ("lightning_logs/version_0", "."))
    np.testing.assert_allclose(scored["estimate"], expected["estimate"], rtol=1e-3)

"""Without a working XGBoost, whatever needs it says how to get it."""

import re
import sys
from pathlib import Path

import pytest
from support import ROOT, refusal

import hpnet
from hpnet import fit

FAULTS = {
    "raise ModuleNotFoundError('xgboost')": "not installed.*pip install",
    "": "not installed.*pip install",
    "raise ValueError('XGBoost Library could not be loaded.')": "OpenMP.*brew install libomp",
    "__version__ = '3.0.5'": r"3\.1 or later, since 3\.0\.5.*pip install",
}


@pytest.fixture(params=FAULTS, ids=["absent", "emptied", "no OpenMP", "too old"])
def message(request, monkeypatch):
    Path("xgboost.py").write_text(request.param)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(sys.modules, "xgboost", None)  # So that the stand-in is removed afterwards.
    del sys.modules["xgboost"]
    return FAULTS[request.param]


def test_a_released_model_that_holds_xgboost(message):
    with pytest.raises(hpnet.HpnetError, match=message):
        hpnet.load(ROOT / "tests" / "released" / "0.2.0" / "average" / "model.hpnet")


def test_a_fit_that_asks_for_xgboost(message, small_file, capsys):
    assert re.search(message, refusal(fit.main, [*small_file, "--model", "xgboost"], capsys))

import base64
import functools
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
REAL_SALES = ROOT.parent / "shared" / "data"
OWN_NETWORK = ROOT / "scripts" / "examples" / "own_network.py"
needs_real_sales = pytest.mark.skipif(not REAL_SALES.is_dir(), reason="no real sales here")

# Each network's options for a run of a moment.
QUICK = {
    "comparables": {"members": 2},
    "fcnn": {"updates": 60},
    "mlp": {},
    "cnn": {},
    "fcnn_gan": {"updates": 60, "gan": {"steps": 30}},
    "cnn_gan": {"gan": {"steps": 30}},
}


def quick_network(name):
    from hpnet.training.registry import build_model

    return build_model(name, QUICK[name])


@functools.cache
def own_network():
    """The example's class, from its file outside the package."""
    spec = importlib.util.spec_from_file_location("own_network", OWN_NETWORK)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    return sys.modules[spec.name].OwnNetwork


def dataset_of(sales, **options):
    from hpnet.data.options import DataOptions
    from hpnet.features.dataset import load_dataset

    return load_dataset(DataOptions(target="price", **options), sales)


def train(name, dataset, seed=0, folder=None, checkpoint=None, **trainer):
    """The scored and the final valuer of a quick run."""
    from hpnet.training.fitting import Training
    from hpnet.valuation.fitting import calibrated_valuer, final_valuer

    model = quick_network(name)
    options = {"max_epochs": 4, "enable_progress_bar": False, "accelerator": "cpu"} | trainer
    Training(model, dataset, seed, options, folder).run(checkpoint)
    scored, final = model.predictors()
    valuer = calibrated_valuer(name, dataset, scored)
    return valuer, final_valuer(valuer, dataset, final)


def rmsle(estimate, price):
    return float(np.sqrt(np.mean(np.log(np.asarray(estimate) / np.asarray(price)) ** 2)))


def python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout


def refusal(main, arguments, capsys):
    """The message of a command that must fail."""
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    assert stop.value.code not in (0, None)
    return f"{stop.value.code}{capsys.readouterr().err}"


def printed_sheets(browser):
    """How many sheets of US Letter, which is shorter than A4, the browser's page prints on."""
    return len(re.findall(rb"/Type /Page\b", base64.b64decode(browser.print_page())))

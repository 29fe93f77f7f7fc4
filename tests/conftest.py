import contextlib
import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import hpnet
from hpnet.data.simulation import simulate_market

BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1200,900",
]


class Run(SimpleNamespace):
    __repr__ = object.__repr__


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """One default `hpnet fit` on the simulated market."""
    from hpnet import fit

    folder = tmp_path_factory.mktemp("run")
    sales = simulate_market(3000).sales
    sales.to_csv(folder / "sales.csv", index=False)
    with contextlib.chdir(folder):
        fit.main(["--data.path", "sales.csv", "--data.target", "price", "--output", "model.hpnet"])
    return Run(
        sales=sales,
        sales_path=folder / "sales.csv",
        model=folder / "model.hpnet",
        logs=folder / "lightning_logs" / "version_0",
        valuer=hpnet.load(folder / "model.hpnet"),
    )


@pytest.fixture(scope="session")
def unseen():
    return simulate_market(4000, seed=1)


@pytest.fixture
def small_file(tmp_path):
    """The options that name a small table of simulated sales."""
    simulate_market(301).sales.to_csv(tmp_path / "sales.csv", index=False)
    return ["--data.path", "sales.csv", "--data.target", "price"]


@pytest.fixture(scope="session")
def markup():
    """Text that a page, a template or plotly would act on if it were not kept as text."""
    return "<b>x</b>&amp;%{y}</script><img src=x>{{7*7}}"


@pytest.fixture(scope="session")
def addressed(markup):
    """A quick model of sales with addresses, capitals, a currency and markup, and the sales."""
    from support import dataset_of, train

    sales = simulate_market(500).sales
    streets = np.array(["Elm Road", "McKay Street", "Quay Lane", "Oak Row", "High Hill", markup])
    sales["Address"] = [f"{at + 1} {streets[at % 6]}" for at in range(len(sales))]
    sales["style"] = sales["style"].str.title().replace("Terraced", markup)
    sales["price"] = "£" + sales["price"].astype(str)
    return Run(sales=sales, valuer=train("comparables", dataset_of(sales))[1])


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [*BROWSER_FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        session.implicitly_wait(60)
        yield session

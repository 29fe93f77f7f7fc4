import contextlib
from types import SimpleNamespace

import pytest

import hpnet
from hpnet.data.simulation import simulate_market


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

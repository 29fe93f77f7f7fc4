import os
import shutil
import subprocess
import sys

import pytest
import yaml
from support import python

from hpnet.data.options import DataOptions
from hpnet.data.simulation import simulate_market
from hpnet.features.dataset import load_dataset
from hpnet.inspect import main


@pytest.fixture
def path(tmp_path):
    sales = simulate_market(200).sales.rename(columns={"id": "No", "lot": "Lot sq. m"})
    sales.insert(0, "price_per_m2", (sales.price / sales.area).round(1))
    sales.loc[3, "price"] = 1
    sales.to_csv(tmp_path / "sales.csv", sep=";", decimal=",", index=False)
    return str(tmp_path / "sales.csv")


def test_shows_roles_values_and_screened_rows(path, capsys):
    main([path])
    shown = " ".join(capsys.readouterr().out.split())
    north = simulate_market(200).sales.latitude[0]
    assert "Taking 'price' for the price" in shown
    assert f"latitude coordinate {str(north).replace('.', ',')} {north} degrees" in shown
    assert "with 'area' it gives the price away" in shown
    assert "Left out 1 (not a market price): row 5." in shown


def test_the_config_reproduces_the_reading(path, tmp_path, capsys):
    config = tmp_path / "config.yaml"
    main([path, "--data.exclude", "[built]", "--output", str(config)])
    inferred = load_dataset(DataOptions(path=path, target="price", exclude=["built"]))
    spelt = load_dataset(DataOptions(**yaml.safe_load(config.read_text("utf-8"))["data"]))
    assert spelt.fingerprint == inferred.fingerprint
    first = capsys.readouterr().out.splitlines()
    main(["--config", str(config)])
    assert set(capsys.readouterr().out.splitlines()) <= set(first)


def test_roles_are_shown_without_a_price(tmp_path, capsys):
    (tmp_path / "houses.csv").write_text("area,rooms\n37 m²,2\n50 m²,3\n", encoding="utf-8")
    main([str(tmp_path / "houses.csv")])
    assert "area number 37 m2 37 m2" in " ".join(capsys.readouterr().out.split())


def test_the_input_is_never_overwritten(path):
    with pytest.raises(SystemExit, match="also an input"):
        main([path, "--output", path])


def test_imports_nothing_heavy():
    code = "import sys, hpnet.inspect; print({'torch', 'sklearn', 'lightning'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["copy.hpnet", "page.html"])
def test_only_a_config_is_written(path, name):
    with pytest.raises(SystemExit, match=r"must end in \.yaml"):
        main([path, "--output", name])


@pytest.mark.parametrize("option", [[], ["--data.path"]])
def test_several_files(path, option, capsys):
    shutil.copy(path, "more.csv")
    main([*option, path, "more.csv", "--data.since", "2020-01-01"])
    shown = capsys.readouterr().out
    assert "400 rows" in shown
    assert "(not a market price): row sales.csv:5." in shown


def test_a_config_is_read_back_under_any_locale():
    simulate_market(100).sales.rename(columns={"area": "面积"}).to_csv("a.csv", index=False)
    main(["a.csv", "--output", "config.yaml"])
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "to train on" in python("-m", "hpnet.inspect", "--config", "config.yaml", env=ascii_only)

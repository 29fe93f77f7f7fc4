"""The package and the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, python

import hpnet
from hpnet import fit
from hpnet.__main__ import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_importing_hpnet_is_light():
    assert (
        python("-c", "import hpnet, sys; print({'torch', 'lightning'} & set(sys.modules))")
        == "set()\n"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's torch has GNU OpenMP")
@pytest.mark.parametrize(("chosen", "spins"), [({}, 1000), ({"OMP_WAIT_POLICY": "passive"}, 0)])
def test_idle_threads_soon_sleep_unless_the_user_chose_otherwise(chosen, spins):
    plain = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    shown = subprocess.run(
        [sys.executable, "-m", "hpnet.predict", "--help"],
        env=plain | chosen | {"OMP_DISPLAY_ENV": "verbose"},
        capture_output=True,
        text=True,
    )
    assert f"GOMP_SPINCOUNT = '{spins}'" in shown.stderr


def test_the_demo_runs_from_a_built_wheel():
    shutil.copytree(ROOT / "hpnet", "source/hpnet")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", ".", "source")
    python(
        "-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", *Path().glob("*.whl")
    )
    installed = os.environ | {"PYTHONPATH": str(Path("site").resolve())}
    assert "site" in Path(python("-c", "import hpnet; print(hpnet.__file__)", env=installed)).parts
    scripts = "Scripts" if sys.platform == "win32" else "bin"
    assert "true_value" in python(f"site/{scripts}/hpnet", "demo", "--rows", 200, env=installed)
    assert len(list(Path("demo").rglob("*.html"))) == 5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_names_only_files_that_exist(page):
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    named = [
        ROOT / name
        for name in re.findall(r"\b(?:scripts|configs)/[\w/]+\.\w+", text)
        if "NAME" not in name
    ]
    assert [path for path in links + named if not path.exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_links_only_to_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8")):
        text = (page.parent / (target or page.name)).read_text("utf-8")
        headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert anchor in anchors, f"{target}#{anchor}"


def test_the_readme_runs_as_written(run, unseen, monkeypatch):
    text = (ROOT / "README.md").read_text()
    run.sales[:150].to_csv("sales.csv", index=False)
    unseen.sales[:3].drop(columns="price").to_csv("houses.csv", index=False)
    unseen.sales[:60].to_csv("new_sales.csv", index=False)
    for line in re.findall(r"^hpnet \w+ (?:--|\S+\.csv).*", text, re.MULTILINE):
        monkeypatch.setattr(sys, "argv", line.split())
        main()
    shutil.copytree(ROOT / "configs", "configs")
    fit.main(re.findall(r"^python -m hpnet.fit (.*)", text, re.MULTILINE)[0].split())
    assert hpnet.load("lightning_logs/version_2/model.hpnet").name == "CNN"
    assert list(Path("lightning_logs/version_2").glob("events.*"))
    names = {}
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], names)
    assert names["valued"]["estimate"].tolist() == pd.read_csv("valued.csv")["estimate"].tolist()
    assert Path("best.hpnet").exists()


def test_the_scikit_learn_example_runs_as_written():
    text = (ROOT / "docs" / "comparing.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], {})
    assert Path("model.hpnet").exists()

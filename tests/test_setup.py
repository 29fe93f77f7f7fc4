"""The README's set-up commands, and the dependencies that they install."""

import ast
import re
import runpy
import shutil
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from unittest.mock import patch

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

from hpnet.valuation.optional import OLDEST_XGBOOST

SCRIPT = ROOT / "scripts" / "run.py"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
REQUIRED = {each.name: each for each in map(Requirement, PROJECT["dependencies"])}


def readme_command(job):
    text = (ROOT / "README.md").read_text("utf-8")
    return re.findall(rf"^python scripts/run.py {job}\b", text, re.MULTILINE)[0]


@pytest.mark.parametrize(("job", "module"), [("demo", "hpnet"), ("test", "pytest")])
def test_a_readme_command_installs_once_runs_its_job_and_passes_on_a_failure(job, module):
    for folder in ("scripts", ".venv"):
        Path(folder).mkdir()
    shutil.copy(SCRIPT, "scripts")
    shutil.copy(ROOT / "pyproject.toml", ".")
    with (
        patch.object(sys, "argv", [*readme_command(job).split()[1:], "--more"]),
        patch.dict("os.environ"),
        patch("venv.create"),
        patch("subprocess.call", side_effect=[0, 0, 3]) as call,
    ):
        runpy.run_path(sys.argv[0], run_name="__main__")
        with pytest.raises(SystemExit, match="3"):
            runpy.run_path(sys.argv[0], run_name="__main__")
    install, run, again = (each.args[0] for each in call.call_args_list)
    assert install[1:4] == ["-m", "pip", "install"]
    assert run[0].is_relative_to(Path(".venv").resolve())
    assert [*run[1:3], run[-1]] == ["-m", module, "--more"]
    assert again == run


def test_ci_runs_the_readmes_test_command():
    assert f"\n{readme_command('test')}" in (ROOT / ".ci" / "run").read_text("utf-8")


def test_every_floor_but_torchs_is_installed_as_the_lowest_version():
    pins = map(Requirement, runpy.run_path(str(SCRIPT))["lowest_versions"]())
    pinned = {each.name: next(iter(each.specifier)).version for each in pins}
    assert REQUIRED.keys() - pinned.keys() == {"pytorch-lightning"}  # It is listed only to exclude.
    assert pinned.pop("torch") in REQUIRED["torch"].specifier
    assert all(f">={version}" in str(REQUIRED[name]) for name, version in pinned.items())


def test_every_imported_library_is_declared():
    imported = {
        (node.module if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")[0]
        for path in (ROOT / "hpnet").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    sources = packages_distributions()
    undeclared = {
        name
        for name in imported - sys.stdlib_module_names - {"hpnet"}
        if not REQUIRED.keys() & map(canonicalize_name, sources[name])
    }
    assert undeclared == {"xgboost"}
    for extra in ("xgboost", "xgboost-cpu"):
        assert PROJECT["optional-dependencies"][extra] == [f"{extra}>={OLDEST_XGBOOST}"]

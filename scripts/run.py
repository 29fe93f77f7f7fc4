"""Set up .venv in this clone, then run one job there. It needs only Python itself.

python scripts/run.py demo     Train on a simulated market and value five houses.
python scripts/run.py test     Run the tests. Further arguments go to pytest.
python scripts/run.py lint     Run ruff and mypy.
python scripts/run.py lowest   Run the main job from a wheel, with the oldest libraries that
                               pyproject.toml allows. A further argument, such as a git URL,
                               is installed in place of the wheel.
python scripts/run.py setup    Only set up.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
# The release that the tests and the benchmarks use. Any other is gigabytes more to download.
TORCH = "torch==2.13.0"


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def call(*arguments: object, environment: Path = VENV) -> None:
    """Run the environment's Python, and stop with its exit status if it fails."""
    if status := subprocess.call([python_of(environment), *map(str, arguments)], cwd=ROOT):
        sys.exit(status)


def setup() -> None:
    if not python_of(VENV).exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    # Installing only after a change lets several jobs share .venv at once.
    wanted, record = TORCH.encode() + (ROOT / "pyproject.toml").read_bytes(), VENV / "installed"
    if not record.exists() or record.read_bytes() != wanted:
        call("-m", "pip", "install", "--quiet", TORCH, "--editable", ".[dev]")
        record.write_bytes(wanted)


def demo(*arguments: str) -> None:
    call("-m", "hpnet", "demo", *arguments)


def test(*arguments: str) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    workers = "--numprocesses", "auto", "--maxprocesses", 4, "--dist", "loadfile"
    call("-m", "pytest", *workers, *arguments)


def lint() -> None:
    call("-m", "ruff", "check", ".")
    call("-m", "ruff", "format", "--check", ".")
    call("-m", "mypy")


def lowest_versions() -> list[str]:
    """Each dependency that has a floor, pinned to it. Torch stays at the tests' release."""
    import tomllib  # An older Python must get as far as the message in `main`.

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    floors = (re.match(r"(.+?)>=([\d.]+)", each) for each in project["dependencies"])
    return [TORCH, *(f"{each[1]}=={each[2]}" for each in floors if each and each[1] != "torch")]


def lowest(source: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, oldest = Path(name), Path(name, "oldest")
        venv.create(oldest, symlinks=os.name != "nt")
        install = "-m", "pip", "--python", python_of(oldest), "install", "--quiet", "--no-compile"
        call(*install, *lowest_versions(), source or build_wheel(folder))
        call("-I", "scripts/main_job.py", folder / "job", python_of(VENV), environment=oldest)


def build_wheel(folder: Path) -> Path:
    """Built from a copy, since setuptools would add whatever an earlier build left in build/."""
    shutil.copytree(ROOT / "hpnet", folder / "source" / "hpnet")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder / "source")
    options = "--quiet", "--no-deps", "--no-build-isolation", "--wheel-dir", folder
    call("-m", "pip", "wheel", *options, folder / "source")
    return next(folder.glob("*.whl"))


def main() -> None:
    jobs = {"demo": demo, "test": test, "lint": lint, "lowest": lowest, "setup": lambda: None}
    name, *arguments = sys.argv[1:] or [""]
    if name not in jobs:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"hpnet needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    setup()
    jobs[name](*arguments)


if __name__ == "__main__":
    main()

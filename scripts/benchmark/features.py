"""Each feature's time as a whole process, and from a Python that has done its imports.

    python scripts/benchmark/features.py --rows 500 200000 [--only fit predict]

The sales are simulated. `predict`, `explain` and `evaluate` take as many houses as there are
sales, or `--houses`. Features that need a model need `fit` before them.
"""

import argparse
import contextlib
import importlib
import io
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

import hpnet
from hpnet.data.simulation import simulate_market
from hpnet.tables.writing import write_table

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
NETWORKS = ["fcnn", "mlp", "cnn", "fcnn_gan", "cnn_gan"]
SALES = "--data.path sales.csv --data.target price"
PREDICT = "predict --model model.hpnet --output valued.csv"
COMMANDS = {
    "fit": f"fit {SALES} --output model.hpnet",
    "predict": f"{PREDICT} --input houses.csv",
    "predict_one": f"{PREDICT} --input one.csv",
    "explain": f"{PREDICT} --input houses.csv --explain",
    "explain_one": f"{PREDICT} --input one.csv --explain",
    "evaluate": "evaluate --model model.hpnet --input houses.csv",
    "report": "evaluate --model model.hpnet --input houses.csv --output report.html",
    "inspect": "inspect sales.csv",
    "revalue": "revalue --model model.hpnet --input houses.csv --as_of 2024-01-01 --previous price"
    " --output roll.csv",
    "backtest": f"backtest {SALES}",
    "compare": f"compare {SALES}",
} | {name: f"fit {SALES} --config {CONFIGS / name}.yaml" for name in NETWORKS}


def time_process(arguments: list[str]) -> str:
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *arguments], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed.")
    return f"{time.perf_counter() - started:>9.1f} s{usage.ru_maxrss / 1e6:>7.2f} GB"


def python_call(feature: str) -> Callable[[], object]:
    """The feature's own Python interface or, where it has none, its command's `main`."""
    if feature in ("fit", *NETWORKS):
        model = "comparables" if feature == "fit" else feature
        return partial(hpnet.train, pd.read_csv("sales.csv"), model=model, logs=False)
    if feature.startswith(("predict", "explain")):
        call = getattr(hpnet.load("model.hpnet"), feature.removesuffix("_one"))
        call(pd.read_csv("one.csv"))  # The first call builds the search trees.
        return partial(call, pd.read_csv("one.csv" if feature.endswith("_one") else "houses.csv"))
    command, *arguments = COMMANDS[feature].split()
    return partial(importlib.import_module(f"hpnet.{command}").main, arguments)


def time_python(feature: str) -> str:
    call, repeats = python_call(feature), 50 if feature.endswith("_one") else 1
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        started = time.perf_counter()
        for _ in range(repeats):
            call()
    return f"{(time.perf_counter() - started) / repeats:>10.3f} s"


def measure(rows: int, houses: int, features: list[str], python: bool) -> None:
    write_table("sales.csv", simulate_market(rows).sales)
    pieces = range(0, houses, 100_000)
    write_table(
        "houses.csv", (simulate_market(min(100_000, houses - at), 1 + at).sales for at in pieces)
    )
    write_table("one.csv", simulate_market(1, seed=1).sales)
    print(f"{f'{rows:,} sales':<22}{'command':>11}{'memory':>10}{'Python':>12}")
    print(f"{'import torch, pandas':<22}{time_process(['-c', 'import torch, pandas'])}")
    # In a process of its own, since a command's peak memory would include this one's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        for feature in features:
            line = f"{feature:<22}{time_process(['-m', 'hpnet', *COMMANDS[feature].split()])}"
            print(line + (worker.submit(time_python, feature).result() if python else ""))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 200_000])
    parser.add_argument("--houses", type=int)
    parser.add_argument("--only", nargs="+", default=list(COMMANDS), choices=COMMANDS)
    parser.add_argument("--no-python", action="store_true", help="time only the commands")
    options = parser.parse_args()
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            measure(rows, options.houses or rows, options.only, not options.no_python)


if __name__ == "__main__":
    main()

"""Whole-process time and peak memory of each command, and time of each Python call.

    python scripts/benchmark/features.py --rows 500 200000 [--only fit predict]

The sales are simulated. `predict` values as many houses as there are sales, or `--houses`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hpnet
from hpnet.data.simulation import simulate_market
from hpnet.data.writing import write_table

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
SALES = "--data.path sales.csv --data.target price"
COMMANDS = {
    "fit": f"fit {SALES} --output model.hpnet",
    "predict": "predict --model model.hpnet --input houses.csv --output valued.csv",
    "predict_one": "predict --model model.hpnet --input one.csv --output valued.csv",
    "explain_one": "predict --model model.hpnet --input one.csv --output valued.csv --explain",
    "evaluate": "evaluate --model model.hpnet --input houses.csv --output report.html",
    "inspect": "inspect sales.csv",
    "compare": f"compare {SALES}",
} | {
    name: f"fit {SALES} --config {CONFIGS / name}.yaml"
    for name in ("fcnn", "mlp", "cnn", "fcnn_gan", "cnn_gan")
}


def time_process(label: str, arguments: list[str], folder: Path) -> None:
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed.")
    print(
        f"{label:<28}{time.perf_counter() - started:>9.2f} s{usage.ru_maxrss / 1e6:>7.2f} GB",
        flush=True,
    )


def time_python(folder: Path) -> None:
    valuer, houses = hpnet.load(folder / "model.hpnet"), simulate_market(100_000, seed=2).sales
    valuer.predict(houses[:1])  # The first call builds the search trees.
    for call, rows, repeats in [
        ("predict", 1, 50),
        ("predict", 100_000, 1),
        ("explain", 1, 50),
        ("explain", 10_000, 1),
    ]:
        started = time.perf_counter()
        for _ in range(repeats):
            getattr(valuer, call)(houses[:rows])
        print(
            f"{f'Python {call}, {rows:,}':<28}{(time.perf_counter() - started) / repeats:>9.3f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 200_000])
    parser.add_argument("--houses", type=int)
    parser.add_argument(
        "--only", nargs="+", default=[*COMMANDS, "python"], choices=[*COMMANDS, "python"]
    )
    options = parser.parse_args()
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as name:
            folder, houses = Path(name), options.houses or rows
            write_table(folder / "sales.csv", simulate_market(rows).sales)
            pieces = range(0, houses, 100_000)
            write_table(
                folder / "houses.csv",
                (simulate_market(min(100_000, houses - at), 1 + at).sales for at in pieces),
            )
            write_table(folder / "one.csv", simulate_market(1, seed=1).sales)
            print(f"{rows:,} sales")
            time_process("import torch, pandas", ["-c", "import torch, pandas"], folder)
            for feature in options.only:
                if feature == "python":
                    time_python(folder)
                else:
                    time_process(feature, ["-m", "hpnet", *COMMANDS[feature].split()], folder)


if __name__ == "__main__":
    main()

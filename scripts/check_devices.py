"""Check every network in each precision, or over two processes, against one CPU process in float32.

    python scripts/check_devices.py                      # a GPU: float32, bf16 and fp16
    python scripts/check_devices.py --settings cpu-bf16 cpu-ddp --seeds 3

Prints the test RMSLE, its ratio to the reference, and training throughput. Fails if a ratio is
more than 3% from 1. Every run is `hpnet fit` in a process of its own.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from hpnet.data.simulation import simulate_market

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
MODELS = ["comparables", "fcnn", "mlp", "cnn", "fcnn_gan", "cnn_gan"]
SETTINGS = {
    "cpu": "--trainer.accelerator cpu",
    "cpu-bf16": "--trainer.accelerator cpu --trainer.precision bf16-mixed",
    "cpu-ddp": "--trainer.accelerator cpu --trainer.devices 2 --trainer.strategy ddp",
    "gpu": "--trainer.accelerator gpu",
    "gpu-bf16": "--trainer.accelerator gpu --trainer.precision bf16-mixed",
    "gpu-fp16": "--trainer.accelerator gpu --trainer.precision 16-mixed",
    "gpu-ddp": "--trainer.accelerator gpu --trainer.strategy ddp",
}
TOLERANCE = 0.03


def fit(model: str, setting: str, seed: int, sales: Path, target: str) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hpnet.fit", "--config", str(CONFIGS / f"{model}.yaml")]
        command += ["--data.path", str(sales), "--data.target", target, "--data.test_share", "0.3"]
        command += ["--seed_everything", str(seed), *SETTINGS[setting].split()]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        result: dict[str, object] = {"model": model, "setting": setting, "seed": seed}
        if done.returncode:
            print(f"{result} failed:\n{done.stderr[-1500:]}", flush=True)
            return result | {"rmsle": float("inf"), "rows_per_second": 0}
        metrics = json.loads(next(Path(folder).glob("lightning_logs/*/metrics.json")).read_text())
    result |= {name: metrics[name] for name in ("rmsle", "rows_per_second")}
    print(result, file=sys.stderr, flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument(
        "--settings", nargs="+", default=["gpu", "gpu-bf16", "gpu-fp16"], choices=SETTINGS
    )
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument(
        "--jobs", type=int, default=1, help="runs at once; above 1 lowers throughput"
    )
    parser.add_argument("--rows", type=int, default=5000, help="simulated sales")
    parser.add_argument("--path", type=Path, help="a sales file to use instead")
    parser.add_argument("--target", default="price")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        sales = (options.path or Path(folder, "simulated.csv")).resolve()
        if not options.path:
            simulate_market(options.rows).sales.to_csv(sales, index=False)
        runs = itertools.product(range(options.seeds), options.models, ["cpu", *options.settings])
        results = pd.DataFrame(
            pool.map(lambda run: fit(*run[1:], run[0], sales, options.target), runs)
        )
    table = results.groupby(["model", "setting"], sort=False)[["rmsle", "rows_per_second"]].mean()
    table["ratio"] = table["rmsle"] / table["rmsle"].xs("cpu", level="setting")
    print(table.round({"rmsle": 4, "rows_per_second": 0, "ratio": 3}).to_string())
    if not ((table["ratio"] - 1).abs() <= TOLERANCE).all():
        sys.exit(f"Some settings are more than {TOLERANCE:.0%} from the reference.")


if __name__ == "__main__":
    main()

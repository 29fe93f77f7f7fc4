"""Kill `hpnet fit` at random moments, resume it, and compare with a run that was left alone.

    python scripts/kill_test.py --kills 20 [-- more options for hpnet fit]

Moments are drawn between the making of the run's folder and its end, so they fall in training,
in checkpoints and in the saving of the model.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hpnet
from hpnet.data.simulation import simulate_market
from hpnet.training.checkpoints import read_checkpoint


def fit(folder: Path, arguments: list[str], kill_after: float | None = None) -> float:
    """Run until the end or the kill. Returns the seconds since the run's folder appeared."""
    before = len(list(folder.glob("lightning_logs/*")))
    command = [sys.executable, "-m", "hpnet.fit", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while len(list(folder.glob("lightning_logs/*"))) == before and process.poll() is None:
            time.sleep(0.01)
        started = time.perf_counter()
        try:
            if process.wait(kill_after):
                sys.exit("hpnet fit failed.")
        except subprocess.TimeoutExpired:
            process.kill()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("more", nargs="*")
    options = parser.parse_args()
    moments, houses = random.Random(options.seed), simulate_market(200, seed=1).sales
    with tempfile.TemporaryDirectory() as scratch:
        sales = Path(scratch, "sales.csv")
        simulate_market(options.rows).sales.to_csv(sales, index=False)
        arguments = ["--data.path", str(sales), "--data.target", "price", "--output", "model.hpnet"]
        arguments += ["--trainer.enable_progress_bar", "false", *options.more]
        seconds = fit(Path(scratch), arguments)
        expected = hpnet.load(Path(scratch, "model.hpnet")).predict(houses)
        for kill in range(options.kills):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            moment = moments.uniform(0, seconds)
            fit(folder, arguments, moment)
            checkpoints = list(folder.rglob("last.ckpt"))
            for checkpoint in checkpoints:
                read_checkpoint(checkpoint)
            for model in folder.rglob("model.hpnet"):
                hpnet.load(model)
            fit(folder, ["--ckpt_path", str(checkpoints[0])] if checkpoints else arguments)
            if not hpnet.load(folder / "model.hpnet").predict(houses).equals(expected):
                sys.exit(f"Kill {kill + 1}, at {moment:.2f} s, changed the estimates.")
            print(
                f"Kill {kill + 1}, at {moment:.2f} of {seconds:.2f} s: the same estimates.",
                flush=True,
            )


if __name__ == "__main__":
    main()

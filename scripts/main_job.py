"""Run each main command of the installed hpnet on a simulated market, and check what it wrote.

    python scripts/main_job.py FOLDER [OTHER_PYTHON]

FOLDER must be new. OTHER_PYTHON has hpnet with other libraries, and must give the same values.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd

from hpnet.data.simulation import simulate_market

HPNET = Path(sysconfig.get_path("scripts"), "hpnet")
SALES = "--data.path sales.csv --data.target price"
PREDICT = "predict --model model.hpnet --input houses.csv"


def run(line: str, program: tuple[str | Path, ...] = (HPNET,)) -> None:
    print(f"$ hpnet {line}", flush=True)
    subprocess.run([*program, *line.split()], check=True, stdout=subprocess.DEVNULL)


def served_estimates(houses: pd.DataFrame) -> list[float]:
    print("$ hpnet serve --model model.hpnet", flush=True)
    command = [HPNET, "serve", "--model", "model.hpnet", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            address = re.findall(r"http://\S+", server.stdout.readline())[0]
            body = houses.to_json(orient="records").encode()
            request = urllib.request.Request(
                f"{address}/value", body, {"Content-Type": "application/json"}
            )
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(request, timeout=120) as answer:
                return [house["estimate"] for house in json.load(answer)]
        finally:
            server.terminate()


def main(folder: str, other_python: str | None = None) -> None:
    Path(folder).mkdir()
    os.chdir(folder)
    os.environ.pop("PYTHONPATH", None)  # It could lead to a clone in place of the installed hpnet.
    unseen = simulate_market(100, seed=1)
    simulate_market(600).sales.to_csv("sales.csv", index=False)
    unseen.sales.to_csv("new_sales.csv", index=False)
    unseen.sales[:5].drop(columns="price").to_csv("houses.csv", index=False)

    run(f"fit {SALES} --output model.hpnet")
    assert Path("lightning_logs/version_0/report.html").exists()
    run(f"{PREDICT} --output valued.csv --explain")
    estimates = pd.read_csv("valued.csv")["estimate"]
    assert np.median(abs(np.log(estimates / unseen.value[:5]))) < 0.2
    assert len(list(Path().rglob("row_*.html"))) == len(estimates)
    run("evaluate --model model.hpnet --input new_sales.csv")
    run(f"compare {SALES} --output best.hpnet")
    assert Path("best.hpnet").exists()
    np.testing.assert_allclose(served_estimates(pd.read_csv("houses.csv")), estimates, rtol=1e-4)
    if other_python:
        run(f"{PREDICT} --output again.csv", (other_python, "-m", "hpnet"))
        again, valued = pd.read_csv("again.csv"), pd.read_csv("valued.csv")
        pd.testing.assert_frame_equal(again, valued, rtol=1e-3)
    print("The main job works.")


if __name__ == "__main__":
    main(*sys.argv[1:])

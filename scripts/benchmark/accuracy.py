"""hpnet beside its peers on public sales: whole processes, from a CSV file to a CSV file.

    python scripts/benchmark/accuracy.py FOLDER --tasks king_county:random lucas:time \\
        --contenders hpnet autogluon --peer-python PEERS/bin/python

MARKET:random scores a random fifth of the sales, and MARKET:time the newest tenth.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from hpnet.evaluation.metrics import score
from hpnet.evaluation.ratio_study import prb

HERE = Path(__file__).resolve().parent
MARKETS = yaml.safe_load((HERE / "markets.yaml").read_text())
OWN = {"hpnet": "fit", "hpnet_average": "compare"}
PEERS = [
    "autogluon",
    "catboost",
    "catboost_conformal",
    "lightgbm",
    "lightgbm_neighbours",
    "xgboost",
]


def cleaned(folder: Path, market: str) -> pd.DataFrame:
    recipe = MARKETS[market]
    path = folder / recipe["file"]
    sales = getattr(pd, f"read_{path.suffix[1:]}".replace("xlsx", "excel"))(path)
    sales = sales.drop(columns=recipe.get("unused", [])).rename(columns=recipe.get("rename", {}))
    sales = sales.query(recipe["where"]) if "where" in recipe else sales
    changes = {name: "c" + sales[name].astype(str) for name in recipe.get("codes", [])}
    changes |= {
        name: pd.to_numeric(sales[name], errors="coerce") for name in recipe.get("numeric", [])
    }
    if "date" in recipe:
        name, written = recipe["date"]
        changes["sale_date"] = pd.to_datetime(sales.pop(name).astype(str), format=written)
    return sales.assign(**changes)


def divided(
    sales: pd.DataFrame, split: str, options: argparse.Namespace
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if split == "time":
        unseen = sales["sale_date"] >= sales["sale_date"].quantile(0.9)
    else:
        unseen = np.random.RandomState(options.seed).permutation(len(sales)) < len(sales) // 5
    if options.no_coordinates:
        sales = sales.drop(columns=["latitude", "longitude"])
    known = sales[~unseen]
    if options.rows:
        known = known.sample(options.rows, random_state=options.seed)
    return known, sales[unseen]


def contend(
    name: str, known: pd.DataFrame, unseen: pd.DataFrame, peer_python: str
) -> dict[str, float]:
    steps = [[Path(peer_python).absolute(), HERE / "peer.py", name]]
    if name in OWN:
        lines = [
            f"{OWN[name]} --data.path train.csv --data.target price --output model.hpnet",
            "predict --model model.hpnet --input test.csv --output valued.csv",
        ]
        steps = [[sys.executable, "-m", "hpnet", *line.split()] for line in lines]
    with tempfile.TemporaryDirectory() as folder:
        known.to_csv(Path(folder, "train.csv"), index=False)
        unseen.drop(columns="price").to_csv(Path(folder, "test.csv"), index=False)
        started = time.perf_counter()
        for step in steps:
            subprocess.run(step, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        result = {"seconds": time.perf_counter() - started}
        valued = pd.read_csv(Path(folder, "valued.csv"))
    estimate, price = valued["estimate"].to_numpy(), unseen["price"].to_numpy(float)
    result |= {"rmsle": score(estimate, price)["rmsle"], "prb": prb(estimate, price)}
    if "lower" in valued:
        result["coverage"] = 100 * pd.Series(price).between(valued["lower"], valued["upper"]).mean()
        result["width"] = 100 * ((valued["upper"] - valued["lower"]) / estimate).median()
    return {key: round(float(value), 4) for key, value in result.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds the files named in markets.yaml")
    parser.add_argument("--tasks", nargs="+", required=True)
    parser.add_argument("--contenders", nargs="+", default=["hpnet"], choices=[*OWN, *PEERS])
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--seed", type=int, default=0, help="of the random split")
    parser.add_argument("--rows", type=int, help="learn from a sample of this many sales")
    parser.add_argument("--no-coordinates", action="store_true")
    options = parser.parse_args()
    for task in options.tasks:
        market, split = task.split(":")
        tables = divided(cleaned(options.folder, market), split, options)
        for name in options.contenders:
            result = contend(name, *tables, options.peer_python)
            print(json.dumps({"task": task, "contender": name} | result), flush=True)


if __name__ == "__main__":
    main()

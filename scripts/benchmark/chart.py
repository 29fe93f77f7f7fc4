"""Tabulate the lines that accuracy.py printed, and draw error against time.

python scripts/benchmark/chart.py results.jsonl docs/images/error-against-time.png
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

TIME_MARKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1]


def geometric_mean(ratios: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(ratios).mean())


def tabulate(rmsle: pd.DataFrame, seconds: pd.DataFrame) -> None:
    """Both tables have a row for each task and a column for each contender."""
    cells = rmsle.map("{:.4f}".format) + seconds.map(" ({:.0f})".format)
    best_peer = rmsle.filter(regex="^(?!hpnet)").min(axis=1)
    for label, table, base in [
        ("RMSLE over AutoGluon's", rmsle, rmsle["autogluon"]),
        ("RMSLE over the best peer's", rmsle, best_peer),
        ("Time over AutoGluon's", seconds, seconds["autogluon"]),
    ]:
        cells.loc[label] = geometric_mean(table.div(base, axis=0)).map("{:.3f}".format)
    for row in [("Task", *cells), *cells.itertuples()]:
        print(f"| {' | '.join(row)} |")


def draw(rmsle: pd.DataFrame, seconds: pd.DataFrame, image: str) -> None:
    times, errors = (table.div(table["autogluon"], axis=0) for table in (seconds, rmsle))
    figure = Figure(figsize=(7, 4.6), layout="constrained")
    axes = figure.subplots()
    for name in errors:
        (dots,) = axes.plot(times[name], errors[name], ".", alpha=0.45)
        mean = geometric_mean(times)[name], geometric_mean(errors)[name]
        axes.plot(*mean, "o", color=dots.get_color(), markersize=11, label=name)
    axes.set(xscale="log", xlabel="Time over AutoGluon's", ylabel="RMSLE over AutoGluon's")
    axes.set_xticks(TIME_MARKS, map(str, TIME_MARKS))
    axes.set_title("Small dots are tasks, and large ones their geometric mean", size=10)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    axes.grid(alpha=0.25)
    figure.savefig(image, dpi=100)


def main(results: str, image: str) -> None:
    lines = pd.read_json(results, lines=True)
    table = lines.pivot_table(["rmsle", "seconds"], "task", "contender", sort=False)
    tabulate(table["rmsle"], table["seconds"])
    draw(table["rmsle"], table["seconds"], image)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Figures of the models: their scores, weights, stability and training."""

import numpy as np
import pandas as pd

from hpnet.report import charts
from hpnet.report.charts import Figure, axis, layout, line, ranked_bars
from hpnet.report.study import Curves, Study

_MOST_POINTS = 400
_BARS = {"rmsle": "RMSLE", "mae": "MAE", "rmse": "RMSE", "r2": "R²"}


def score_figures(study: Study) -> list[Figure]:
    """Plot a bar chart for each main score, the averaging weights, and the spread over seeds."""
    if study.leaderboard is None:
        return []
    board = study.leaderboard.set_index("model")
    figures = [
        ranked_bars(
            label, _by_model(board[key]), f"{'Higher' if key == 'r2' else 'Lower'} is better"
        )
        for key, label in _BARS.items()
    ]
    weights = board["weight"].drop("average", errors="ignore").dropna().sort_values(ascending=False)
    if weights.sum() > 0:
        caption = "Each model's share of the averaged estimate, chosen without the scored sales."
        figures.append(ranked_bars("Averaging weights", _by_model(100 * weights), "%", caption))
    return figures + _stability(study.runs)


def training_figures(curves: Curves) -> list[Figure]:
    """Plot each network's losses in one figure, and every other logged series in its own."""
    panels: dict[str, Curves] = {}
    for name, values in curves.items():
        network = name.rpartition("/")[0]
        if values:
            title = f"{network.upper()} loss".strip() if name.endswith("loss") else name
            panels.setdefault(title, {})[name] = values
    return [_panel(title, panel) for title, panel in panels.items()]


def _by_model(column: pd.Series) -> dict[str, float]:
    return {str(model): value for model, value in column.items()}


def _stability(runs: pd.DataFrame | None) -> list[Figure]:
    if runs is None or not runs["model"].duplicated().any():
        return []
    means = runs.groupby("model")["rmsle"].mean().sort_values()
    seeds = [charts.plain(f"seed {seed}") for seed in runs["seed"]]
    rows = means.index.get_indexer(pd.Index(runs["model"]))
    dots = charts.points(runs["rmsle"], rows, size=9, text=seeds, hoverinfo="x+text")
    tick = {"symbol": "line-ns-open", "size": 16, "color": charts.ORANGE, "line": {"width": 2}}
    return [
        Figure(
            "Stability",
            [dots, charts.points(means, range(len(means)), marker=tick, hoverinfo="x")],
            charts.rows_layout(axis("RMSLE"), list(means.index)),
            "Each dot is one training run, and the tick is their mean.",
        )
    ]


def _panel(title: str, curves: Curves) -> Figure:
    traces, shown = [], []
    for at, (name, values) in enumerate(curves.items()):
        kept = np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS).astype(int))
        epochs, levels = np.array(values, dtype=float)[kept].T
        colour = charts.PALETTE[at % len(charts.PALETTE)]
        label = charts.plain(name.rpartition("/")[2].replace("_", " "))
        mode = "lines" if len(kept) > 1 else "markers"
        traces.append(line(epochs, levels, colour, name=label, mode=mode))
        shown += levels[np.isfinite(levels)].tolist()
    steep = bool(shown) and 0 < 30 * min(shown) < max(shown)
    upward = axis(type="log", dtick=1, exponentformat="power") if steep else axis()
    look = layout(axis("Epoch", zeroline=False), upward, 240, showlegend=len(traces) > 1)
    return Figure(title[:1].upper() + title[1:].replace("_", " "), traces, look)

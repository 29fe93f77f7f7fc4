"""Plotly figures as plain dicts, which cost nothing to import or validate."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

BLUE, ORANGE, GREY, INK = "#1f5f9e", "#d9731a", "#98a2ad", "#1c2733"
PALETTE = [BLUE, ORANGE, "#2e8b6b", "#8a5fb0", "#b8434f", GREY]
DIVERGING = [[0, BLUE], [0.5, "#e9e7e2"], [1, "#c2491d"]]
Spec = dict[str, Any]


@dataclass
class Figure:
    title: str
    data: list[Spec]
    layout: Spec
    caption: str = ""
    wide: bool = False


def plain(text: object, width: int = 40) -> str:
    """Shorten and escape text, so that plotly does not interpret tags in it."""
    text = str(text)
    return html.escape(text if len(text) <= width else text[: width - 1] + "…", quote=False)


def series(values: Any) -> list[float | None]:
    """Round numbers to six significant digits for JSON, with None for any that is not finite."""
    numbers = np.asarray(values, dtype=float)
    finite = np.isfinite(numbers).tolist()
    return [
        float(f"{x:.6g}") if ok else None for x, ok in zip(numbers.tolist(), finite, strict=True)
    ]


def sample(rows: int, most: int) -> np.ndarray:
    """Return the sorted positions of at most `most` random rows."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))


def axis(title: str = "", **settings: Any) -> Spec:
    look = {"gridcolor": "#edf0f3", "zerolinecolor": GREY, "automargin": True}
    return look | {"title": {"text": title, "standoff": 8}, "ticklabelstandoff": 4} | settings


def log_axis(title: str, values: np.ndarray) -> Spec:
    """Return a log axis with explicit ticks. Plotly's own are bare digits that look like prices."""
    low, high = np.log10([np.nanmin(values), np.nanmax(values)])
    powers = 10 ** np.arange(np.floor(low), high + 1)
    steps = [1, 1.5, 2, 3, 5, 7] if high - low < 1 else [1, 2, 5] if high - low < 3 else [1]
    marks = {"tickvals": series(np.outer(powers, steps).ravel())} if high - low > 0.4 else {}
    return axis(title, type="log", tickformat="~s" if high > 4 else "~g", **marks)


def label_axis(labels: Iterable[object], width: int = 28, **settings: Any) -> Spec:
    """Return an axis with labels at 0, 1, 2..., so that plotly cannot parse or merge them."""
    texts = [plain(label, width) for label in labels]
    ticks: Spec = {"tickvals": list(range(len(texts))), "ticktext": texts}
    return axis(**ticks, ticklabeloverflow="allow", showgrid=False, zeroline=False, **settings)


def layout(x: Spec, y: Spec, height: int = 340, **settings: Any) -> Spec:
    return {
        "xaxis": x,
        "yaxis": y,
        "height": height,
        "margin": {"l": 10, "r": 14, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "colorway": PALETTE,
        "showlegend": False,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hovermode": "closest",
    } | settings


def rows_layout(x: Spec, labels: list[str]) -> Spec:
    """Return a layout with one row for each label, from the top down."""
    return layout(x, label_axis(labels, range=[len(labels) - 0.5, -0.5]), 70 + 26 * len(labels))


def points(x: Any, y: Any, size: int = 5, **settings: Any) -> Spec:
    marker = {"color": BLUE, "size": size, "opacity": 0.4}
    trace = {"x": series(x), "y": series(y), "mode": "markers", "marker": marker}
    return trace | {"hoverinfo": "text" if "text" in settings else "x+y"} | settings


def line(x: Any, y: Any, colour: str = BLUE, dash: str = "solid", **settings: Any) -> Spec:
    """Return a line trace. `x` holds numbers, or dates as text."""
    x = np.asarray(x)
    style = {"color": colour, "dash": dash, "width": 2 if dash == "solid" else 1.3}
    trace = {"x": x.tolist() if x.dtype.kind == "U" else series(x), "y": series(y)}
    return trace | {"mode": "lines", "line": style, "hoverinfo": "x+y"} | settings


def ranked_bars(title: str, values: dict[str, float], unit: str, caption: str = "") -> Figure:
    bars = {"type": "bar", "orientation": "h", "x": series(list(values.values()))}
    # The label of a short negative bar would run into its name.
    places = ["none" if value < 0 else "auto" for value in values.values()]
    labels = {"texttemplate": "%{x:,.3~r}", "textposition": places, "textangle": 0}
    trace = bars | labels | {"hoverinfo": "x", "cliponaxis": False}
    return Figure(title, [trace], rows_layout(axis(unit), list(values)), caption)


def binned_medians(x: np.ndarray, y: np.ndarray, bins: int = 12) -> tuple[np.ndarray, np.ndarray]:
    """Return the medians of x and y in bins of about equal count, keeping equal x together."""
    edges = np.unique(x)
    if len(edges) > bins:
        edges = np.quantile(x, np.linspace(0, 1, min(bins, len(x) // 30 + 1) + 1)[1:])
    codes = np.searchsorted(edges, x)
    counts = np.bincount(codes)
    # A bin of one or two sales would only put a kink in the line.
    groups = [codes == code for code in np.flatnonzero(counts >= min(5, counts.max()))]
    return np.array([np.median(x[g]) for g in groups]), np.array([np.median(y[g]) for g in groups])

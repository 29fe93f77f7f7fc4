"""A small map of a house and its comparable sales."""

import io

import numpy as np
import pandas as pd

from hpnet.report.charts import BLUE, GREY, INK, ORANGE


def comparables_map(comparables: pd.DataFrame, numbered: int) -> str:
    """SVG with the first `numbered` sales numbered, or '' without coordinates. No cell is in it."""
    places = comparables[["east_km", "north_km"]].to_numpy(dtype=float)
    if not np.isfinite(places).all(axis=1).any():
        return ""
    from matplotlib.figure import Figure

    # Framed on the numbered sales, or a distant minor one would crowd them together.
    framed = np.abs(places[np.isfinite(places).all(axis=1)][:numbered])
    reach = 1.5 * max(framed.max(), 0.05)
    figure = Figure(figsize=(3.1, 3.1))
    axes = figure.add_axes((0.01, 0.01, 0.98, 0.98), facecolor="#f5f7f9")
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    axes.scatter(places[numbered:, 0], places[numbered:, 1], s=16, color=GREY, linewidths=0)
    axes.scatter(0, 0, s=230, marker="*", color=ORANGE, edgecolors="white", zorder=4)
    badge = {"boxstyle": "round,pad=0.3,rounding_size=0.7", "facecolor": BLUE, "edgecolor": "white"}
    for label, place in _markers(places[:numbered], reach / 9):
        # A sale in the same building would hide under the star.
        lift = 14 if np.hypot(*place) < reach / 9 else 0
        style = {"color": "white", "ha": "center", "va": "center", "size": 8, "bbox": badge}
        axes.annotate(label, tuple(place), (0, lift), textcoords="offset points", **style)  # type: ignore[arg-type]
    length = _round_length(reach / 1.5)
    left, bottom = -0.92 * reach, -0.92 * reach
    axes.plot([left, left + length], [bottom, bottom], color=INK, linewidth=1.5)
    scale = f"{length:g} km" if length >= 1 else f"{1000 * length:g} m"
    axes.text(left, 0.96 * bottom, scale, size=8, color=INK)
    axes.text(0.92 * reach, 0.88 * reach, "N ↑", size=8, color=INK, ha="right")
    drawing = io.StringIO()
    figure.savefig(
        drawing, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    return "<svg" + drawing.getvalue().partition("<svg")[2]


def _markers(places: np.ndarray, apart: float) -> list[tuple[str, np.ndarray]]:
    """Labels and their places. Sales too close to tell apart share one."""
    groups: dict[int, list[str]] = {}
    for at in np.flatnonzero(np.isfinite(places).all(axis=1)).tolist():
        near = (first for first in groups if np.hypot(*(places[first] - places[at])) < apart)
        groups.setdefault(next(near, at), []).append(str(at + 1))
    return [(", ".join(numbers), places[first]) for first, numbers in groups.items()]


def _round_length(most: float) -> float:
    power = 10 ** np.floor(np.log10(most))
    return float(max(step * power for step in (1, 2, 5) if step == 1 or step * power <= most))

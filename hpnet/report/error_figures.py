"""Figures of how the estimates compare with the prices."""

import numpy as np

from hpnet.report import charts
from hpnet.report.charts import Figure, axis, layout, line, log_axis, points, series
from hpnet.report.rendering import money, signed
from hpnet.report.study import Study
from hpnet.tables.dates import to_dates

_MOST_POINTS = 2500
_FEWEST_FOR_TREND = 60
_ERROR = "Estimate above price (%)"


def error_figures(study: Study) -> list[Figure]:
    rows = charts.sample(len(study.scored), _MOST_POINTS)
    hovers = _hover_texts(study, rows)
    figures = [
        _against_price(study, rows, hovers),
        _histogram(study),
        _by_value(study, rows, hovers),
    ]
    if study.scored.located[rows].any():
        figures.append(_map(study, rows, hovers))
    days = study.scored.day[study.scored.dated]
    if len(days) >= _FEWEST_FOR_TREND and np.ptp(days) > 0:
        figures.append(_over_time(study))
    return [*figures, _cumulative_errors(study)]


def _hover_texts(study: Study, rows: np.ndarray) -> list[str]:
    sales = study.scored[rows]
    facts = sales.identifier, sales.row, sales.price, study.estimate[rows], study.errors[rows]
    return [
        f"{charts.plain(name or f'row {row}')}<br>Sold for {money(price)}<br>"
        f"Estimate {money(estimate)} ({signed(error, '.1f', '%')})"
        for name, row, price, estimate, error in zip(*facts, strict=True)
    ]


def _error_limit(study: Study) -> float:
    """Return the largest error that the axes show, so that an outlier does not flatten the rest."""
    return float(max(np.nanquantile(np.abs(study.errors), 0.99), 1))


def _against_price(study: Study, rows: np.ndarray, hovers: list[str]) -> Figure:
    price, estimate = study.scored.price[rows], study.estimate[rows]
    ends = [price.min(), price.max()]
    shown = f" A random {len(rows):,} are shown." if len(rows) < len(study.scored) else ""
    return Figure(
        "Estimate against price",
        [points(price, estimate, text=hovers), line(ends, ends, charts.INK, "dash")],
        layout(log_axis("Sale price", price), log_axis("Estimate", price)),
        f"Each dot is a sale. On the dashed line the estimate equals the price.{shown}",
    )


def _histogram(study: Study) -> Figure:
    limit = _error_limit(study)
    counts, edges = np.histogram(study.errors.clip(-limit, limit), 41, (-limit, limit))
    bars = {"type": "bar", "x": series((edges[1:] + edges[:-1]) / 2), "y": counts.tolist()}
    return Figure(
        "Size of the errors",
        [bars | {"hovertemplate": "%{y:,} near %{x:.1f}%<extra></extra>"}],
        layout(axis(_ERROR), axis("Sales"), bargap=0.08),
        "A narrow heap centred on zero is best. The end bars hold all larger errors.",
    )


def _by_value(study: Study, rows: np.ndarray, hovers: list[str]) -> Figure:
    trend = line(*charts.binned_medians(study.estimate, study.errors), charts.ORANGE)
    limit = 1.2 * _error_limit(study)
    return Figure(
        "Errors by value",
        [points(study.estimate[rows], study.errors[rows], text=hovers), trend],
        layout(log_axis("Estimate", study.estimate[rows]), axis(_ERROR, range=[-limit, limit])),
        "The line is the median. It stays near zero if cheap and dear homes are treated alike.",
    )


def _map(study: Study, rows: np.ndarray, hovers: list[str]) -> Figure:
    limit = float(max(np.nanquantile(np.abs(study.errors), 0.9), 1))
    marker = {"color": series(study.errors[rows]), "colorscale": charts.DIVERGING, "size": 6}
    marker |= {"cmin": -limit, "cmax": limit, "colorbar": {"thickness": 10, "ticksuffix": "%"}}
    north = axis("km north of the centre", scaleanchor="x", zeroline=False)
    return Figure(
        "Map of errors",
        [points(*study.scored.place[rows].T, text=hovers, marker=marker)],
        layout(axis("km east of the centre", zeroline=False), north),
        "Red is valued above its price, blue below. A patch of one colour is a place misjudged.",
    )


def _over_time(study: Study) -> Figure:
    dated = study.scored.dated
    days, errors = charts.binned_medians(study.scored.day[dated], study.errors[dated])
    limit = max(5, 1.2 * float(np.abs(errors).max()))
    return Figure(
        "Errors over time",
        [line(to_dates(days), errors, mode="lines+markers")],
        layout(axis("Sale date"), axis(_ERROR, range=[-limit, limit])),
        "The median error. A drift means that the market moved away from the model.",
    )


def _cumulative_errors(study: Study) -> Figure:
    shares = np.linspace(0, 0.99, 100)
    sizes = np.nanquantile(np.abs(study.errors), shares)
    hover = "%{y:.0f}% of sales are within %{x:.1f}%<extra></extra>"
    return Figure(
        "Share of sales within an error",
        [line(sizes, 100 * shares, hovertemplate=hover)],
        layout(axis("Error, either way (%)"), axis("Sales (%)", range=[0, 100])),
        "The sooner the curve climbs, the better.",
    )

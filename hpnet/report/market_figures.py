"""Figures of the market: its level over time, and how price follows each attribute."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hpnet.evaluation.forecast import autocorrelations, backtest
from hpnet.evaluation.outlook import Outlook
from hpnet.features.market_index import MarketIndex
from hpnet.report import charts
from hpnet.report.charts import Figure, Spec, axis, label_axis, layout, line, log_axis, series
from hpnet.report.study import Study
from hpnet.tables.dates import DAYS_IN_MONTH, to_dates

MOST_ATTRIBUTES = 36
_MONTHS_TO_FORECAST = 24
_MOST_SALES = 20_000
_MOST_POINTS = 500
_MOST_LEVELS = 8
_MOST_CORRELATED = 20
_SMALL_HEIGHT = 220
_CORRELOGRAM_TITLES = {"acf": "Autocorrelation", "pacf": "Partial autocorrelation"}


def index_figures(index: MarketIndex | None, outlook: Outlook | None) -> list[Figure]:
    if index is None or len(index.levels) < 2 or np.ptp(index.levels) == 0:
        return []
    # The newest month is the base, because the oldest often has only a few sales.
    level = 100 * np.exp(index.levels - index.levels[-1])
    months = min(len(level) - 1, 12)
    period = f"last {months} months" if months > 1 else "last month"
    chart = Figure(
        "Market index",
        [line(to_dates(index.days), level)],
        layout(axis(), axis("Newest month = 100", hoverformat=".1f"), 300),
        f"The price of a like-for-like home changed by {100 / level[-1 - months] - 1:+.1%} "
        f"in the index's {period}.",
    )
    if outlook:
        months_ahead = np.arange(13)
        change, variance = outlook(months_ahead, forecast=True)
        dates = to_dates(index.last_day + DAYS_IN_MONTH * months_ahead)
        for z, dash in (0, "dash"), (1.645, "dot"), (-1.645, "dot"):
            path = 100 * np.exp(change + z * np.sqrt(variance))
            chart.data.append(line(dates, path, charts.ORANGE, dash))
        chart.caption += " The dashed line is the forecast, and the dotted ones its 90% range."
    return [chart]


def autoregression_figures(index: MarketIndex | None) -> list[Figure]:
    """Plot the index as the model average paper does: autoregressions, the ACF and the PACF."""
    if index is None or len(index.levels) < _MONTHS_TO_FORECAST or np.ptp(index.levels) == 0:
        return []
    correlations = autocorrelations(index.levels)
    return [_backtest(index), _correlogram(correlations, "acf"), _correlogram(correlations, "pacf")]


def attribute_figures(study: Study) -> list[Figure]:
    """Price against each attribute, the most important first."""
    sales = study.sales[charts.sample(len(study.sales), _MOST_SALES)]
    columns = dict(zip(study.schema.names("number"), sales.numbers.T, strict=True))
    columns |= dict(zip(study.schema.names("category"), sales.categories.T, strict=True))
    names = sorted(columns, key=lambda name: -(study.importance or {}).get(name, 0))
    figures = (
        (_by_category if columns[name].dtype == object else _by_number)(
            name, columns[name], sales.price
        )
        for name in names[:MOST_ATTRIBUTES]
    )
    return [figure for figure in figures if figure]


def correlation_figures(study: Study) -> list[Figure]:
    sales = study.sales[charts.sample(len(study.sales), _MOST_SALES)]
    names = [*study.schema.names("price")[:1], *study.schema.names("number")]
    table = pd.DataFrame(np.column_stack([sales.price, sales.numbers]))
    table = table.loc[:, table.max() > table.min()]
    if table.shape[1] < 2 or 0 not in table:
        return []
    matrix = table.corr()
    order = matrix[0].abs().sort_values(ascending=False, kind="stable").index[:_MOST_CORRELATED]
    labels = [names[at] for at in order]
    cells = [series(row) for row in matrix.loc[order, order].to_numpy().round(2)]
    heat = {"type": "heatmap", "z": cells, "zmin": -1, "zmax": 1, "colorscale": charts.DIVERGING}
    heat |= {"texttemplate": "%{z:.2f}", "hoverinfo": "z", "xgap": 2, "ygap": 2, "showscale": False}
    axes = label_axis(labels), label_axis(labels, autorange="reversed")
    caption = "Pearson correlation of the numbers most related to price: 1 moves with, −1 against."
    look = layout(*axes, 110 + 28 * len(labels))
    return [Figure("Correlations", [heat], look, caption, wide=len(labels) > 9)]


def importance_figures(study: Study) -> list[Figure]:
    if not study.importance:
        return []
    ranked = dict(sorted(study.importance.items(), key=lambda item: -item[1])[:20])
    caption = "How much worse the estimates get when one column is shuffled among the houses."
    figure = charts.ranked_bars("What the model relies on", ranked, "Rise in RMSLE", caption)
    return [replace(figure, wide=len(ranked) > 9)]


def _backtest(index: MarketIndex) -> Figure:
    errors = backtest(index.levels)
    bars = [
        {"type": "bar", "name": name, "y": series(100 * errors[key]), "marker": {"color": colour}}
        for key, name, colour in [
            ("flat", "Flat market", charts.GREY),
            ("forecast", "Autoregressions", charts.ORANGE),
        ]
    ]
    months = label_axis(errors["months"]) | {"title": {"text": "Months ahead"}}
    return Figure(
        "Would autoregressions alone have helped?",
        bars,
        layout(months, axis("Error (RMSE, %)"), 300, showlegend=True),
        "Forecasts from past months; lower is better. The index is smoothed with hindsight, "
        "which flatters the forecast.",
    )


def _correlogram(table: pd.DataFrame, kind: str) -> Figure:
    bound, ends = table["bound"].iloc[0], [0.5, len(table) + 0.5]
    traces = [{"type": "bar", "x": series(table["lag"]), "y": series(table[kind]), "name": ""}]
    limits = [line(ends, [side, side], charts.GREY, "dash") for side in (bound, -bound)]
    return Figure(
        f"{_CORRELOGRAM_TITLES[kind]} of monthly changes ({kind.upper()})",
        [*traces, *limits],
        layout(axis("Lag in months", dtick=1), axis(range=[-1, 1]), _SMALL_HEIGHT),
        "Bars within the dashed lines could be chance.",
    )


def _by_number(name: str, values: np.ndarray, price: np.ndarray) -> Figure | None:
    known = np.isfinite(values)
    if not known.any():
        return None
    values, price = values[known], price[known]
    rows = charts.sample(len(values), _MOST_POINTS)
    dots = charts.points(values[rows], price[rows], size=4)
    trend = line(*charts.binned_medians(values, price), charts.ORANGE)
    skewed = values.min() > 0 and values[rows].max() > 20 * np.median(values)
    across = axis(type="log", dtick=1) if skewed else axis(zeroline=False)
    return Figure(name, [dots, trend], layout(across, log_axis("", price[rows]), _SMALL_HEIGHT))


def _by_category(name: str, labels: np.ndarray, price: np.ndarray) -> Figure:
    codes, levels = pd.factorize(labels)
    common = np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LEVELS]
    spans = np.array(
        [np.quantile(price[codes == c], [0.05, 0.25, 0.5, 0.75, 0.95]) for c in common]
    )
    order = np.argsort(spans[:, 2])
    parts = ["lowerfence", "q1", "median", "q3", "upperfence"]
    boxes: Spec = {part: series(spans[order, at]) for at, part in enumerate(parts)}
    boxes |= {"type": "box", "x": list(range(len(order))), "hoverinfo": "y", "line": {"width": 1.3}}
    across = label_axis((levels[code] or "(missing)" for code in common[order]), width=14)
    caption = f"The commonest {len(common)} of {len(levels):,}." * (len(levels) > len(common))
    return Figure(name, [boxes], layout(across, log_axis("", spans), _SMALL_HEIGHT), caption)

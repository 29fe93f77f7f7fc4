"""The report: one page that opens offline."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpnet.evaluation import ratio_study
from hpnet.report import market_figures, model_figures, verdict
from hpnet.report.error_figures import error_figures
from hpnet.report.rendering import write_page
from hpnet.report.study import Study
from hpnet.report.summary import roles_table
from hpnet.tables.dates import to_dates

_WORST_MISSES = 15


def write_report(study: Study, path: str | Path) -> None:
    write_page(
        path,
        "report.html",
        study=study,
        headline=verdict.headline(study),
        findings=verdict.findings(study),
        covered=verdict.observed_coverage(study),
        standards=ratio_study,
        leaderboard=_records(study.leaderboard),
        ratios=_records(study.ratios),
        rival_ratios=_records(study.rival_ratios),
        effects=_records(study.effects),
        misses=_records(_worst_misses(study)),
        roles=_records(roles_table(study.schema)),
        error_figures=error_figures(study),
        score_figures=model_figures.score_figures(study),
        index_figures=market_figures.index_figures(study.index, study.outlook),
        autoregression_figures=market_figures.autoregression_figures(study.index),
        driver_figures=market_figures.importance_figures(study)
        + market_figures.correlation_figures(study),
        attribute_figures=market_figures.attribute_figures(study),
        training={
            model: figures
            for model, curves in study.history.items()
            if (figures := model_figures.training_figures(curves))
        },
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )


def _records(table: pd.DataFrame | None) -> list[dict[Any, Any]]:
    return [] if table is None else table.to_dict("records")


def _worst_misses(study: Study) -> pd.DataFrame:
    """Return the sales with the largest log errors, so that half and twice the price rank alike."""
    rows = np.argsort(-np.abs(np.log(study.estimate / study.scored.price)))[:_WORST_MISSES]
    sales = study.scored[rows]
    return study.valued.iloc[rows].assign(
        identifier=sales.identifier,
        row=sales.row,
        date=to_dates(sales.day),
        price=sales.price,
        error=study.errors[rows],
    )

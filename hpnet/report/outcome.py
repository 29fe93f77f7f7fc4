"""Scoring a valuer on sales that it has not seen, and writing a run's results."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.errors import listing
from hpnet.evaluation.metrics import format_scores, score
from hpnet.evaluation.ratio_study import ratio_statistics, ratio_study
from hpnet.features.dataset import Dataset
from hpnet.report.page import write_report
from hpnet.report.study import Study
from hpnet.report.summary import describe_rows
from hpnet.tables.files import write_json
from hpnet.tables.writing import write_table
from hpnet.valuation.importance import permutation_importance
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer

BASELINE = "naive baseline"


def study_of(
    valuer: Valuer,
    sales: Houses,
    *,
    title: str,
    split_name: str,
    coverage: float = 0.9,
    rivals: dict[str, np.ndarray] | None = None,
    groups: dict[str, np.ndarray] | None = None,
) -> Study:
    """Scores and the ratio study, beside the median past price and any rival's values."""
    valued = valuer.value(sales, Terms(coverage))
    estimate, lower, upper = valued[["estimate", "lower", "upper"]].to_numpy().T
    naive = np.full(len(sales), np.median(valuer.past.sales.price))
    scores = {valuer.name: score(estimate, sales.price), BASELINE: score(naive, sales.price)}
    ratios = ratio_study(estimate, sales.price, lower, upper, groups)
    study = Study(title, valuer.schema, sales, sales, valued, coverage, split_name, scores, ratios)
    for name, values in (rivals or {}).items():
        given = values > 0
        scores[name] = score(values[given], sales.price[given])
        if not given.all():
            scores[f"{valuer.name}, same rows"] = score(estimate[given], sales.price[given])
        same_groups = {by: cells[given] for by, cells in (groups or {}).items()}
        study.rival_ratios = ratio_study(values[given], sales.price[given], groups=same_groups)
    return study


def metrics_of(study: Study) -> dict[str, Any]:
    """The content of metrics.json: the model's scores at the top level."""
    (name, own), *others = study.scores.items()
    price = study.scored.price
    covered = (study.valued["lower"] <= price) & (price <= study.valued["upper"])
    return {
        **own,
        **ratio_statistics(study.estimate, price),
        "coverage": 100 * float(covered.mean()),
        "model": name,
        "split": study.split_name,
        "scored_rows": len(price),
        "beside": dict(others),
    }


def describe_study(study: Study) -> str:
    return (
        f"Scores on {len(study.scored):,} unseen sales, {study.split_name}:\n"
        f"{format_scores(study.scores)}\n"
        f"The {study.coverage:.0%} ranges hold {metrics_of(study)['coverage']:.1f}% of the prices."
    )


class Outcome:
    """What `fit` and `compare` end with: a scored valuer, and the one to save."""

    def __init__(self, dataset: Dataset, scored: Valuer, final: Valuer) -> None:
        self.dataset, self.scored, self.final = dataset, scored, final
        self.study = study_of(
            scored,
            dataset.test,
            title=Path(dataset.options.path or "sales").name,
            split_name=dataset.split_name,
            rivals=None if dataset.rival is None else {str(dataset.options.rival): dataset.rival},
        )
        self.study.sales = dataset.train.sales
        self.study.notes = describe_rows(dataset)
        if len(doubted := dataset.scored_only):
            self.study.notes.append(
                f"{len(doubted):,} held-out sales have implausible prices. They are scored, but "
                f"the saved model leaves them out: row {listing(doubted['row'])}."
            )
        self.study.importance = permutation_importance(scored, dataset.validation)
        if dataset.options.market_index and len(final.past.index.days) > 1:
            self.study.index = final.past.index

    @property
    def scores(self) -> dict[str, float]:
        return self.study.scores[self.scored.name]

    def write(self, folder: Path, output: str | None, more_metrics: dict[str, Any]) -> None:
        self.final.save(folder / "model.hpnet")
        if output:
            self.final.save(output)
        dataset = self.dataset
        counts = {"left_out": dataset.screened["reason"].value_counts().to_dict()}
        write_json(
            folder / "metrics.json", metrics_of(self.study) | counts | self._seeds() | more_metrics
        )
        scored = {
            "row": dataset.test.row,
            "identifier": dataset.test.identifier,
            "price": dataset.test.price,
        }
        write_table(
            folder / "scored.csv", self.study.valued.assign(**scored)[[*scored, *self.study.valued]]
        )
        screened = pd.concat(
            [dataset.screened.assign(scored=False), dataset.scored_only.assign(scored=True)]
        )
        if len(screened):
            write_table(folder / "screened.csv", screened)
        if self.study.index is not None:
            write_table(folder / "market_index.csv", self.final.market_index())
        write_report(self.study, folder / "report.html")

    def summary(self, folder: Path, output: str | None) -> str:
        model = output or folder / "model.hpnet"
        return (
            f"\n{describe_study(self.study)}\n"
            f"Most influential: {', '.join(list(self.study.importance or {})[:5])}. "
            "Leave out any that is unknown before a sale with --data.exclude.\n\n"
            f"Report: {folder / 'report.html'}\n"
            f"Model:  {model}, which also draws on the held-out sales\n"
            f"Next:   hpnet predict --model {model} --input houses.csv --output valued.csv"
        )

    def _seeds(self) -> dict[str, Any]:
        """Each seed's own scores, where several were trained side by side."""
        member_values = getattr(self.scored.predictor, "member_values", None)
        past, test = self.dataset.train, self.dataset.test
        members = member_values(past.query(test)) if member_values else []
        scores = [score(np.exp(values + past.index(test.day)), test.price) for values in members]
        return {"members": scores} if len(scores) > 1 else {}

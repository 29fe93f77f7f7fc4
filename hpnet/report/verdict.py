"""The results in plain words."""

import numpy as np
import pandas as pd

from hpnet.evaluation.ratio_study import FEWEST_FOR_VERDICT, IAAO_RANGES
from hpnet.report.study import Study

_FAULTS = {
    ("median_ratio", "low"): "values run too low overall",
    ("median_ratio", "high"): "values run too high overall",
    ("cod", "high"): "errors vary more than the standard allows",
    ("cod", "low"): "errors are unusually even, so check that no column gives the price away",
    ("prd", "high"): "cheap homes are over-valued relative to dear ones",
    ("prb", "low"): "cheap homes are over-valued relative to dear ones",
    ("prd", "low"): "dear homes are over-valued relative to cheap ones",
    ("prb", "high"): "dear homes are over-valued relative to cheap ones",
}


def headline(study: Study) -> str:
    mdape = next(iter(study.scores.values()))["mdape"]
    return f"Half of the estimates are within {mdape:.1f}% of the sale price."


def findings(study: Study) -> list[str]:
    sentences = [*_comparisons(study), _ranking(study), _ranges(study), _standards(study.ratios)]
    return [sentence for sentence in sentences if sentence]


def observed_coverage(study: Study) -> float:
    price = study.scored.price
    lower, upper = study.valued[["lower", "upper"]].to_numpy().T
    return float(np.mean((lower <= price) & (price <= upper)))


def _comparisons(study: Study) -> list[str]:
    (_, own), *others = study.scores.items()
    return [
        f"The typical error is {_relation(own['mdape'], scores['mdape'])} that of {name} "
        f"({scores['mdape']:.1f}%)."
        for name, scores in others
    ]


def _relation(own: float, other: float) -> str:
    if abs(own - other) <= 0.02 * other:
        return "about the same as"
    return f"{1 - own / other:.0%} smaller than" if own < other else "larger than"


def _ranking(study: Study) -> str:
    if study.leaderboard is None or len(study.leaderboard) < 3:  # One model, and its average.
        return ""
    best, others = study.leaderboard["model"].iloc[0], study.leaderboard.iloc[1:]
    close = [row.model for row in others.itertuples() if not row.real_gap]
    lead = f"Its lead over {', '.join(map(str, close))} could be chance."
    return f"Of {len(others) + 1} models, {best} scored best. " + (
        lead if close else "Its lead over each of the others is more than chance."
    )


def _ranges(study: Study) -> str:
    held, aim = observed_coverage(study), study.coverage
    # Two standard errors, and never fussier than two points.
    slack = max(2 * np.sqrt(aim * (1 - aim) / len(study.scored)), 0.02)
    reading = "in line with their aim"
    if abs(held - aim) > slack:
        reading = "so they are too narrow" if held < aim else "so they are wider than they need be"
    return f"The {100 * aim:g}% ranges held {held:.1%} of the prices, {reading}."


def _standards(ratios: pd.DataFrame) -> str:
    overall = ratios.iloc[0]
    if overall["n"] < FEWEST_FOR_VERDICT:
        return (
            f"With under {FEWEST_FOR_VERDICT} sales scored, these figures are only a rough guide."
        )
    verdicts = [(name, overall[f"{name}_verdict"]) for name in IAAO_RANGES]
    passed = sum(verdict == "pass" for _, verdict in verdicts)
    if passed == len(verdicts):
        return "The values meet all four IAAO standards for level, uniformity and fairness."
    faults = "; ".join(dict.fromkeys(_FAULTS[key] for key in verdicts if key in _FAULTS))
    return f"The values meet {passed} of the four IAAO standards{': ' * bool(faults)}{faults}."

"""The results in plain words."""

import numpy as np
import pandas as pd

from hpnet.evaluation.ratio_study import FEWEST_FOR_VERDICT, FORMATS, IAAO_RANGES, LABELS, TIER
from hpnet.report.study import Study
from hpnet.valuation.scoring import BASELINE, Contest

_FAULTS = {
    ("median_ratio", "low"): "values run too low overall",
    ("median_ratio", "high"): "values run too high overall",
    ("cod", "high"): "errors vary more than the standard allows",
    ("cod", "low"): "errors are unusually even, so check that no column gives the price away",
}
_INEQUITIES = {
    True: "cheap homes are over-valued relative to dear ones",
    False: "dear homes are over-valued relative to cheap ones",
}
_NOTICEABLE_INEQUITY = 0.02


def headline(study: Study) -> str:
    mdape = next(iter(study.scores.values()))["mdape"]
    return f"Half of the estimates are within {mdape:.1f}% of the sale price."


def findings(study: Study) -> list[str]:
    sentences = [
        _standards(study.ratios),
        str(study.drift or ""),
        coverage_sentence(observed_coverage(study), study.coverage, len(study.scored)),
    ]
    sentences += [*_comparisons(study), _ranking(study)]
    return [sentence for sentence in sentences if sentence]


def observed_coverage(study: Study) -> float:
    price = study.scored.price
    lower, upper = study.valued[["lower", "upper"]].to_numpy().T
    return float(np.mean((lower <= price) & (price <= upper)))


def contest_sentence(contest: Contest) -> str:
    """Compare the model with a rival on the same sales, after removing each one's overall bias."""
    own, other, rival = contest.own, contest.other, contest.rival
    ideals = {"cod": 0, "prd": 1, "prb": 0}
    better = [
        f"{LABELS[name]} ({other[name]:{FORMATS[name]}} against {own[name]:{FORMATS[name]}})"
        for name, ideal in ideals.items()
        if abs(other[name] - ideal) < abs(own[name] - ideal)
    ]
    return (
        f"On the {contest.rows:,} sales that {rival} also values, with both brought to the level "
        f"of the prices, the typical error ({own['mdape']:.1f}%) is "
        f"{_relation(own['mdape'], other['mdape'])} its {other['mdape']:.1f}%. Its median ratio is "
        f"{other['median_ratio']:.3f}, against {own['median_ratio']:.3f}. "
        + (
            f"Untrimmed, it has the better {', '.join(better)}."
            if better
            else "Its COD, PRD and PRB are no better."
        )
    )


def _comparisons(study: Study) -> list[str]:
    own, naive = next(iter(study.scores.values()))["mdape"], study.scores[BASELINE]["mdape"]
    against_naive = (
        f"The typical error is {_relation(own, naive)} that of {BASELINE} ({naive:.1f}%)."
    )
    return [against_naive, contest_sentence(study.contest) if study.contest else ""]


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


def coverage_sentence(held: float, aim: float, rows: int) -> str:
    # Allow two standard errors, and at least two percentage points.
    slack = max(2 * np.sqrt(aim * (1 - aim) / rows), 0.02)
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
    faults = [_FAULTS[key] for key in verdicts if key in _FAULTS]
    if missed := [key for key in verdicts[2:] if key[1] in ("low", "high")]:
        faults.append(_describe_inequity(missed, ratios))
    why = f": {'; '.join(faults)}" if faults else ""
    return f"The values meet {passed} of the four IAAO standards{why}."


def _describe_inequity(missed: list[tuple[str, str]], ratios: pd.DataFrame) -> str:
    """Describe a PRD or PRB failure. Its direction is stated only if the price tiers agree."""
    medians = ratios["trimmed_median_ratio"][ratios["by"] == TIER].to_numpy()
    regressive = missed[-1] in (("prd", "high"), ("prb", "low"))
    if (medians[0] - medians[-1]) * (1 if regressive else -1) > _NOTICEABLE_INEQUITY:
        return _INEQUITIES[regressive]
    names = " and ".join(LABELS[name] for name, _ in missed)
    return f"the values miss on {names}, though the price tiers' median ratios show no such tilt"

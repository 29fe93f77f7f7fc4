"""A ratio study, for a terminal of 100 columns."""

import numpy as np
import pandas as pd

from hpnet.evaluation.ratio_study import (
    FEWEST_FOR_VERDICT,
    FORMATS,
    IAAO_RANGES,
    LABELS,
    OVERALL,
    STANDARD,
    judged_column,
    ranges_for,
)

_MOST_GROUPS = 40


def format_ratio_study(frame: pd.DataFrame) -> str:
    """The overall figures with their intervals, then each group."""
    overall = frame.iloc[0]
    lines = [
        f"{STANDARD}, with {overall.trimmed:,} of {overall.n:,} ratios trimmed:",
        *(_overall_line(overall, *each) for each in ranges_for(overall.highest_cod).items()),
    ]
    titles = "".join(f"{label:>9} " for label in ["Ratio", "COD", "PRD", "PRB"])
    lines += ["", f"{'':<26}{'Sales':>8}{titles}{'MdAPE':>8}{'PPE10':>8}{'Covered':>9}"]
    for by, rows in frame.groupby("by", sort=False):
        lines += [] if by == OVERALL else [clipped(str(by), 99)]
        lines += [
            _group_line(row) for _, row in rows.nlargest(_MOST_GROUPS, "n").sort_index().iterrows()
        ]
        if len(rows) > _MOST_GROUPS:
            lines.append(f"  and {len(rows) - _MOST_GROUPS:,} smaller groups, which --output holds")
    lines.append(
        f"* the whole interval misses the range; ? under {FEWEST_FOR_VERDICT} sales, so no verdict"
    )
    return "\n".join(lines)


def clipped(text: str, width: int) -> str:
    """Put a user's text on one line, and shorten it to `width`."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= width else text[: width - 3] + "..."


def _overall_line(row: pd.Series, name: str, limits: tuple[float, float]) -> str:
    form, column = FORMATS[name], judged_column(name)
    if np.isnan(row[column]):
        return f"{LABELS[name]:<13}{'?':>7}  too few sales"
    interval = f"(95%: {row[f'{column}_low']:{form}} to {row[f'{column}_high']:{form}})"
    untrimmed = f"untrimmed {row[name]:{form}}" if name in IAAO_RANGES else ""
    standard, verdict = "range {:g} to {:g}".format(*limits), row[f"{name}_verdict"] or "no verdict"
    figure = format(row[column], form)
    return f"{LABELS[name]:<13}{figure:>7}  {interval:<26}{untrimmed:<18}{standard:<22}{verdict}"


def _group_line(row: pd.Series) -> str:
    marks = {"pass": " ", "": "?" if row.n < FEWEST_FOR_VERDICT else " ", "low": "*", "high": "*"}
    cells = "".join(
        f"{format(row[judged_column(name)], FORMATS[name]):>9}{marks[row[f'{name}_verdict']]}"
        for name in IAAO_RANGES
    ).replace("+nan?", "    ?")
    covered = "" if np.isnan(row.coverage) else f"{row.coverage:.1%}"
    label = clipped(row.group if row.by == OVERALL else f"  {row.group}", 26)
    return f"{label:<26}{row.n:>8,}{cells}{row.mdape:>7.1f}%{row.ppe10:>7.1f}%{covered:>9}".rstrip()

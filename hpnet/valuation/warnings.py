"""Why a value may not hold, and how much confidence is left in it."""

from typing import NamedTuple

import numpy as np

GRADES = ("none", "low", "medium", "high")
_FSD_LIMITS = (0.13, 0.2)
"""The largest FSD of a value of high and of medium confidence."""
USELESS_FSD = 1.0


class Reason(NamedTuple):
    """A warning, and the best confidence that a house with it can have."""

    text: str
    at_most: str = "medium"
    deviation: float = 0.0
    """What it adds to the error of log value, if the model cannot see it."""
    replaces: str = ""
    """The text of a vaguer warning, which a house with this one does not also get."""

    def __str__(self) -> str:
        return self.text


Warnings = dict[Reason, np.ndarray]
"""For each reason, a mask of the houses that it applies to."""


def warning_texts(warnings: Warnings, rows: int) -> np.ndarray:
    """Each house's reasons in one line, the gravest first."""
    text = np.full(rows, "", dtype=object)
    for reason in sorted(warnings, key=lambda reason: GRADES.index(reason.at_most)):
        mask = warnings[reason]
        for clearer in (other for other in warnings if other.replaces == reason.text):
            mask = mask & ~warnings[clearer]
        text[mask] = np.where(text[mask] == "", reason.text, text[mask] + f"; {reason}")
    return text


def confidence(fsd: np.ndarray, warnings: Warnings) -> np.ndarray:
    """Each house's grade: that of its FSD, or the lowest that one of its warnings allows."""
    grade = len(GRADES) - 1 - np.searchsorted(_FSD_LIMITS, fsd)
    for reason, mask in warnings.items():
        grade[mask] = np.minimum(grade[mask], GRADES.index(reason.at_most))
    return np.array(GRADES, dtype=object)[grade]

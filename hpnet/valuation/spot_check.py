"""A few values that a model gave when it was saved, and must give again when it is opened."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hpnet.errors import HpnetError
from hpnet.features.training_sales import Query, TrainingSales
from hpnet.valuation.predictor import Prediction

HOUSES = 12
TOLERANCE = 0.005
MOST_CHANGED = 2
"""Another CPU's rounding can move a house across a tree's split, or change its neighbours."""
_LIBRARIES = {"sklearn": "scikit-learn"} | {
    name: name for name in ("numpy", "pandas", "scipy", "skops", "torch", "xgboost")
}

Model = Callable[[Query], Prediction]


@dataclass
class SpotCheck:
    """Some of a model's past sales, and its log values for them on a CPU."""

    rows: np.ndarray
    values: np.ndarray
    versions: dict[str, str]
    """Those of the libraries that had been imported by then."""

    @classmethod
    def of(cls, model: Model, past: TrainingSales) -> "SpotCheck":
        """Record `model`'s values for sales that are spread through `past`."""
        rows = np.linspace(0, len(past.sales) - 1, HOUSES).astype(int)
        values, again = (model(past.query(past.sales[rows])).value for _ in range(2))
        # A user's network may draw random numbers as it predicts. It then has nothing to repeat.
        repeats = _changed(again, values).sum() == 0
        return cls(rows, values if repeats else values[:0], _versions())

    def verify(self, model: Model, past: TrainingSales, source: object) -> None:
        """Refuse the file `source` unless `model` gives the recorded values."""
        if not len(self.values):
            return
        try:
            values = model(past.query(past.sales[self.rows])).value
        except HpnetError as error:
            # scikit-learn renames its inner types, and skops trusts only the current names.
            if "scikit-learn" not in self._differing():
                raise
            raise HpnetError(f"{error} {self._remedy()}") from error
        except Exception as error:  # Another version of a library can fail in any way.
            raise HpnetError(
                f"{source} can no longer value houses ({error!r}). {self._remedy()}"
            ) from error
        changed = _changed(values, self.values)
        if changed.sum() > MOST_CHANGED:
            change = np.expm1(max(values - self.values, key=abs))
            raise HpnetError(
                f"{source} no longer gives the estimates that it gave when it was saved: "
                f"{changed.sum()} of {len(changed)} houses differ, by up to {change:+.1%}. "
                + self._remedy()
            )

    def _differing(self) -> dict[str, str]:
        now = _versions()
        return {
            name: f"{name} {then} (now {now[name]})"
            for name, then in self.versions.items()
            if now.get(name, then) != then
        }

    def _remedy(self) -> str:
        if differing := ", ".join(self._differing().values()):
            return f"It was saved with {differing}. Install those, or train it again."
        return (
            "Its libraries have the same versions, so the file or the network's code has "
            "changed. Restore it, or train the model again."
        )


def _changed(values: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    return ~np.isclose(values, recorded, rtol=0, atol=TOLERANCE, equal_nan=True)


def _versions() -> dict[str, str]:
    imported = {name: sys.modules.get(module) for module, name in sorted(_LIBRARIES.items())}
    return {name: str(module.__version__) for name, module in imported.items() if module}

"""House valuations from a table of sales. Importing this loads neither torch nor Lightning."""

from pathlib import Path
from typing import TYPE_CHECKING

from hpnet.errors import HpnetError

if TYPE_CHECKING:
    from hpnet.valuation.valuer import Valuer

__all__ = ["HpnetError", "load"]


def load(path: str | Path) -> "Valuer":
    """Open a model file. `hpnet.load("model.hpnet").predict(frame)` values a data frame."""
    from hpnet.valuation.model_file import load_valuer

    return load_valuer(path)

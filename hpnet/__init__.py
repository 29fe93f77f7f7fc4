"""House valuations from a table of sales. Importing this loads neither torch nor Lightning."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from hpnet.errors import HpnetError

if TYPE_CHECKING:
    from hpnet.valuation.valuer import Valuer

__all__ = ["HpnetError", "load"]

# A step is hundreds of short parallel sections. With GNU OpenMP's usual 300,000 spins after each,
# training all but stops when another program takes a core. It reads this when torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def load(path: str | Path) -> "Valuer":
    """Open a model file. `hpnet.load("model.hpnet").predict(frame)` values a data frame."""
    from hpnet.valuation.model_file import load_valuer

    return load_valuer(path)

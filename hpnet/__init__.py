"""House valuations from a table of sales. Importing this loads neither torch nor Lightning."""

import importlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpnet.errors import HpnetError

if TYPE_CHECKING:
    from hpnet.api import train
    from hpnet.valuation.valuer import Valuer

__all__ = ["HpnetError", "load", "train"]

# A step is hundreds of short parallel sections. With GNU OpenMP's usual 300,000 spins after each,
# training all but stops when another program takes a core. It reads this when torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def load(path: str | Path, trusted: Iterable[str | type] | None = None) -> "Valuer":
    """Open a model file. `hpnet.load("model.hpnet").predict(frame)` values a data frame.

    Args:
        path: The model file.
        trusted: The class paths of your own networks, which the file may then import and run.
    """
    from hpnet.valuation.model_file import load_valuer

    return load_valuer(path, trusted)


def __getattr__(name: str) -> Any:
    """`hpnet.train` and `hpnet.api`, which import torch only when first used."""
    if name not in ("api", "train"):
        raise AttributeError(f"module 'hpnet' has no attribute {name!r}")
    api = importlib.import_module("hpnet.api")
    return api if name == "api" else api.train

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

# A training step runs hundreds of short parallel sections. By default GNU OpenMP spins 300,000
# times after each, which almost stops training when another program takes a core. OpenMP reads this
# variable when torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def load(path: str | Path, trusted: Iterable[str | type] | None = None) -> "Valuer":
    """Open a model file.

    Args:
        path: The `.hpnet` file.
        trusted: The class paths or classes of your own networks. A file that holds such a network
            opens only if it is named here, because opening it imports and runs that class.

    Returns:
        The `Valuer`, whose `predict` values a data frame of houses.
    """
    from hpnet.valuation.loading import load_valuer

    return load_valuer(path, trusted)


def __getattr__(name: str) -> Any:
    """Import `hpnet.train` and `hpnet.api` on first use, since they import torch."""
    if name not in ("api", "train"):
        raise AttributeError(f"module 'hpnet' has no attribute {name!r}")
    api = importlib.import_module("hpnet.api")
    return api if name == "api" else api.train

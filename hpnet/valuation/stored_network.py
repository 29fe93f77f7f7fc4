"""A trained network as plain values."""

import inspect
import pkgutil
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from hpnet.errors import HpnetError, require
from hpnet.valuation.class_paths import import_class

# Model files hold these keys, so a key never changes.
ARCHITECTURES = {
    "comparables": "hpnet.networks.comparables:ComparablesNetwork",
    "dense": "hpnet.networks.papers.dense:DenseNetwork",
    "pixels": "hpnet.networks.papers.dense:PixelNetwork",
    "tansig": "hpnet.networks.papers.tansig:TansigNetwork",
}


def build_network(kind: str, arguments: dict[str, Any]) -> Any:
    # Once glibc has freed a block this large, it keeps smaller ones rather than fault them in
    # again at every step.
    torch.empty(30_000_000, dtype=torch.uint8)
    if kind in ARCHITECTURES:
        return pkgutil.resolve_name(ARCHITECTURES[kind])(**arguments)
    own = import_class(kind)
    require(hasattr(own, "rebuild_network"), f"{kind} is no subclass of an hpnet network.")
    return own.rebuild_network(**arguments)


def accepted_options(kind: type, options: dict[str, Any]) -> dict[str, Any]:
    """The saved options that this constructor takes. It has fixed the others itself."""
    parameters = inspect.signature(kind).parameters
    passes_on = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {name: value for name, value in options.items() if passes_on or name in parameters}


@dataclass
class StoredNetwork:
    kind: str
    """A key of `ARCHITECTURES`, or the class path of a user's own LightningModule."""
    arguments: dict[str, Any]
    weights: dict[str, np.ndarray]

    @property
    def is_stock(self) -> bool:
        return self.kind in ARCHITECTURES

    @cached_property
    def module(self) -> Any:
        with torch.random.fork_rng(devices=[]):  # Loading a model leaves the caller's seed alone.
            module = build_network(self.kind, self.arguments)
        try:
            module.load_state_dict(
                {name: torch.tensor(each) for name, each in self.weights.items()}
            )
        except RuntimeError as error:
            raise HpnetError(
                f"The saved weights do not fit the network that {self.kind} builds. "
                "Use the class as it was in training."
            ) from error
        return module.eval().requires_grad_(False)

"""A trained network as plain values."""

import pkgutil
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

# Model files hold these keys, so a key never changes.
NETWORKS = {
    "comparables": "hpnet.networks.comparables:ComparablesNetwork",
    "dense": "hpnet.networks.dense:DenseNetwork",
    "pixels": "hpnet.networks.dense:PixelNetwork",
    "tansig": "hpnet.networks.tansig:TansigNetwork",
}


def build_network(kind: str, arguments: dict[str, Any]) -> Any:
    # Once glibc has freed a block this large, it keeps smaller ones rather than fault them in
    # again at every step.
    torch.empty(30_000_000, dtype=torch.uint8)
    return pkgutil.resolve_name(NETWORKS[kind])(**arguments)


@dataclass
class StoredNetwork:
    kind: str
    arguments: dict[str, Any]
    weights: dict[str, np.ndarray]

    @cached_property
    def module(self) -> Any:
        with torch.random.fork_rng(devices=[]):  # Loading a model leaves the caller's seed alone.
            module = build_network(self.kind, self.arguments)
        module.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})
        return module.eval().requires_grad_(False)

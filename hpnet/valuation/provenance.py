"""Where a model came from, for audit."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hpnet.features.dataset import Dataset


@dataclass
class Provenance:
    """The origin of a model, for audit."""

    identifier: str
    """A hash that names this model. Other sales, options or weights give another one."""
    version: str
    """The release of hpnet that trained it."""
    data_options: dict[str, Any]
    """The `DataOptions` of the training run, as a dictionary."""

    @classmethod
    def of(cls, dataset: Dataset, values: np.ndarray) -> "Provenance":
        """`values` are the model's answers for some fixed houses, and stand for its weights."""
        from importlib.metadata import version

        options = json.dumps(asdict(dataset.options), default=str)
        content = (dataset.fingerprint + options).encode() + values.tobytes()
        return cls(identifier_of(content), version("hpnet"), json.loads(options))


def identifier_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]

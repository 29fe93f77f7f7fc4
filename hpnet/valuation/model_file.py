"""The model file: a zip of NumPy arrays and a JSON manifest. Opening it runs none of it."""

import hashlib
import io
import json
import pkgutil
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from hpnet.errors import HpnetError, require
from hpnet.tables.files import replacing
from hpnet.valuation.class_paths import class_path
from hpnet.valuation.migration import completed, from_format_1
from hpnet.valuation.valuer import Valuer

FORMAT_VERSION = 2
# The only classes that a file can name. Changing a name or a field needs a new format version.
STORED = {
    name: f"hpnet.{module}:{name}"
    for module, names in {
        "features.papers.attribute_types": "Binned Graded Labelled Missing",
        "features.papers.attributes": "Attribute Attributes PriceScale",
        "features.similarity": "Similarity",
        "features.training_sales": "TrainingSales",
        "features.text": "ColumnEncoder TextEncoder",
        "features.text_folds": "Folds",
        "features.vocabulary": "Vocabulary",
        "features.encoding": "Curve Encoding Levels",
        "data.houses": "Houses",
        "data.wording": "Wording",
        "features.market_index": "MarketIndex",
        "data.places": "Projection",
        "data.schema": "Column Schema",
        "evaluation.outlook": "Outlook",
        "evaluation.ranges": "Ranges",
        "valuation.attributes": "AttributePredictor",
        "valuation.calibration": "Calibration",
        "valuation.comparables": "ComparablesPredictor Comparison",
        "valuation.design": "Design Neighbourhood",
        "valuation.estimator": "EstimatorPredictor StoredEstimator Target",
        "valuation.increasing": "Increasing RisingCurve",
        "valuation.memory": "Memory",
        "valuation.novelty": "Familiarity",
        "valuation.provenance": "Provenance",
        "features.construction": "Construction",
        "valuation.predictor": "Average Prediction",
        "valuation.stored_network": "StoredNetwork",
        "valuation.valuer": "Valuer",
        "valuation.without_text": "WithoutText",
    }.items()
    for name in names.split()
}


def load_valuer(path: str | Path, trusted: Iterable[str | type] | str | None = None) -> Valuer:
    """Open a model file. `trusted` names the user's own classes that it may import and run."""
    valuer = load_content(path, trusted)
    require(isinstance(valuer, Valuer), f"{path} is part of a comparison, not a model file.")
    return valuer if valuer.provenance else completed(valuer)


def save_content(content: Any, path: str | Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        _write(content, file)


def load_content(path: str | Path, trusted: Iterable[str | type] | str | None = None) -> Any:
    require(
        Path(path).is_file(), f"There is no model file {path}. `hpnet fit --output` writes one."
    )
    return _read(lambda: Path(path).open("rb"), str(path), trusted_paths(trusted))


def content_bytes(content: Any) -> bytes:
    _write(content, file := io.BytesIO())
    return file.getvalue()


def content_of(packed: bytes, source: str) -> Any:
    return _read(lambda: io.BytesIO(packed), source, [])


def trusted_paths(trusted: Iterable[str | type] | str | None) -> list[str]:
    listed = [trusted] if isinstance(trusted, str | type) else trusted or []
    return [each if isinstance(each, str) else class_path(each) for each in listed]


def require_trust(path: str, trusted: Collection[str], source: object) -> None:
    require(
        path in trusted,
        f"{source} holds a network of the class {path}, and opening it runs that class's code. "
        f"If you trust it, give --trusted {path}, or trusted=[{path!r}] in Python.",
    )


def _write(content: Any, file: IO[bytes]) -> None:
    writer = _Writer()
    manifest = {"format": "hpnet", "version": FORMAT_VERSION, "content": writer.pack(content)}
    np.savez(file, allow_pickle=False, manifest=_json_bytes(manifest), **writer.arrays)


def _read(opened: Callable[[], IO[bytes]], source: str, trusted: list[str]) -> Any:
    try:
        with opened() as file, np.load(file, allow_pickle=False) as arrays:
            manifest = json.loads(arrays["manifest"].tobytes())
            require(
                manifest["version"] <= FORMAT_VERSION,
                f"{source} was written by a newer hpnet (format {manifest['version']}). Upgrade.",
            )
            content = manifest["content"]
            return _Reader(arrays, source, trusted).unpack(
                from_format_1(content) if manifest["version"] == 1 else content
            )
    except HpnetError:
        raise
    except Exception as error:  # Damage can surface in zipfile, NumPy, JSON or a constructor.
        raise HpnetError(
            f"{source} is not an hpnet model file, or is damaged or cut short. "
            "Copy it again, or write a new one with `hpnet fit --output`."
        ) from error


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._packed: dict[int, Any] = {}

    def pack(self, value: Any) -> Any:
        if is_dataclass(value):
            name = type(value).__name__
            assert name in STORED, f"{name} must be named in STORED"
            if id(value) not in self._packed:
                content = {
                    field.name: self.pack(getattr(value, field.name)) for field in fields(value)
                }
                self._packed[id(value)] = {"class": name, "fields": content}
            return self._packed[id(value)]
        if isinstance(value, np.ndarray) and value.dtype == object:
            codes, texts = pd.factorize(value.ravel())
            codes = codes.astype(np.int32).reshape(value.shape)
            return {"texts": self._keep(_json_bytes(texts.tolist())), "codes": self._keep(codes)}
        if isinstance(value, np.ndarray):
            return {"array": self._keep(value)}
        if isinstance(value, dict):
            return {"dict": {key: self.pack(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [self.pack(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    def _keep(self, array: np.ndarray) -> str:
        """Arrays are named by their content, so that models which share sales store them once."""
        content = f"{array.dtype}{array.shape}".encode() + array.tobytes()
        name = hashlib.sha256(content).hexdigest()[:24]
        self.arrays[name] = array
        return name


class _Reader:
    def __init__(self, arrays: Mapping[str, np.ndarray], source: str, trusted: list[str]) -> None:
        self._arrays, self._source, self._trusted = arrays, source, trusted
        self._built: dict[str, Any] = {}

    def unpack(self, packed: Any) -> Any:
        match packed:
            case {"class": name, "fields": content}:
                # Equal parts become one object again, and so share their search trees.
                key = json.dumps(packed)
                if key not in self._built:
                    arguments = {field: self.unpack(item) for field, item in content.items()}
                    self._built[key] = pkgutil.resolve_name(STORED[name])(**arguments)
                    if name == "StoredNetwork":
                        self._admit(self._built[key])
                return self._built[key]
            case {"texts": texts, "codes": codes}:
                labels = np.array(json.loads(self._arrays[texts].tobytes()), dtype=object)
                return labels[self._arrays[codes]]
            case {"array": name}:
                return self._arrays[name]
            case {"dict": content}:
                return {key: self.unpack(item) for key, item in content.items()}
            case list():
                return [self.unpack(item) for item in packed]
        return packed

    def _admit(self, network: Any) -> None:
        """A user's own class is imported only if trusted, and then at once, to fail early."""
        if not network.is_stock:
            require_trust(network.kind, self._trusted, self._source)
            network.module  # noqa: B018


def _json_bytes(content: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(content).encode(), dtype=np.uint8)

"""The model file: a zip of NumPy arrays and a JSON manifest. Opening it runs none of it."""

import hashlib
import io
import json
import pkgutil
import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from hpnet.errors import HpnetError, require
from hpnet.tables.files import replacing
from hpnet.valuation.class_paths import class_path
from hpnet.valuation.inflation import Allowance
from hpnet.valuation.spot_check import SpotCheck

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
        "valuation.covariance": "Covariance",
        "valuation.kriging": "Kriging",
        "valuation.trend": "Trend",
        "valuation.estimator": "EstimatorPredictor StoredEstimator Target",
        "valuation.increasing": "Increasing RisingCurve",
        "valuation.memory": "Memory",
        "valuation.novelty": "Familiarity",
        "valuation.provenance": "Provenance",
        "features.construction": "Construction",
        "valuation.predictor": "Average Prediction",
        "valuation.spot_check": "SpotCheck",
        "valuation.stored_network": "StoredNetwork",
        "valuation.valuer": "Valuer",
        "valuation.without_text": "WithoutText",
    }.items()
    for name in names.split()
}
Migrations = Mapping[int, Callable[[Any], Any]]


def save_content(content: Any, path: str | Path, check: SpotCheck | None = None) -> None:
    """Write plain values and `STORED` classes, with the values that a valuer must give again."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        _write(content, check, file)


def load_content(path: str | Path, trusted: Iterable[str | type] | str | None = None) -> Any:
    return load_parts(path, trusted, {})[0]


def load_parts(
    path: str | Path, trusted: Iterable[str | type] | str | None, migrations: Migrations
) -> tuple[Any, SpotCheck | None]:
    """A file's content, and its spot check if it has one.

    Args:
        path: The file.
        trusted: The user's own classes that it may import and run.
        migrations: For each earlier format, what turns its manifest's tree into the current one.
    """
    require(
        Path(path).is_file(), f"There is no model file {path}. `hpnet fit --output` writes one."
    )
    allowance = Allowance(Path(path).stat().st_size, str(path))
    return _read(Path(path), allowance, trusted_paths(trusted), migrations)


def content_bytes(content: Any) -> bytes:
    _write(content, None, file := io.BytesIO())
    return file.getvalue()


def content_of(packed: bytes, source: str) -> Any:
    return _read(io.BytesIO(packed), Allowance(len(packed), source), [], {})[0]


def trusted_paths(trusted: Iterable[str | type] | str | None) -> list[str]:
    listed = [trusted] if isinstance(trusted, str | type) else trusted or []
    return [each if isinstance(each, str) else class_path(each) for each in listed]


def require_trust(path: str, trusted: Collection[str], source: object) -> None:
    require(
        path in trusted,
        f"{source} holds a network of the class {path}, and opening it runs that class's code. "
        f"If you trust it, give --trusted {path}, or trusted=[{path!r}] in Python.",
    )


def _write(content: Any, check: SpotCheck | None, file: IO[bytes]) -> None:
    writer = _Writer()
    manifest = {"format": "hpnet", "version": FORMAT_VERSION}
    manifest |= {"content": writer.pack(content), "check": writer.pack(check)}
    arrays: dict[str, Any] = {"manifest": _json_bytes(manifest)} | writer.arrays
    np.savez(file, **arrays)


def _read(
    file: Path | IO[bytes], allowance: Allowance, trusted: list[str], migrations: Migrations
) -> tuple[Any, SpotCheck | None]:
    source = allowance.source
    try:
        with zipfile.ZipFile(file) as archive:
            reader = _Reader(archive, allowance, trusted)
            manifest = json.loads(reader.array("manifest").tobytes())
            version, content = manifest["version"], manifest["content"]
            require(
                version <= FORMAT_VERSION,
                f"{source} was written by a newer hpnet (format {version}). Upgrade.",
            )
            if version < FORMAT_VERSION:  # A migration may change values, so nothing is checked.
                return reader.unpack(migrations[version](content)), None
            return reader.unpack(content), reader.unpack(manifest.get("check"))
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
    def __init__(self, archive: zipfile.ZipFile, allowance: Allowance, trusted: list[str]) -> None:
        self._archive, self._allowance, self._trusted = archive, allowance, trusted
        self._built: dict[str, Any] = {}

    def array(self, name: str) -> np.ndarray:
        content = self._allowance.read(self._archive, f"{name}.npy")
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)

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
                    if name == "StoredEstimator":
                        self._built[key].allowance = self._allowance
                return self._built[key]
            case {"texts": texts, "codes": codes}:
                labels = np.array(json.loads(self.array(texts).tobytes()), dtype=object)
                return labels[self.array(codes)]
            case {"array": name}:
                return self.array(name)
            case {"dict": content}:
                return {key: self.unpack(item) for key, item in content.items()}
            case list():
                return [self.unpack(item) for item in packed]
        return packed

    def _admit(self, network: Any) -> None:
        """A user's own class is imported only if trusted, and then at once, to fail early."""
        if not network.is_stock:
            require_trust(network.kind, self._trusted, self._allowance.source)
            network.module  # noqa: B018


def _json_bytes(content: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(content).encode(), dtype=np.uint8)

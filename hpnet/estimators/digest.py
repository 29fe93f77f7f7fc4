"""A digest of everything that a trial depends on, by which a finished one is reused."""

import contextlib
import hashlib
import inspect
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

_LIBRARIES = ("torch", "lightning", "scikit-learn", "numpy")
_DEEPEST = 6


def digest_of(*facts: Any) -> str:
    text = repr([_code_version(), _described(facts)])
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def source_of(kind: type) -> str:
    """The version of a class's package or, for a user's own class, its source."""
    package = kind.__module__.partition(".")[0]
    if found := getattr(__import__(package), "__version__", None):
        return str(found)
    with contextlib.suppress(OSError, TypeError):
        return Path(inspect.getfile(kind)).read_text(encoding="utf-8", errors="replace")
    return ""


@cache
def _code_version() -> list[str]:
    """hpnet's source stands for its version, which a checkout changes without renumbering."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    source = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return [source, *map(version, _LIBRARIES)]


def _described(value: Any, depth: int = 0) -> Any:
    """Like `repr`, but an object such as a callback gives its settings, and not its address."""
    if depth > _DEEPEST:
        return type(value).__name__
    if isinstance(value, dict):
        return sorted((str(key), repr(_described(item, depth + 1))) for key, item in value.items())
    if isinstance(value, list | tuple):
        return [_described(item, depth + 1) for item in value]
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    if getattr(value, "__dict__", None) or type(value).__repr__ is object.__repr__:
        return type(value).__qualname__, _described(getattr(value, "__dict__", {}), depth + 1)
    return repr(value)

"""Naming a class, and finding it again by that name."""

import contextlib
import pkgutil
import sys
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from hpnet.errors import HpnetError
from hpnet.valuation.optional import import_xgboost

# A script's or a function's classes cannot be imported, but this process has them already.
_NAMED: WeakValueDictionary[str, type] = WeakValueDictionary()


def class_path(kind: type) -> str:
    """`module.Class`. A script's class goes by the script's name, so that others can import it."""
    module = kind.__module__
    if module == "__main__" and (file := getattr(sys.modules[module], "__file__", None)):
        spec = getattr(sys.modules[module], "__spec__", None)
        module = spec.name if spec else Path(file).stem
    path = f"{module}.{kind.__qualname__}"
    _NAMED[path] = kind
    return path


def import_class(path: str) -> Any:
    """From an installed package, the Python path or the working folder."""
    if path in _NAMED:
        return _NAMED[path]
    if path.startswith("xgboost."):
        import_xgboost()
    folder = str(Path.cwd())
    sys.path.append(folder)
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise HpnetError(
            f"Cannot import {path}: {error}. Work in its file's folder, or put that on PYTHONPATH."
        ) from error
    finally:
        with contextlib.suppress(ValueError):
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]

"""Opening a model file as a valuer."""

from collections.abc import Iterable
from pathlib import Path

from hpnet.errors import require
from hpnet.valuation.migration import completed, from_format_1
from hpnet.valuation.model_file import load_parts
from hpnet.valuation.valuer import Valuer


def load_valuer(path: str | Path, trusted: Iterable[str | type] | str | None = None) -> Valuer:
    """Open a model file, and check that it still gives the values that it gave when saved.

    Args:
        path: The model file.
        trusted: The user's own classes that the file may import and run.
    """
    valuer, check = load_parts(path, trusted, {1: from_format_1})
    require(isinstance(valuer, Valuer), f"{path} is part of a comparison, not a model file.")
    if check:
        check.verify(valuer.model_values, valuer.past, path)
    return valuer if valuer.provenance else completed(valuer)

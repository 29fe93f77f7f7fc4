"""XGBoost, which hpnet needs only for a model that uses it."""

import re
import sys
from typing import Any

from hpnet.errors import HpnetError, require

# XGBoost 3.0 silently misreads the intercept of a model that a later release has saved.
OLDEST_XGBOOST = "3.1"
# Linux's full xgboost installs its own NCCL over the one that torch needs.
_PACKAGE = "xgboost-cpu" if sys.platform == "linux" else "xgboost"


def import_xgboost() -> Any:
    """The `xgboost` module, or an error that says how to get one that works."""
    try:
        import xgboost

        version = xgboost.__version__
    # Uninstalling one of xgboost and xgboost-cpu can leave the other as an empty folder.
    except (ImportError, AttributeError) as error:
        raise HpnetError(
            "This model needs XGBoost, which is not installed. Run "
            f"`python -m pip install {_PACKAGE}`."
        ) from error
    except (OSError, ValueError) as error:  # XGBoost's own error is a ValueError.
        raise HpnetError(
            "This model needs XGBoost, whose library cannot be loaded. Usually OpenMP is missing: "
            "run `brew install libomp` on macOS, install libgomp on Linux, or the Visual C++ "
            "Redistributable on Windows."
        ) from error
    require(
        _numbers(version) >= _numbers(OLDEST_XGBOOST),
        f"This model needs XGBoost {OLDEST_XGBOOST} or later, since {version} misreads saved "
        "models. Run `python -m pip install --upgrade` on your xgboost or xgboost-cpu package.",
    )
    return xgboost


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]

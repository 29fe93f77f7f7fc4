"""What a user can say about the papers' data steps. The field docstrings are the `--help`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from hpnet.errors import require, suggest


@dataclass(kw_only=True)
class AttributeOptions:
    """How attributes become pixels, and which rows are learnt from."""

    types: dict[str, str] = field(default_factory=dict)
    """Types by column: large, small, enumerated, 'intermediate PEAK' or 'interval FROM TO'."""
    infer_peaks: bool = False
    """Let an undeclared number be inferred as intermediate or interval, not just large or small."""
    even: bool = True
    """Even out skewed numbers before mapping them. Otherwise the maps are straight lines."""
    clip: bool = True
    """Treat a number beyond the training range as the end of that range."""
    bins: int = 8
    """The most classes for an enumerated number, coordinate or date."""
    least_correlation: float = 0.0
    """Drop pixels whose Pearson correlation with the price is weaker than this."""
    drop_dearest: float = 0.0
    """The share of the dearest training sales to leave out. Scored sales are never dropped."""
    interpolate: int = 0
    """Add the midpoints between each training sale and this many of its nearest neighbours."""
    layout: Literal["plain", "related"] = "related"
    """The CNN's pixel matrix: in the order of the columns, or with correlated pixels adjacent."""
    price: Literal["log", "plain"] = "log"
    """Learn the log of the price, or the price itself."""

    def __post_init__(self) -> None:
        prefix = "--model.attributes."
        require(self.bins >= 2, f"{prefix}bins must be 2 or more: {self.bins}")
        require(self.interpolate >= 0, f"{prefix}interpolate must be 0 or more: {self.interpolate}")
        for name, limit in ("least_correlation", 1), ("drop_dearest", 0.5):
            value = getattr(self, name)
            require(0 <= value < limit, f"{prefix}{name} must be from 0 to below {limit}: {value}")
        require_choice(f"{prefix}layout", self.layout, ("plain", "related"))
        require_choice(f"{prefix}price", self.price, ("log", "plain"))


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    require(value in choices, f"{option} cannot be {value!r}. {suggest(str(value), choices)}")

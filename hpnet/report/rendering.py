"""Renders the HTML templates. Every value is escaped unless the template marks it as safe."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from hpnet.report.plain_names import plain_name
from hpnet.tables.files import write_text

_ABSENT = "–"


def write_page(path: str | Path, template: str, /, **content: Any) -> None:
    write_text(path, render(template, **content))


def render(template: str, /, **content: Any) -> str:
    return _environment().get_template(template).render(content)


def number(value: Any, form: str = ",.0f", suffix: str = "") -> str:
    return _ABSENT if pd.isna(value) else f"{value:z{form}}".replace("-", "−") + suffix


def signed(value: Any, form: str = ",.0f", suffix: str = "") -> str:
    return "+" * bool(value > 0) + number(value, form, suffix)


def money(value: Any, typical: float | None = None) -> str:
    """Format an amount in whole units, or to four digits if prices are in thousands or millions."""
    return number(value, money_format(value if typical is None else typical))


def money_format(typical: Any) -> str:
    size = 0 if pd.isna(typical) else abs(typical)
    return f",.{int(np.clip(3 - np.floor(np.log10(size)), 0, 6)) if size else 0}f"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hpnet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "signed": signed, "money": money}
    environment.filters["plain_name"] = plain_name
    return environment

"""The questions that the page asks, and its map, from the model's own columns and sales."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.schema import Column
from hpnet.report.plain_names import plain_name
from hpnet.valuation.sheet import leading_attributes
from hpnet.valuation.valuer import Valuer

_MOST_CHOICES = 3000
_MOST_POINTS = 20_000
_OFTEN_BLANK = 0.1
_SAMPLE_ROWS = 2000


def describe_fields(valuer: Valuer) -> list[dict[str, Any]]:
    """The fields of a house, those that matter most first.

    Each has a `name`, a `label`, a `kind` (number, grade, label, date, text or passage), any
    `choices`, a `typical` value, whether it is `leading`, the sizes that it `overlaps`, and perhaps
    what a `blank` means.
    """
    schema, sales, leading = valuer.schema, valuer.past.sales, leading_attributes(valuer)
    attributes = list(
        zip(
            schema.having("number", "category"),
            [*sales.numbers.T, *sales.categories.T],
            strict=True,
        )
    )
    ranked = [attributes[at] for at in np.argsort(-valuer.familiarity.effects, kind="stable")]
    ranked.sort(key=lambda pair: [*leading, pair[0].name].index(pair[0].name))
    optional = [column for column in schema.columns if column.name in schema.optional_inputs()]
    others = [
        (column, None) for column in optional + schema.having("text", "coordinate", "identifier")
    ]
    # Without a map, the address is what places a home.
    leading += [c.name for c in optional if c.role == "text" or not schema.projection]
    fields: dict[str, dict[str, Any]] = {}
    for column, values in ranked + others:
        name = column.source or column.name
        if name not in fields or not column.source:
            first = column.name in leading or fields.get(name, {}).get("leading", False)
            field = {"name": name, "label": plain_name(name), "leading": first, "choices": []}
            fields[name] = field | {"typical": ""} | _answers(valuer, column, values)
    overlaps = overlapping_sizes(valuer)
    return [field | {"overlaps": overlaps.get(name, [])} for name, field in fields.items()]


def overlapping_sizes(valuer: Valuer) -> dict[str, list[str]]:
    """For each size, those that are a part of it or of which it is a part."""
    names, numbers = valuer.schema.names("number"), valuer.past.sample(_SAMPLE_ROWS).numbers
    sizes = [
        at for at, n in enumerate(names) if at in valuer.familiarity.sizes or suggests(n, "size")
    ]
    overlaps: dict[str, list[str]] = {}
    for part, whole in itertools.permutations(sizes, 2):
        # A home fits on its lot, but a larger home leaves the lot as it was.
        same_kind = suggests(names[part], "land") == suggests(names[whole], "land")
        if same_kind and _is_part(numbers[:, part], numbers[:, whole]):
            overlaps.setdefault(names[part], []).append(names[whole])
            overlaps.setdefault(names[whole], []).append(names[part])
    return overlaps


def _is_part(part: np.ndarray, whole: np.ndarray) -> bool:
    """A part fits in its whole, can be much of it, and grows with it."""
    both = (part > 0) & (whole > 0)
    part, whole = part[both], whole[both]
    if len(part) < 10 or not (np.ptp(part) and np.ptp(whole)):
        return False
    large, largest = np.quantile(part / whole, [0.9, 0.98])
    return bool(largest <= 1 and large > 0.3 and np.corrcoef(np.log([part, whole]))[0, 1] > 0.5)


def _answers(valuer: Valuer, column: Column, values: np.ndarray | None) -> dict[str, Any]:
    if column.source or values is None:
        kinds = {"text": "passage", "coordinate": "text" if column.source else "number"}
        return {"kind": kinds.get(column.role, "text")}
    if column.role == "category":
        labels = pd.Series(values[values != ""]).value_counts().index[:_MOST_CHOICES]
        written = valuer.wording.as_written(column.name, labels)
        choices = sorted(written, key=lambda text: (len(text) * text.isdecimal(), text.casefold()))
        answers = {"kind": "label", "choices": choices, "typical": next(iter(written), "")}
        # The model has learnt what a common blank means, so it is not taken for unknown.
        if (blank := np.mean(values == "")) >= _OFTEN_BLANK:
            answers["blank"] = f"None, as in {blank:.0%} of sales"
        return answers
    known = np.sort(values[~np.isnan(values)])
    (typical,) = valuer.wording.as_written(
        column.name, column.text([known[len(known) // 2] if len(known) else np.nan])
    )
    if column.order:
        choices = valuer.wording.as_written(column.name, column.order)
        return {"kind": "grade", "choices": choices, "typical": typical}
    return {"kind": "date" if column.date_format else "number", "typical": typical}


def describe_map(valuer: Valuer) -> dict[str, Any] | None:
    """The sales as points in kilometres, and how to turn a point into the model's coordinates."""
    projection, sales = valuer.schema.projection, valuer.past.sample(_MOST_POINTS)
    if not projection or not sales.located.any():
        return None
    sales, (north, east) = sales[sales.located], valuer.schema.having("coordinate")
    step = projection.to_kilometres(
        np.array([projection.north + 1]), np.array([projection.east + 1])
    )
    area = None
    if (at := valuer.similarity.stand_in) >= 0:
        name = valuer.schema.names("category")[at]
        codes, labels = pd.factorize(sales.categories[:, at])
        area = {
            "name": name,
            "codes": codes.tolist(),
            "labels": valuer.wording.as_written(name, labels),
        }
    return {
        "points": sales.place.round(3).tolist(),
        "centre": [projection.east, projection.north],
        "km_per_unit": step[0].tolist(),
        "fields": [north.source] if north.source else [east.name, north.name],
        "area": area,
    }

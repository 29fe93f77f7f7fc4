"""Reading JSON, JSON Lines and GeoJSON, which hold a record for each row."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from hpnet.errors import HpnetError, require
from hpnet.tables.cells import typed
from hpnet.tables.delimited import encoding_of, open_bytes
from hpnet.tables.geometry import geojson_to_wkt, metres_per_unit
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import Origin


def read_records(path: Path, options: FileOptions) -> pd.DataFrame:
    """The file's records, numbered from 1. Inner objects give columns such as `lot.area`."""
    with open_bytes(path) as file:
        content = file.read()
    return parse_records(content.decode(encoding_of(content, options)).lstrip("\ufeff"))


def parse_records(text: str) -> pd.DataFrame:
    """The table that a JSON text holds."""
    documents = _documents(text)
    content = documents[0] if len(documents) == 1 else documents
    records = _records(content)
    require(
        records and all(isinstance(record, dict) for record in records),
        'it is JSON, but not a list of records such as [{"area": 120, "price": 250000}].',
    )
    table = pd.DataFrame([_flat(_unwrapped(record)) for record in records], dtype=object)
    table.index += 1
    system = content.get("crs") if isinstance(content, dict) else None
    named = isinstance(system, dict) and system.get("properties", {}).get("name")
    return Origin(metres_per_unit=metres_per_unit(named) if named else None).attach(typed(table))


def _documents(text: str) -> list[Any]:
    """One JSON value, or one on each line."""
    try:
        return [json.loads(text)]
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise HpnetError(f"it is not valid JSON: {error}.") from error
    documents = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            documents += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise HpnetError(f"line {number} is not valid JSON: {error.msg}.") from error
    return documents


def _records(content: Any) -> list[Any]:
    """The records, also from inside an API's envelope or from pandas' layouts by column."""
    match content:
        case list():
            return content
        case {"columns": list(names), "data": list(rows)}:
            return [dict(zip(names, row, strict=True)) for row in rows]
        case {"features": [dict(), *_] as features}:
            return features
        case dict() if lists := _lists_of_records(content):
            return max(lists, key=len)
        case dict() if len(content) > 1 and all(
            isinstance(c, dict | list) for c in content.values()
        ):
            return pd.DataFrame(content, dtype=object).to_dict("records")
    return [content]


def _lists_of_records(content: Any) -> list[list[Any]]:
    if isinstance(content, dict):
        return [found for inner in content.values() for found in _lists_of_records(inner)]
    return [content] if isinstance(content, list) and content and type(content[0]) is dict else []


def _unwrapped(record: dict[str, Any]) -> dict[str, Any]:
    """A GeoJSON or ArcGIS feature's own fields, beside its geometry."""
    match record:
        case {"type": "Feature", "properties": fields}:
            named = {"id": record["id"]} if "id" in record else {}
            return named | (fields or {}) | {"geometry": record.get("geometry")}
        case {"attributes": dict(fields), **rest} if set(rest) <= {"geometry"}:
            return fields | (rest.get("geometry") or {})
    return record


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, cell in record.items():
        if isinstance(cell, dict) and {"type", "coordinates"} <= cell.keys():
            cell = geojson_to_wkt(json.dumps(cell))
        if isinstance(cell, dict):
            cells |= _flat(cell, f"{prefix}{name}.")
        else:
            listed = isinstance(cell, list)
            cells[f"{prefix}{name}"] = json.dumps(cell, ensure_ascii=False) if listed else cell
    return cells

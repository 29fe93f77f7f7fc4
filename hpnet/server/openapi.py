"""The OpenAPI description of one model."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from hpnet.server.form import describe_fields
from hpnet.server.settings import MOST_CHARACTERS
from hpnet.valuation.valuer import Valuer
from hpnet.valuation.warnings import GRADES

_MOST_EXAMPLES = 50
_AMOUNT, _TEXT = {"type": "number"}, {"type": "string"}


def exchange(most_houses: int, answer: str) -> dict[str, Any]:
    """The `openapi_extra` of a route that takes a list of houses, and gives a list of `answer`."""

    def content(name: str, **limits: int) -> dict[str, Any]:
        items = {"$ref": f"#/components/schemas/{name}"}
        return {"application/json": {"schema": {"type": "array", "items": items, **limits}}}

    return {
        "requestBody": {"required": True, "content": content("House", maxItems=most_houses)},
        "responses": {"200": {"content": content(answer)}},
    }


def describe_api(app: FastAPI, valuer: Valuer, needs_token: bool) -> dict[str, Any]:
    """The app's routes, with a house that has the model's own columns."""
    description = get_openapi(
        title="hpnet", version=valuer.provenance.identifier, routes=app.routes
    )
    components, value = description.setdefault("components", {}), _value(valuer)
    evidence: dict[str, Any] = {"indicated_value": {"type": ["number", "null"]}}
    evidence |= dict.fromkeys(["own_value", "correction", "unexplained"], _AMOUNT)
    evidence["rejected"] = {"type": "array", "items": _TEXT}
    components.setdefault("schemas", {}).update(
        House={"type": "object", "properties": _house(valuer), "minProperties": 1},
        Value=_object(value),
        Evidence=_object(value | evidence | {"comparables": _comparables(valuer)}),
    )
    if needs_token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"token": []}]
    return description


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _house(valuer: Valuer) -> dict[str, Any]:
    properties = {}
    for field in describe_fields(valuer):
        cell: dict[str, Any] = {"title": field["label"], "type": ["number", "null"]}
        if field["kind"] == "number":
            cell["examples"] = [float(field["typical"])] if field["typical"] else []
        elif field["kind"] == "grade":
            cell |= {"type": ["string", "null"], "enum": [*field["choices"], None]}
        else:
            cell |= {"type": ["string", "number", "null"], "maxLength": MOST_CHARACTERS}
            cell["examples"] = field["choices"][:_MOST_EXAMPLES]
        properties[field["name"]] = cell
    for name in valuer.schema.names("date"):
        about = "The valuation date, or its part, as the sales wrote it. The model's if absent."
        properties[name] = {"type": ["string", "number", "null"], "description": about}
    return properties


def _value(valuer: Valuer) -> dict[str, Any]:
    columns: dict[str, Any] = dict.fromkeys(["estimate", "lower", "upper", "fsd"], _AMOUNT)
    if len(valuer.past.index.days):
        columns["valued_on"] = _TEXT | {"format": "date"}
    return columns | {"warning": _TEXT, "confidence": {"type": "string", "enum": list(GRADES)}}


def _comparables(valuer: Valuer) -> dict[str, Any]:
    names = valuer.schema.names("number", "category")
    amounts = ["price", "adjusted_price", "weight", "effect", "direct_effect"]
    amounts += [f"{kind}_adjustment" for kind in ("net", "gross", "time", "location")]
    amounts += ["text_adjustment"] * bool(valuer.past.text)
    sale: dict[str, Any] = dict.fromkeys(["identifier", "address", "date"], _TEXT)
    sale |= {f"{name}_km": {"type": ["number", "null"]} for name in ("distance", "east", "north")}
    sale |= dict.fromkeys(amounts, _AMOUNT)
    sale["attributes"] = _object(dict.fromkeys(names, _TEXT))
    sale["attribute_adjustments"] = _object(dict.fromkeys(valuer.adjuster.attributes, _AMOUNT))
    return {"type": "array", "items": _object(sale)}

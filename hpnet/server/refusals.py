"""Answers to bad requests, all in the shape that FastAPI gives its own."""

import json
from typing import Any

from starlette.responses import Response

from hpnet.errors import HpnetError


class Refusal(HpnetError):
    """Bad input, and where in the request it lies, such as `("body", 0, "area")`."""

    def __init__(self, message: str, *where: str | int, status: int = 422) -> None:
        super().__init__(message)
        self.where, self.status = where, status


def refusal_response(error: HpnetError) -> Response:
    refusal = error if isinstance(error, Refusal) else Refusal(str(error), "body")
    detail = [{"loc": refusal.where, "msg": str(refusal), "type": "value_error"}]
    response = json_response({"detail": detail}, refusal.status)
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def json_response(
    content: Any, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    """Plain values need none of FastAPI's conversions, which are slow."""
    return Response(json.dumps(content, allow_nan=False), status, headers, "application/json")

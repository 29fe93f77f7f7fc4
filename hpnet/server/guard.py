"""Who may ask, how much they may send, and what a browser may do with the answer."""

import re
import secrets

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hpnet.server.refusals import Refusal, refusal_response
from hpnet.server.settings import Settings, is_loopback

_WITHOUT_SALES = re.compile(r"/|/health|/static/\w+\.\w+")


class Guard:
    """Middleware that refuses strangers before their request is read."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.token = app, settings.token
        policy = (
            f"default-src 'self'; img-src 'self' data: {settings.tile_origin}; "
            "base-uri 'none'; frame-ancestors 'none'"
        )
        self.headers = [
            (b"content-security-policy", policy.encode()),
            (b"x-content-type-options", b"nosniff"),
            (b"cache-control", b"no-store"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *self.headers]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal_response(refusal) if refusal else self.app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Refusal | None:
        headers = Headers(scope=scope)
        if self.token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            known = secrets.compare_digest(given.encode(), self.token.encode())
            if (known and scheme.lower() == "bearer") or _WITHOUT_SALES.fullmatch(scope["path"]):
                return None
            message = "Send the server's token, as 'Authorization: Bearer TOKEN'."
            return Refusal(message, "header", "Authorization", status=401)
        # Any site can point a name of its own at this machine, and so reach it through a browser.
        host = headers.get("host", "")
        if not is_loopback(re.sub(r":\d+$", "", host)):
            message = "Address this server as localhost, or start it with a token."
            return Refusal(message, "header", "Host", status=400)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return Refusal("Other sites may not call this server.", "header", "Origin", status=403)
        return None


async def read_body(request: Request, most_bytes: int) -> bytes:
    """The request's body, refused as soon as it is known to be too long."""
    message = f"The limit is {most_bytes / 1e6:g} MB. Send fewer houses, or use `hpnet predict`."
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise Refusal(message, "body", status=413)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                raise Refusal(message, "body", status=413)
    except ClientDisconnect as error:
        raise Refusal("The request was cut short.", "body", status=400) from error
    return bytes(body)

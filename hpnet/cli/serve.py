"""Serve a web page and an API that value houses."""

import logging
import os
import socket

from hpnet.cli.parser import Parser, plain_errors, quick_imports
from hpnet.errors import HpnetError, require
from hpnet.server.settings import Settings

_MOST_CONNECTIONS = 512


def serve(
    model: str,
    port: int = 8000,
    host: str = "127.0.0.1",
    token: str | None = None,
    currency: str | None = None,
    prepared_by: str | None = None,
    tiles: str | None = None,
    trusted: list[str] | str | None = None,
) -> None:
    """Serve a web page and an API that value houses.

    Args:
        model: The model file. It is read again whenever it is replaced.
        port: The port to listen on; 0 for any that is free.
        host: The address to listen on. Any but this machine's own needs a token.
        token: The secret that callers must send. The variable HPNET_TOKEN keeps it out of `ps`.
        currency: The prices' currency on the page, such as $ or SEK, in place of the model's.
        prepared_by: Who the page says prepared a valuation, unless its user changes that.
        tiles: Offer street maps from this address, which holds {z}, {x} and {y}.
        trusted: The class path of the model's network, if it is your own.
    """
    token = os.environ.get("HPNET_TOKEN") or None if token is None else token
    settings = Settings(model, host, token, currency, prepared_by, tiles, trusted)
    with _bound(host, port) as listener:
        with quick_imports():
            import uvicorn

            from hpnet.server.app import create_app

        app = create_app(settings)
        logging.basicConfig(format="%(message)s")
        logging.getLogger("hpnet.server").setLevel(logging.INFO)
        listener.listen()
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Serving {model}. Open {address} in a browser. Ctrl+C stops it.", flush=True)
        # No request is logged, since a query may hold an address.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            ws="none",
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=10,
        )
        uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    """Bound before the model is opened, so that a port in use is a quick and plain error."""
    require(0 <= port < 2**16, f"--port must lie between 0 and 65535, not {port}.")
    # asyncio turns off Nagle's delay only on sockets that name their protocol.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise HpnetError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or "
            "--host."
        ) from error
    return listener


def main(arguments: list[str] | None = None) -> None:
    parser = Parser(prog="hpnet serve", description=__doc__)
    parser.add_function_arguments(serve)
    parser.accept_usual_spellings()
    with plain_errors():
        serve(**parser.parse_args(arguments).as_dict())

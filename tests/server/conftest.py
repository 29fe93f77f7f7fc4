import contextlib
import socket
import threading
import time

import httpx
import pytest
import uvicorn

from hpnet.server.app import create_app
from hpnet.server.settings import Settings


@contextlib.contextmanager
def _serving(model, **settings):
    """A client of a real server on loopback."""
    app = create_app(Settings(str(model), **settings))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def serving():
    return _serving


@pytest.fixture(scope="session")
def until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return result

    return wait


@pytest.fixture(scope="session")
def model(addressed, tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "model.hpnet"
    addressed.valuer.save(path)
    return path


@pytest.fixture(scope="module")
def client(model):
    with _serving(model) as client:
        yield client

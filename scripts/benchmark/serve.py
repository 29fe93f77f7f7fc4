"""Time `hpnet serve` on loopback, against Python's `predict` and a plain endpoint that calls it.

    python scripts/benchmark/serve.py --model model.hpnet --houses houses.csv

Each request holds one house, and the houses take turns. Memory is read from /proc, on Linux.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import hpnet

CLIENTS = 32


def plain_server(model: str, port: int) -> None:
    """The quicker way to write the obvious endpoint: threads would only contend for the GIL."""
    import uvicorn
    from fastapi import FastAPI, Response

    app, valuer = FastAPI(), hpnet.load(model)

    @app.post("/value")
    async def value(houses: list[dict]) -> Response:
        valued = valuer.predict(pd.DataFrame(houses))
        return Response(valued.to_json(orient="records"), media_type="application/json")

    uvicorn.run(app, port=port, log_level="warning")


@contextlib.contextmanager
def running(*command: str) -> Iterator[tuple[int, int]]:
    """The port and the process of a server that is ready."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, *command, "--port", str(port)]) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield port, server.pid
        finally:
            server.terminate()


def load(port: int, bodies: list[bytes], requests: int, clients: int) -> tuple[float, float]:
    """The median milliseconds of a request, and the requests a second."""
    waiting, seconds = itertools.islice(itertools.cycle(bodies), requests), []
    head = b"POST /value HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in waiting:
            start = time.perf_counter()
            writer.write(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)
            headers = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
            assert headers.startswith(b"HTTP/1.1 200"), answer
            seconds.append(time.perf_counter() - start)
        writer.close()

    async def together() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    start = time.perf_counter()
    asyncio.run(together())
    return 1000 * statistics.median(seconds), requests / (time.perf_counter() - start)


def megabytes(process: int) -> int:
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[1]) // 1000


def python_milliseconds(model: str, records: list[dict]) -> float:
    valuer, seconds = hpnet.load(model), []
    for frame in [pd.DataFrame([record]) for record in records]:
        start = time.perf_counter()
        valuer.predict(frame)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--houses", help="A CSV file of houses that the model can value.")
    parser.add_argument("--requests", type=int, default=50_000, help="How many test the memory.")
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.port:
        return plain_server(options.model, options.port)
    records = json.loads(pd.read_csv(options.houses, nrows=5000).to_json(orient="records"))
    bodies = [json.dumps([record]).encode() for record in records]
    alone = python_milliseconds(options.model, records[:200])
    print(f"Python's predict, one house: {alone:.1f} ms", flush=True)
    with running(__file__, "--model", options.model) as (port, _):
        load(port, bodies, 10, 1)
        plain = load(port, bodies, 400, CLIENTS)[1]
    print(f"A plain endpoint, {CLIENTS} clients: {plain:.0f} requests a second", flush=True)
    with running("-m", "hpnet.serve", "--model", options.model) as (port, process):
        single = load(port, bodies, 200, 1)[0]
        print(f"hpnet serve, one house: {single:.1f} ms, {single / alone:.2f} times predict's")
        rates, memory = [], []
        for _ in range(10):
            rates.append(load(port, bodies, options.requests // 10, CLIENTS)[1])
            memory.append(megabytes(process))
    rate = statistics.median(rates)
    print(
        f"hpnet serve, {CLIENTS} clients: {rate:.0f} a second, {rate / plain:.1f} times the plain"
    )
    print(f"Its memory in MB after each tenth of {options.requests:,} requests: {memory}")


if __name__ == "__main__":
    main()

"""What the server is told when it starts, and the limits on a request."""

import ipaddress
import re
from dataclasses import dataclass

from hpnet.errors import require

MOST_JSON_BYTES = 2_000_000
MOST_FILE_BYTES = 20_000_000
MOST_UNPACKED_BYTES = 200_000_000
MOST_HOUSES = 1000
MOST_EXPLAINED = 100
MOST_FILE_ROWS = 200_000
MOST_CHARACTERS = 20_000
MOST_REJECTED = 50
_SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Settings:
    """The parameters of `hpnet serve`, which documents them."""

    model: str
    host: str = "127.0.0.1"
    token: str | None = None
    currency: str | None = None
    prepared_by: str | None = None
    tiles: str | None = None
    trusted: list[str] | str | None = None

    def __post_init__(self) -> None:
        require(
            self.token or is_loopback(self.host),
            f"--host {self.host} lets other machines in, and a model holds past sales. Set "
            "HPNET_TOKEN, or --token, to a secret that they must send.",
        )
        require(
            self.token is None or re.fullmatch(f"[!-~]{{{_SHORTEST_TOKEN},}}", self.token),
            f"The token must have at least {_SHORTEST_TOKEN} ASCII characters, and no spaces.",
        )
        require(
            self.tiles is None
            or (self.tile_origin and all(f"{{{axis}}}" in self.tiles for axis in "zxy")),
            "--tiles must be an address such as https://tile.openstreetmap.org/{z}/{x}/{y}.png, "
            f"not {self.tiles!r}.",
        )

    @property
    def tile_origin(self) -> str:
        found = re.match(r"https?://[A-Za-z0-9.:-]+(?=/)", self.tiles or "")
        return found[0] if found else ""


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False

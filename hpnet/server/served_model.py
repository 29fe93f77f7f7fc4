"""The model that answers, and its replacement when its file changes."""

import asyncio
import logging
from dataclasses import dataclass
from pathlib import Path

from hpnet.errors import HpnetError, require
from hpnet.server.houses import RecordReader
from hpnet.server.sales_search import SalesSearch
from hpnet.server.settings import Settings
from hpnet.valuation.loading import load_valuer
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer

SECONDS_BETWEEN_LOOKS = 0.5
_log = logging.getLogger("hpnet.server")


@dataclass
class ServedModel:
    """A request keeps the one that it began with, whatever is loaded meanwhile."""

    valuer: Valuer
    reader: RecordReader
    search: SalesSearch
    cites: bool
    """Whether it cites comparables."""

    @classmethod
    def load(cls, settings: Settings) -> "ServedModel":
        """Open the model and value a house, which proves it and builds its search trees."""
        valuer = load_valuer(settings.model, settings.trusted)
        projection = valuer.schema.projection
        require(
            not settings.tiles or (projection and projection.degrees),
            "--tiles needs a model whose sales have latitudes and longitudes. Leave it out.",
        )
        found = valuer.appraise(valuer.past.sales[:1], Terms())
        valuer.itemised(found, Terms())
        reader = RecordReader(valuer.schema, valuer.past.sales)
        return cls(valuer, reader, SalesSearch(valuer), found.prediction.evidence is not None)


class ModelWatcher:
    """Holds the newest model that the file has given."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._seen = self._stamp()
        self.current = ServedModel.load(settings)
        self.stale = False
        """Whether the file now holds something that could not be served."""

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            # Taken before the file is read, so that a copy still under way is read again.
            if (stamp := self._stamp()) != self._seen:
                self._seen = stamp
                await asyncio.to_thread(self._reload)

    def _reload(self) -> None:
        try:
            self.current, self.stale = ServedModel.load(self._settings), False
            _log.info("Now serving model %s.", self.current.valuer.provenance.identifier)
        except Exception as error:  # Whatever is wrong with the new model, the old one works.
            self.stale, kept = True, self.current.valuer.provenance.identifier
            unexpected = not isinstance(error, HpnetError)
            _log.warning("Still serving model %s. %s", kept, error, exc_info=unexpected)

    def _stamp(self) -> tuple[int, ...]:
        try:
            found = Path(self._settings.model).stat()
        except OSError:
            return ()
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

"""The routes of `hpnet serve`."""

import asyncio
import datetime
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Query, Request
from fastapi.responses import HTMLResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from hpnet.errors import HpnetError, require
from hpnet.report.valuation_page import Letterhead
from hpnet.server import settings as limits
from hpnet.server.batching import Batcher
from hpnet.server.evidence import evidence_html, evidence_records
from hpnet.server.form import describe_fields, describe_map
from hpnet.server.guard import Guard, read_body
from hpnet.server.houses import Record
from hpnet.server.openapi import describe_api, exchange
from hpnet.server.refusals import Refusal, json_response, refusal_response
from hpnet.server.served_model import ModelWatcher, ServedModel
from hpnet.server.settings import Settings
from hpnet.server.uploads import Format, UploadOptions, value_file
from hpnet.tables.options import DecimalMark
from hpnet.valuation.terms import Terms

_STATIC = files("hpnet.server") / "static"
_ASSETS = {file.name: file for file in _STATIC.iterdir()}
_ASSETS |= {name: files("hpnet.report") / "templates" / name for name in ("style.css", "sheet.css")}
_MEDIA_TYPES = {"js": "text/javascript", "css": "text/css", "html": "text/html"}
_MOST_UPLOADS = 4
routes = APIRouter()


class AskedTerms(BaseModel):
    model_config = ConfigDict(extra="forbid")

    coverage: float = Field(0.9, gt=0, lt=1, description="The share of prices that ranges hold.")
    as_of: datetime.date | None = Field(None, description="Value on this date, as known then.")
    own_sales: bool = Field(True, description="false values a home as if it had never been sold.")
    forecast: bool | None = Field(None, description="false holds the market flat.")
    reject: list[str] = Field(
        [], max_length=limits.MOST_REJECTED, description="Sales that must not be comparables."
    )

    def terms(self, model: ServedModel) -> Terms:
        """Refuses, by its name, a parameter that this model cannot honour."""
        terms = Terms(
            self.coverage, self.as_of, self.forecast, "cpu", self.own_sales, (*self.reject,)
        )
        past = model.valuer.past
        if not len(past.index.days) and (self.as_of or self.forecast):
            name = "as_of" if self.as_of else "forecast"
            raise Refusal(f"This model's sales had no dates, so leave out {name}.", "query", name)
        try:
            require(model.cites or not self.reject, "This model cites no comparables to reject.")
            if self.reject:
                terms.rejected(past, model.valuer.schema)
        except HpnetError as error:
            raise Refusal(str(error), "query", "reject") from error
        return terms


class AskedSheet(AskedTerms):
    address: str = Field("", max_length=200, description="The page's title.")
    prepared_by: str = Field("", max_length=200)


class AskedFile(AskedTerms):
    format: Format = Field("csv", description="The format of the body.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark, if it is ambiguous.")
    date_format: str | None = Field(None, max_length=40, description="Such as %d/%m/%Y.")
    sheet: str | None = Field(None, max_length=100, description="The workbook's sheet.")


def create_app(settings: Settings) -> FastAPI:
    """The app for one model file, which is opened now and watched while the app runs."""
    # FastAPI's own pages of documentation load scripts from the internet.
    app = FastAPI(openapi_url=None, docs_url=None, redoc_url=None, lifespan=_running)
    app.state.settings, app.state.watcher, app.state.uploads = settings, ModelWatcher(settings), 0
    app.include_router(routes)
    app.add_exception_handler(HpnetError, _refuse)
    app.add_middleware(Guard, settings=settings)
    return app


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    """Files have a thread of their own, so that a long one holds up no single house."""
    with ThreadPoolExecutor(1) as app.state.worker, ThreadPoolExecutor(1) as app.state.file_worker:
        app.state.batcher = Batcher(app.state.worker)
        watching = asyncio.create_task(app.state.watcher.watch())
        yield
        watching.cancel()


async def _refuse(_: Request, error: Any) -> Response:
    return refusal_response(error)


async def _houses(request: Request, most: int) -> tuple[ServedModel, list[Record], dict[str, str]]:
    """The model, the houses, and the header that names any fields that it does not use."""
    body = await read_body(request, limits.MOST_JSON_BYTES)
    model = request.app.state.watcher.current
    records, unused = model.reader.records(body, most)
    names = quote(", ".join(unused)[:500], safe=" ,", errors="replace")
    return model, records, {"X-Unused-Fields": names} if unused else {}


async def _in_worker(request: Request, *call: Any) -> Any:
    return await asyncio.wrap_future(request.app.state.worker.submit(*call))


@routes.post("/value", openapi_extra=exchange(limits.MOST_HOUSES, "Value"))
async def value(request: Request, asked: Annotated[AskedTerms, Query()]) -> Response:
    """The estimate, range, warning and confidence of each house. Leave out what is unknown."""
    model, records, headers = await _houses(request, limits.MOST_HOUSES)
    answers = await request.app.state.batcher.value(model, asked.terms(model), records)
    return json_response(answers, headers=headers)


@routes.post("/evidence", openapi_extra=exchange(limits.MOST_EXPLAINED, "Evidence"))
async def evidence(request: Request, asked: Annotated[AskedTerms, Query()]) -> Response:
    """Each house's value, with its comparable sales and their adjustments."""
    model, records, headers = await _houses(request, limits.MOST_EXPLAINED)
    answers = await _in_worker(request, evidence_records, model, asked.terms(model), records)
    return json_response(answers, headers=headers)


_FILE_BODY = {"required": True, "content": {"application/octet-stream": {}}}


@routes.post("/file", response_class=Response, openapi_extra={"requestBody": _FILE_BODY})
async def file(request: Request, asked: Annotated[AskedFile, Query()]) -> Response:
    """The file in the body, with the values added. The header X-Summary sums it up."""
    state = request.app.state
    if state.uploads >= _MOST_UPLOADS:
        raise Refusal("Other files are being valued. Try again shortly.", status=429)
    state.uploads += 1
    try:
        content = await read_body(request, limits.MOST_FILE_BYTES)
        model = state.watcher.current
        reading = UploadOptions(**asked.model_dump(include=set(UploadOptions.IN_QUERY)))
        valued = await asyncio.wrap_future(
            state.file_worker.submit(
                value_file, model.valuer, asked.terms(model), content, asked.format, reading
            )
        )
    finally:
        state.uploads -= 1
    headers = {
        "Content-Disposition": f'attachment; filename="{valued.name}"',
        "X-Summary": quote(valued.summary[:1000], safe=" ,.:"),
    }
    return Response(valued.content, headers=headers, media_type="application/octet-stream")


@routes.get("/health")
async def health(request: Request) -> dict[str, str]:
    """The model that answers. The status is `stale` while its file cannot be opened."""
    watcher = request.app.state.watcher
    identifier = watcher.current.valuer.provenance.identifier
    return {"status": "stale" if watcher.stale else "ok", "model": identifier}


@routes.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Response:
    state = request.app.state
    valuer, needs_token = state.watcher.current.valuer, bool(state.settings.token)
    return json_response(describe_api(request.app, valuer, needs_token))


# The rest serve the page, and may change with it.


@routes.get("/", include_in_schema=False)
@routes.get("/static/{name}", include_in_schema=False)
async def asset(request: Request) -> Response:
    if (name := request.path_params.get("name", "index.html")) not in _ASSETS:
        raise Refusal("There is no such file.", "path", status=404)
    return Response(_ASSETS[name].read_bytes(), media_type=_MEDIA_TYPES[name.rpartition(".")[2]])


@routes.get("/form", include_in_schema=False)
def form(request: Request) -> Response:
    settings, valuer = request.app.state.settings, request.app.state.watcher.current.valuer
    content = {
        "model": valuer.provenance.identifier,
        "fields": describe_fields(valuer),
        "map": describe_map(valuer),
        "dated": bool(len(valuer.past.index.days)),
        "addressed": bool(len(valuer.wording.addresses)),
        "sales": len(valuer.past.sales),
        "prepared_by": settings.prepared_by or "",
        "tiles": settings.tiles,
        "most_file_bytes": limits.MOST_FILE_BYTES,
    }
    return json_response(content)


@routes.get("/search", include_in_schema=False)
def search(request: Request, typed: Annotated[str, Query(max_length=200)]) -> Response:
    return json_response(request.app.state.watcher.current.search.find(typed))


@routes.post("/sheet", include_in_schema=False)
async def sheet(request: Request, asked: Annotated[AskedSheet, Query()]) -> Response:
    model, records, _ = await _houses(request, 1)
    if not records:
        raise Refusal("Send one house.", "body")
    letterhead = Letterhead(request.app.state.settings.currency, asked.prepared_by)
    html = await _in_worker(
        request, evidence_html, model, asked.terms(model), records[0], asked.address, letterhead
    )
    return HTMLResponse(html, headers={"X-Model": model.valuer.provenance.identifier})

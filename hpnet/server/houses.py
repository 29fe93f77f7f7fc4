"""From the JSON of a request to houses, with every fault traced to its field."""

import difflib
import itertools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.schema import Schema
from hpnet.errors import HpnetError, listing, suggest
from hpnet.server.joins import Joiner, Record
from hpnet.server.refusals import Refusal
from hpnet.server.settings import MOST_CHARACTERS
from hpnet.tables.cells import match_column, unread_cells
from hpnet.tables.options import FileOptions
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer
from hpnet.valuation.warnings import Warnings

_LARGEST_NUMBER = 1e30
_TERMS = ("coverage", "as_of", "own_sales", "forecast", "reject")
_UNREAD = " could not be read"


class RecordReader:
    """Checks requests against one model's columns."""

    def __init__(self, schema: Schema, sales: Houses) -> None:
        self.schema, self.inputs = schema, schema.inputs()
        self.telling = self.inputs + schema.optional_inputs()
        self.joined = Joiner(schema)
        names = [column.source or column.name for column in schema.columns]
        self.known = dict.fromkeys(names + self.joined.keys)
        measured = schema.having("number", "coordinate")
        self.numbers = {c.name for c in measured if not (c.order or c.date_format or c.source)}
        yes_or_no = (np.isin(sales.numbers, (0, 1)) | np.isnan(sales.numbers)).all(axis=0)
        self.amounts = self.numbers - set(itertools.compress(schema.names("number"), yes_or_no))
        """The numbers for which true and false mean nothing."""
        # A house that is described without its parcel's table is one building.
        self.defaults = {join["count"]: 1 for join in schema.joins if join["count"]}

    def records(self, body: bytes, most: int) -> tuple[list[Record], list[str]]:
        """The houses in a body, under the model's own column names, and the fields left unused."""
        try:
            houses = json.loads(body)
        except (ValueError, RecursionError) as error:
            raise Refusal(f"The body is not valid JSON: {error}.", "body", status=400) from error
        if not isinstance(houses, list) or not all(isinstance(each, dict) for each in houses):
            example = json.dumps([{self.telling[0]: None}], ensure_ascii=False)
            raise Refusal(f"Send a JSON list of houses, such as {example}.", "body")
        if len(houses) > most:
            raise Refusal(f"Send at most {most:,} houses, not {len(houses):,}.", "body", status=413)
        unused: dict[str, None] = {}
        return [self._record(house, at, unused) for at, house in enumerate(houses)], list(unused)

    def can_share_a_table(self, records: list[Record]) -> bool:
        """Whether these are read the same beside others. Decimal marks are judged by the table."""
        texts = (c for r in records for n, c in r.items() if n in self.numbers and type(c) is str)
        return not any("," in text or "." in text for text in texts)

    def frame(self, records: Sequence[Record]) -> pd.DataFrame:
        """A table with every column that the model needs."""
        columns, records = {}, [self.defaults | record for record in records]
        for name in dict.fromkeys([*self.inputs, *(name for each in records for name in each)]):
            cells = [record.get(name) for record in records]
            plain = name in self.numbers and not any(type(cell) is str for cell in cells)
            columns[name] = np.array(cells, dtype=float if plain else object)
        return pd.DataFrame(columns, copy=False)

    def _record(self, house: Record, at: int, unused: dict[str, None]) -> Record:
        record: Record = {}
        strangers = []
        for key, cell in house.items():
            name = key if key in self.known else match_column(key[:200], self.known)
            if name is None:
                strangers.append(key)
                if len(strangers) > len(self.known) + 500:
                    raise Refusal("This house has too many unknown fields.", "body", at)
            elif name != key and (name in house or name in record):
                raise Refusal(f"{name!r} is given twice.", "body", at, key)
            elif fault := _fault(cell):
                raise Refusal(f"{key!r} must be {fault}.", "body", at, key)
            elif isinstance(cell, bool) and name in self.amounts:
                raise Refusal(f"{key!r} must be a number, not {json.dumps(cell)}.", "body", at, key)
            else:
                record[name] = cell
        if strangers:
            self._refuse_slips(strangers, record, at)
            unused |= dict.fromkeys(strangers)
        if not any(name in record for name in self.telling + self.joined.keys):
            message = f"Give at least one of the model's columns: {listing(self.telling, 30)}."
            raise Refusal(message, "body", at)
        return record

    def _refuse_slips(self, strangers: list[str], record: Record, at: int) -> None:
        """Beside a whole record an unknown field is only a passenger, as it is in `predict`."""
        for key in strangers:
            if key in _TERMS:
                message = f"{key!r} belongs in the query, as in /value?{key}=…, not in a house."
                raise Refusal(message, "body", at, key)
        wanted = self.telling + self.schema.names("date")
        used = wanted + self.schema.names("identifier")
        empty = [name for name in used if record.get(name) in (None, "")]
        slips = [key for key in strangers if difflib.get_close_matches(key[:200], empty, 1, 0.75)]
        if slips or any(name not in record and name not in self.defaults for name in wanted):
            key = (slips or strangers)[0][:200]
            raise Refusal(f"The model has no column {key!r}. {suggest(key, used)}", "body", at, key)


def _fault(cell: Any) -> str:
    """What the cell should have been, or ''."""
    if isinstance(cell, str):
        if len(cell) > MOST_CHARACTERS:
            return f"at most {MOST_CHARACTERS:,} characters long"
        return "" if cell.encode(errors="ignore").decode() == cell else "valid Unicode"
    if isinstance(cell, list | dict):
        return "a number, a text or null"
    return "" if cell is None or abs(cell) < _LARGEST_NUMBER else "a finite number"


def read_strictly(
    valuer: Valuer,
    frame: pd.DataFrame,
    sent: list[Record],
    terms: Terms,
    reading: FileOptions | None = None,
) -> tuple[Houses, Warnings]:
    """`Valuer.read`, but an unreadable cell that was `sent` is refused: the caller can mend it."""
    try:
        houses, warnings = valuer.read(frame, reading, terms)
    except HpnetError as error:
        raise _traced(str(error), frame) from error
    unread = {
        reason.text.removesuffix(_UNREAD): rows
        for reason, rows in warnings.items()
        if reason.text.endswith(_UNREAD) and rows.any()
    }
    if not houses.located.all():
        for column in valuer.schema.having("coordinate"):
            cells = frame[name := column.source or column.name]
            unread[name] = unread_cells(cells, column.numbers(column.cells(frame)))
    sources = {column.source for column in valuer.schema.columns}
    for column in valuer.schema.columns:
        name = column.source or column.name
        rows = np.flatnonzero(unread.get(name, unread.get(column.name, [])))
        if (at := next((at for at in rows.tolist() if name in sent[at]), None)) is not None:
            wanted = "a date, as YYYY-MM-DD" if column.date_format else "a number"
            wanted = f"one of {listing(column.order, 30)}" if column.order else wanted
            wanted = "written as it was in the sales" if name in sources else wanted
            message = f"{name!r} must be {wanted}, not {str(frame[name].iloc[at])[:80]!r}."
            raise Refusal(message, "body", at, name)
    _refuse_impossible_places(valuer.schema, frame, sent)
    return houses, warnings


def _refuse_impossible_places(schema: Schema, frame: pd.DataFrame, sent: list[Record]) -> None:
    if not (schema.projection and schema.projection.degrees):
        return
    # Sales whose two columns were swapped have their longitudes in the first.
    limits = 90 if abs(schema.projection.north) <= 90 else 180, 360
    for column, limit in zip(schema.having("coordinate"), limits, strict=True):
        name, degrees = column.source or column.name, column.numbers(column.cells(frame))
        for at in np.flatnonzero(abs(degrees) > limit).tolist():
            if name in sent[at]:
                message = f"{name!r} must be between -{limit} and {limit}, not {degrees[at]:g}."
                raise Refusal(message, "body", at, name)


def _traced(message: str, frame: pd.DataFrame) -> Refusal:
    """An error about a file, as one about the field and the cell that it quotes."""
    quoted = [name for name in frame if repr(name) in message]
    if not quoted:
        return Refusal(message, "body")
    name = min(quoted, key=lambda name: message.index(repr(name)))
    cells = {at: cell for at, cell in enumerate(frame[name]) if isinstance(cell, str)}
    at = next(
        (at for at, cell in cells.items() if repr(cell.strip()) in message), min(cells or [0])
    )
    if FileOptions().flag("date_format") in message or FileOptions().flag("decimal") in message:
        wanted = "as YYYY-MM-DD" if "date_format" in message else "as a JSON number"
        message = f"{cells.get(at)!r} in {name!r} can be read in two ways. Send it {wanted}."
    return Refusal(message, "body", at, name)

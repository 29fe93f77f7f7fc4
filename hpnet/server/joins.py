"""Completing the houses of a request from the tables that the model was trained with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hpnet.data.inputs import Completion
from hpnet.data.options import InputOptions
from hpnet.data.schema import Schema
from hpnet.errors import HpnetError, listing
from hpnet.server.refusals import Refusal

Record = dict[str, Any]


class Joiner:
    """Reads each table when a house first needs it, and keeps it."""

    def __init__(self, schema: Schema) -> None:
        self._joins, self._inputs = schema.joins, set(schema.inputs())
        self._completion = Completion(schema, InputOptions())
        self.keys = list(dict.fromkeys(key for join in schema.joins for key in join["on"]))

    def __call__(self, records: Sequence[Record]) -> list[Record]:
        """The records with the fields that they leave out, as `predict` would add them."""
        completed, alike = list(records), dict[tuple[str, ...], list[int]]()
        for at, record in enumerate(records):
            if self._needed(record):
                alike.setdefault(tuple(record), []).append(at)
        for rows in alike.values():
            try:
                table = self._completion.apply(pd.DataFrame([records[at] for at in rows]))[0]
            except HpnetError as error:
                raise self._unreadable(records[rows[0]], rows[0]) from error
            self._completion.forget_unmatched()
            added = table[[name for name in table if name not in records[rows[0]]]].astype(object)
            for at, cells in zip(rows, added.where(added.notna(), None).to_numpy(), strict=True):
                completed[at] = dict(zip(added.columns, cells, strict=True)) | records[at]
        return completed

    def _needed(self, record: Record) -> list[dict[str, Any]]:
        return [
            join
            for join in self._joins
            if all(record.get(key) not in (None, "") for key in join["on"])
            and any(name in self._inputs and name not in record for name in join["columns"])
        ]

    def _unreadable(self, record: Record, at: int) -> Refusal:
        joins = self._needed(record)
        names, key = listing(Path(join["path"]).name for join in joins), next(iter(joins[0]["on"]))
        return Refusal(
            f"The server cannot look up {key!r} in {names}. Send every field, with null for "
            f"those that are unknown, or leave out {key!r}.",
            *("body", at, key),
        )

"""Valuing the houses in files of any length, piece by piece."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.inputs import Completion
from hpnet.data.json_houses import with_absent_columns
from hpnet.data.options import InputOptions
from hpnet.errors import listing, naming, require
from hpnet.tables.cells import match_column
from hpnet.tables.origin import origin_of
from hpnet.tables.stacking import concatenated, source_of, with_same_names
from hpnet.tables.writing import Style
from hpnet.valuation.absent_columns import absent_columns, absent_texts, refuse_renamed
from hpnet.valuation.terms import Terms
from hpnet.valuation.valuer import Valuer, append_columns
from hpnet.valuation.warnings import Warnings


@dataclass
class FileValuation:
    """One run over some files. Its methods take the pieces that `read_chunks` gives."""

    valuer: Valuer
    terms: Terms
    reading: InputOptions
    typed: bool = False
    """Whether the houses are JSON, in which any unknown name is taken for a slip."""
    notes: dict[str, None] = field(default_factory=dict)
    """What the user should hear, each once and in order."""
    counts: Counter[str] = field(default_factory=Counter)

    def chosen(self, chunks: Iterable[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The chosen rows as they were read, and with every column that the model needs."""
        completion, found = Completion(self.valuer.schema, self.reading), False
        for cells in chunks:
            self.notes |= dict.fromkeys(origin_of(cells).notes)
            with naming(source_of(cells)):
                frame, kept = completion.apply(cells)
                frame = self._with_every_column(frame, cells)
            if kept.any():
                found = True
                yield (cells, frame) if kept.all() else (cells[kept], frame[kept])
        self.notes |= dict.fromkeys(completion.notes())
        require(found, " ".join(["No house is left to value.", *self.notes]))

    def read(
        self, chunks: Iterable[pd.DataFrame]
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame, Houses, Warnings]]:
        """What `chosen` gives, with the typed houses and the warnings from reading them."""
        for cells, frame in self.chosen(chunks):
            with naming(source_of(cells)):
                houses, warnings = self.valuer.read(frame, self.reading, self.terms)
            yield cells, frame, houses, warnings

    def output(
        self, chunks: Iterable[pd.DataFrame], values: Iterable[pd.DataFrame] | None = None
    ) -> tuple[Iterator[pd.DataFrame], Style]:
        """The input's cells beside their values, and its style.

        Args:
            chunks: The files' pieces.
            values: The output columns of each chosen piece, if an earlier pass has found them.
        """
        if values is None:
            value = self.valuer.value
            valued = (
                (c, value(h, self.terms, warnings)) for c, _, h, warnings in self.read(chunks)
            )
        else:
            valued = ((c, own) for (c, _), own in zip(self.chosen(chunks), values, strict=True))
        first = next(valued)
        pieces = itertools.chain([first], valued)
        if len(origin_of(first[0]).sources) > 1:
            # Files can differ in their columns and types, so all are seen before any is written.
            cells, added = zip(*pieces, strict=True)
            pieces = itertools.chain([(concatenated(with_same_names(cells)), pd.concat(added))])
        return itertools.starmap(self._counted, pieces), Style.of(first[0])

    def summary(self) -> str:
        """How many houses the output holds, and how many of them need care."""
        text = f"{self.counts['houses']:,} valued, {self.counts['warned']:,} with a warning."
        if unvalued := self.counts["unvalued"]:
            text += f" {unvalued:,} have confidence none: the model cannot value them."
        return text

    def _counted(self, cells: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
        self.counts.update(
            houses=len(values),
            warned=int((values["warning"] != "").sum()),
            unvalued=int((values["confidence"] == "none").sum()),
        )
        return append_columns(cells, values)

    def _with_every_column(self, frame: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
        schema = self.valuer.schema
        if texts := list(absent_texts(frame, schema, self.valuer.past)):
            note = f"Absent from {source_of(cells)}, so valued without its words"
            self.notes[f"{note}: {listing(texts, 80)}."] = None
        if self.typed:
            known = [column.name for column in schema.columns]
            if unused := [name for name in cells if not match_column(str(name), known)]:
                self.notes[f"Not used by the model: {listing(unused, 80)}."] = None
            return with_absent_columns(frame, schema, cells.columns)
        if not (absent := absent_columns(frame, schema)):
            return frame
        refuse_renamed(absent, cells, schema, self.valuer.past.sales)
        self.notes[f"Absent from {source_of(cells)}, so unknown: {listing(absent, 80)}."] = None
        return with_absent_columns(frame.rename(columns=str), schema, [])

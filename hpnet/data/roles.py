"""Deciding each column's role and format, from its name, its cells and the user's options."""

from dataclasses import replace

import pandas as pd

from hpnet.data import attributes, identifiers, texts
from hpnet.data.attributes import FREE_TEXT, PERSONAL, attribute
from hpnet.data.conventions import settle_numbers
from hpnet.data.coordinates import find_coordinates, fit_projection, holds_places
from hpnet.data.grades import inferred_order
from hpnet.data.headers import suggests
from hpnet.data.options import DataOptions
from hpnet.data.parts import AXES
from hpnet.data.qualification import unqualified_labels
from hpnet.data.sale_dates import find_sale_date, settle_date_formats
from hpnet.data.schema import Column, Schema
from hpnet.data.survey import Survey
from hpnet.errors import listing, require
from hpnet.tables.cells import as_text, find_column

IDENTIFIER = "identifier"
FLAG = "marks the sales that are not at market price"


def infer_schema(table: pd.DataFrame, options: DataOptions) -> Schema:
    """Decide how to read each column of `table`. The options override what is inferred."""
    return _Inference(table, options).schema()


def infer_sale_date(table: pd.DataFrame, options: DataOptions) -> list[Column]:
    """Just the date columns of `infer_schema`."""
    return _Inference(table, options).dates()


class _Inference:
    """Assigns each column one role, starting with the user's choices."""

    def __init__(self, table: pd.DataFrame, options: DataOptions) -> None:
        self.survey, self.options = Survey(table, options), options
        self.columns: dict[str, Column] = {}
        self._follow_options()

    def dates(self) -> list[Column]:
        if self.options.date is None:
            names = find_sale_date(self.survey, self._undecided())
            self.columns.update({name: Column(name, "date") for name in names})
        dates = [column for column in self.columns.values() if column.role == "date"]
        settle_date_formats(self.survey, dates)
        return dates

    def schema(self) -> Schema:
        survey = self.survey
        if self.options.coordinates is None:
            names = find_coordinates(survey, self._undecided())
            self.columns.update({name: Column(name, "coordinate") for name in names})
        self.dates()
        for name in self._undecided() if survey.current else []:
            if note := self._reason_to_ignore(name):
                self.columns[name] = Column(name, "ignore", note=note)
        self._find_identifiers()
        survey.identifier = next(iter(self._having("identifier")), None)
        inferred = self._undecided()
        self.columns.update({name: attribute(survey, name) for name in inferred})
        self._keep_only()
        schema = Schema([part for c in self.columns.values() for part in self._parts(c, inferred)])
        settle_numbers(survey, schema.having("price", "coordinate", "number"))
        for column in schema.having("number") if survey.current else []:
            if not (column.order or column.date_format):
                column.regional_units = True
                cells = column.cells(survey.sample)
                values = column.numbers(cells)
                column.zero_labels = attributes.zero_labels(cells, values)
                column.unknown_codes = attributes.unknown_codes(values)
        if coordinates := schema.having("coordinate"):
            schema.projection = fit_projection(survey, coordinates)
        if survey.current:
            texts.add_address(survey, schema)
        schema.sources, schema.joins = survey.origin.sources, survey.origin.joins
        schema.notes = survey.notes
        return schema

    def _undecided(self) -> list[str]:
        return [name for name in self.survey.table.columns if name not in self.columns]

    def _claim(self, names: str | list[str] | None, role: str, option: str, note: str = "") -> None:
        for given in [names] if isinstance(names, str) else names or []:
            if given == "none" and option in ("date", "coordinates", "identifier"):
                continue
            name = find_column(given, self.survey.table.columns, f"--data.{option}")
            earlier = self.columns.setdefault(name, Column(name, role, note=note))
            require(
                earlier.role == role,
                f"Column {name!r} is given two roles, {earlier.role} and {role}. Choose one.",
            )

    def _follow_options(self) -> None:
        options, survey = self.options, self.survey
        self._claim(options.target, "price", "target")
        self._claim(options.rival, "ignore", "rival", "a rival's values")
        self._claim(options.exclude, "ignore", "exclude", "excluded")
        self._claim(options.date, "date", "date")
        self._claim(options.coordinates, "coordinate", "coordinates")
        located_by = self._having("coordinate")
        require(
            len(located_by) in (0, 2)
            or (len(located_by) == 1 and holds_places(survey, located_by[0])),
            "--data.coordinates takes two columns, [latitude, longitude], or one of points: "
            f"{options.coordinates}",
        )
        self._claim(options.identifier, "identifier", "identifier")
        for name in options.decimal if isinstance(options.decimal, dict) else []:
            find_column(name, survey.table.columns, "--data.decimal")
        for name, role in options.roles.items():
            self._claim(name, role, "roles", "excluded" if role == "ignore" else "")
        self._claim(list(options.order), "number", "order")
        orders = {find_column(n, self.columns, "--data.order"): o for n, o in options.order.items()}
        for name, column in self.columns.items():
            if name in orders:
                column.order = attributes.users_order(
                    survey, name, list(map(as_text, orders[name]))
                )
            elif column.role == "number":
                column.date_format = attributes.attribute_date_format(survey, name)
                column.order = inferred_order(name, survey.texts[name].tolist())
            elif column.role == "text":
                require(survey.current, "Release 0.2 read no text. Leave out --data.rules_of.")
                column.listed = texts.is_list(survey, name)
            elif column.role == "category" and suggests(name, "address"):
                column.street = attribute(survey, name).street

    def _having(self, role: str) -> list[str]:
        return [name for name, column in self.columns.items() if column.role == role]

    def _reason_to_ignore(self, name: str) -> str:
        survey = self.survey
        if unqualified_labels(name, survey.table[name]) is not None:
            return FLAG
        if identifiers.is_personal(survey, name):
            return PERSONAL
        if identifiers.is_row_index(survey, name):
            return "a row index"
        if suggests(name, "viewing") and survey.written_date_format(name):
            return "the time of a viewing"
        if identifiers.is_house_number(survey, name) and not suggests(name, "parcel"):
            return "a house or lot number"
        return ""

    def _find_identifiers(self) -> None:
        survey = self.survey
        ranks = {name: identifiers.identifier_rank(survey, name) for name in self._undecided()}
        found = [
            name
            for name, rank in ranks.items()
            # Distinct codes under an uninformative header may still be sizes, dates or postcodes.
            if rank and (int(rank) != 3 or attribute(survey, name).role == "ignore")
            if not (survey.current and attributes.is_postcode(survey, name))
        ]
        # On a tie, prefer the shorter one, such as an id to its URL.
        found.sort(key=lambda name: (-ranks[name], len(survey.texts[name][0])))
        self.columns.update({name: Column(name, "ignore", note=IDENTIFIER) for name in found})
        for name in found if self.options.identifier is None else []:
            if not name.startswith("Unnamed") and (
                survey.filled(name) >= 0.5 or not survey.current
            ):
                self.columns[name] = Column(name, "identifier")
                break

    def _keep_only(self) -> None:
        only = {find_column(name, self.columns, "--data.only") for name in self.options.only}
        located_by = self._having("coordinate")
        require(
            len(located_by) < 2 or len(only.intersection(located_by)) != 1,
            "Give --data.only both coordinates, or neither.",
        )
        for name, column in self.columns.items():
            used = column.role in ("date", "coordinate", "number", "category", "text")
            readable = column.note == FREE_TEXT and self.survey.current
            if only and name not in only and (used or readable):
                column.role, column.note = "ignore", "excluded"

    def _parts(self, column: Column, inferred: list[str]) -> list[Column]:
        """Return the column, followed by any columns that are derived from it."""
        survey, name, located_by = self.survey, column.name, self._having("coordinate")
        text = column.role == "category" or column.note == FREE_TEXT
        parts, kept = [], False
        if located_by == [name]:
            parts = [Column(f"{name} ({a})", "coordinate", source=name, part=a) for a in AXES]
        elif text and survey.current and attributes.is_postcode(survey, name):
            parts = [] if located_by else attributes.postcode_columns(survey, name)
            kept = column.role == "category"
        elif text and survey.current and name in inferred:
            parts = attributes.quantity_columns(survey, name)
            parts = parts or attributes.area_columns(survey, name)
            parts = parts or attributes.figure_columns(survey, name)
        if parts and not kept:
            note = f"read as {listing(part.name for part in parts)}"
            column = replace(column, role="ignore", note=note)
        elif (
            text
            and survey.current
            and not parts
            and (name in inferred or column.role == "category")
        ):
            return self._read_for_words(column)
        return [column, *parts]

    def _read_for_words(self, column: Column) -> list[Column]:
        """Give free text the role `text`. A category that lists features gets a text beside it."""
        name, listed = column.name, texts.is_list(self.survey, column.name)
        if column.role == "category":
            items = Column(f"{name} (items)", "text", source=name, part="words", listed=True)
            return [column, items] if listed else [column]
        if listed or texts.is_prose(self.survey, name):
            return [Column(name, "text", listed=listed)]
        return [column]

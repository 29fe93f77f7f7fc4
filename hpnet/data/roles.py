"""Deciding each column's role and format, from its name, its cells and the user's options."""

import re

import numpy as np
import pandas as pd

from hpnet.data.grades import given_order, inferred_order
from hpnet.data.headers import axis_fit, suggests
from hpnet.data.options import DataOptions
from hpnet.data.places import Projection, usable_places
from hpnet.data.qualification import unqualified_labels
from hpnet.data.schema import (
    Column,
    Schema,
    date_from_parts,
    given_decimal,
    street_of,
    unread_cells,
)
from hpnet.errors import HpnetError, listing, require
from hpnet.tables.cells import as_label, as_text, find_column, map_distinct, words
from hpnet.tables.dates import ISO, infer_date_format, read_dates
from hpnet.tables.numbers import DEGREES, marks_shown, plain_numbers, read_numbers, usual_unit

IDENTIFIER, FREE_TEXT = "identifier", "free text"
FLAG = "marks the sales that are not at market price"
_SAMPLE_ROWS = 4000
_UNKNOWN_CODES = [-99.0, -99.9, -888.0, -998.0, -999.0, -999.9, -999.99, -8888.0, -9998.0]
_UNKNOWN_CODES += [-9999.0, -99999.0, -999999.0, -9999999.0]
_UNKNOWN = re.compile(r"\d|unk|unbek|inconnu|descono|tbd|none|^not |missing|未知")
_ADDRESS_ROWS = 200_000
_DATE_SHAPE = re.compile(r"\w+[-/. 年]+\w+[-/., 月]+\d|\d{8}T|\d{4}[-/]\d\d?$|\w+[-/ ]\d{4}$")


def infer_schema(table: pd.DataFrame, options: DataOptions) -> Schema:
    return _Inference(table, options).schema()


class _Inference:
    """Hands out roles in turn, the user's choices first. A column gets only one."""

    def __init__(self, table: pd.DataFrame, options: DataOptions) -> None:
        self.table, self.options = table, options
        self.current = options.rules_of is None
        chosen = np.random.default_rng(0).permutation(len(table))[:_SAMPLE_ROWS]
        self.sample = table.iloc[np.sort(chosen)]
        self.columns: dict[str, Column] = {}
        texts = {name: map_distinct(cells, as_text) for name, cells in self.sample.items()}
        self.texts = {name: cells[cells != ""] for name, cells in texts.items()}

    def schema(self) -> Schema:
        self._follow_options()
        if self.options.coordinates is None:
            self._find_coordinates()
        if self.options.date is None:
            self._find_date()
        for name in self._undecided() if self.current else []:
            if unqualified_labels(name, self.table[name]) is not None:
                self.columns[name] = Column(name, "ignore", note=FLAG)
        self._find_identifiers()
        for name in self._undecided():
            self.columns[name] = self._attribute(name)
        schema = Schema(list(self.columns.values()))
        only = {find_column(name, self.columns, "--data.only") for name in self.options.only}
        for column in schema.having("date", "coordinate", "number", "category") if only else []:
            if column.name not in only:
                column.role, column.note = "ignore", "excluded"
        require(
            len(schema.having("coordinate")) != 1, "Give --data.only both coordinates, or neither."
        )
        self._settle_numbers(schema.having("price", "coordinate", "number"))
        for column in schema.having("number") if self.current else []:
            if not (column.order or column.date_format):
                column.unknown_codes = _unknown_codes(column.numbers(self.sample[column.name]))
        self._settle_dates(schema.having("date"))
        if coordinates := schema.having("coordinate"):
            schema.projection = self._projection(coordinates)
        return schema

    def _projection(self, columns: list[Column]) -> Projection:
        north, east = (column.numbers(self.table[column.name]) for column in columns)
        require(
            usable_places(north, east).any(),
            f"Columns {listing(column.name for column in columns)} hold no coordinates. "
            "Name others, or give --data.coordinates none.",
        )
        projection = Projection.around(north, east)
        if projection.degrees and any(column.unit != DEGREES for column in columns):
            for column in columns:
                column.unit = DEGREES
            return self._projection(columns)  # As degrees, 122.3 W is negative.
        return projection

    def _undecided(self) -> list[str]:
        return [name for name in self.table.columns if name not in self.columns]

    def _follow_options(self) -> None:
        options = self.options

        def claim(names: str | list[str] | None, role: str, option: str, note: str = "") -> None:
            for given in [names] if isinstance(names, str) else names or []:
                if given == "none" and option in ("date", "coordinates", "identifier"):
                    continue
                name = find_column(given, self.table.columns, f"--data.{option}")
                earlier = self.columns.setdefault(name, Column(name, role, note=note))
                require(
                    earlier.role == role,
                    f"Column {name!r} is given two roles, {earlier.role} and {role}. Choose one.",
                )

        require(
            options.coordinates in (None, "none") or len(options.coordinates or []) == 2,
            f"--data.coordinates takes two columns, [latitude, longitude]: {options.coordinates}",
        )
        claim(options.target, "price", "target")
        claim(options.rival, "ignore", "rival", "a rival's values")
        claim(options.exclude, "ignore", "exclude", "excluded")
        claim(options.date, "date", "date")
        claim(options.coordinates, "coordinate", "coordinates")
        claim(options.identifier, "identifier", "identifier")
        for name in options.decimal if isinstance(options.decimal, dict) else []:
            find_column(name, self.table.columns, "--data.decimal")
        for name, role in options.roles.items():
            claim(name, role, "roles", "excluded" if role == "ignore" else "")
        claim(list(options.order), "number", "order")
        orders = {find_column(n, self.columns, "--data.order"): o for n, o in options.order.items()}
        for column in self.columns.values():
            if column.name in orders:
                column.order = self._given_order(
                    column.name, list(map(as_text, orders[column.name]))
                )
            elif column.role == "number":
                column.date_format = self._written_date_format(column.name) or ""
                column.order = inferred_order(column.name, self.texts[column.name].tolist())
            elif column.role == "category":
                column.street = self._attribute(column.name).street

    def _given_order(self, name: str, listed: list[str]) -> list[str]:
        """Two numbers say only which way the column's numbers improve."""
        ends = read_numbers(pd.Series(listed, dtype=object))
        if len(ends) == 2 and np.isfinite(ends).all() and ends[0] != ends[1]:
            if ends[0] < ends[1]:
                return []
            values = np.append(read_numbers(self.table[name]), ends)
            values = np.unique(values[(values <= ends[0]) & (values >= ends[1])])
            listed = Column(name, "number").text(values[::-1])
        return given_order(name, listed, self.texts[name].tolist())

    def _find_coordinates(self) -> None:
        pair = []
        for axis in ("north", "east"):
            named = [
                name for name in self._undecided() if axis_fit(name, axis) and name not in pair
            ]
            numeric = [
                name
                for name in named
                if np.nansum(abs(read_numbers(self.sample[name], unit=DEGREES)))
            ]
            if not numeric:
                return
            pair.append(max(numeric, key=lambda name: axis_fit(name, axis)))
        self.columns.update({name: Column(name, "coordinate") for name in pair})

    def _written_date_format(self, name: str) -> str | None:
        """The format of a column whose cells look like dates, whatever it is called."""
        texts = self.texts[name][:50]
        if sum(bool(_DATE_SHAPE.match(text)) for text in texts) <= len(texts) / 2:
            return None
        try:
            return infer_date_format(self.table[name])
        except HpnetError:
            return "%d-%m-%Y"  # Only the year matters, unless this is the sale date: settled later.

    def _find_date(self) -> None:
        names = [name for name in self._undecided() if not suggests(name, "other event")]
        dates = [name for name in names if self._holds_dates(name)]
        for meaning in ("sale", "date"):
            dates = [name for name in dates if suggests(name, meaning)] or dates
        require(
            len(dates) < 2,
            f"Columns {listing(dates)} all hold dates. Name the sale date with --data.date.",
        )
        parts = self._date_parts(names)
        # A month such as 2017-01 or a year is the date only if no parts say more.
        chosen = parts if len(parts) > 1 and set(dates) <= set(parts) else dates or parts
        self.columns.update({name: Column(name, "date") for name in chosen})

    def _holds_dates(self, name: str) -> bool:
        if self._written_date_format(name):
            return True
        texts = self.texts[name]
        if not (suggests(name, "date") and len(texts)):
            return False
        if "date" in words(name) and suggests(name, "sale"):
            return True  # If its cells cannot be read, the user must hear of it.
        if self.options.date_format:
            return bool(np.isfinite(read_dates(self.sample[name], self.options.date_format)).any())
        return bool(infer_date_format(self.table[name]))

    def _date_parts(self, names: list[str]) -> list[str]:
        """The year of sale, with its month and day where they have columns."""
        parts = []
        for part, low, high in (("year", 1900, 2100), ("month", 1, 12), ("day", 1, 31)):
            for name in names:
                bare = len(set(words(name)) - {"date"}) == 1
                if suggests(name, part) and (suggests(name, "sale") or bare):
                    values = read_numbers(self.sample[name])
                    spelt = part == "month" and np.isnan(values).all() and len(self.texts[name])
                    if spelt or np.mean((values >= low) & (values <= high)) > 0.8:
                        parts.append(name)
                        break
            else:
                break
        # A lone `year` may as well be the year of building.
        return parts if len(parts) > 1 or any(suggests(name, "sale") for name in parts) else []

    def _find_identifiers(self) -> None:
        ranks = {name: self._identifier_rank(name) for name in self._undecided()}
        found = [name for name in ranks if ranks[name]]
        found.sort(key=lambda name: (-ranks[name], len(self.texts[name][0])))  # An id, not its URL.
        for at, name in enumerate(found):
            chosen = at == 0 and self.options.identifier is None and not name.startswith("Unnamed")
            self.columns[name] = (
                Column(name, "identifier") if chosen else Column(name, "ignore", note=IDENTIFIER)
            )

    def _identifier_rank(self, name: str) -> int:
        """0 for an attribute. Higher for a column that better names a property."""
        texts = self.texts[name]
        if len(texts) < 2 or len(set(texts)) < 0.3 * len(texts):
            return 0
        values = plain_numbers(self.sample[name])
        if values is not None and np.nansum(values % 1):
            return 0
        unique = len(set(texts)) / len(texts)
        if re.fullmatch(r"Unnamed: \d+|__index_level_\d+__", name):
            return int(unique > 0.95)
        measure = suggests(name, "measure") and not suggests(name, "code")
        if suggests(name, "parcel") and not measure:
            return 5
        if suggests(name, "identifier") and not measure and unique > 0.6:
            return 4
        if unique < 0.95:
            return 0
        if values is None:
            coded = all(re.fullmatch(r"(?=.*\d)[\w-]+", text) for text in texts[:200])
            return 3 if coded and self._attribute(name).role == "ignore" else 0
        same_width = len({len(text) for text in texts}) == 1 and len(texts[0]) >= 9
        counts_rows = (
            len(texts) > 9 and np.nanmax(values) - np.nanmin(values) == len(self.table) - 1
        )
        return 2 * (same_width or bool(counts_rows and (np.diff(values) > 0).all()))

    def _attribute(self, name: str) -> Column:
        cells, texts = self.sample[name], self.texts[name]
        distinct = len({as_label(text) for text in set(texts)})
        if distinct < 2 and len(texts) in (0, len(cells)) and self.table[name].nunique() < 2:
            plain = len(texts) and len(texts[0]) <= 40 and not self._written_date_format(name)
            constant = as_label(texts[0]) if plain and not suggests(name, "person") else ""
            return Column(name, "ignore", note="the same in every row", constant=constant)
        if date_format := self._written_date_format(name):
            return Column(name, "number", date_format=date_format)
        values = plain_numbers(cells)
        if _is_code(name, texts, values):
            return Column(name, "category")
        bare = values is not None
        if values is None:
            if self.current and (order := inferred_order(name, texts.tolist())):
                return Column(name, "number", order=order)
            values = read_numbers(cells, unit=usual_unit(name, texts))
            bare = not usual_unit("", texts)
        unread = map_distinct(cells[unread_cells(cells, values)], as_label)
        # `unknown` is a missing value, but `executive` among a few room counts is a kind of flat.
        stray = len(set(unread)) == 1 and (distinct > 12 or _UNKNOWN.search(unread[0]))
        allowed = 0.5 if stray else 0.1 if distinct > 30 else 0.01
        if self.current and bare and len(set(unread)) <= 3 and distinct > len(set(unread)) + 1:
            allowed = max(allowed, 0.25)  # A count with a few stray words.
        if len(texts) and len(unread) <= allowed * len(texts):
            return Column(name, "number")
        return self._text_attribute(name, texts)

    def _text_attribute(self, name: str, texts: np.ndarray) -> Column:
        if suggests(name, "person") and len(set(texts)) > 12:
            return Column(name, "ignore", note="names or contact details")
        # A sample overstates how many cells of a long column are distinct.
        distinct = self.table[name].nunique() / len(self.table)
        wordy = len(texts) and np.mean([text.count(" ") for text in texts]) > 7
        if distinct <= 0.5 and not (wordy and len(set(texts)) > 50):
            return Column(name, "category")
        if suggests(name, "address"):
            streets = map_distinct(self.table[name].head(_ADDRESS_ROWS), street_of)
            if 1 < len(set(streets)) <= 0.5 * len(streets):
                return Column(name, "category", street=True)
        return Column(name, "ignore", note=FREE_TEXT)

    def _settle_numbers(self, columns: list[Column]) -> None:
        columns = [column for column in columns if not (column.date_format or column.order)]
        written = [column for column in columns if self.table[column.name].dtype.kind == "O"]
        shown = {c.name: marks_shown(self.sample[c.name].unique()) for c in written}
        in_file = {mark for marks in shown.values() for mark in marks if mark}
        if not in_file and self.table.attrs.get("delimiter") != ";":
            in_file = {"."}
        for column in written:
            marks = shown[column.name]
            column.unit = usual_unit(column.name, self.texts[column.name][:1000])
            possible = {mark for mark in marks if mark} or in_file
            if given := given_decimal(self.options, column.name):
                column.decimal = given
            elif column.role == "coordinate" and set(marks) == {None}:
                column.decimal = ".,"["," in marks[None]]  # 47,511 is degrees to three places.
            elif len(possible) == 1:
                column.decimal = next(iter(possible))
            elif None in marks:
                raise HpnetError(
                    f"In column {column.name!r}, {marks[None]!r} could have a decimal mark or a "
                    "thousands separator. Name the decimal mark with --data.decimal , or "
                    f"""--data.decimal '{{"{column.name}": "."}}'"""
                )

    def _settle_dates(self, columns: list[Column]) -> None:
        require(len(columns) <= 3, "--data.date takes one column, or [year, month, day].")
        if not columns:
            return
        parts = [self.table[column.name] for column in columns]
        if len(columns) == 1:
            columns[0].date_format = self.options.date_format or infer_date_format(parts[0]) or ISO
            days = read_dates(parts[0], columns[0].date_format)
        else:
            days = date_from_parts(parts)
        unread = np.flatnonzero(unread_cells(parts[-1], days))
        if len(unread) > 0.1 * (len(unread) + np.isfinite(days).sum()):
            raise HpnetError(
                f"Column {listing(repr(column.name) for column in columns)} should hold sale "
                f"dates, but row {self.table.index[unread[0]]} has "
                f"{listing(repr(as_text(cells.iloc[unread[0]])) for cells in parts)}. Give "
                "--data.date_format, another --data.date or [year, month], or --data.date none."
            )


def _unknown_codes(values: np.ndarray) -> list[float]:
    """The usual codes for a missing value that cannot be real values of this column."""
    real = values[np.isfinite(values) & ~np.isin(values, _UNKNOWN_CODES)]
    small = [-1.0, -9.0]
    others = real[~np.isin(real, small)]
    if not len(others) or others.min() < 0:
        return []
    # A floor can be -1, and an area cannot.
    far = others.max() > 0 and np.quantile(others[others > 0], 0.05) >= 10
    return _UNKNOWN_CODES + small * bool(far)


def _is_code(name: str, texts: np.ndarray, values: np.ndarray | None) -> bool:
    """Whether digits, such as a postcode's, name something and measure nothing."""
    if values is not None and np.nansum(values % 1):
        return False
    if not all(re.fullmatch(r"[\d. -]+", text) for text in texts[:20]):
        return False
    if suggests(name, "code"):
        return not re.search(r"\b(to|dist|distance|mean|avg|per)\b", " ".join(words(name)))
    padded = any(re.fullmatch(r"0\d\d+", text) for text in set(texts))
    return padded and not suggests(name, "measure")

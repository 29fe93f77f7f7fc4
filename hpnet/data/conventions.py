"""Infers the unit and the decimal mark of each number column in a training file."""

from hpnet.data.schema import Column
from hpnet.data.survey import Survey
from hpnet.errors import HpnetError
from hpnet.tables.decimals import column_marks, given_decimal
from hpnet.tables.numbers import last_mark, marks_shown, usual_unit


def settle_numbers(survey: Survey, columns: list[Column]) -> None:
    """Set each column's `unit` and `decimal`, or raise if a cell such as `1,234` is ambiguous."""
    for join in survey.origin.joins:
        joined = [c for c in columns if (c.source or c.name) in join["columns"]]
        _settle_file(survey, joined, join["delimiter"])
        columns = [column for column in columns if column not in joined]
    _settle_file(survey, columns, survey.origin.delimiter)


def _settle_file(survey: Survey, columns: list[Column], delimiter: str) -> None:
    plain = [column for column in columns if not (column.date_format or column.order)]
    cells = {column.name: column.cells(survey.sample) for column in plain}
    written = [column for column in plain if cells[column.name].dtype.kind == "O"]
    marks_of = column_marks if survey.current else marks_shown
    shown = {column.name: marks_of(cells[column.name].unique()) for column in written}
    in_file = {mark for marks in shown.values() for mark in marks if mark}
    if not in_file and delimiter != ";":
        in_file = {"."}
    for column in written:
        marks = shown[column.name]
        column.unit = column.unit or usual_unit(
            column.name, survey.texts.get(column.name, [])[:1000]
        )
        possible = {mark for mark in marks if mark} or in_file
        ambiguous_price = survey.current and column.role == "price" and set(marks) == {None}
        if ambiguous_price and possible == {last_mark(marks[None])}:
            possible = set()  # Whatever the other columns show, few prices have three decimals.
        if given := given_decimal(survey.options, column.source or column.name):
            column.decimal = given
        elif column.role == "coordinate" and set(marks) == {None}:
            column.decimal = last_mark(marks[None])  # 47,511 is degrees to three places.
        elif len(possible) == 1:
            column.decimal = next(iter(possible))
        elif None in marks:
            raise HpnetError(
                f"In column {column.name!r}, {marks[None]!r} could have a decimal mark or a "
                "thousands separator. Name the decimal mark with --data.decimal , or "
                f"""--data.decimal '{{"{column.source or column.name}": "."}}'"""
            )

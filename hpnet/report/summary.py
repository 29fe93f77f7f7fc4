"""How a file was read and what was screened, in words."""

import pandas as pd

from hpnet.data.schema import Column, Schema
from hpnet.errors import listing
from hpnet.features.dataset import Dataset


def roles_table(schema: Schema) -> pd.DataFrame:
    ordered = schema.having(
        "price", "date", "coordinate", "identifier", "number", "category", "text", "ignore"
    )
    return pd.DataFrame(
        [(column.name, column.role, _format_note(column, schema)) for column in ordered],
        columns=["column", "role", "note"],
    )


def describe_roles(schema: Schema) -> list[str]:
    """One line for each role, and one for each ignored column."""
    table = roles_table(schema)
    table["text"] = table.column + (" (" + table.note + ")").where(table.note != "", "")
    used, ignored = table[table.role != "ignore"], table[table.role == "ignore"]
    lines = [f"{role:<11}{', '.join(rows.text)}" for role, rows in used.groupby("role", sort=False)]
    return lines + [f"{'ignored':<11}{text}" for text in ignored.text]


def describe_rows(dataset: Dataset) -> list[str]:
    """Describe the joins and filters, the split, the screened rows and the unreadable cells."""
    labels = dataset.schema.row_labels
    lines = [
        *dataset.schema.notes,
        f"{len(dataset.train.sales):,} sales to train on, {len(dataset.validation):,} to validate, "
        f"and {len(dataset.test):,} to score: {dataset.split_name}.",
    ]
    for reason, rows in dataset.screened.groupby("reason", sort=False):
        from_test = (rows.part == "test").sum()
        share = f", {from_test:,} of them test rows" if from_test else ""
        lines.append(f"Left out {len(rows):,} ({reason}{share}): row {listing(labels(rows.row))}.")
    for name, numbers in dataset.unread.items():
        lines.append(
            f"Read {len(numbers):,} of {name!r} as missing: row {listing(labels(numbers))}."
        )
    return lines


def _format_note(column: Column, schema: Schema) -> str:
    if column.role == "ignore":
        return column.note
    if column.listed:
        return "a list of features"
    if column.order:
        return "a grade, read as its rank"
    unit = column.unit
    if column.role == "coordinate" and schema.projection:
        unit = "degrees" if schema.projection.degrees else schema.projection.unit
    comma, street = "decimal comma" * (column.decimal == ","), "street only" * column.street
    return ", ".join(note for note in (column.date_format, unit, comma, street) if note)

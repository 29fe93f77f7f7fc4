"""Score a saved model on new sales."""

from pathlib import Path

from hpnet.cli.parser import call_with_arguments, plain_errors, quick_imports

with quick_imports():
    import numpy as np
    import pandas as pd

    from hpnet.data import screening
    from hpnet.data.headers import suggests
    from hpnet.data.houses import Houses
    from hpnet.data.sales import read_rival
    from hpnet.errors import listing, naming, require
    from hpnet.evaluation.ratio_study import format_ratio_study
    from hpnet.report.outcome import describe_study, metrics_of, study_of
    from hpnet.report.page import write_report
    from hpnet.tables.cells import as_text, find_column, map_distinct
    from hpnet.tables.files import check_output, write_json
    from hpnet.tables.numbers import plain_numbers
    from hpnet.tables.options import FileOptions
    from hpnet.tables.reading import read_table
    from hpnet.valuation.model_file import load_valuer
    from hpnet.valuation.valuer import Valuer


def evaluate(
    model: str,
    input: str,
    by: list[str] | None = None,
    rival: str | None = None,
    coverage: float = 0.9,
    output: str | None = None,
    *,
    reading: FileOptions,
) -> None:
    """Score a saved model on new sales, with a ratio study.

    Args:
        model: The model file.
        input: Sales with their prices. Those that the model learnt from are left out.
        by: Columns to break the ratio study down by.
        rival: A column of someone else's values, to score beside the model's.
        coverage: The share of prices that the ranges should hold.
        output: Also write the results: a .html report or .json scores.
    """
    if output:
        require(
            Path(output).suffix in (".html", ".json"),
            f"--output must end in .html or .json: {output}",
        )
        check_output(output, model, input)
    valuer, table = load_valuer(model), read_table(input, reading)
    with naming(input):
        find_column(valuer.schema.names("price")[0], table.columns, "the prices to score against")
        sales, unread = valuer.read(table, reading)
        reasons = _reasons_to_leave_out(sales, table, valuer)
        notes = [
            f"Left out {len(rows):,} ({reason}): row {listing(rows)}."
            for reason, rows in pd.Series(sales.row).groupby(reasons)
            if reason
        ]
        notes += [
            f"{what}: row {listing(sales.row[at])}." for what, at in unread.items() if at.any()
        ]
        kept = reasons == ""
        require(kept.sum() >= 2, " ".join(["Scoring needs at least two new sales.", *notes]))
        groups = {name: _groups(table[kept], name) for name in by or []}
        rivals = {rival: read_rival(table[kept], rival, valuer.schema)} if rival else {}
    if rival and find_column(rival, table.columns, "--rival") in valuer.schema.names("number"):
        notes.append(f"The model uses {rival!r} itself. For a fair contest, fit with --data.rival.")
    name = Path(input).name
    study = study_of(
        valuer,
        sales[kept],
        title=name,
        split_name=f"those in {name}",
        coverage=coverage,
        rivals=rivals,
        groups=groups,
    )
    study.notes = notes
    print(*notes, describe_study(study), "", format_ratio_study(study.ratios), sep="\n")
    if study.rival_ratios is not None:
        print(f"\n{rival}:\n{format_ratio_study(study.rival_ratios)}")
    if output and output.endswith(".json"):
        write_json(output, metrics_of(study) | {"ratio_study": study.ratios.to_dict("records")})
    elif output:
        write_report(study, output)


def _reasons_to_leave_out(sales: Houses, table: pd.DataFrame, valuer: Valuer) -> np.ndarray:
    known = valuer.past.sales
    reasons = screening.unpriced(sales)
    reasons[sales.price < screening.lowest_market_price(known.price)] = screening.NOMINAL
    reasons[(reasons == "") & valuer.learnt(sales)] = "the model learnt from it"
    return np.where(reasons == "", screening.repeated(sales, table), reasons)


def _groups(table: pd.DataFrame, name: str) -> np.ndarray:
    cells = table[find_column(name, table.columns, "--by")]
    numbers = None if suggests(name, "code") else plain_numbers(cells)
    return map_distinct(cells, as_text) if numbers is None else numbers


def main(arguments: list[str] | None = None) -> None:
    with plain_errors():
        call_with_arguments(evaluate, "evaluate", arguments)

"""Score a saved model on new sales."""

from hpnet.cli.parser import call_with_arguments, plain_errors, quick_imports

with quick_imports():
    from hpnet import api
    from hpnet.data.options import InputOptions
    from hpnet.evaluation.ratio_study import PropertyType
    from hpnet.report.outcome import describe_scores
    from hpnet.report.ratio_text import format_ratio_study
    from hpnet.report.verdict import contest_sentence


def evaluate(
    model: str,
    input: str | list[str],
    by: list[str] | None = None,
    rival: str | None = None,
    coverage: float = 0.9,
    as_of: str | None = None,
    own_sales: bool = True,
    forecast: bool | None = None,
    property_type: PropertyType = "homes",
    output: str | None = None,
    trusted: list[str] | str | None = None,
    *,
    reading: InputOptions,
) -> None:
    """Score a saved model on new sales, with a ratio study and a check for drift.

    Args:
        model: The model file.
        input: Sales with their prices. Those that the model was trained on are left out.
        by: Columns to break the ratio study down by.
        rival: A column of someone else's values, to score beside the model's.
        coverage: The share of prices that the ranges should hold.
        as_of: Value every sale on this date, as YYYY-MM-DD, and adjust its price to the date.
        own_sales: With false, each home is valued as if it had never been sold, and the sales that
            the model was trained on are scored too.
        forecast: With false, the market is held flat after the model's date. Otherwise it is
            forecast.
        property_type: Selects the IAAO range for COD: homes, newer_homes, other_residential,
            income_large, income_small or land.
        output: Write an .html report or .json scores, with a table of the sales beside it as
            NAME_sales.csv. A table's suffix, such as .csv, writes only that table.
        trusted: The class path of the model's network, if it is your own.
    """
    card = api.evaluate(
        model,
        input,
        by=by or (),
        rival=rival,
        coverage=coverage,
        as_of=as_of,
        own_sales=own_sales,
        forecast=forecast,
        property_type=property_type,
        output=output,
        trusted=trusted,
        **vars(reading),
    )
    print(*card.notes, describe_scores(card), "", format_ratio_study(card.ratios), sep="\n")
    if card.rival_ratios is not None:
        print(f"\n{rival}:\n{format_ratio_study(card.rival_ratios)}")
    if card.contest:
        print(f"\n{contest_sentence(card.contest)}")
    if card.drift:
        print(f"\n{card.drift}")


def main(arguments: list[str] | None = None) -> None:
    with plain_errors():
        call_with_arguments(evaluate, "evaluate", arguments)

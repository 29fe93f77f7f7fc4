"""Score a saved model on new sales."""

from hpnet.cli.parser import call_with_arguments, plain_errors, quick_imports

with quick_imports():
    from hpnet import api
    from hpnet.data.options import InputOptions
    from hpnet.evaluation.ratio_study import format_ratio_study
    from hpnet.report.outcome import describe_scores


def evaluate(
    model: str,
    input: str | list[str],
    by: list[str] | None = None,
    rival: str | None = None,
    coverage: float = 0.9,
    own_sales: bool = True,
    output: str | None = None,
    trusted: list[str] | str | None = None,
    *,
    reading: InputOptions,
) -> None:
    """Score a saved model on new sales, with a ratio study.

    Args:
        model: The model file.
        input: Sales with their prices. Those that the model learnt from are left out.
        by: Columns to break the ratio study down by.
        rival: A column of someone else's values, to score beside the model's.
        coverage: The share of prices that the ranges should hold.
        own_sales: false values each home as if it had never been sold.
        output: Also write the results: a .html report or .json scores.
        trusted: The class path of the model's network, if it is your own.
    """
    card = api.evaluate(
        model,
        input,
        by=by or (),
        rival=rival,
        coverage=coverage,
        own_sales=own_sales,
        output=output,
        trusted=trusted,
        **vars(reading),
    )
    print(*card.notes, describe_scores(card), "", format_ratio_study(card.ratios), sep="\n")
    if card.rival_ratios is not None:
        print(f"\n{rival}:\n{format_ratio_study(card.rival_ratios)}")


def main(arguments: list[str] | None = None) -> None:
    with plain_errors():
        call_with_arguments(evaluate, "evaluate", arguments)

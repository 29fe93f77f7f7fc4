"""Refit a model at several past dates, and score the sales that followed each."""

from functools import partial
from typing import Any

from hpnet.cli.parser import Parser, plain_errors, quick_imports

with quick_imports():
    from hpnet import api
    from hpnet.data.options import DataOptions
    from hpnet.errors import require
    from hpnet.report.reviews import describe_backtest


def backtest(
    data: DataOptions,
    origins: int | str | list[str] | None = None,
    months: int = 6,
    area: str | None = None,
    model: str | None = None,
    options: dict[str, Any] | None = None,
    trainer: dict[str, Any] | None = None,
    seed_everything: int = 0,
    coverage: float = 0.9,
    forecast: bool | None = None,
) -> None:
    """Refit a model at several past dates, and score the sales that followed each.

    Args:
        origins: The number of dates to fit at, or the dates themselves: 2023-01-01,2023-07-01.
            The default is six, or as many as the sales have room for.
        months: The number of months to score after each date.
        area: The column that names the areas to break the results down by. Inferred unless given.
        model: A model's name or class path. The default is comparables.
        options: The model's options, such as '{width: 64}'.
        trainer: Lightning's Trainer options, such as --trainer.max_epochs 10.
        seed_everything: The seed of every fit.
        coverage: The share of prices that the ranges should hold.
        forecast: With false, the market is held flat after each date. Otherwise it is forecast.
    """
    given = dict(vars(data))
    require(given["path"], "Name the sales file with --data.path FILE.")
    result = api.backtest(
        given.pop("path"),
        origins=origins.split(",") if isinstance(origins, str) else origins,
        months=months,
        area=area,
        model=model,
        options=options,
        trainer=trainer,
        seed=seed_everything,
        coverage=coverage,
        forecast=forecast,
        tell=partial(print, flush=True),
        **given,
    )
    print(describe_backtest(result))


def main(arguments: list[str] | None = None) -> None:
    parser = Parser(
        prog="hpnet backtest",
        usage="hpnet backtest --data.path FILE --data.target COLUMN [options]",
        description=__doc__,
    )
    parser.add_argument("--config", action="config", help="A YAML file of these options.")
    parser.add_class_arguments(DataOptions, "data")
    parser.add_function_arguments(backtest, skip={"data"})
    parser.accept_usual_spellings()
    with plain_errors():
        given = parser.parse_args(arguments).as_dict()
        del given["config"]
        backtest(DataOptions(**given.pop("data")), **given)

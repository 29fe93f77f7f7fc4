"""Value every parcel, and check the changes from the previous values."""

from hpnet.cli.parser import call_with_arguments, plain_errors, quick_imports

with quick_imports():
    from hpnet import api
    from hpnet.data.options import InputOptions
    from hpnet.report.reviews import describe_revaluation


def revalue(
    model: str,
    input: str | list[str],
    as_of: str,
    previous: str,
    output: str,
    months: int = 24,
    trusted: list[str] | str | None = None,
    *,
    reading: InputOptions,
) -> None:
    """Value every parcel as if it had never been sold, and check the changes in value.

    Args:
        model: The model file.
        input: The parcels to value: files, a pattern or a folder.
        as_of: The valuation date, as YYYY-MM-DD.
        previous: The column of previous values.
        output: The table to write.
        months: The check for sales chasing counts a parcel as sold if it sold within this many
            months before the valuation date.
        trusted: The class path of the model's network, if it is your own.
    """
    result = api.revalue(
        model,
        input,
        as_of=as_of,
        previous=previous,
        months=months,
        output=output,
        trusted=trusted,
        **vars(reading),
    )
    print(f"{describe_revaluation(result)}\n\nWrote {output}.")


def main(arguments: list[str] | None = None) -> None:
    with plain_errors():
        call_with_arguments(revalue, "revalue", arguments)

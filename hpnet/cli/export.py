"""Turn a checkpoint into a model file."""

from hpnet.cli.parser import Parser, plain_errors, quick_imports

with quick_imports():
    from hpnet import api
    from hpnet.evaluation.metrics import format_scores, price_metrics


def export(
    ckpt_path: str, output: str, sales: str | None = None, trusted: list[str] | str | None = None
) -> None:
    """Turn a checkpoint into a model file, with no more training.

    Args:
        ckpt_path: Any checkpoint of a run, such as the best one that ModelCheckpoint kept.
        output: The model file to write.
        sales: The sales of that run, if they have moved.
        trusted: The class path of the network, if it is your own.
    """
    valuer = api.export(ckpt_path, output, sales=sales, trusted=trusted)
    scores = valuer.scores
    own = {name: scores[name] for name in price_metrics() if scores[name] is not None}
    print(f"Scores on {scores['scored_rows']:,} unseen sales, {scores['split']}:")
    print(f"{format_scores({valuer.name: own})}\nModel: {output}")


def main(arguments: list[str] | None = None) -> None:
    parser = Parser(prog="hpnet export", description=__doc__)
    parser.add_function_arguments(export)
    parser.accept_usual_spellings()
    with plain_errors():
        export(**parser.parse_args(arguments).as_dict())

"""Train several models, rank them and average them."""

import sys
from functools import partial

from hpnet.cli.parser import field_help_only_if_asked, plain_errors, quick_imports

with quick_imports():
    from lightning.pytorch import Trainer

    from hpnet import running
    from hpnet.cli.fit_options import TrainerParser
    from hpnet.data.options import DataOptions
    from hpnet.estimators.comparison import Comparison
    from hpnet.estimators.plan import Plan
    from hpnet.estimators.rounds import format_leaderboard
    from hpnet.report.outcome import describe_outcome
    from hpnet.training.trainer_options import TRAINER_DEFAULTS


def compare(data: DataOptions, plan: Plan, config: str) -> None:
    comparison = Comparison(plan, data)
    running.run_comparison(comparison, config, partial(print, flush=True))
    if plan.only_seed is None:
        print(f"\n{format_leaderboard(comparison.leaderboard)}")
        print(describe_outcome(comparison.outcome, comparison.folder, plan.output))


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = TrainerParser(
        prog="hpnet compare",
        usage="hpnet compare --data.path FILE --data.target COLUMN [options]",
        description=__doc__,
    )
    parser.add_argument("--config", action="config", help="A YAML file of these options.")
    with field_help_only_if_asked(arguments):
        parser.add_class_arguments(DataOptions, "data")
        parser.add_class_arguments(Plan, skip={"trainer"})
        parser.accept_usual_spellings()
        parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({f"trainer.{name}": each for name, each in TRAINER_DEFAULTS.items()})
    with plain_errors():
        config = parser.parse_args(arguments)
        given = parser.instantiate(config)
        asked = {name: given[name] for name in Plan.__dataclass_fields__}
        asked["trainer"] = dict(given["trainer"].items())
        plan = Plan(**asked)
        compare(given["data"], plan, parser.dump(config, skip_unset=False))

"""The command line of `hpnet fit`."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from lightning.pytorch import seed_everything
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from hpnet.cli.parser import Parser, field_help_only_if_asked
from hpnet.errors import HpnetError, require, suggest
from hpnet.training import MODELS
from hpnet.training.checkpoints import module_name, read_checkpoint
from hpnet.training.datamodule import SalesDataModule
from hpnet.training.fitting import TRAINER_DEFAULTS
from hpnet.training.regressor import Regressor

_DESCRIPTION = (
    "Train a network on past sales, score it on sales that it has not seen, and save it. "
    "Start with: hpnet fit --data.path sales.csv --data.target price --output model.hpnet"
)
_NAMES = [model.__name__ for model in MODELS]
_SPELLINGS = {name.lower(): name for name in _NAMES} | {"comparables": "ComparablesCNN"}
_MODEL_HELP = (
    f"One of {', '.join(_NAMES)}; the first is the default. Set its options as --model.OPTION; "
    "`--model.help NAME` lists them."
)
_TRAINER_HELP = {
    "max_epochs": "Passes over the sales. Follows their number unless given.",
    "accelerator": "cpu, gpu or auto.",
    "devices": "How many devices to train on.",
    "precision": "32, bf16-mixed or 16-mixed.",
    "default_root_dir": "Where lightning_logs/ goes.",
    "enable_progress_bar": "Show progress. Every other Trainer option works; see --print_config.",
}


class _FitParser(Parser, LightningArgumentParser):
    def print_help(self, file: Any = None) -> None:
        """Put the data first, and spare a newcomer most of the Trainer's forty options."""
        for action in self._actions:
            group, _, name = action.dest.partition(".")
            if group == "trainer":
                action.help = _TRAINER_HELP.get(name, argparse.SUPPRESS)
            elif action.dest == "model":
                action.help = _MODEL_HELP
        self._action_groups = sorted(
            self._action_groups, key=lambda group: "sales to learn" not in str(group.title)
        )
        super().print_help(file)


class FitCLI(LightningCLI):
    """Parses the options and builds the model and the data. `Training` builds the Trainers."""

    def __init__(self, arguments: list[str] | None) -> None:
        self._arguments = _with_resumed_config(sys.argv[1:] if arguments is None else arguments)
        with field_help_only_if_asked(self._arguments):
            super().__init__(
                Regressor,
                SalesDataModule,
                subclass_mode_model=True,
                trainer_defaults=TRAINER_DEFAULTS,
                seed_everything_default=0,
                parser_class=_FitParser,
                parser_kwargs={
                    "prog": "hpnet fit",
                    "usage": "hpnet fit --data.path FILE --data.target COLUMN [options]",
                    "description": _DESCRIPTION,
                },
                run=False,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
            )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--output", type=str | None, help="Also write the model to this path.")
        parser.add_argument(
            "--ckpt_path",
            type=str | None,
            help="Continue from a run's checkpoints/last.ckpt, with its options.",
        )

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        # As the parser's default, this class would pass its own defaults on to any other.
        arguments = ["--model", _NAMES[0], *self._arguments]
        if arguments[-1] == "--model.help":
            arguments.append(_NAMES[0])
        for at, name in enumerate(arguments[1:], 1):
            if arguments[at - 1] in ("--model", "--model.help") and name.isidentifier():
                require(
                    name.lower() in _SPELLINGS,
                    f"There is no model {name!r}. {suggest(name, _NAMES)}",
                )
                arguments[at] = _SPELLINGS[name.lower()]
        self.config = parser.parse_args(arguments)

    def _set_seed(self) -> None:
        if self.config["seed_everything"] is False:
            self.config["seed_everything"] = 0  # Every epoch's order is drawn from a seed.
        seed = self.config["seed_everything"]
        require(0 <= seed < 2**32, f"--seed_everything must be from 0 to {2**32 - 1}, not {seed}.")
        if seed is True:
            super()._set_seed()
        else:
            seed_everything(seed, verbose=False)

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ValueError as error:
            # jsonargparse wraps a constructor's complaint in its own account of the types it tried.
            raise HpnetError(str(error.__cause__ or error)) from error

    def instantiate_trainer(self, **kwargs: Any) -> Any:
        self.trainer_options = dict(self._get(self.config_init, "trainer").items())

    @property
    def dumped(self) -> str:
        """The options as a config file that starts the same run afresh."""
        config = self.config.clone()
        config["ckpt_path"] = None
        return self.parser.dump(config, skip_unset=False)  # An option set to null is a choice.


def _with_resumed_config(arguments: list[str]) -> list[str]:
    """Put a resumed run's own options first, so that `--ckpt_path` is enough by itself."""
    finder = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    finder.add_argument("--ckpt_path", nargs="?")
    path = finder.parse_known_args(arguments)[0].ckpt_path
    if not path:
        return arguments
    checkpoint, config = read_checkpoint(path), Path(path).absolute().parent.parent / "config.yaml"
    resumed = ["--config", str(config)] if config.is_file() else []
    if checkpoint["hpnet"]["version"] <= 2:
        resumed += ["--data.rules_of", "0.2"]  # Its weights fit the sales as they were then read.
    if (name := module_name(checkpoint)) in _NAMES:
        # The defaults may have changed since the checkpoint was written.
        model = {"class_path": name, "init_args": checkpoint["hyper_parameters"]}
        resumed += ["--model", json.dumps(model)]
    return [*resumed, *arguments]

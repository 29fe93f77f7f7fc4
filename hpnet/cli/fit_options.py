"""The command line of `hpnet fit`."""

import argparse
import itertools
import json
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from lightning.pytorch import seed_everything
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI, instantiate_class

from hpnet.cli.parser import Parser, field_help_only_if_asked
from hpnet.errors import HpnetError, require
from hpnet.training.checkpoints import config_beside, read_checkpoint
from hpnet.training.datamodule import SalesDataModule
from hpnet.training.registry import (
    BASELINES,
    DEFAULT_MODEL,
    NETWORKS,
    is_stock,
    look_up,
    saved_model,
)
from hpnet.training.regressor import Regressor
from hpnet.training.trainer_options import TRAINER_DEFAULTS
from hpnet.valuation.class_paths import import_class
from hpnet.valuation.stored_network import accepted_options

_DESCRIPTION = (
    "Train a network on past sales, score it on held-out sales, and save it. "
    "Start with: hpnet fit --data.path sales.csv --data.target price --output model.hpnet"
)
_MODEL_HELP = (
    f"One of {', '.join(NETWORKS)}, a baseline, or your own class; the first is the default. Set "
    "its options as --model.OPTION; `--model.help NAME` lists them."
)
_TRAINER_HELP = {
    "max_epochs": "The number of epochs. The default depends on the number of sales.",
    "accelerator": "cpu, cuda or auto. auto takes a CUDA GPU if there is one, or else the CPU.",
    "devices": "How many devices to train on.",
    "precision": "32, bf16-mixed or 16-mixed.",
    "default_root_dir": "The folder that holds lightning_logs/.",
    "enable_progress_bar": "Show progress. Every other Trainer option works; see --print_config.",
}


class TrainerParser(Parser, LightningArgumentParser):
    """A parser with Lightning's `--trainer.*` options."""

    def print_help(self, file: Any = None) -> None:
        """Print the data options first, and hide all but the commonest Trainer options."""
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
        self._arguments = _with_checkpoint(sys.argv[1:] if arguments is None else arguments)
        with field_help_only_if_asked(self._arguments):
            super().__init__(
                Regressor,
                SalesDataModule,
                subclass_mode_model=True,
                trainer_defaults=TRAINER_DEFAULTS,
                seed_everything_default=0,
                parser_class=TrainerParser,
                parser_kwargs={
                    "prog": "hpnet fit",
                    "usage": "hpnet fit --data.path FILE --data.target COLUMN [options]",
                    "description": _DESCRIPTION,
                },
                run=False,
                load_from_checkpoint_support=False,
            )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--output", type=str | None, help="Also write the model to this path.")
        parser.add_argument(
            "--ckpt_path",
            type=str | None,
            help="Resume a run from its checkpoints/last.ckpt, with that run's options.",
        )
        parser.add_argument(
            "--weights",
            type=str | None,
            help="Fine-tune: start a new run from a checkpoint's weights and encodings.",
        )

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        # As the parser's default, this class would pass its own defaults on to any other.
        arguments = ["--model", DEFAULT_MODEL]
        for argument in self._arguments:
            named = argument.partition("=")[0] in ("--model", "--model.help", "--config", "-c")
            arguments += argument.split("=", 1) if named else [argument]
        if arguments[-1] == "--model.help":
            arguments.append(DEFAULT_MODEL)
        for at, (option, value) in enumerate(itertools.pairwise(list(arguments)), 1):
            if option == "--model.help":
                arguments[at] = _network(value)["class_path"]
            elif (
                option == "--model" and re.fullmatch(r"[\w.]+", value) and not Path(value).is_file()
            ):
                arguments[at] = json.dumps(_network(value))
            elif option in ("--config", "-c"):
                arguments[at] = _with_class_path(value)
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
            # jsonargparse wraps a constructor's error in a list of the types that it tried.
            raise HpnetError(str(error.__cause__ or error)) from error

    def instantiate_trainer(self, **kwargs: Any) -> Any:
        self.trainer_options = dict(self._get(self.config_init, "trainer").items())

    def _add_configure_optimizers_method_to_model(self, subcommand: str | None) -> None:
        """Lightning would make the optimiser now, and drop a scheduler that came without one."""

    def factory(self, name: str) -> Callable[[Any], Any] | None:
        """Return a function that builds the chosen `optimizer` or `lr_scheduler`, or None."""
        chosen = self._get(self.config_init, name)
        return partial(instantiate_class, init=chosen) if chosen else None

    @property
    def dumped(self) -> str:
        """The options as a config file that starts the same run afresh."""
        config = self.config.clone()
        config["ckpt_path"] = None
        return self.parser.dump(config, skip_unset=False)  # An option set to null is a choice.


def _network(name: str) -> dict[str, Any]:
    """Resolve a network's name or class path to jsonargparse's `class_path` and `init_args`."""
    require(
        name.lower() not in BASELINES,
        f"{name} is a baseline, which has no Trainer. Name it on the command line: --model {name}",
    )
    path, options = look_up(name)
    import_class(path)  # jsonargparse would not look in the working folder.
    return {"class_path": path, "init_args": options}


def _with_class_path(config: str) -> str:
    """Return the config's text with its model name replaced by a class path, or else its path."""
    try:
        content = yaml.safe_load(Path(config).read_text(encoding="utf-8-sig"))
        model = content["model"]
        given = {"class_path": model} if isinstance(model, str) else model
        name = given["class_path"]
    except (OSError, ValueError, yaml.YAMLError, KeyError, TypeError):
        return config  # It names no model, or jsonargparse will report the fault better.
    if (Path(config).parent / name).is_file():
        return config
    network = _network(name)
    if name.lower() not in NETWORKS or network["class_path"].endswith(f".{name}"):
        return config
    network["init_args"] = network["init_args"] | (given.get("init_args") or {})
    return yaml.safe_dump(content | {"model": given | network})


def _with_checkpoint(arguments: list[str]) -> list[str]:
    """Prepend a checkpoint's own options, so that `--ckpt_path` is enough by itself."""
    finder = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("--ckpt_path", "--weights", "--model"):
        finder.add_argument(name, nargs="?")
    found = finder.parse_known_args(arguments)[0]
    require(
        not (found.ckpt_path and found.weights),
        "--ckpt_path continues a run, and --weights starts a new one. Give only one of them.",
    )
    if not (path := found.ckpt_path or found.weights):
        return arguments
    checkpoint, config, first = read_checkpoint(path), config_beside(path), []
    if found.ckpt_path and config.is_file():
        first += ["--config", str(config)]
    if checkpoint["hpnet"]["version"] <= 2:
        first += ["--data.rules_of", "0.2"]  # Its weights need release 0.2's reading.
    saved, options = saved_model(checkpoint)
    # A checkpoint must not cause an import: the user or the run's config has to name the class.
    named = [found.model, *(config.read_bytes().decode().split() if "--config" in first else [])]
    if saved and (is_stock(saved) or saved in named):
        # The defaults may have changed since the checkpoint was written.
        options = accepted_options(import_class(saved), options)
        first += ["--model", json.dumps({"class_path": saved, "init_args": options})]
    else:
        require(not saved or found.model, f"{path} holds your own network. Add --model {saved}.")
    return [*first, *arguments]

"""What all commands share: their parser, and failing with one clear message."""

import gc
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, NoReturn

import jsonargparse

from hpnet.data.options import FileOptions
from hpnet.errors import HpnetError, suggest

jsonargparse.set_parsing_settings(docstring_parse_attribute_docstrings=True)


class Parser(jsonargparse.ArgumentParser):
    """Answers a mistake with the mistake and the nearest option, not with pages of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        if not self.exit_on_error:
            super().error(message, ex)
        known = [name for action in self._actions for name in action.option_strings]
        if unknown := re.search(r"nrecognized arguments: (--[^\s=]+)", message):
            message += f". {suggest(unknown[1], known)}"
        self.exit(2, f"error: {message}\n`{self.prog} --help` lists the options.\n")

    def allow_bare_flags(self) -> None:
        """Let `--explain` mean `--explain true`."""
        for action in self._actions:
            if action.default is False:
                action.nargs, action.const = "?", "true"


def call_with_arguments(
    function: Callable[..., Any], name: str, arguments: list[str] | None
) -> None:
    """Run a function that reads a table: its parameters are the options, its docstring the help."""
    parser = Parser(prog=f"hpnet {name}", description=(function.__doc__ or "").split("\n")[0])
    parser.add_function_arguments(function, skip={"reading"})
    parser.add_class_arguments(FileOptions)
    parser.allow_bare_flags()
    given = parser.parse_args(arguments).as_dict()
    reading = FileOptions(**{field.name: given.pop(field.name) for field in fields(FileOptions)})
    function(**given, reading=reading)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except HpnetError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def quick_imports() -> Iterator[None]:
    """Spare the garbage collector the million objects that torch and Lightning keep for good."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

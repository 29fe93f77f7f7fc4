"""What all commands share: their parser, and failing with one clear message."""

import argparse
import difflib
import gc
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

import jsonargparse

from hpnet.data.options import InputOptions
from hpnet.errors import HpnetError, suggest

jsonargparse.set_parsing_settings(docstring_parse_attribute_docstrings=True)
_LISTS = {"--data.exclude", "--data.keep", "--data.only", "--by", "--reject", "--models"}
_PATHS = {"--data.path", "--data.join", "--input", "--join"}
_SWITCHES = {"forecast", "own_sales"}
_TYPE_TALK = (
    r"\n[ -]*(?:Does not validate|Subtypes|Errors|Given value type|"
    r"Given value: Ne|Expected a <class 'NoneType).*"
)


class _PlainHelp(jsonargparse.DefaultHelpFormatter):
    """Each option's sentence and its default, without Python's types."""

    def _get_help_string(self, action: argparse.Action) -> str:
        text = action.help or ""
        shown = (
            isinstance(action.default, int | float | str) and action.default != argparse.SUPPRESS
        )
        return text + (f" Default: {str(action.default).lower()}." if shown else "")

    def add_arguments(self, actions: Iterable[argparse.Action]) -> None:
        # The options that name the files go first.
        first = ("data.path", "data.target")
        super().add_arguments(sorted(actions, key=lambda action: action.dest not in first))


class Parser(jsonargparse.ArgumentParser):
    """Answers a mistake with the mistake and the nearest option, not with pages of usage."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["formatter_class"] = _PlainHelp
        super().__init__(*arguments, **options)

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        if not self.exit_on_error:
            super().error(message, ex)
        known = [name for action in self._actions for name in action.option_strings]
        message = re.sub(_TYPE_TALK, "", message).replace(
            "Expected a dot import path string", "There is no class"
        )
        if unknown := re.search(r"nrecognized arguments: (--[^\s=]+)", message):
            message += f". {suggest(unknown[1], known)}"
        elif unknown := re.search(r"'((?:data|trainer)\.\w+|\w+)' is not accepted", message):
            near = difflib.get_close_matches(f"--{unknown[1]}", known, n=1, cutoff=0.75)
            message += f". Did you mean {near[0][2:]!r}?" if near else ""
        elif "nrecognized arguments" in message:
            message += ". Put an option before each file, such as --data.path or --input."
        self.exit(2, f"error: {message}\n`{self.prog} --help` lists the options.\n")

    def parse_args(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> Any:  # type: ignore[override]
        return super().parse_args(
            _as_lists(_with_path_lists(sys.argv[1:] if args is None else args)), *more, **options
        )

    def parse_path(self, path: Any, *more: Any, **options: Any) -> Any:
        """Read a config as UTF-8, which it is written in, and not by the machine's locale."""
        if not Path(path).is_file():
            return super().parse_path(path, *more, **options)
        content = Path(path).read_bytes().decode("utf-8-sig", errors="replace")
        return self.parse_string(content, os.fspath(path), *more, **options)

    def accept_usual_spellings(self) -> None:
        """Let `--explain` mean `--explain true`, and `--as-of` mean `--as_of`."""
        for action in self._actions:
            for name in action.option_strings:
                self._option_string_actions[name.replace("_", "-")] = action
            if action.default is False or action.dest in _SWITCHES:
                action.nargs, action.const = "?", "true"


def _with_path_lists(arguments: Sequence[str]) -> list[str]:
    """Let an option take several files, as a shell gives them for `sales/*.csv`."""
    groups: list[list[str]] = []
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if groups and groups[-1][0] in _PATHS and not argument.startswith("-"):
            groups[-1].append(argument)
        else:
            groups.append([name, value] if equals and name in _PATHS else [argument])
    for name in _PATHS:
        given = [" ".join(paths) for option, *paths in groups if option == name]
        if len(given) > 1:
            print(
                f"warning: {name} is repeated, so only {given[-1]} is read. To read several "
                f"files, write {name} A B.",
                file=sys.stderr,
            )
    listed = (
        [name, json.dumps(paths, ensure_ascii=False)] if len(paths) > 1 else [name, *paths]
        for name, *paths in groups
    )
    return [argument for group in listed for argument in group]


def _as_lists(arguments: Sequence[str]) -> list[str]:
    """Let a list of names be written `a,b`, or be given twice without losing the first."""
    rewritten, seen = [], set()
    remaining = iter(arguments)
    for argument in remaining:
        name, _, value = argument.partition("=")
        if name not in _LISTS or not (value := value or next(remaining, "")):
            rewritten.append(argument)
            continue
        listed = value if value.startswith("[") else json.dumps(re.split(r"\s*,\s*", value))
        rewritten += [name + "+" * (name in seen), listed]
        seen.add(name)
    return rewritten


def call_with_arguments(
    function: Callable[..., Any], name: str, arguments: list[str] | None
) -> None:
    """Run a function that reads a table: its parameters are the options, its docstring the help."""
    parser = Parser(prog=f"hpnet {name}", description=(function.__doc__ or "").split("\n")[0])
    parser.add_function_arguments(function, skip={"reading"})
    parser.add_class_arguments(InputOptions)
    parser.accept_usual_spellings()
    given = parser.parse_args(arguments).as_dict()
    reading = InputOptions(**{field.name: given.pop(field.name) for field in fields(InputOptions)})
    function(**given, reading=reading)


@contextmanager
def plain_errors() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console may lack the file's script.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except HpnetError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def field_help_only_if_asked(arguments: Sequence[str]) -> Iterator[None]:
    """Finding fields' docstrings means parsing the source of each class, the Trainer's too."""
    asked = any(re.match(r"-h$|--([\w.]+\.)?help|--print_config", each) for each in arguments)
    jsonargparse.set_parsing_settings(docstring_parse_attribute_docstrings=asked)
    try:
        yield
    finally:
        jsonargparse.set_parsing_settings(docstring_parse_attribute_docstrings=True)


@contextmanager
def quick_imports() -> Iterator[None]:
    """Spare the garbage collector the million objects that torch and Lightning keep for good."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

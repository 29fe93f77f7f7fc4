"""Write docs/reference.md from the signatures and docstrings of the public API.

Run `python scripts/write_reference.py` after changing one. A test fails until you have.
"""

import dataclasses
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import docstring_parser

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """\
# Python reference

This page lists hpnet's public names. [The Python API](python.md) has examples. Anything that is not
listed here is internal, and may change in any release.

<!-- scripts/write_reference.py writes this page from the docstrings. Edit those, and run it. -->
"""

# Each entry is an import path, then the public attributes and methods of a class.
RETURNED = {
    "The valuer": [
        "hpnet.valuation.valuer.Valuer scores provenance schema"
        " predict explain market_index save read",
    ],
    "Results": [
        "hpnet.valuation.evidence.Explanation estimate own_value comparables indicated_value"
        " correction unexplained assumed",
        "hpnet.valuation.provenance.Provenance identifier version data_options",
        "hpnet.api.Inspection columns screened notes",
        "hpnet.valuation.scoring.Scorecard metrics ratios rival_ratios rows drift notes",
        "hpnet.estimators.backtest.Backtest metrics overall tables origins differing_areas sales"
        " notes folder",
        "hpnet.valuation.revaluation.Revaluation table largest_changes gap alike notes",
        "hpnet.estimators.comparison.Comparison leaderboard valuer runs effects failures folder",
        "hpnet.data.simulation.SimulatedMarket sales value",
        "hpnet.HpnetError",
    ],
}
"""Classes that hpnet builds for the user, so their constructors are not public."""
SECTIONS = {
    "Functions": [
        "hpnet.load",
        "hpnet.train",
        "hpnet.api.inspect",
        "hpnet.api.evaluate",
        "hpnet.api.backtest",
        "hpnet.api.revalue",
        "hpnet.api.compare",
        "hpnet.api.export",
        "hpnet.data.inputs.with_joins",
        "hpnet.valuation.phrases.house_phrases",
        "hpnet.data.simulation.simulate_market",
    ],
    **RETURNED,
    "Options": [
        "hpnet.data.options.DataOptions",
        "hpnet.data.options.InputOptions",
        "hpnet.tables.options.FileOptions",
        "hpnet.estimators.plan.Plan",
        "hpnet.estimators.plan.Candidate",
        "hpnet.valuation.design.DesignOptions",
        "hpnet.features.papers.attribute_options.AttributeOptions",
        "hpnet.training.papers.gan.GanOptions",
    ],
    "Lightning": [
        "hpnet.training.SalesDataModule from_frame",
        "hpnet.training.ComparablesCNN",
        "hpnet.training.MLP",
        "hpnet.training.CNN",
        "hpnet.training.FCNN",
        "hpnet.training.MiniBatchRegressor build_network loss",
        "hpnet.training.AttributeRegressor",
        "hpnet.training.Regressor valuer",
    ],
    "scikit-learn": [
        "hpnet.estimators.bridge.NetworkRegressor fit predict",
        "hpnet.estimators.averager.AveragingRegressor",
        "hpnet.estimators.averager.PrincipalComponentAverager",
    ],
}
MEMBERS = {path: members for each in SECTIONS.values() for path, *members in map(str.split, each)}


def reference() -> str:
    """Return the page's text, or raise ValueError where a docstring and its code disagree."""
    blocks = [INTRODUCTION, _table(["Section", "Names"], _contents())]
    for section, entries in SECTIONS.items():
        blocks.append(f"## {section}")
        for path, *members in map(str.split, entries):
            blocks += entry(path, pkgutil.resolve_name(path), members, section not in RETURNED)
    return "\n\n".join(block.strip() for block in blocks if block) + "\n"


def entry(path: str, item: Any, members: list[str], called: bool = True) -> Iterator[str]:
    """Yield the Markdown blocks for a function, or for a class and its public members."""
    yield f"### {_title(path)}"
    if called:
        yield from _callable(path, item)
    else:
        yield f"`{path}`"
        yield _description(path, docstring_parser.parse(item.__doc__))
    methods = [name for name in members if _is_method(item, name)]
    attributes = [[f"`{name}`", _attribute(item, name)] for name in members if name not in methods]
    yield _table(["Attribute", "Meaning"], attributes)
    for name in methods:
        yield f"#### {_short(path)}.{name}"
        yield from _callable(f"{_short(path)}.{name}", getattr(item, name))


def _callable(path: str, item: Any) -> Iterator[str]:
    doc, signature = docstring_parser.parse(item.__doc__), inspect.signature(item)
    parameters = {name: each for name, each in signature.parameters.items() if name != "self"}
    meanings, inherited = _meanings(doc), ""
    if dataclasses.is_dataclass(item):
        meanings = _field_docstrings(item)
        if dataclasses.is_dataclass(base := item.__base__):
            parameters = {name: parameters[name] for name in inspect.get_annotations(item)}
            inherited = f" It also takes the fields of `{base.__name__}`."
    elif inspect.isclass(item):
        meanings |= _meanings(docstring_parser.parse(item.__init__.__doc__))
    if differing := meanings.keys() ^ parameters.keys():
        raise ValueError(f"The docstring and signature of {path} differ in {sorted(differing)}.")
    returns = not inspect.isclass(item) and signature.return_annotation not in (None, "None")
    if returns != bool(doc.returns):
        raise ValueError(f"{path} needs a Returns section if, and only if, it returns a value.")
    yield f"```text\n{_signature(path, item, list(parameters.values()), bool(inherited))}\n```"
    yield _linked(_description(path, doc) + inherited)
    yield _table(["Parameter", "Meaning"], [[f"`{name}`", meanings[name]] for name in parameters])
    if doc.returns:
        yield f"**Returns:** {_linked(doc.returns.description)}"


def _signature(path: str, item: Any, parameters: list[inspect.Parameter], more: bool) -> str:
    """Leave out the annotations, whose text varies with the version of Python and of pandas."""
    fields = getattr(item, "__dataclass_fields__", {})
    plain = []
    for each in parameters:
        factory = getattr(fields.get(each.name), "default_factory", None)
        default = factory() if callable(factory) else each.default
        plain.append(each.replace(annotation=each.empty, default=default))
    text = re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.Signature(plain)))
    text = f"{text[:-1]}, ...)" if more else text
    return textwrap.fill(path + text, 100, subsequent_indent="    ", break_on_hyphens=False)


def _description(path: str, doc: docstring_parser.Docstring) -> str:
    # Python gives a dataclass without a docstring its signature as one.
    if not doc.short_description or doc.short_description.startswith(f"{_short(path)}("):
        raise ValueError(f"{path} has no docstring.")
    return f"{doc.short_description} {doc.long_description or ''}".strip()


def _meanings(doc: docstring_parser.Docstring) -> dict[str, str]:
    return {each.arg_name.lstrip("*"): each.description for each in doc.params}


@cache
def _field_docstrings(kind: type) -> dict[str, str]:
    return _meanings(docstring_parser.parse_from_object(kind))


def _is_method(kind: type, name: str) -> bool:
    member = getattr(kind, name, None)
    return inspect.isfunction(member) or inspect.ismethod(member)


def _attribute(kind: type, name: str) -> str:
    is_field = name in kind.__dataclass_fields__
    meaning = _field_docstrings(kind).get(name) if is_field else getattr(kind, name).__doc__
    if not meaning:
        raise ValueError(f"{kind.__name__}.{name} has no docstring.")
    return meaning


def _contents() -> list[list[str]]:
    return [
        [section, ", ".join(_link(_title(each.split()[0])) for each in entries)]
        for section, entries in SECTIONS.items()
    ]


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [" | ".join([name, _linked(text).replace("|", r"\|")]) for name, text in rows]
    return "\n".join(f"| {line} |" for line in [" | ".join(header), "--- | ---", *lines] if rows)


def _linked(text: str) -> str:
    """Put the text on one line, and link each public class that it names."""
    classes = "|".join(name for name in map(_short, MEMBERS) if name[0].isupper())
    return re.sub(rf"(?<!\[)`({classes})`", lambda found: _link(found[1]), " ".join(text.split()))


def _link(name: str) -> str:
    return f"[`{name}`](#{name.lower().replace('.', '')})"


def _title(path: str) -> str:
    """A function keeps its path, or `backtest` would share the anchor of `Backtest`."""
    return _short(path) if _short(path)[0].isupper() else path


def _short(path: str) -> str:
    return path.rpartition(".")[2]


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")

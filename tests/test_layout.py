"""Imports run one way. Those inside functions and those for type checkers count too."""

import ast
import graphlib
import itertools

import pytest
from support import ROOT

LAYERS = ["errors", "tables", "data", "features", "networks", "evaluation", "valuation"]
LAYERS += ["training", "estimators", "report", "running", "api", "server", "cli"]
BANNED = {
    "tables": {"lightning", "torch"},
    "features": {"lightning", "torch"},
    "data": {"lightning", "torch"},
    "networks": {"lightning", "pandas"},
    "evaluation": {"lightning"},
    "valuation": {"lightning"},
}
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in (ROOT / "hpnet").rglob("*.py")
}


def imports(module):
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            named = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in TREES else node.module for name in named)


def layer_of(module):
    """`hpnet` itself and entry points such as `hpnet.fit` come after every layer."""
    name = f"{module}.".split(".")[1]
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_earlier_ones(layer):
    modules = [module for module in TREES if layer_of(module) == LAYERS.index(layer)]
    assert modules
    for module in modules:
        for name in imports(module):
            assert name.split(".")[0] not in BANNED.get(layer, ()), module
            assert name not in TREES or layer_of(name) <= layer_of(module), (module, name)


def test_every_package_has_a_place_in_the_order():
    assert {path.parent.name for path in (ROOT / "hpnet").glob("*/__init__.py")} <= set(LAYERS)


def test_no_modules_import_each_other():
    graph = {module: TREES.keys() & imports(module) for module in TREES}
    graphlib.TopologicalSorter(graph).prepare()  # Its error lists the circle.


def test_no_file_is_read_in_the_locales_encoding():
    nodes = itertools.chain.from_iterable(
        ((module, node) for node in ast.walk(tree)) for module, tree in TREES.items()
    )
    assert not [
        (module, node.lineno)
        for module, node in nodes
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", "") in ("read_text", "write_text")
        and "encoding" not in [keyword.arg for keyword in node.keywords]
    ]

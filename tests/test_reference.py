"""docs/reference.md stays in step with the code."""

import pkgutil
import re
import runpy

import pytest
from support import ROOT

import hpnet
import hpnet.training

SCRIPT = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))


def test_the_reference_is_up_to_date():
    written = SCRIPT["PAGE"].read_text(encoding="utf-8")
    assert written == SCRIPT["reference"](), "Run python scripts/write_reference.py"


def test_every_exported_name_and_every_name_that_the_manual_imports_is_in_the_reference():
    modules = hpnet, hpnet.api, hpnet.training
    paths = [f"{module.__name__}.{name}" for module in modules for name in module.__all__]
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("scripts/examples/*.py")]:
        text = page.read_text(encoding="utf-8")
        for module, names in re.findall(r"^from (hpnet\S*) import (.+)", text, re.MULTILINE):
            paths += [f"{module}.{name}" for name in names.split(", ")]
    documented = [pkgutil.resolve_name(path) for path in SCRIPT["MEMBERS"]]
    assert [path for path in paths if pkgutil.resolve_name(path) not in documented] == []


@pytest.mark.parametrize(
    ("docstring", "complaint"),
    [
        ("Sum.\n\nArgs:\n    a: One.\n\nReturns:\n    It.", r"differ in \['b'\]"),
        ("Sum.\n\nArgs:\n    a: One.\n    b: Two.\n    c: Gone.", r"differ in \['c'\]"),
        ("Sum.\n\nArgs:\n    a: One.\n    b: Two.", "needs a Returns section"),
    ],
)
def test_a_docstring_that_disagrees_with_its_signature_is_refused(docstring, complaint):
    def add(a, b=1) -> int:
        return a + b

    add.__doc__ = docstring
    with pytest.raises(ValueError, match=complaint):
        list(SCRIPT["entry"]("add", add, []))

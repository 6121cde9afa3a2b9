"""The fronts treat every backend alike."""

import ast

import pytest

from jobterm.core.schedulers import BACKENDS
from tests.harness import ROOT

SOURCES = sorted(path for front in ("cli", "tui") for path in (ROOT / front).rglob("*.py"))
PACKAGES = tuple(f"jobterm.backends.{name}" for name in (*BACKENDS, "hosts"))


def offences(source):
    """Lines that spell a backend's name as a value, or import from one backend."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(value=str(text)) if text.strip(":").lower() in (
                *BACKENDS,
                "htcondor",
            ):
                yield node.lineno
            case ast.Name(id="DIRECT") | ast.Attribute(attr="DIRECT"):
                yield node.lineno
            case ast.ImportFrom(module=str(module)) if module.startswith(PACKAGES):
                yield node.lineno
            case ast.Import(names=names) if any(each.name.startswith(PACKAGES) for each in names):
                yield node.lineno


def test_no_front_branches_on_a_backends_name():
    assert len(SOURCES) > 20
    found = [f"{path}:{line}" for path in SOURCES for line in offences(path.read_text())]
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        'if row.backend == "slurm": pass',
        'ref.startswith("condor:")',
        "a = row.backend != DIRECT",
        "from jobterm.backends.condor.ads import usage",
    ],
)
def test_such_a_branch_would_be_found(code):
    assert list(offences(code)) == [1]

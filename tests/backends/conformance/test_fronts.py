"""The fronts treat every backend alike, and the rooms below them know no scheduler by name."""

import ast
import re

import pytest

from jobterm.core.schedulers import BACKENDS, BUILT_IN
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


NAMES = [word for name, each in BUILT_IN.items() for word in (name, each.title, each.command)]
A_SCHEDULER = re.compile("|".join(NAMES), re.IGNORECASE)
A_BACKENDS_CLASS = re.compile(r"jobterm\.backends\.\w+\.(backend|engine|dialect)$")
# Tables, which is where the names belong: of schedulers, of keys with their help, of file endings.
TABLES = ("schedulers", "spec", "files/keys", "files/config", "files/drafts")


def scheduler_names(source):
    """Lines whose code or messages name a scheduler. Docstrings and comments may."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        words = (getattr(node, field, None) for field in ("value", "id", "attr", "name", "module"))
        named = any(isinstance(word, str) and A_SCHEDULER.search(word) for word in words)
        if named and node not in docstrings:
            yield node.lineno


def leaks(source):
    """Lines that go by which backend a site has, and not by what that backend can do."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(attr="scheduled"):
                yield node.lineno
            case ast.Assert(test=ast.Call(func=ast.Name(id="isinstance"))):
                yield node.lineno
            case ast.ImportFrom(module=str(module)) if A_BACKENDS_CLASS.match(module):
                yield node.lineno


def found_in(rooms, check):
    tables = {ROOT / "core" / f"{name}.py" for name in TABLES}
    paths = sorted({path for room in rooms for path in (ROOT / room).rglob("*.py")} - tables)
    assert len(paths) > 20
    return [f"{path}:{line}" for path in paths for line in check(path.read_text())]


def test_no_logic_above_or_below_the_backends_names_a_scheduler():
    assert found_in(["core", "runner", "actions"], scheduler_names) == []


def test_the_runner_and_the_actions_ask_for_capabilities():
    assert found_in(["runner", "actions"], leaks) == []


@pytest.mark.parametrize(
    ("check", "code"),
    [
        (scheduler_names, 'hint = f"send {job} to Slurm"'),
        (scheduler_names, 'os.environ.get("SLURM_JOB_ID")'),
        (scheduler_names, "options = job.spec.condor"),
        (scheduler_names, "from jobterm.backends.slurm import plan"),
        (leaks, "if row.site.scheduled: pass"),
        (leaks, "assert isinstance(machine, Machine)"),
        (leaks, "from jobterm.backends.hosts.backend import HostBackend"),
    ],
)
def test_such_a_leak_would_be_found(check, code):
    assert list(check(code)) == [1]

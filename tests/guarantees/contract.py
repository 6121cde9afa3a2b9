"""What scripts may rely on. `python -m tests.guarantees.contract` pins what has been added."""

import inspect
import re
import tempfile
from contextlib import closing
from importlib import import_module
from pathlib import Path

import jobterm as package
from jobterm.cli.parser import parser_for
from jobterm.cli.verbs import VERBS
from jobterm.core.files.config import LOCAL_KEYS, REMOTE_KEYS
from jobterm.core.files.keys import JOB_KEYS
from jobterm.core.files.queuefile import FILE_KEYS
from jobterm.core.job import STATES
from tests.harness import Jobterm
from tests.testbed.gpus import Gpus, build_driver

PINS = Path(__file__).with_name("contract.txt")
_HEADING = "# Promised to users and their scripts: words are added here, and never taken away.\n"
_JOB = "echo 'Epoch 1/2 loss 0.5'; env > {run_dir}/env; exit 3"


def pinned():
    lines = (line.partition(":") for line in PINS.read_text().splitlines() if line[0] != "#")
    return {topic: set(words.split()) for topic, _, words in lines}


def offered(jobterm):
    """By topic. It needs a machine with GPUs, real or stand-ins."""
    found = {f"jobterm {verb}".strip(): set(_flags(verb)) for verb in ("", *VERBS)}
    names = {"states": STATES, "job keys": JOB_KEYS, "file keys": FILE_KEYS}
    names |= {"[local] keys": LOCAL_KEYS, "[remote] keys": REMOTE_KEYS}
    jobterm("run", "--gpus=1", "--sweep=seed=1", "--wait", "--shell", "--", _JOB, code=1)
    shown = jobterm.json("show", 1)
    variables = Path(shown["run_dir"], "env").read_text()
    names["variables"] = re.findall(
        r"(?m)^(JOBTERM_[A-Z]\w*|CUDA_[DV]\w*(?:ORDER|DEVICES))=", variables
    )
    objects = {
        "job": jobterm.job(1),
        "show": shown,
        "attempt": shown["attempts"][0],
        "logs": jobterm.json("logs", 1)[0],
        "gpus": jobterm.json("gpus")[0],
        "results --group-by": jobterm.json("results", 1, "--group-by", "seed")[0],
        "doctor": jobterm.json("doctor", code=None)[0],
    }
    for name, fields in objects.items():
        names[f"JSON of {name}"] = {_typed(*field) for field in fields.items()}
    names |= {f"Python {name}": _python_words(getattr(package, name)) for name in package.__all__}
    return found | {topic: set(words) for topic, words in names.items()}


def _flags(verb):
    """A flag that takes a value ends in `=`."""
    parser = parser_for(verb, import_module(f"jobterm.cli.verbs.{verb or 'console'}"))
    for action in parser._actions:
        yield from (flag + "=" * (action.nargs != 0) for flag in action.option_strings)
        if not action.option_strings:
            yield (action.metavar or action.dest).upper()


def _python_words(thing):
    """A function's parameters; a class's bases, members, and those members' parameters."""
    if not isinstance(thing, type):
        return ["()", *_parameters(thing)]
    own = [base for base in thing.__mro__ if base.__module__.startswith("jobterm")]
    members = {name: each for base in own[::-1] for name, each in vars(base).items()}
    words = [f"is-{base.__name__}" for base in thing.__mro__[1:-1] if base.__name__[0] != "_"]
    if thing.__name__ in ("Client", "Executor"):  # jobterm itself makes the others
        words += _parameters(thing)
    for name in (name for name in members if name[0] != "_"):
        takes = _parameters(members[name]) if inspect.isfunction(members[name]) else []
        words += [f".{name}", *(f".{name}{each}" for each in takes)]
    return words


def _parameters(function):
    return [f"({name})" for name in inspect.signature(function).parameters if name != "self"]


def _typed(name, value):
    kinds = {bool: "boolean", int: "number", float: "number", str: "string", list: "list"}
    # The doctor has a fix only where it finds something.
    return name if value is None or name == "fix" else f"{name}={kinds.get(type(value), 'object')}"


def pin_additions():
    with tempfile.TemporaryDirectory() as name, closing(Jobterm(Path(name))) as jobterm:
        jobterm.env |= Gpus(build_driver(Path(name)), Path(name, "nvml")).env
        now, before = offered(jobterm), pinned() if PINS.exists() else {}
    merged = {topic: before.get(topic, set()) | now.get(topic, set()) for topic in before | now}
    lines = (f"{topic}: {' '.join(sorted(words))}\n" for topic, words in merged.items())
    PINS.write_text(_HEADING + "".join(lines))


if __name__ == "__main__":
    pin_additions()

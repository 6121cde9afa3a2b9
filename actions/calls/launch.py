"""Turning calls of a function into a sweep.

One archive holds the function, each call's arguments, the worker and cloudpickle. It is among the
jobs' `inputs`, so it goes wherever they do.
"""

import inspect
import json
import numbers
import os
import re
import sys
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from jobterm.actions.calls import worker
from jobterm.actions.launch.placing import copy_token
from jobterm.actions.launch.request import Request
from jobterm.backends.project.root import current_folder, find_project
from jobterm.core.config import Config
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.files import values
from jobterm.core.files.keys import Keys, merged
from jobterm.core.files.queuefile import QueueFile
from jobterm.core.files.steps import Overrides
from jobterm.core.placeholders import RESERVED, variable
from jobterm.core.resolve import CALLS_FOLDER, is_inside
from jobterm.core.secrets import is_secret

PYTHON = "{}.{}".format(*sys.version_info)
_LONGEST_PARAMETER = 200
_NOT_FOR_FUNCTIONS = {
    "command": "the function is what runs",
    "script": "the function is what runs",
    "sweep": "use `map`",
    "remote_dir": "a function has to be sent there",
    "discard_under": "the run folder holds the result",
}


class Call(NamedTuple):
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    shown: Mapping[str, Any] | None = None  # its parameters, if those are not its arguments


def check_keys(keys: Keys) -> None:
    for key in keys.keys() & _NOT_FOR_FUNCTIONS.keys():
        raise BadInput(f"`{key}` does not apply to a function: {_NOT_FOR_FUNCTIONS[key]}")


def request_for(
    function: Callable[..., Any], calls: Sequence[Call], keys: Keys, config: Config, python: str
) -> tuple[Request, Path]:
    """Write the archive. Return the launch that runs it, and the archive's path."""
    folder = os.path.normpath(Path(current_folder(), os.path.expanduser(keys.get("cwd", ""))))
    if not os.path.isdir(folder):
        raise BadInput(f"cwd: {folder} is not a folder on this machine, as a function's must be")
    points, archive = _points(function, calls), f"{CALLS_FOLDER}/{copy_token()}.zip"
    _write(Path(folder, archive), function, calls, points)
    remote = ",".join(values.texts(keys.get("remote", config.default_remote)))
    usual = merged(config.defaults, config.remote(remote).defaults, keys)
    step = {
        "name": _name(function),
        "command": [python or _own_python(), archive, *(f"{n}={{{n}}}" for n in points[0])],
        "sweep": points,
        "remote_dir": "",
    }
    own = {"cwd": "", "inputs": [*values.listed(usual.get("inputs", [])), archive]}
    # Only jobs on this machine inherit PATH, and `setup` may still choose another Python.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.getenv("PATH", os.defpath)])
    request = Request(QueueFile([step], folder), Overrides({**keys, **own}))
    return request._replace(environment={"PATH": path}), Path(folder, archive)


def _own_python() -> str:
    """Name this interpreter as its folder does, by the name that remotes have too if possible."""
    own = Path(sys.executable)
    return "python3" if own.with_name("python3").resolve() == own.resolve() else own.name


def _name(function: Callable[..., Any]) -> str:
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__).strip("<>")


def _points(function: Callable[..., Any], calls: Sequence[Call]) -> list[dict[str, str]]:
    """Give each call its parameters: its plain arguments, and a number if those are not unique."""
    named = _named_arguments(function, calls)
    plain = [{n: values.scalar(v) for n, v in each.items() if _is_plain(n, v)} for each in named]
    everywhere = set(plain[0]).intersection(*plain)
    usable = {variable(_usable(name)): name for name in plain[0] if name in everywhere}
    usable.pop(variable("call"), None)
    points = [{_usable(name): each[name] for name in usable.values()} for each in plain]
    if len({tuple(point.values()) for point in points}) == len(points):
        return points
    return [{"call": str(number), **point} for number, point in enumerate(points)]


def _named_arguments(
    function: Callable[..., Any], calls: Sequence[Call]
) -> list[Mapping[str, Any]]:
    names: list[str] = []
    with suppress(TypeError, ValueError):  # some built-in functions have no signature
        parameters = inspect.signature(function).parameters.values()
        names = [each.name for each in parameters if each.kind < each.VAR_POSITIONAL]
    return [
        {**dict(zip(names, args, strict=False)), **kwargs} if shown is None else shown
        for args, kwargs, shown in calls
    ]


def _is_plain(name: str, value: Any) -> bool:
    """Tell whether an argument is fit for a listing."""
    if not isinstance(value, str | numbers.Real | os.PathLike):
        return False
    if isinstance(value, int) and value.bit_length() > _LONGEST_PARAMETER:
        return False
    text = str(value)
    return len(text) <= _LONGEST_PARAMETER and text.isprintable() and not is_secret(name, text)


def _usable(name: str) -> str:
    """Make a parameter's name of an argument's."""
    name = re.sub(r"[^\w.-]", "_", re.sub("^[^A-Za-z]+", "", name), flags=re.ASCII) or "arg"
    return f"{name}_" if variable(name) in map(variable, RESERVED) else name


def _write(
    path: Path,
    function: Callable[..., Any],
    calls: Sequence[Call],
    points: Sequence[Mapping[str, str]],
) -> None:
    sender = {"python": PYTHON, "path": _import_path(path.parents[1])}
    entries = {"function": _pickled(function, "the function"), "sender.json": json.dumps(sender)}
    for call, point in zip(calls, points, strict=True):
        entry = worker.call_entry([f"{name}={value}" for name, value in point.items()])
        entries[entry] = _pickled((call.args, call.kwargs), "an argument")
    entries["__main__.py"] = inspect.getsource(worker)
    for module in Path(cloudpickle.__file__).parent.glob("*.py"):
        entries[f"cloudpickle/{module.name}"] = module.read_bytes()
    try:
        path.parent.mkdir(0o700, exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n")
        with zipfile.ZipFile(path, "x", allowZip64=False) as archive:  # Python runs no ZIP64
            for name, content in entries.items():
                archive.writestr(name, content)
        with path.open("rb") as written:
            os.fsync(written.fileno())
    except zipfile.LargeZipFile:
        path.unlink()
        raise BadInput(
            "one `map` takes at most 65,000 calls and 2 GB of arguments: pass paths, not data"
        ) from None
    except OSError as error:
        raise ActionFailed(f"cannot save the calls in {path.parent}: {error.strerror}") from None


def _pickled(value: object, what: str) -> bytes | str:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise BadInput(
            f"{what} cannot be sent to a job ({error}): open or make that inside the function"
        ) from error


def _import_path(folder: Path) -> list[str]:
    """List where the user's own modules are; those of the project, from the job's folder."""
    project, prefixes = find_project(str(folder)), {sys.prefix, sys.base_prefix}
    libraries = [f"{prefix}/{lib}" for prefix in prefixes for lib in ("lib", sys.platlibdir)]
    own = [
        each
        for each in map(os.path.abspath, sys.path)
        if "-packages" not in each and not any(is_inside(each, lib) for lib in libraries)
    ]
    return [os.path.relpath(each, folder) if is_inside(each, project) else each for each in own]

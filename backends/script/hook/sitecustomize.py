"""Each Python of a job imports this first.

It notes which metric files the job writes, and takes a frozen job's modules from its copy.
It runs in the job's own interpreter, which may be as old as 3.6 and has no jobterm.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

_COPY = os.environ.get("JOBTERM__COPY", "")
_WRITTEN = os.environ.get("JOBTERM__WRITTEN", "")
_TABLES = (".csv", ".tsv", ".jsonl", "metrics.json", "scalars.json")
_MOST_NOTED = 64
_noted: "set[str]" = set()
_PREFIXES = tuple(os.path.realpath(each) + "/" for each in (sys.prefix, sys.base_prefix))
_NAME = r"""(?m)(?:^|setup\()\s*name\s*=\s*(?:["']|(?=[\w.-]+$))([\w.-]+)"""
_originals: "list[str]" = []  # the folders that the copy stands for


def _frozen(path: str) -> str:
    """The same path in the copy, or "" if it has none."""
    if not os.path.isabs(path) or "-packages/" in path + "/":
        return ""
    real = os.path.realpath(path)
    for folder in _originals:
        if (real + "/").startswith(folder + "/") and os.path.exists(_COPY + real[len(folder) :]):
            return _COPY + real[len(folder) :]
    return ""


def _project_name(folder: str) -> str:
    import re

    for file in "pyproject.toml", "setup.cfg", "setup.py":
        if os.path.isfile(f"{folder}/{file}"):
            with open(f"{folder}/{file}", errors="replace") as text:
                found = re.search(_NAME, text.read())
            if found:
                return found.group(1)
    return ""


def _other_checkouts(installed: "list[str]") -> "list[str]":
    """Where else this project is installed as editable: on a cluster, or from another copy."""
    name = _project_name(_COPY) if installed else ""
    above = {os.path.realpath(path + up) for path in installed for up in ("", "/..", "/../..")}
    return sorted(folder for folder in above if name and _project_name(folder) == name)


def _vanished_paths() -> "list[str]":
    """What .pth files name, and Python has passed over as it is no longer there."""
    lines: list[str] = []
    for folder in sys.path:
        if folder.endswith("-packages") and os.access(folder, os.R_OK):
            for file in (f"{folder}/{name}" for name in os.listdir(folder)):
                if file.endswith(".pth") and os.access(file, os.R_OK):
                    with open(file, errors="replace") as text:
                        lines += text.read().splitlines()
    return [line for line in lines if line.startswith("/") and not os.path.exists(line)]


class _Finder:
    def __init__(self) -> None:
        self._seeking: set[str] = set()  # another finder may ask all the others, too

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: None = None
    ) -> "ModuleSpec | None":
        if name in self._seeking:
            return None
        self._seeking.add(name)
        try:
            answers = (getattr(each, "find_spec", lambda *_: None) for each in sys.meta_path)
            spec = next(filter(None, (find(name, path, target) for find in answers)), None)
        finally:
            self._seeking.discard(name)
        if spec is None:
            # What the project ignores, such as a compiled extension, is not in the copy.
            tails = [each[len(_COPY) :] for each in path or () if each.startswith(_COPY + "/")]
            return PathFinder.find_spec(name, [top + tail for top in _originals for tail in tails])
        twin = _frozen(spec.origin or "") if spec.has_location else ""
        return spec_from_file_location(name, twin) if twin else spec


def _redirect_imports() -> None:
    # Setuptools' editable installs list their packages in a module, not on the path.
    finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
    mappings = [getattr(module, "MAPPING", {}) for module in finders]
    given = {os.path.abspath(each) for each in os.environ.get("PYTHONPATH", "").split(":")}
    installed = [path for mapping in mappings for path in mapping.values()] + [
        path
        for path in sys.path
        if path not in given and not (os.path.realpath(path) + "/").startswith(_PREFIXES)
    ]
    folders = [os.environ["JOBTERM__PROJECT"], *_other_checkouts(installed)]
    found = {os.path.realpath(each) for each in folders}
    _originals.extend(sorted(found - {os.path.realpath(_COPY)}, key=len, reverse=True))
    # By themselves, these two find what has been deleted or renamed since the launch.
    paths = (
        each for path in sys.path + _vanished_paths() for each in (_frozen(path), path) if each
    )
    sys.path[:] = dict.fromkeys(paths)
    for mapping in mappings:
        mapping.update({name: _frozen(path) or path for name, path in mapping.items()})
    if any(map(os.path.isdir, _originals)):
        sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]


def _audit(event: str, args: "tuple[Any, ...]") -> None:
    if event == "open":
        if args[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(args[0], int):
            _note(os.fsdecode(args[0]), appends=bool(args[2] & os.O_APPEND))
    elif event == "import" and args[0] == "tensorflow":
        import threading

        threading.Thread(target=_note_open_files, daemon=True).start()


def _note_open_files() -> None:
    """TensorFlow opens its event files in C++, unseen by Python, and keeps them open."""
    import time
    from contextlib import suppress

    while os.path.isdir("/proc/self/fd"):
        for number in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                if f".{os.getpid()}." in os.readlink(f"/proc/self/fd/{number}"):
                    _note(os.readlink(f"/proc/self/fd/{number}"), appends=False)
        time.sleep(0.5)


def _note(path: str, *, appends: bool) -> None:
    """Add a line to the attempt's list: the bytes that were there before, a tab, and the path."""
    is_table = path.endswith(_TABLES)
    if not (is_table or "tfevents" in os.path.basename(path)) or len(_noted) >= _MOST_NOTED:
        return
    try:
        path = os.path.abspath(path)
        if path not in _noted and "\n" not in path:
            _noted.add(path)
            size = os.path.getsize(path) if appends and os.path.exists(path) else 0
            _append(_WRITTEN, f"{size}\t{path}")
            if is_table:
                _take_over(path)
    except (OSError, ValueError):
        pass  # the job matters more than its curves


def _take_over(path: str) -> None:
    """Tell the job that last wrote a file that it is no longer its own alone."""
    import zlib

    folder = os.path.dirname(os.path.dirname(__file__)) + "/writers"
    os.makedirs(folder, 0o700, exist_ok=True)
    record, own = f"{folder}/{zlib.crc32(os.fsencode(path)) % 4096}", os.environ["JOBTERM_ID"]
    _append(record, f"{path}\0{own}\0{_WRITTEN}")
    with open(record, "r+b") as file:
        lines = file.read().splitlines(keepends=True)
        if len(lines) > 64:
            file.truncate(0)
            file.seek(0)
            file.writelines(lines[-32:])
    entries = [os.fsdecode(line[:-1]).split("\0") for line in lines]
    for _, job, written in [each for each in entries if each[0] == path and each[1] != own][-1:]:
        _append(written, f"job {own}\t{path}")
        with open(os.path.dirname(written) + "/status", "rb") as status:
            if b"exit=" not in status.read():
                _append(_WRITTEN, f"job {job}\t{path}")


def _append(file: str, line: str) -> None:
    with open(file, "ab") as opened:
        opened.write(os.fsencode(line + "\n"))


def _run_next_hook() -> None:
    """Python imports only one module of this name, and the machine may have its own."""
    here = os.path.dirname(__file__)
    sys.path[:] = [each for each in sys.path if os.path.abspath(each) != here]
    spec = PathFinder.find_spec(__name__)
    if spec and spec.loader:
        sys.modules[__name__] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    try:
        if _WRITTEN and hasattr(sys, "addaudithook"):
            sys.addaudithook(_audit)
        if _COPY:
            _redirect_imports()
    finally:
        _run_next_hook()

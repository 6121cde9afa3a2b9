"""What a launch is asked to do."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jobterm.backends.project.root import current_folder, find_project
from jobterm.core.errors import BadInput
from jobterm.core.files.queuefile import QueueFile, read_queue_file
from jobterm.core.files.steps import Overrides
from jobterm.runner.context import Context


class Request(NamedTuple):
    queue: QueueFile
    overrides: Overrides = Overrides()
    start_from: str = ""
    only: Sequence[str] = ()
    skip_wait: bool = False
    rerun: bool = False
    allow_duplicate: bool = False
    hold: bool = False
    environment: Mapping[str, str] = {}  # laid over the launching process's variables
    batch: str | None = None  # the project's batch that the jobs join
    origins: Sequence[str] = ()  # the foreign jobs that these resume, in order


def from_command(command: str | Sequence[str]) -> QueueFile:
    """Make a queue of one command. A string is shell code, and anything else argv."""
    step = {"command": command if isinstance(command, str) else list(command)}
    return QueueFile([step], current_folder())


def from_remote_script(context: Context, remote: str, path: str) -> QueueFile:
    """Make a queue of a scheduler's job file that is on a remote. It runs in its own folder."""
    from jobterm.backends.transport.files import read_spans
    from jobterm.core.schedulers import scheduler_of_script
    from jobterm.core.spans import Span

    path = path if path.startswith(("/", "~")) else f"~/{path}"
    chunk = read_spans(context.transport(remote), [Span(path, 0, 1 << 20)])[0]
    if chunk is None:
        raise BadInput(
            f"{remote} has no file {path}: give its path from your home there, or from /"
        )
    if not (backend := scheduler_of_script(chunk.data.decode(errors="replace"), path)):
        raise BadInput(f"{remote}:{path} is no scheduler's job file: a queue file must be here")
    folder, name = os.path.split(path)
    step = {"script": name, "backend": backend, "remote": remote, "remote_dir": folder}
    return QueueFile([step], current_folder())


def from_file(path: str) -> QueueFile:
    """Read a queue file, or make a queue of a scheduler's own job file."""
    if path.lower().endswith(".toml"):
        return read_queue_file(path)
    from jobterm.core.files.document import read_text
    from jobterm.core.resolve import is_inside
    from jobterm.core.schedulers import all_schedulers, scheduler_of_script

    text = read_text(path, strict=False)  # a script goes to its scheduler as it is
    if "[[job" in text and not text.startswith("#!"):
        return read_queue_file(path)
    backend = scheduler_of_script(text, path)
    if not backend:
        *some, last = (each.script for each in all_schedulers().values() if each.script)
        raise BadInput(
            f"{path} is not a queue file (.toml), {', '.join(some)} or {last}. "
            f"To run a program, use `jobterm run -- {path}`"
        )
    folder, whole = current_folder(), os.path.abspath(path)
    script = os.path.relpath(whole) if is_inside(whole, find_project(folder)) else whole
    return QueueFile([{"script": script, "backend": backend}], folder, whole)

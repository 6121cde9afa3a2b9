"""Moving this process to a throw-away state and project, with the demo's jobs queued."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec

from jobterm.actions.launch.launch import launch
from jobterm.actions.launch.request import Request, from_file
from jobterm.core import clock
from jobterm.core.config import load_config
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.files.keys import Keys
from jobterm.core.store.codec import dump_toml
from jobterm.runner.context import Context

_FILES = ("demo.toml", "train.py", "report.py")
_THREADS_PATIENCE = 1.0
_NO_OPTUNA = "The search is not pruned, as that needs Optuna: pip install 'jobterm[search]'"


@contextmanager
def staged() -> Iterator[str]:
    """Move to the demo's state and project, and yield what to tell the user.

    A Context made inside the block is the demo's.
    """
    try:
        folder = os.path.abspath(tempfile.mkdtemp(prefix="jobterm-demo-"))
    except OSError as error:
        raise ActionFailed(f"the demo needs a temporary folder: {error}. Set TMPDIR.") from None
    janitor = [sys.executable, "-P", "-m", "jobterm.actions.demo.janitor", folder]
    # In a session of its own, it outlives a closed terminal. Leaving this block waits for it.
    with subprocess.Popen(janitor, stdin=subprocess.PIPE, start_new_session=True):
        try:
            _move_into(folder)
            with closing(Context()) as context:
                queue, can_prune = from_file("demo.toml"), find_spec("optuna")
                steps = [step if can_prune else _unpruned(step) for step in queue.steps]
                launch(context, Request(queue._replace(steps=steps)))
            yield "" if can_prune else _NO_OPTUNA
        finally:
            _await_threads()


def _unpruned(step: Keys) -> Keys:
    return {key: value for key, value in step.items() if key != "prune"}


def _move_into(folder: str) -> None:
    for name in ("project", "bin"):
        os.mkdir(f"{folder}/{name}")
    for name in _FILES:
        shutil.copy(f"{os.path.dirname(__file__)}/project/{name}", f"{folder}/project")
    os.symlink(os.path.realpath(sys.executable), f"{folder}/bin/python")
    with open(f"{folder}/config.toml", "wb") as file:
        file.write(dump_toml({**_own_looks(), "local": {"cpus": 4}}))
    os.chdir(f"{folder}/project")
    os.environ.update(
        JOBTERM_HOME=f"{folder}/state",
        JOBTERM_CONFIG=f"{folder}/config.toml",
        PATH=os.pathsep.join([f"{folder}/bin", os.environ.get("PATH", os.defpath)]),
    )


def _own_looks() -> dict[str, object]:
    """Return the theme and the keys of the user's config."""
    with suppress(BadInput):
        config = load_config()
        return {"keys": dict(config.keys)} | ({"theme": config.theme} if config.theme else {})
    return {}


def _await_threads() -> None:
    """Wait for other threads: one that still wrote to the state would make its folder anew."""
    deadline = clock.monotonic() + _THREADS_PATIENCE
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        with suppress(RuntimeError):
            thread.join(max(0, deadline - clock.monotonic()))

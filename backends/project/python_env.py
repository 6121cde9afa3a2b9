"""A project's Python environment on one machine: finding it by its lock file, or building it."""

import os
from collections.abc import Mapping, Sequence
from shlex import join, quote
from typing import NamedTuple

from jobterm.backends import shell
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked
from jobterm.core.errors import ActionFailed
from jobterm.core.job import machine_title

_TIMEOUT = 4 * 3600
_LINES_SHOWN = 25


class BuildFailed(ActionFailed):
    """The project's environment cannot be built, as opposed to its machine being away."""


class Found(NamedTuple):
    lock_file: str
    key: str  # equal where one environment will do
    env: str  # empty if it has yet to be built


class PythonEnvs:
    """The environments in one `folder`. Each `owner` has its own, as it deletes them unasked."""

    def __init__(self, transport: Transport, folder: str, owner: str) -> None:
        self._transport, self._where = transport, machine_title(transport.remote)
        about = f"envs={quote(folder)} owner={quote(owner)}\n"
        self._functions = about + shell_file("python_env", __file__)

    def look_up(self, lock_files: Sequence[str]) -> Found:
        """Look up the environment for the first of these lock files that is there."""
        script = self._functions + join(["look_up", *lock_files])
        if answer := checked(self._transport, script, "look for a Python environment"):
            return Found(*os.fsdecode(answer).split("\0"))
        names = " or ".join(dict.fromkeys(map(os.path.basename, lock_files)))
        raise BuildFailed(
            f"python_env: the project has no {names} on {self._where}: "
            "add one that git does not ignore, or give python_env its path"
        )

    def build(self, found: Found, env: str, variables: Mapping[str, str]) -> None:
        """Build it at `env`. The variables go as data, since an index's URL may hold a password."""
        call = join(["build", found.lock_file, found.key, env])
        script = f'{self._functions}eval "$(cat)"\n{call} </dev/null 2>&1'
        data = os.fsencode(shell.exports(variables))
        result = self._transport.run(script, data=data, timeout=_TIMEOUT)
        if result.code:
            said = (result.out + result.err).decode(errors="replace").strip().splitlines()
            heading = f"{os.path.basename(found.lock_file)} cannot be installed on {self._where}:"
            raise BuildFailed("\n  ".join([f"python_env: {heading}", *said[-_LINES_SHOWN:]]))

"""Running a script on the submit machine, and cutting its answer into sections."""

import os
from collections.abc import Mapping
from shlex import quote

from jobterm.backends.condor.ads import complaint
from jobterm.backends.condor.layout import packaged
from jobterm.backends.scheduler.session import Session
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import pack

Sections = dict[str, str]


def ask(
    transport: Transport, script: str, purpose: str, *, data: bytes = b"", timeout: float = 120
) -> Sections:
    """The script has `sh/common.sh` and `sh/client.sh`. Raises unless it ran to its end."""
    session = Session(transport, packaged("common.sh") + packaged("client.sh"), complaint)
    return session.ask(script, purpose, data=data, timeout=timeout)


def in_folder(folder: str, lines: str) -> str:
    """Lines that run in a batch's folder, under its lock and with its schedd."""
    return f"(\nenter {quote(folder)}\n{lines}\n) || exit 1\n"


def deliver(
    transport: Transport, files: Mapping[str, Mapping[str, str]], lines: Mapping[str, str]
) -> Sections:
    """For each folder, `lines` run with its `files` waiting in `$new`, to be put in by `install`.

    Once begun, the work outlives a cut connection.
    """
    folders = list(lines)
    archive = pack(
        {
            f"{number}/{name}": os.fsencode(content)
            for number, folder in enumerate(folders)
            for name, content in files.get(folder, {}).items()
        }
    )
    script = f"receive {quote(os.path.dirname(folders[0]))}\n" + "".join(
        in_folder(folder, f"new=$received/{number}\n{lines[folder]}")
        for number, folder in enumerate(folders)
    )
    return ask(transport, script, "hand jobs to HTCondor", data=archive, timeout=900)

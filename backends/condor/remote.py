"""Running shell in batches' folders on the submit machine."""

import os
from collections.abc import Mapping
from shlex import quote

from jobterm.backends.condor.ads import complaint
from jobterm.backends.condor.layout import packaged
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.transport.base import Transport


def _session(transport: Transport) -> Session:
    return Session(transport, packaged("common.sh") + packaged("client.sh"), complaint)


def ask(transport: Transport, script: str, purpose: str, *, data: bytes = b"") -> Sections:
    return _session(transport).ask(script, purpose, data=data)


def in_folder(folder: str, lines: str) -> str:
    """Make lines run in a batch's folder, under its lock and with its schedd."""
    return f"(\nenter {quote(folder)}\n{lines}\n) || exit 1\n"


def deliver(
    transport: Transport, files: Mapping[str, Mapping[str, str]], lines: Mapping[str, str]
) -> Sections:
    """Run each folder's `lines`, with its `files` waiting in `$new` to be put in by `install`.

    Once begun, the work outlives a cut connection.
    """
    placed = {
        os.path.join(folder, name): text
        for folder in lines
        for name, text in files.get(folder, {}).items()
    }
    script = "trap '' HUP PIPE\n" + "".join(in_folder(*each) for each in lines.items())
    return _session(transport).ask(script, "hand jobs to HTCondor", files=placed, timeout=900)

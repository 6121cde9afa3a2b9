"""A note, shared by all of jobterm's processes, that a host is waiting for the user to log in.

sshd and fail2ban shut out an address that keeps starting logins which it cannot finish. Polls
that went on trying would thus block the very `jobterm login` that they ask for.
"""

import contextlib
import os

from jobterm.backends.transport.master import socket_path
from jobterm.backends.transport.target import Target
from jobterm.core import clock

_LIFETIME = 600


def read(target: Target) -> str:
    """What the last unattended attempt was told, if that was recent."""
    with contextlib.suppress(OSError), open(_path(target), errors="replace") as note:
        if abs(clock.now() - os.fstat(note.fileno()).st_mtime) < _LIFETIME:
            return note.read()
    return ""


def write(target: Target, message: str) -> None:
    with contextlib.suppress(OSError), open(_path(target), "w", errors="replace") as note:
        note.write(message)


def clear(target: Target) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_path(target))


def _path(target: Target) -> str:
    return socket_path(target) + ".needed"

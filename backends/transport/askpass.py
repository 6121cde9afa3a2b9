"""Running an `ssh` that may ask questions, and putting them to a Prompter."""

import contextlib
import os
import re
import select
import subprocess
import tempfile
from collections.abc import Iterator, Sequence

from jobterm.backends.transport import failures
from jobterm.backends.transport.base import Prompter
from jobterm.backends.transport.process import end_group
from jobterm.backends.transport.target import LOGIN_PATIENCE
from jobterm.core import clock
from jobterm.core.text import plain

_HELPER = os.path.join(os.path.dirname(os.path.realpath(__file__)), "askpass.sh")


def run_asking(
    argv: Sequence[str], remote: str, prompter: Prompter | None, scratch: str
) -> tuple[int, str]:
    """ssh's exit status and stderr. With no prompter, the first question ends it."""
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        _fifo(folder, "question") as questions,
        _fifo(folder, "answer") as answers,
        tempfile.TemporaryFile(dir=folder) as log,  # a pipe would stay open after `ssh -f`
    ):
        child = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd="/",
            env=_environment(folder),
            start_new_session=True,
        )
        try:
            for kind, question in _questions(child, questions, remote):
                if kind != "none":  # "none" is a notice, such as to touch a security key
                    os.write(answers, f"{_answer(remote, prompter, kind, question)}\n".encode())
        finally:
            # Ending ssh, where an empty answer would count against the account as a wrong one.
            end_group(child)
        log.seek(0)
        return child.returncode, log.read().decode(errors="replace")


def _environment(folder: str) -> dict[str, str]:
    # Before OpenSSH 8.4 the helper is used only with no terminal and some DISPLAY.
    return {
        "DISPLAY": "none",
        **os.environ,
        "SSH_ASKPASS": _HELPER,
        "SSH_ASKPASS_REQUIRE": "force",
        "JOBTERM_ASKPASS": folder,
    }


@contextlib.contextmanager
def _fifo(folder: str, name: str) -> Iterator[int]:
    path = os.path.join(folder, name)
    os.mkfifo(path, 0o600)
    descriptor = os.open(path, os.O_RDWR)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _questions(
    child: "subprocess.Popen[bytes]", fifo: int, remote: str
) -> Iterator[tuple[str, str]]:
    pending, deadline = b"", clock.monotonic() + LOGIN_PATIENCE
    poller = select.poll()
    poller.register(fifo, select.POLLIN)
    while child.poll() is None:
        if clock.monotonic() > deadline:
            raise failures.too_slow(remote, LOGIN_PATIENCE)
        if poller.poll(10):
            *whole, pending = (pending + os.read(fifo, 65536)).split(b"\0")
            for message in whole:
                kind, _, question = message.decode(errors="replace").partition("\n")
                yield kind, plain(question)
                deadline = clock.monotonic() + LOGIN_PATIENCE


def _answer(remote: str, prompter: Prompter | None, kind: str, question: str) -> str:
    is_host_key = "(yes/no" in question
    if prompter is None and "passphrase" in question:
        raise failures.login_needed(remote, "your key's passphrase")
    if prompter is None:
        raise failures.unknown_key(remote) if is_host_key else failures.login_needed(remote)
    if is_host_key or kind == "confirm":
        agreed = prompter.confirm(re.sub(r" ?\(yes/no[^)]*\)", "", question).strip())
        answer = "yes" if agreed else None
    else:
        answer = prompter.ask(failures.from_host(remote, question), secret=True)
    if answer is None:
        raise failures.gave_up(remote)
    return answer.partition("\n")[0]

"""Running a login of the system's ssh, and passing what it asks and says to the user."""

import contextlib
import os
import re
import select
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence

from jobterm.backends.transport import failures
from jobterm.backends.transport.base import Prompter
from jobterm.backends.transport.target import LOGIN_PATIENCE, NOTICE_AFTER
from jobterm.backends.transport.wire import end_group
from jobterm.core import clock
from jobterm.core.text import plain

_FOLDER = os.path.dirname(os.path.realpath(__file__))


class User:
    """Whoever a login may ask or tell. With nobody to ask, the first question ends it."""

    def __init__(self, remote: str, prompter: Prompter | None, *, may_ask: bool) -> None:
        self.remote, self._prompter, self._may_ask = remote, prompter, may_ask

    def tell(self, notice: str) -> None:
        if self._prompter and notice:
            self._prompter.tell(failures.from_host(self.remote, notice))

    def answer(self, kind: str, question: str, notice: str) -> str:
        """Ask the question. `notice` is what the server printed before it."""
        remote, prompter = self.remote, self._prompter if self._may_ask else None
        is_host_key = "(yes/no" in question
        if prompter is None and "passphrase" in question:
            raise failures.login_needed(remote, "your key's passphrase")
        if prompter is None:
            raise failures.unknown_key(remote) if is_host_key else failures.login_needed(remote)
        if is_host_key or kind == "confirm":
            agreed = prompter.confirm(re.sub(r" ?\(yes/no[^)]*\)", "", question).strip())
            answer = "yes" if agreed else None
        else:
            prompt = failures.from_host(remote, question)
            answer = prompter.ask(f"{notice}\n{prompt}".lstrip(), secret=True)
        if answer is None:
            raise failures.gave_up(remote)
        return answer.partition("\n")[0]


def heard(proxy: str) -> str:
    """Wrap a ProxyCommand, whose stderr a master that is to persist would throw away."""
    script = shlex.quote(f"{_FOLDER}/proxy.sh").replace("%", "%%")
    return f"/bin/sh {script} {shlex.quote(proxy)}"


def run_asking(argv: Sequence[str], user: User, scratch: str) -> tuple[int, str]:
    """Run ssh for its exit status and stderr."""
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        _fifo(folder, "question") as questions,
        _fifo(folder, "answer") as answers,
        open(f"{folder}/said", "ab") as log,  # a pipe would stay open after `ssh -f`
        open(log.name, "rb", buffering=0) as said,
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
            for kind, question, notice in _events(child, questions, said.fileno(), user.remote):
                if kind == "none":  # a notice, such as to touch a security key
                    user.tell(f"{notice}\n{question}".strip())
                else:
                    os.write(answers, f"{user.answer(kind, question, notice)}\n".encode())
        finally:
            # Ending ssh, where an empty answer would count against the account as a wrong one.
            end_group(child)
        said.seek(0)
        return child.returncode, said.read().decode(errors="replace")


def _environment(folder: str) -> dict[str, str]:
    # Before OpenSSH 8.4 the helper is used only with no terminal and some DISPLAY.
    return {
        "DISPLAY": "none",
        **os.environ,
        "SSH_ASKPASS": f"{_FOLDER}/askpass.sh",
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


def _events(
    child: "subprocess.Popen[bytes]", fifo: int, log: int, remote: str
) -> Iterator[tuple[str, str, str]]:
    """Yield each question's kind and text, and what was printed since the last one.

    What is printed and then followed by silence comes by itself, as the kind "none".
    """
    pending, printed, last = b"", b"", clock.monotonic()
    poller = select.poll()
    poller.register(fifo, select.POLLIN)
    while child.poll() is None:
        if clock.monotonic() > last + LOGIN_PATIENCE:
            raise failures.too_slow(remote, LOGIN_PATIENCE)
        whole: list[bytes] = []
        if poller.poll(10):
            *whole, pending = (pending + os.read(fifo, 65536)).split(b"\0")
        if more := os.read(log, 65536):
            last = last if printed else clock.monotonic()
            printed += more
        if printed and not whole and clock.monotonic() > last + NOTICE_AFTER:
            whole = [b"none"]
        for message in whole:
            kind, _, question = message.decode(errors="replace").partition("\n")
            yield kind, plain(question), plain(printed.decode(errors="replace")).strip()
            printed, last = b"", clock.monotonic()

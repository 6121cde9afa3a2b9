"""Runs jobterm's commands as forks of a Python that has done their imports already.

Importing, and unloading at the exit, are most of a short command's time.
"""

import gc
import io
import os
import pickle
import pkgutil
import re
import select
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module

_IMPORTED_AHEAD = re.compile(r"jobterm\.(core|backends|runner|actions|cli)\b")
_OTHER_PROGRAMS = re.compile(r"\.(nvml|debug|demo|__main__)\b")
# A process reads these only as it starts, so a fork would not heed them.
_READ_AT_START = ("LD_", "PYTHON", "LANG", "LC_", "TZ")


class ForkServer:
    """It starts on first use, and leaves when this process does."""

    def __init__(self, env):
        self._env, self._starting, self._requests = env, threading.Lock(), None

    def run(self, args, env, cwd, timeout):
        """The exit code, stdout and stderr, as `subprocess` gives them in text mode."""
        ours, theirs = socket.socketpair()
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        with ours, ours.makefile("rb") as answers, open(out, "rb", 0), open(err, "rb", 0):
            with theirs, open(their_out, "wb"), open(their_err, "wb"):
                socket.send_fds(self._started(), [b"!"], [theirs.fileno(), their_out, their_err])
            ours.sendall(pickle.dumps((args, env, cwd)))
            ours.settimeout(timeout)
            pid = int(answers.readline())
            try:
                texts = _read_to_their_ends([out, err], timeout)
                return int(answers.readline()), *texts
            except TimeoutError:
                os.kill(pid, signal.SIGKILL)
                raise subprocess.TimeoutExpired(args, timeout) from None

    def _started(self):
        with self._starting:
            if self._requests is None:
                self._requests, theirs = socket.socketpair()
                with theirs:
                    self._server = subprocess.Popen(
                        [sys.executable, "-P", __file__, str(theirs.fileno())],
                        env=self._env,
                        pass_fds=[theirs.fileno()],
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.PIPE,  # so that sys.stdout is set up for a pipe
                        stderr=subprocess.PIPE,
                    )
        return self._requests


def read_at_start(env):
    """Return the variables in which a command must agree with the server that forks it."""
    return frozenset(each for each in env.items() if each[0].startswith(_READ_AT_START))


def _read_to_their_ends(pipes, timeout):
    deadline, data = time.monotonic() + timeout, {pipe: bytearray() for pipe in pipes}
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            for key, _ in selector.select(left):
                data[key.fd] += (chunk := os.read(key.fd, 65536))
                if not chunk:
                    selector.unregister(key.fd)
    return [io.TextIOWrapper(io.BytesIO(data[p]), errors="surrogateescape").read() for p in pipes]


def _fork_for_each_request(requests):
    """Returns in a new process each time, with its channel, stdout and stderr."""
    askers = {}  # by the descriptor that tells of a fork's end: its pid, and its channel
    while True:
        ready = select.select([requests, *askers], [], [])[0]
        for ended in askers.keys() & ready:
            pid, channel = askers.pop(ended)
            _tell(channel, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            _close(ended, channel)
        if requests not in ready:
            continue
        if not (descriptors := socket.recv_fds(requests, 1, 3)[1]):
            sys.exit()
        if (pid := os.fork()) == 0:
            requests.close()
            _close(*askers, *(channel for _, channel in askers.values()))
            return descriptors
        channel, out, err = descriptors
        _tell(channel, pid)
        askers[os.pidfd_open(pid)] = pid, channel
        _close(out, err)


def _tell(channel, number):
    with suppress(OSError):  # its test has stopped waiting
        os.write(channel, b"%d\n" % number)


def _close(*descriptors):
    for each in descriptors:
        os.close(each)


def _run(channel, out, err):
    with open(channel, "rb") as request:
        args, env, cwd = pickle.load(request)
    os.dup2(out, 1)
    os.dup2(err, 2)
    _close(out, err)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = args
    code = import_module("jobterm.__main__").main()
    sys.stdout.flush()
    os._exit(code)


def _import_ahead():
    for module in pkgutil.walk_packages(import_module("jobterm").__path__, "jobterm."):
        if _IMPORTED_AHEAD.match(module.name) and not _OTHER_PROGRAMS.search(module.name):
            import_module(module.name)
    gc.freeze()  # or each fork would copy every page, as the collector marks it


if __name__ == "__main__":
    _import_ahead()
    _run(*_fork_for_each_request(socket.socket(fileno=int(sys.argv[1]))))

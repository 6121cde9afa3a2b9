"""Runs jobterm's commands as forks of a Python that has done their imports already.

Importing, and unloading at the exit, are most of a short command's time.
"""

import gc
import io
import os
import pickle
import pkgutil
import re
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


def _reap(*_):
    """Wait for the forks that have ended. If they were ignored, their CPU time would not count."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _fork_for_each_request(requests):
    """Returns in a new process each time, with its channel, stdout and stderr."""
    signal.signal(signal.SIGCHLD, _reap)
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            requests.close()
            return descriptors
        for each in descriptors:
            os.close(each)
    sys.exit()


def _run_and_report(channel, out, err):
    with socket.socket(fileno=channel) as asker:
        with asker.makefile("rb") as request:
            args, env, cwd = pickle.load(request)
        for source, target in ((out, 1), (err, 2)):
            os.dup2(source, target)
            os.close(source)
        if pid := os.fork():
            asker.sendall(b"%d\n" % pid)
            asker.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os._exit(0)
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
    _run_and_report(*_fork_for_each_request(socket.socket(fileno=int(sys.argv[1]))))

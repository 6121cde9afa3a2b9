"""Asking about this machine's GPUs without ever hanging on the driver."""

import json
import os
import sys
from _thread import allocate_lock
from typing import TYPE_CHECKING, NamedTuple

from jobterm.core import clock
from jobterm.core.machine import Gpu, gpu_from_json

if TYPE_CHECKING:
    from subprocess import Popen

_PATIENCE = 10.0
_RETRY_AFTER = 2.0
_GIVE_UP_AFTER = 60.0


class GpuReading(NamedTuple):
    gpus: tuple[Gpu, ...] = ()
    problem: str = ""
    has_driver: bool = True


def has_driver() -> bool:
    import ctypes

    try:
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return False
    return True


class GpuProbe:
    def __init__(self) -> None:
        self._child: Popen[bytes] | None = None
        self._asked: float | None = None  # when the unanswered question was put
        self._failure = (-_RETRY_AFTER, "")
        self._lock = allocate_lock()

    def look(self, patience: float = _PATIENCE) -> GpuReading:
        """Read the GPUs afresh, or say why not. A slow driver is waited for only once."""
        with self._lock:
            if self._child is None and not has_driver():
                return GpuReading(problem="no NVIDIA driver is installed", has_driver=False)
            if clock.monotonic() - self._failure[0] < _RETRY_AFTER:
                return GpuReading(problem=self._failure[1])
            try:
                return self._look(patience)
            except (OSError, ValueError):
                return self._fail("the NVIDIA driver's library crashed")

    def _look(self, patience: float) -> GpuReading:
        import select

        child = self._child = self._child or _spawn()
        assert child.stdin and child.stdout
        if self._asked is not None:
            if not select.select([child.stdout], [], [], 0)[0]:
                return self._still_unanswered(child, clock.monotonic() - self._asked)
            child.stdout.readline()  # too old to act on
        self._asked = clock.monotonic()
        os.write(child.stdin.fileno(), b"\n")
        if not select.select([child.stdout], [], [], patience)[0]:
            return GpuReading(problem="the NVIDIA driver is not answering")
        answer = json.loads(child.stdout.readline())
        self._asked = None
        if "problem" in answer:
            return self._fail(answer["problem"])
        return GpuReading(tuple(map(gpu_from_json, answer["gpus"])))

    def _still_unanswered(self, child: "Popen[bytes]", waited: float) -> GpuReading:
        """Deal with a child that has not answered yet.

        One call can hang for good while the driver recovers. A child that is stuck in the kernel
        outlives the kill and keeps its place, so that such children never pile up.
        """
        if waited > _GIVE_UP_AFTER:
            child.kill()
        return GpuReading(problem="the NVIDIA driver is not answering")

    def _fail(self, problem: str) -> GpuReading:
        self.close()
        self._failure = (clock.monotonic(), problem)
        return GpuReading(problem=problem)

    def close(self) -> None:
        child, self._child, self._asked = self._child, None, None
        if child is not None:
            import subprocess
            from contextlib import suppress

            child.kill()
            with suppress(subprocess.TimeoutExpired, OSError, ValueError):
                child.communicate(timeout=1)  # one that is stuck in the driver cannot be killed


def _spawn() -> "Popen[bytes]":
    from subprocess import DEVNULL, PIPE, Popen

    argv = [sys.executable, "-P", "-m", "jobterm.backends.gpus.nvml"]
    return Popen(argv, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd="/", start_new_session=True)

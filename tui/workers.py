"""Runs blocking work off the event loop, and lets it give way to the keys."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from time import sleep
from typing import Any, NamedTuple, TypeVar

from jobterm.core import clock

T = TypeVar("T")
_thread = threading.local()
_BURST = 0.2  # seconds after a key in which the next one is likely
_PAINTED = 0.04  # seconds after a key by which its effect is on screen


class _Task(NamedTuple):
    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Callable[[Exception], object]


class SerialWorkers:
    """Named threads, each of which runs its tasks in order.

    Three quick moves land as typed, and a silent cluster holds up only its own worker. The threads
    are daemons, unlike those of Textual's workers, so a read that hangs in SSH cannot keep the
    console from closing. There is a worker for each kind of work on each machine.
    """

    def __init__(self, deliver: Callable[[Callable[[], object]], object]) -> None:
        """`deliver` runs a callback on the event loop, and may be called from any thread."""
        self._deliver = deliver
        self._lock = threading.Lock()
        self._workers: dict[str, tuple[deque[_Task], threading.Condition]] = {}
        self._closed = False

    def submit(
        self,
        worker: str,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object],
        *,
        latest_only: bool = False,
    ) -> None:
        """Queue work, whose result or error is handed to `done` or `failed` on the event loop.

        With `latest_only`, this worker's tasks that have not begun are dropped.
        """
        with self._lock:
            if worker not in self._workers:
                self._workers[worker] = deque(), threading.Condition(self._lock)
                threading.Thread(
                    target=self._serve, args=(worker,), name=worker, daemon=True
                ).start()
            tasks, arrived = self._workers[worker]
            if latest_only:
                tasks.clear()
            tasks.append(_Task(work, done, failed))
            arrived.notify()

    def close(self) -> None:
        """Let each thread end once its work is done."""
        with self._lock:
            self._closed = True
            for _, arrived in self._workers.values():
                arrived.notify()

    def _serve(self, worker: str) -> None:
        while self._run_next(worker):
            pass

    def _run_next(self, worker: str) -> bool:
        """Wait for a task and run it; a call for each, so an idle worker holds no result."""
        with self._lock:
            tasks, arrived = self._workers[worker]
            arrived.wait_for(lambda: tasks or self._closed)
            if not tasks:
                return False
            task = tasks.popleft()
        try:
            result = task.work()
        except Exception as error:
            self._deliver(partial(task.failed, error))
        else:
            self._deliver(partial(task.done, result))
        return True


class InputPriority:
    """Holds back background work while the user types, since all threads share one interpreter."""

    def __init__(self) -> None:
        self._pressed_at = -math.inf

    def pressed(self) -> None:
        self._pressed_at = clock.monotonic()

    @property
    def is_typing(self) -> bool:
        return clock.monotonic() - self._pressed_at < _BURST

    def wait_for_paint(self) -> None:
        """Sleep until the last key's effect is on screen. Call it between small pieces of work."""
        if (left := self._pressed_at + _PAINTED - clock.monotonic()) > 0:
            sleep(left)

    def wait_for_pause(self, longest: float) -> None:
        """Sleep until the typing pauses. Call it before work that cannot be cut up."""
        latest = clock.monotonic() + longest
        while (left := min(self._pressed_at + _BURST, latest) - clock.monotonic()) > 0:
            sleep(left)


@contextmanager
def attending(may_ask: bool = True) -> Iterator[None]:
    """Let this thread's logins ask the user, who set the work off. Also a decorator."""
    _thread.may_ask = may_ask
    try:
        yield
    finally:
        _thread.may_ask = False


def is_attended() -> bool:
    return getattr(_thread, "may_ask", False)

"""Runs blocking work off the event loop.

Work in one lane runs in order, so three quick moves land as typed; lanes run side by side, so a
silent cluster holds up nothing else. The threads are daemons, unlike those of Textual's workers,
so a read that hangs in SSH cannot keep the console from closing. There is a lane for each kind of
work on each machine, and its thread stays until the console closes.
"""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class _Task(NamedTuple):
    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Callable[[Exception], object]


class Lanes:
    def __init__(self, deliver: Callable[[Callable[[], object]], object]) -> None:
        """`deliver` runs a callback on the event loop, and may be called from any thread."""
        self._deliver = deliver
        self._lock = threading.Lock()
        self._lanes: dict[str, tuple[deque[_Task], threading.Condition]] = {}
        self._closed = False

    def submit(
        self,
        lane: str,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object],
        *,
        latest_only: bool = False,
    ) -> None:
        """With `latest_only`, work of this lane that has not begun is dropped."""
        with self._lock:
            if lane not in self._lanes:
                self._lanes[lane] = deque(), threading.Condition(self._lock)
                threading.Thread(target=self._serve, args=(lane,), name=lane, daemon=True).start()
            tasks, arrived = self._lanes[lane]
            if latest_only:
                tasks.clear()
            tasks.append(_Task(work, done, failed))
            arrived.notify()

    def close(self) -> None:
        """Each thread ends once its work is done."""
        with self._lock:
            self._closed = True
            for _, arrived in self._lanes.values():
                arrived.notify()

    def _serve(self, lane: str) -> None:
        while self._run_next(lane):
            pass

    def _run_next(self, lane: str) -> bool:
        """A call for each task, so that an idle lane holds on to no result."""
        with self._lock:
            tasks, arrived = self._lanes[lane]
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

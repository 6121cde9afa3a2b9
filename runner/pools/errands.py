"""Slow work on other machines, each piece in a thread of its own, so that none holds up another."""

import threading
from collections.abc import Callable
from traceback import print_exc

from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.runner import problems
from jobterm.runner.context import Context
from jobterm.runner.wakeup import Wakeup

_LONGEST_REST = 60.0


class Errands:
    def __init__(self, context: Context, wakeup: Wakeup) -> None:
        self._context, self._wakeup = context, wakeup
        self._running: set[str] = set()
        self._not_before: dict[str, float] = {}
        self._failures: dict[str, int] = {}
        self._asked: set[str] = set()

    @property
    def are_idle(self) -> bool:
        return not self._running

    def start(self, name: str, work: Callable[[], object], rest: float = 0, tell: str = "") -> None:
        """Start an errand, unless it is under way or resting. It rests longer after each failure.

        With `tell`, a failure is shown in listings after those words, until the errand succeeds.
        """
        self._asked.add(name)
        if name not in self._running and clock.monotonic() >= self._not_before.get(name, 0):
            self._running.add(name)
            threading.Thread(target=self._run, args=(name, work, rest, tell), daemon=True).start()

    def forget_unasked(self) -> None:
        """Drop the failures of the errands that were not started since this was last called."""
        for name in set(self._failures) - self._asked - self._running:
            del self._failures[name]
            problems.withdraw(self._context, name)
        self._asked = set()

    def _run(self, name: str, work: Callable[[], object], rest: float, tell: str) -> None:
        try:
            work()
            self._failures.pop(name, None)
            if tell:
                problems.withdraw(self._context, name)
        except Exception as error:  # one errand's trouble must not end the runner
            self._failures[name] = failures = min(self._failures.get(name, 0) + 1, 6)
            rest = max(rest, min(2.0 ** (failures - 1), _LONGEST_REST))
            if not isinstance(error, JobtermError | OSError):
                print_exc()
            if tell:
                problems.report(self._context, name, f"{tell}: {error}")
        self._not_before[name] = clock.monotonic() + rest
        self._running.discard(name)
        self._wakeup.ring()

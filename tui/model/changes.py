"""Changes to jobs, on their way from a key to the worker that carries them out, and back."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from jobterm.tui.model.feed import Feed
from jobterm.tui.model.view_model import ViewModel
from jobterm.tui.workers import SerialWorkers, attending


class Outcome(NamedTuple):
    text: str
    role: str = "good"
    undo: "Change | None" = None
    go_to: str = ""
    """The key of a job to put the cursor on."""


class Change(NamedTuple):
    doing: str
    """Shown while it runs, such as "Cancelling 3 jobs"."""
    machine: str
    """Changes on one machine run in order, and a slow machine holds up no other."""
    work: Callable[[], Outcome]
    failed: Callable[[Exception], object] | None = None
    """Called in place of showing the error."""
    shown_ahead: bool = False
    """The lists show it already, and stand still until the store agrees."""


class Changes:
    def __init__(
        self,
        workers: SerialWorkers,
        feed: Feed,
        report: Callable[[Change, Outcome | Exception], object],
        show_error: Callable[[Exception], object],
    ) -> None:
        self.pending: list[Change] = []
        self.undo_stack: deque[Change] = deque(maxlen=100)
        self._workers, self._feed = workers, feed
        self._report, self._show_error = report, show_error
        self._when_shown: list[tuple[str, Callable[[], object]]] = []
        self._when_done: list[Callable[[], object]] = []
        # The calls of `Feed.update` that followed the last change, and the last one shown ahead.
        self._changed_at = self._shown_ahead_at = 0
        self._on_screen = 0

    @property
    def unfinished(self) -> int:
        return len(self.pending) + len(self._when_shown)

    @property
    def doing(self) -> str:
        return next((f"{each.doing}…" for each in self.pending[::-1] if not each.shown_ahead), "")

    def start(self, change: Change) -> None:
        finish = partial(self._finish, change)
        self.pending.append(change)
        self._workers.submit(f"change {change.machine}", attending()(change.work), finish, finish)

    def are_ahead_of(self, model: ViewModel) -> bool:
        """Tell whether the lists show a change that the view model lacks."""
        ahead = any(change.shown_ahead for change in self.pending)
        return ahead or model.answers < self._shown_ahead_at

    def when_shown(self, machine: str, callback: Callable[[], object]) -> None:
        """Call back once the lists show this machine's earlier changes."""
        self._when_shown.append((machine, callback))
        self._run_due()

    def when_done(self, callback: Callable[[], object]) -> None:
        """Call back once no change is under way."""
        self._when_done.append(callback)
        self._run_due()

    def shown(self, model: ViewModel) -> None:
        """Note that this view model is on screen, and run what waited for it."""
        self._on_screen = model.answers
        self._run_due()

    def _run_due(self) -> None:
        """Run the callbacks that have nothing more to wait for."""
        while callback := self._next_due():
            try:
                callback()
            except Exception as error:
                self._show_error(error)

    def _next_due(self) -> Callable[[], object] | None:
        if self._on_screen >= self._changed_at:
            busy = {change.machine for change in self.pending}
            for at, (machine, _) in enumerate(self._when_shown):
                if machine not in busy:
                    return self._when_shown.pop(at)[1]
        return self._when_done.pop(0) if self._when_done and not self.unfinished else None

    def _finish(self, change: Change, outcome: Outcome | Exception) -> None:
        self.pending.remove(change)
        if isinstance(outcome, Outcome) and outcome.undo:
            self.undo_stack.append(outcome.undo)
        self._report(change, outcome)
        self._feed.update()
        self._changed_at = self._feed.asked
        if change.shown_ahead:
            self._shown_ahead_at = self._feed.asked
        self._run_due()

"""Changes to jobs, on their way from a key to the lane that carries them out, and back."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jobterm.tui.app import Console
    from jobterm.tui.model.view_model import ViewModel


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
    def __init__(self, console: "Console") -> None:
        self.pending: list[Change] = []
        self.undo_stack: deque[Change] = deque(maxlen=100)
        self._console = console
        self._when_shown: list[tuple[str, Callable[[], object]]] = []
        self._when_done: list[Callable[[], object]] = []
        # The calls of `Feed.update` that followed the last change, and the last one shown ahead.
        self._changed_at = self._shown_ahead_at = 0

    @property
    def unfinished(self) -> int:
        return len(self.pending) + len(self._when_shown)

    @property
    def doing(self) -> str:
        return next((f"{each.doing}…" for each in self.pending[::-1] if not each.shown_ahead), "")

    def start(self, change: Change) -> None:
        console, finish = self._console, partial(self._finish, change)
        self.pending.append(change)
        work = console.prompter.attended(change.work)
        console.serial_workers.submit(f"change {change.machine}", work, finish, finish)

    def are_ahead_of(self, view_model: "ViewModel") -> bool:
        """Whether the lists show a change that the scene lacks."""
        ahead = any(change.shown_ahead for change in self.pending)
        return ahead or view_model.answers < self._shown_ahead_at

    def when_shown(self, machine: str, callback: Callable[[], object]) -> None:
        """For a change that is worked out from the lists, once they show those before it."""
        self._when_shown.append((machine, callback))
        self.go_on()

    def when_done(self, callback: Callable[[], object]) -> None:
        self._when_done.append(callback)
        self.go_on()

    def go_on(self) -> None:
        """Runs whatever has waited long enough."""
        while callback := self._next_due():
            try:
                callback()
            except Exception as error:
                self._console.show_error(error)

    def _next_due(self) -> Callable[[], object] | None:
        if self._console.main_screen.view_model.answers >= self._changed_at:
            busy = {change.machine for change in self.pending}
            for at, (machine, _) in enumerate(self._when_shown):
                if machine not in busy:
                    return self._when_shown.pop(at)[1]
        return self._when_done.pop(0) if self._when_done and not self.unfinished else None

    def _finish(self, change: Change, outcome: Outcome | Exception) -> None:
        console = self._console
        self.pending.remove(change)
        if isinstance(outcome, Outcome) and outcome.undo:
            self.undo_stack.append(outcome.undo)
        console.report(change, outcome)
        console.feed.update()
        self._changed_at = console.feed.asked
        if change.shown_ahead:
            self._shown_ahead_at = console.feed.asked
        self.go_on()

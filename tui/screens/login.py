"""Lets a login, which runs in a background thread, ask the user through a dialog."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from textual.screen import Screen

from jobterm.core import clock
from jobterm.tui.base_app import BaseApp
from jobterm.tui.workers import is_attended

Reply = Callable[[str | None], None]
_A_REFUSAL_TAKES = 10.0


class ConsolePrompter:
    def __init__(self, app: BaseApp) -> None:
        self._app = app
        self._one_at_a_time = threading.Lock()
        self._answers: SimpleQueue[str | None] = SimpleQueue()
        self._closed = False
        self._answered = ("", 0.0)

    @property
    def attentive(self) -> bool:
        """Whether this thread may ask. A timer's question would steal the user's keys."""
        return is_attended()

    def ask(self, prompt: str, *, secret: bool) -> str | None:
        from jobterm.tui.screens.dialogs import Question

        asked, when = self._answered
        repeated = asked == prompt and clock.monotonic() - when < _A_REFUSAL_TAKES
        text = f"That was not accepted.\n{prompt}" if repeated else prompt
        answer = self._wait(lambda reply: Question(text, secret, reply, lambda: reply(None)))
        self._answered = (prompt if answer is not None else "", clock.monotonic())
        return answer

    def confirm(self, question: str) -> bool:
        from jobterm.tui.screens.dialogs import Confirm

        def dialog(reply: Reply) -> Confirm:
            return Confirm("Log in", [question], lambda: reply("yes"), lambda: reply(None))

        return self._wait(dialog) is not None

    def tell(self, notice: str) -> None:
        from jobterm.tui.screens.dialogs import Notice

        self._app.deliver(lambda: self._app.push_screen(Notice(notice)))

    def close(self) -> None:
        """Free a login that still waits for its answer."""
        self._closed = True
        self._answers.put(None)

    def _wait(self, dialog: Callable[[Reply], Screen[None]]) -> str | None:
        with self._one_at_a_time:
            if self._closed:
                return None
            self._app.deliver(lambda: self._app.push_screen(dialog(self._answers.put)))
            return self._answers.get()

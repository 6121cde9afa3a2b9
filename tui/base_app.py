"""What widgets and dialogs need of the app: colours, keys, background work and messages."""

import os
import threading
from collections import deque
from collections.abc import Callable
from inspect import isawaitable
from typing import NamedTuple, TypeVar, cast

from textual.app import App
from textual.dom import DOMNode

from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.themes.load import Theme
from jobterm.tui.keymap import Keymap
from jobterm.tui.render.paint import Paint, textual_theme
from jobterm.tui.workers import InputPriority, SerialWorkers

T = TypeVar("T")


class Refused(JobtermError):
    """A key does not apply here. The message says why."""


class LogEntry(NamedTuple):
    at: float
    text: str
    role: str
    detail: str = ""


class BaseApp(App[int], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = None
    TITLE = "jobterm"

    def __init__(self, theme: Theme, keymap: Keymap) -> None:
        # Otherwise NO_COLOR turns the terminal's own colours into black on black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.animation_level = "none"
        self.keymap = keymap
        self.serial_workers = SerialWorkers(self.deliver)
        self.input_priority = InputPriority()
        self.message_log: deque[LogEntry] = deque(maxlen=300)
        self.commands: deque[LogEntry] = deque(maxlen=200)
        self.use_theme(theme)

    def use_theme(self, theme: Theme) -> None:
        self.paint = Paint(theme)
        converted = textual_theme(theme)
        self.register_theme(converted)
        self.theme = converted.name
        for screen in self.screen_stack:
            for widget in screen.query("*"):
                widget.refresh()

    def deliver(self, callback: Callable[[], object]) -> None:
        """Run the callback on the event loop, in turn with the keys. Safe from any thread."""
        try:
            self.call_later(self.guarded, callback)
        except RuntimeError:
            return  # The loop closed while the work ran; nobody is left to tell.

    def background(
        self,
        worker: str,
        work: Callable[[], T],
        done: Callable[[T], object],
        *,
        latest_only: bool = False,
    ) -> None:
        """Run work in the named worker, and hand its result to `done`. An error is shown."""
        self.serial_workers.submit(worker, work, done, self.show_error, latest_only=latest_only)

    async def guarded(self, callback: Callable[[], object]) -> None:
        """Run the callback, and show its failure as a message rather than crash."""
        try:
            if isawaitable(result := callback()):
                await result
        except Exception as error:
            self.show_error(error)

    def show_error(self, error: Exception) -> None:
        if isinstance(error, JobtermError | OSError):
            self.say(str(error), "warn" if isinstance(error, Refused) else "bad")
            return
        from traceback import format_exception

        where = f"{self.keymap.label('command_log')} has the traceback"
        detail = "".join(format_exception(error))
        self.say(f"Unexpected {type(error).__name__}: {error} ({where})", "bad", detail)

    def say(self, text: str, role: str = "good", detail: str = "") -> None:
        self.record(text, role, detail)

    def record(self, text: str, role: str = "good", detail: str = "") -> None:
        """Keep a message for the command log, without showing it."""
        self.message_log.append(LogEntry(clock.now(), text, role, detail))

    def note_command(self, remote: str, script: str, seconds: float, code: int | None) -> None:
        """Add a command to the command log. The name of the calling thread says what it was for."""
        purpose = threading.current_thread().name.partition(" ")[0]
        if code == 0 and purpose in ("log", "search", "plots"):
            return  # Following a log would push out everything else.
        outcome = {0: "", None: ", no answer"}.get(code, f", exit code {code}")
        text = f"{remote or 'local'} $ {purpose} ({seconds:.2f} s{outcome})"
        self.commands.append(LogEntry(clock.now(), text, "warn" if outcome else "", script))


def app_of(node: DOMNode) -> BaseApp:
    return cast(BaseApp, node.app)

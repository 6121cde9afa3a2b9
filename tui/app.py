"""The console: it turns keys into the actions of the action table, and shows what came of them."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual import events
from textual.screen import Screen

from jobterm.core import clock
from jobterm.core.config import state_dir
from jobterm.core.errors import BadInput
from jobterm.runner.context import Context
from jobterm.themes.load import Theme, load_theme
from jobterm.tui.action_table import BY_NAME, STALLED, Action
from jobterm.tui.base_app import BaseApp, Refused
from jobterm.tui.keymap import Keymap
from jobterm.tui.model.changes import Change, Changes, Outcome
from jobterm.tui.model.feed import Feed
from jobterm.tui.model.listing import Group
from jobterm.tui.model.settings import ConfigFollower, SavedState, chosen_theme
from jobterm.tui.model.sources import Sources
from jobterm.tui.model.view_model import ViewModel
from jobterm.tui.render.chrome import notification
from jobterm.tui.render.text import count
from jobterm.tui.screens.login import ConsolePrompter
from jobterm.tui.screens.main_screen import MainScreen

if TYPE_CHECKING:
    from jobterm.tui.model.alerts import Alert

_TICK = 0.25
_NOTICE_SECONDS = 5
_LAST_ACTIONS_SECONDS = 10


class Console(BaseApp):
    def __init__(
        self,
        context: Context,
        remotes: Sequence[str],
        backend: str | None,
        handler_for: Callable[[Action], Callable[["Console"], object]],
        notice: str = "",
    ) -> None:
        """`handler_for` is passed in because the actions import this module."""
        self._handler_for, self._first_notice = handler_for, notice
        self.context = context
        self.saved_state = SavedState(state_dir())
        config = context.config
        try:
            theme, self._theme_problem = chosen_theme(config, self.saved_state), ""
        except BadInput as error:
            theme, self._theme_problem = load_theme("dark", ""), str(error)
        super().__init__(theme, Keymap(config.keys))
        self.prompter = context.prompter = ConsolePrompter(self)
        context.on_command = self.note_command
        self._config = ConfigFollower(context, self.saved_state)
        self.sources = Sources(context, self.input_priority)
        self.feed = Feed(self, remotes, backend)
        self.changes = Changes(self.serial_workers, self.feed, self.report, self.show_error)
        self.main_screen = MainScreen(self, self.sources, self.feed, self.changes, self.press)
        self.cursor, self.inspector = self.main_screen.cursor, self.main_screen.inspector
        self.unsent_form: Mapping[str, str] = {}
        self._notice_until: float | None = None
        self._leaving = False

    def get_default_screen(self) -> Screen[None]:
        return self.main_screen

    def on_mount(self) -> None:
        self.after_paint(self.feed.start)
        self._quick_ticks = self.set_interval(_TICK, self.inspector.tick)
        self.set_interval(1, self._tick)
        if self._first_notice:
            self.say(self._first_notice, "warn")
        if self._theme_problem:
            self.say(self._theme_problem, "bad")

    def on_unmount(self) -> None:
        self.prompter.close()
        self.feed.stop()
        self.serial_workers.close()

    def after_paint(self, callback: Callable[[], object]) -> None:
        self.main_screen.call_after_refresh(callback)

    def follow_config(self) -> None:
        """Take up a changed config. It runs in the feed's thread."""
        try:
            if settings := self._config.reload():
                self.deliver(partial(self._use_settings, *settings))
        except BadInput as error:
            self.deliver(partial(self.say, f"The last settings stay: {error}", "bad"))

    def _use_settings(self, keymap: Keymap, theme: Theme | None) -> None:
        self.keymap = keymap
        self.inspector.log.welcome = []  # it names keys, and is made again
        self.use_theme(theme or self.paint.theme)
        self.say("The changed config is in use.")

    def show(self, model: ViewModel, alerts: Sequence["Alert"] = ()) -> None:
        """Put the feed's latest view model on screen, and tell of new problems and ended jobs."""
        before = self.main_screen.view_model
        if self.changes.are_ahead_of(model):
            model = model._replace(job_lists=before.job_lists)
        self.main_screen.show(model)
        for problem in model.problems:
            if problem not in before.problems:
                self.say(problem, "bad")
        known = {"", *(info.problem for info in before.sites)}
        for problem in {info.problem for info in model.sites} - known:
            self.say(f"{problem} ({self.keymap.label('refresh')} tries again now.)", "warn")
        for alert in alerts:
            self._alert(alert)
        self.changes.shown(model)

    def _alert(self, alert: "Alert") -> None:
        # An error of the user's own stays until their next key.
        if self.main_screen.notice[1] == "bad":
            self.record(alert.text, alert.role)
        else:
            self.say(alert.text, alert.role)
        if self._driver:  # Textual has no public way to send an escape sequence.
            self._driver.write(notification(alert.text))
        if alert.asked_for or not self.app_focus:
            self.bell()

    def _tick(self) -> None:
        self.main_screen.tick()
        # Each waking costs an idle console, and only a running job's log is worth it.
        if (row := self.cursor.row) and row.state == "running":
            self._quick_ticks.resume()
        else:
            self._quick_ticks.pause()
            self.inspector.tick()
        if self._notice_until and clock.monotonic() > self._notice_until:
            self._clear_notice()

    async def on_event(self, event: events.Event) -> None:
        # Each key is done with before the next is read, so typing ahead into a dialog is safe.
        # A paste takes its turn too: it reaches a text field, and never an action.
        if isinstance(event, events.Paste):
            if take_paste := getattr(self.screen, "take_paste", None):
                take_paste(event.text)
            return
        if not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
            return
        self.input_priority.pressed()
        if take_key := getattr(self.screen, "take_key", None):
            await take_key(event)
        elif action := self.keymap.action(_key_name(event), self.main_screen.active.scopes):
            await self.perform(action.name)

    def press(self, name: str) -> None:
        self.deliver(partial(self.perform, name))

    async def perform(self, name: str) -> None:
        """Run the action of that name, or say why it does not apply."""
        self._clear_notice(redraw=False)
        await self.guarded(partial(self._call_handler, BY_NAME[name]))
        self.cursor.touched = True
        self.main_screen.redraw()

    def _call_handler(self, action: Action) -> object:
        if why := self.obstacle(action):
            raise Refused(why)
        if action.changes_jobs:
            self.require_settled()
        if action.scope in ("log", "plots"):
            self.main_screen.activate(getattr(self.inspector, action.scope))
        elif action.scope == "list":
            self.main_screen.activate(self.cursor.table)
        return self._handler_for(action)(self)

    def obstacle(self, action: Action) -> str:
        """Say why the action cannot apply to the chosen jobs; empty if it can."""
        cursor = self.cursor
        is_of_filter = action.name == "results" and self.feed.filter and cursor.job_lists.rows
        if is_of_filter or action.applies_to(cursor.states()):
            return ""
        states = sorted(set(cursor.states()) - {STALLED})
        if not (item := cursor.item) and not states:
            return f"There is no job here. {self.keymap.label('new')} queues one."
        if item and not cursor.marks and not isinstance(item, Group):
            return f"Job {item.ref} is {item.state}: {action.refusal}."
        which = "marked jobs" if cursor.marks else "jobs of this group"
        return f"The {which} are {' or '.join(states)}: {action.refusal}."

    def require_settled(self) -> None:
        """Refuse a key that was likely meant for the job that has just left the cursor."""
        if not self.cursor.settled:
            raise Refused("Another job has just moved under the cursor, so nothing was done.")

    def change(self, change: Change) -> None:
        self.changes.start(change)
        self._clear_notice()

    def report(self, change: Change, outcome: Outcome | Exception) -> None:
        """Show what came of a change."""
        self.inspector.details.forget()
        if isinstance(outcome, Exception):
            self._leaving = False
            self._clear_notice()
            self.deliver(partial(change.failed or self.show_error, outcome))
            return
        self.cursor.wanted = outcome.go_to
        if change.shown_ahead and outcome.role == "good":
            self.record(outcome.text)  # The lists have told it already.
        else:
            self.say(outcome.text, outcome.role)

    def leave(self) -> None:
        """Quit once the changes under way are done, or at once if asked twice."""
        if self._leaving or not self.changes.unfinished:
            self.exit(0)
            return
        self._leaving = True
        self.changes.when_done(lambda: self.exit(0) if self._leaving else None)
        waiting = count(self.changes.unfinished, "action")
        self.say(f"Finishing {waiting} first. {self.keymap.label('quit')} again quits now.", "warn")

    def leave_unasked(self, code: int) -> None:
        """Quit on a signal, after the changes under way unless they take long."""

        def close() -> None:
            cut_short = "An action was cut short. `jobterm ls` shows what came of it."
            self.exit(return_code=code, message=cut_short if self.changes.pending else None)

        self.changes.when_done(close)
        asyncio.get_running_loop().call_later(_LAST_ACTIONS_SECONDS, close)

    def say(self, text: str, role: str = "good", detail: str = "") -> None:
        """Show a message, and keep it for the command log."""
        self.record(text, role, detail)
        self.hint(text, role)

    def hint(self, text: str, role: str = "muted") -> None:
        """Show a notice. An error stays until the next key; any other goes by itself."""
        lasts = _NOTICE_SECONDS + len(text) / 30
        self._notice_until = None if role == "bad" else clock.monotonic() + lasts
        self.main_screen.set_notice(text, role)

    def _clear_notice(self, redraw: bool = True) -> None:
        self._notice_until = None
        self.main_screen.notice = (self.changes.doing, "muted")
        if redraw:
            self.main_screen.redraw()


def _key_name(event: events.Key) -> str:
    """Spell a key as `[keys]` does: `?` and `J`, but `space` and `alt+j`."""
    is_chord = "+" in event.key and not event.key.startswith("shift+")
    if event.character and event.is_printable and event.key != "space" and not is_chord:
        return event.character
    return event.key

"""A user's seat at the console: Textual's pilot on the real app, a real store and a real runner."""

import asyncio
import io
import os
import re
import time
from contextlib import asynccontextmanager

from rich.console import Console as RichConsole
from textual import events

from jobterm.actions.launch.launch import Request, launch
from jobterm.actions.launch.request import from_file
from jobterm.runner.context import Context
from jobterm.tui.actions import handler_for
from jobterm.tui.app import Console
from jobterm.tui.screens.dialogs import Dialog
from tests.harness import PATIENCE


class Seat:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.main_screen = self.app.main_screen

    def rendered(self, **options):
        """A Rich console that has recorded the screen."""
        width, height = self.app.size
        console = RichConsole(
            width=width,
            height=height,
            file=io.StringIO(),
            record=True,
            legacy_windows=False,
            **options,
        )
        with self.app._context():
            stack = self.app._background_screens
            console.print(self.app.screen._compositor.render_update(full=True, screen_stack=stack))
        return console

    @property
    def text(self):
        return self.rendered().export_text()

    @property
    def messages(self):
        return [entry.text for entry in self.app.message_log]

    async def press(self, *keys):
        """Sent all at once, as a fast typist's are. It returns when the app has taken them."""
        for key in keys:
            name, character = ("space", " ") if key in ("space", " ") else (key, None)
            self.app.post_message(events.Key(name, key if len(key) == 1 else character))
        taken = asyncio.Event()
        self.app.call_later(taken.set)
        await self.until(lambda: taken.is_set() or self.app._exit)
        if not self.app._exit:
            await self.pilot.pause(0)

    async def type(self, text):
        await self.press(*text)

    async def fill(self, label, text):
        """Goes to a form's field and replaces its text."""
        for _ in range(16):
            if re.search(rf"▶ {label}\b", self.text) or self._focused_label() == label:
                await self.press("end", "ctrl+u", *text)
                return
            await self.press("tab")
        raise AssertionError(f"no field {label}:\n{self.text}")

    def _focused_label(self):
        form = self.app.screen
        return form._fields[form._inputs.index(form.focused)].label

    async def run(self, action):
        """Through the palette."""
        await self.press(":", *action, "enter")

    async def until(self, condition, what="", patience=PATIENCE):
        deadline, nap = time.monotonic() + patience, 0.005
        while not (value := condition()):
            assert time.monotonic() < deadline, (
                f"never came true: {what}\n{self.text}\n{self.messages}"
            )
            await asyncio.sleep(nap)
            nap = min(nap * 1.5, 0.2)
        return value

    async def sees(self, *texts):
        await self.until(lambda: all(map(self.text.__contains__, texts)), texts)

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.text, f"no {text}")

    async def sees_dialog(self, *texts):
        await self.until(lambda: isinstance(self.app.screen, Dialog), "a dialog")
        await self.sees(*texts)

    async def shows(self, states, patience=PATIENCE):
        """Until each job, by key, is in that state in the view model."""

        def reached():
            rows = self.main_screen.view_model.rows
            return all(str(k) in rows and rows[str(k)].state == s for k, s in states.items())

        await self.until(reached, states, patience)

    async def settles(self):
        """Until every change is done and shown."""
        app = self.app
        await self.until(
            lambda: (
                not app.changes.unfinished and self.main_screen.view_model.answers == app.feed.asked
            )
        )

    async def go_to(self, key):
        """By keys alone, to the job or to the folded row that holds it."""
        key, cursor = str(key), self.main_screen.cursor
        await self.press("2")
        for _ in range(50):  # The job may move to another line or pane meanwhile.
            pane_id, group = await self.until(
                lambda: cursor.job_lists.locations.get(key), f"job {key}"
            )
            if self.main_screen.active is not self.main_screen.tables[pane_id]:
                await self.press("tab")
                continue
            keys = [item.key for item in cursor.table.items]
            line = key if key in keys else group
            await self.press("g", *"j" * keys.index(line))
            if cursor.item and self.at == line:
                return
        raise AssertionError(f"the keys do not lead to job {key}:\n{self.text}")

    @property
    def at(self):
        return self.main_screen.cursor.item.key

    def row(self, key):
        return self.main_screen.view_model.rows[str(key)]


@asynccontextmanager
async def seated(*remotes, size=(130, 40), backend=None):
    assert "JOBTERM_HOME" in os.environ, "use the `context` fixture, or this is the real state"
    context = Context()
    app = Console(context, remotes, backend, handler_for)
    try:
        async with app.run_test(size=size) as pilot:
            seat = Seat(pilot)
            await seat.until(lambda: app.main_screen.view_model.loaded)
            yield seat
    finally:
        context.close()
    surprises = [entry.detail for entry in app.message_log if entry.text.startswith("Unexpected")]
    assert not surprises, surprises[0]


def launched(jobterm, context, text, **options):
    """Launches a queue file in this process, which is quicker than the command."""
    path = jobterm.write(options.pop("name", "queue.toml"), text)
    return launch(context, Request(from_file(str(path)), **options)).ids


def steps(head="", **commands):
    """A queue file with a step for each name. A command may go on with further lines of keys."""
    parts = [head or 'order = "any"']
    for name, command in commands.items():
        code, _, keys = command.partition("\n")
        parts.append(f"[[job]]\nname = \"{name}\"\ncommand = '''{code} '''\n{keys}")
    return "\n".join(parts)

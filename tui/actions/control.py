"""Cancelling, holding, pausing and signalling."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from jobterm.actions import control
from jobterm.actions.apply import Done
from jobterm.core.job import ACTIVE, LIVE, WAITING, State
from jobterm.core.rows import Row
from jobterm.runner.context import Context
from jobterm.tui.actions.common import (
    chosen,
    confirm,
    named,
    outcome,
    simple_change,
    unmark,
    worker_for,
)
from jobterm.tui.app import Console
from jobterm.tui.model.changes import Change, Outcome

_SIGNALS = {
    "USR1": "often: save a checkpoint",
    "USR2": "",
    "INT": "as Ctrl-C does",
    "HUP": "",
    "TERM": "ask it to end",
}


class _Switch(NamedTuple):
    act: Callable[[Context, Sequence[Row]], Done]
    before: State
    after: State
    did: str


_SWITCHES = {
    switch.before: switch
    for switch in (
        _Switch(control.hold, "queued", "held", "Held {}."),
        _Switch(control.release, "held", "queued", "Released {}."),
        _Switch(control.pause, "running", "paused", "Paused {}."),
        _Switch(control.unpause, "paused", "running", "Unpaused {}."),
    )
}


def cancel(console: Console) -> object:
    rows = chosen(console, LIVE)
    forced = all(row.stopping for row in rows)

    def go_on() -> None:
        work = partial(control.cancel, console.context, rows, "KILL" if forced else "TERM")
        console.cursor.let_go = {row.key for row in rows}
        unmark(console)
        console.change(simple_change("Cancelling {}", "Cancelled {}.", rows, work))

    warnings = []
    if forced:
        warnings.append("It has been asked to stop already. This ends it at once.")
    elif any(row.state in ACTIVE for row in rows):
        warnings.append("Work since the last checkpoint is lost.")
    if all(row.id for row in rows):
        warnings.append(f"{console.keymap.label('resume')} queues a cancelled job again.")
    title = f"{'Kill' if forced else 'Cancel'} {named(rows)}?"
    return confirm(console, title, " ".join(warnings), rows, go_on)


def hold(console: Console) -> None:
    console.change(_toggle(console.context, chosen(console, WAITING), WAITING))


def pause(console: Console) -> None:
    console.change(_toggle(console.context, chosen(console, ACTIVE), ACTIVE))


def _toggle(context: Context, rows: Sequence[Row], states: Sequence[State]) -> Change:
    """Switch the jobs in the first of these states that has any. Undo is for just those."""

    def work() -> Outcome:
        now = _as_stored(context, rows)
        for state in states:
            if fitting := [row for row in now if row.state == state]:
                switch = _SWITCHES[state]
                done = switch.act(context, fitting)
                changed = [row._replace(state=switch.after) for row in done.rows or fitting]
                return outcome(switch.did, done, _toggle(context, changed, [switch.after]))
        return Outcome(f"Nothing was done: {named(rows)} changed in the meantime.", "warn")

    return Change(f"Changing {named(rows)}", worker_for(rows), work)


def _as_stored(context: Context, rows: Sequence[Row]) -> list[Row]:
    """Reread the jobs' states, since a second press may come before the screen shows the first."""
    own = (row.id for row in rows if row.id and row.holder != "dependency")
    stored = {job.id: job for job in context.jobs(own)}
    return [
        row._replace(state=job.state, holder=job.holder) if (job := stored.get(row.id)) else row
        for row in rows
    ]


def signal(console: Console) -> object:
    from jobterm.tui.screens.picker import Choice, Picker

    rows = chosen(console, ACTIVE)

    def send(name: str) -> None:
        work = partial(control.signal, console.context, rows, name)
        console.change(simple_change("Signalling {}", f"Sent {name} to {{}}.", rows, work))

    def ask(name: str) -> object:
        warning = "A program that does not handle the signal ends."
        return confirm(
            console, f"Send {name} to {named(rows)}?", warning, rows, partial(send, name)
        )

    choices = [Choice(name, [(name, "bold")], use) for name, use in _SIGNALS.items()]
    return console.push_screen(Picker(f"Signal for {named(rows)}", choices, ask))


def drain(console: Console) -> None:
    console.change(_drain(console.context))


def _drain(context: Context, wanted: bool | None = None) -> Change:
    """Hold or free the queue. Without `wanted`, switch by the store: the screen may be behind."""

    def work() -> Outcome:
        on = not context.draining if wanted is None else wanted
        control.drain(context, on)
        text = "Nothing new starts here. Running jobs go on." if on else "The queue goes on."
        return Outcome(text, undo=_drain(context, not on))

    return Change("Changing the queue", "", work)

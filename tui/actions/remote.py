"""Moving work between machines."""

from collections.abc import Mapping, Sequence
from functools import partial

from jobterm.actions.apply import Done
from jobterm.actions.into_pool import destination
from jobterm.actions.pull import EVERYTHING
from jobterm.actions.pull import pull as pull_jobs
from jobterm.actions.relocate import relocate
from jobterm.actions.send import send as send_jobs
from jobterm.backends.registry import backend_title
from jobterm.core.files.keys import parse_key
from jobterm.core.job import WAITING, Site
from jobterm.core.rows import Row, row_of
from jobterm.core.units import short_bytes
from jobterm.runner.context import Context
from jobterm.tui.actions.common import (
    chosen,
    confirm,
    copy_progress,
    named,
    outcome,
    simple_change,
    unmark,
)
from jobterm.tui.actions.forms import keys_from_values, machines
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model.changes import Change, Outcome
from jobterm.tui.model.completion import remote_of
from jobterm.tui.render.text import count
from jobterm.tui.screens.dialogs import LinePrompt
from jobterm.tui.screens.picker import Choice, Picker

_MOVING = "It gets its `warn` signal, if it has one, then stops and goes on from its checkpoint."


def send(console: Console) -> None:
    live = chosen(console, (*WAITING, "running"))
    rows = [row for row in live if row.state in WAITING] or live
    running = (row for row in rows if row.id and row.state == "running")
    if fresh := [row for row in running if not row.has_checkpoint]:
        raise Refused(
            f"{named(fresh)} would start over without a `checkpoint`. "
            "To do that, cancel, and then `jobterm resume --remote`."
        )

    def to(machine: str) -> object:
        if not machine:
            hint = "an SSH host, or HOST/BACKEND"
            return console.push_screen(LinePrompt("Send to", "", hint, lambda t: t and to(t)))
        if rows[0].state not in WAITING:
            title = f"Move {named(rows)} to {machine}?"
            return confirm(console, title, _MOVING, rows, partial(_move, console, rows, machine))
        unmark(console)
        work = partial(_send, console, rows, machine)
        console.change(Change(f"Sending {named(rows)}", remote_of(machine), work))
        return None

    def offer(known: Mapping[str, Site | None]) -> object:
        now = {row.site for row in rows}
        choices = [
            Choice(name, [(name, "bold")], backend_title(site.backend) if site else "")
            for name, site in known.items()
            if now != {site} or (rows[0].pool and rows[0].state in WAITING)
        ]
        doing, verb = ("Send", "send") if rows[0].state in WAITING else ("Move", "choose")
        title = f"{doing} {named(rows)} to"
        pools = console.context.config.pools if rows[0].state in WAITING else ()
        choices[:0] = [Choice(p, [(p, "bold")], "a pool") for p in pools if p != rows[0].pool]
        choices.append(Choice("", [("Another host…", "")]))
        return console.push_screen(Picker(title, choices, to, verb=verb))

    console.background("paths", partial(machines, console), offer)


def _site_of(context: Context, machine: str) -> Site:
    keys = keys_from_values({"machine": machine.strip()}, {})
    return destination(context, parse_key("remote", keys["remote"]), keys.get("backend", ""))


def _move(console: Console, rows: Sequence[Row], machine: str) -> None:
    def work(row: Row) -> Outcome:
        context = console.context
        done = relocate(context, row, _site_of(context, machine), copy_progress(console))
        return outcome(f"Moved {{}} to {_literal(machine)}.", done)._replace(go_to=row.key)

    unmark(console)
    for row in rows:  # each in a worker of its own, as a checkpoint can take minutes
        doing = f"Moving {named([row])} once it has saved"
        console.change(Change(doing, f"move {row.key}", partial(work, row)))


def _send(console: Console, rows: Sequence[Row], machine: str) -> Outcome:
    context = console.context
    done = send_jobs(context, rows, _site_of(context, machine), copy_progress(console))
    back = partial(_send_back, context, done.rows)
    undo = simple_change("Sending {} back", "Sent {} back.", done.rows or rows, back)
    sent = outcome(f"Sent {{}} to {_literal(machine)}.", done, undo)
    return sent._replace(go_to=rows[0].key)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _send_back(context: Context, before: Sequence[Row]) -> Done:
    total = Done([], {}, [])
    for site in dict.fromkeys(row.site for row in before):
        jobs = context.jobs(row.id for row in before if row.site == site)
        done = send_jobs(context, [row_of(job) for job in jobs], site)
        total = total.plus(done)
    return total


def pull(console: Console) -> None:
    rows = [row for row in console.cursor.targets() if row.remote]
    if not rows:
        raise Refused("Jobs of this machine have their files here already.")
    _pull(console, rows, ())


def pull_all(console: Console) -> None:
    _pull(console, console.cursor.targets(), EVERYTHING)


def _pull(console: Console, rows: Sequence[Row], paths: Sequence[str]) -> None:
    def work() -> Outcome:
        pulled = pull_jobs(console.context, rows, "", copy_progress(console), paths)
        files = f"{count(pulled.files, 'file')} ({short_bytes(pulled.bytes)})"
        told = f"Pulled {files} into {', '.join(pulled.targets)}."
        lines = [told if pulled.files else "Nothing new was pulled.", *pulled.problems]
        if pulled.unfetched:
            lines.append(f"Not pulled: {pulled.about_the_rest()}. See “Pull all” in the palette.")
        return Outcome("\n".join([*lines, *pulled.notes]), "bad" if pulled.problems else "good")

    # In a worker of its own, so that a long copy does not hold up a cancel.
    console.change(Change(f"Pulling {named(rows)}", "pull", work))

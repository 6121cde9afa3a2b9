"""Copying."""

from functools import partial

from jobterm.core.resolve import shown_command
from jobterm.tui.app import Console
from jobterm.tui.clipboard import copy_outside_terminal
from jobterm.tui.dialogs.picker import Choice, Picker
from jobterm.tui.draw import count, fit


def copy(console: Console) -> object:
    inspector, rows = console.desk.inspector, console.desk.cursor.targets()
    if inspector.pane is inspector.log and (text := inspector.log.selected_text()):
        inspector.log.selection = None
        inspector.log.refresh()
        put_on_clipboard(console, text, count(text.count("\n") + 1, "line"))
        return None
    one, marked = len(rows) == 1, bool(console.desk.cursor.marks)
    logs = [inspector.log_path] if one and not marked else [row.log for row in rows]
    texts = {
        "id": " ".join(row.ref for row in rows),
        "command": rows[0].command if one else "",
        "log path": "\n".join(filter(None, logs)),
        "run folder": "\n".join(row.run_dir for row in rows if row.run_dir),
    }

    def chosen(what: str) -> None:
        put = partial(put_on_clipboard, console, what=f"the {what}{'' if one else 's'}")
        if what == "command":  # A row's own is shortened, and has its secrets hidden.
            whole = partial(console.sources.job, rows[0])
            console.background("copy", lambda: shown_command(whole()), put)
        else:
            put(texts[what])

    choices = [
        Choice(what, [*fit([(what, "bold")], 12), (text[:200], "muted")])
        for what, text in texts.items()
        if text
    ]
    return console.push_screen(Picker("Copy", choices, chosen, verb="copy"))


def put_on_clipboard(console: Console, text: str, what: str) -> None:
    def tell(route: str) -> None:
        if not route:
            console.copy_to_clipboard(text.encode(errors="replace").decode())
        console.say(f"Copied {what} to {route or 'the terminal, which must allow OSC 52'}.")

    console.background("copy", partial(copy_outside_terminal, text), tell)

"""Copying ids, commands, paths and log text, by the route that reaches the user's own clipboard."""

import os
import subprocess
import sys
from functools import partial
from tempfile import TemporaryFile

from jobterm.core.resolve import shown_command
from jobterm.tui.app import Console
from jobterm.tui.render.text import count, fit
from jobterm.tui.screens.picker import Choice, Picker

# Qt's clipboard would end with the process, so pyperclip must not find Qt.
_COPY = """
import sys, pyperclip
sys.modules["qtpy"] = sys.modules["PyQt5"] = None
pyperclip.copy(sys.stdin.buffer.read().decode())
"""
_PATIENCE = 5


def copy(console: Console) -> object:
    inspector, rows = console.inspector, console.cursor.targets()
    if inspector.pane is inspector.log and (text := inspector.log.selected_text()):
        inspector.log.selection = None
        inspector.log.refresh()
        put_on_clipboard(console, text, count(text.count("\n") + 1, "line"))
        return None
    one, marked = len(rows) == 1, bool(console.cursor.marks)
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


def copy_outside_terminal(text: str) -> str:
    """Copy through the desktop or tmux, and name the route; empty if only OSC 52 is left."""
    over_ssh = "SSH_CONNECTION" in os.environ or "SSH_TTY" in os.environ
    in_tmux = "TMUX" in os.environ and _to_tmux(text)
    if not over_ssh and _to_desktop(text):
        return "the clipboard"
    return "tmux and its terminal" if in_tmux else ""


def _to_tmux(text: str) -> bool:
    # By default tmux drops a program's OSC 52, but sends its own for `load-buffer -w`.
    for flags in (["-w"], []):
        try:
            subprocess.run(
                ["tmux", "load-buffer", *flags, "-"],
                input=text.encode(errors="replace"),
                capture_output=True,
                timeout=_PATIENCE,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            continue
        return True
    return False


def _to_desktop(text: str) -> bool:
    """Copy with pyperclip, in a process of its own so that its complaints can be caught.

    pyperclip does not notice when xclip fails, and lets it write over the screen. The complaints go
    to a file and not a pipe, since xclip stays behind to serve the text.
    """
    try:
        with TemporaryFile() as complaints:
            subprocess.run(
                [sys.executable, "-P", "-Wignore", "-c", _COPY],
                input=text.encode(errors="replace"),
                stdout=subprocess.DEVNULL,
                stderr=complaints,
                start_new_session=True,
                timeout=_PATIENCE,
                check=True,
            )
            return complaints.tell() == 0
    except (OSError, subprocess.SubprocessError):
        return False

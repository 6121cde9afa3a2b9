"""Shells, for which the console steps aside, and forwarded ports."""

import shlex
import sys
from functools import partial
from threading import Thread

from jobterm.actions.inside.forward import Forward
from jobterm.actions.inside.shell import in_foreground
from jobterm.core.errors import JobtermError
from jobterm.core.job import ENDED
from jobterm.core.rows import Row
from jobterm.tui.actions.common import chosen
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.screens.dialogs import LinePrompt

_open_forwards: dict[str, Forward] = {}  # by job; each ends with this process at the latest


def shell(console: Console) -> None:
    row = chosen(console, ("running", *ENDED))[0]
    _step_aside(console, row.ref, *([] if row.id else ["--remote", row.remote or "local"]))


def new_shell(console: Console) -> object:
    def start(flags: str) -> None:
        try:
            words = shlex.split(flags)
        except ValueError:
            raise Refused("A quote is not closed.") from None
        _step_aside(console, *words)

    row = console.cursor.row
    usual = f"--remote {row.remote} " if row and row.remote else ""
    return console.push_screen(LinePrompt("Shell with", usual, "such as --gpus 1 --time 1h", start))


def _step_aside(console: Console, *words: str) -> None:
    if console.is_headless or console.is_web:
        raise Refused("A shell needs a terminal: run `jobterm shell` in one.")
    with console.suspend():
        if code := in_foreground([sys.executable, "-P", "-m", "jobterm", "shell", *words]):
            print(
                f"It ended with exit code {code}. Enter goes back.", file=sys.__stdout__, flush=True
            )
            in_foreground(["sh", "-c", "read -r _"])


def forward(console: Console) -> None:
    row = chosen(console, ("running",))[0]
    if is_open := _open_forwards.get(row.key):
        console.background("forward", is_open.close, lambda _: None)
    else:
        console.hint(f"Opening the way to {row.ref} {row.label}…")
        opened = partial(_keep, console, row)
        console.background("forward", partial(Forward, console.context, row), opened)


def _keep(console: Console, row: Row, opened: Forward) -> None:
    def stay() -> None:
        try:
            ending = partial(console.say, opened.stay())
        except JobtermError as error:
            ending = partial(console.say, str(error), "bad")
        _open_forwards.pop(row.key, None)
        console.deliver(ending)

    _open_forwards[row.key] = opened
    Thread(target=stay, daemon=True).start()
    console.copy_to_clipboard(opened.url)
    console.say(f"{opened.url} is open, and copied. {console.keymap.label('forward')} closes it.")

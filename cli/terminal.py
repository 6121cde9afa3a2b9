"""Results on stdout, and messages and questions on stderr. A job's escapes reach neither."""

import os
import sys
from _thread import allocate_lock
from collections.abc import Iterable
from typing import TextIO

from jobterm.core.text import plain


def say(*messages: str) -> None:
    for message in messages:
        print(plain(message), file=sys.stderr, flush=True)


def note(*messages: str) -> None:
    say(*(f"note: {message}" for message in messages))


def complain(message: str) -> None:
    say(f"jobterm: {message}")


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{plain(line)}\n" for line in lines))


def print_json(value: object) -> None:
    import json

    # Indenting uses Python's slow encoder, so a list gets one object on each line instead.
    if isinstance(value, list) and value:
        print("[\n" + ",\n".join(map(json.JSONEncoder(default=dict).encode, value)) + "\n]")
    else:
        print(json.dumps(value, indent=2, default=dict))


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def terminal_width(stream: TextIO) -> int | None:
    try:
        return os.get_terminal_size(stream.fileno()).columns or None
    except (OSError, ValueError):
        return None


class TerminalPrompter:
    """Asks on the terminal, for a login or before deleting."""

    def __init__(self) -> None:
        self._one_at_a_time = allocate_lock()

    def ask(self, prompt: str, *, secret: bool) -> str | None:
        from getpass import getpass

        shown = plain(prompt).rstrip(" ") + " "
        with self._one_at_a_time:
            try:
                if secret:
                    return getpass(shown, sys.stderr)
                print(shown, end="", file=sys.stderr, flush=True)
                return sys.stdin.readline().rstrip("\n")
            except EOFError:
                return None

    def confirm(self, question: str) -> bool:
        answer = self.ask(f"{question} [y/N]", secret=False) or ""
        return answer.strip().lower() in ("y", "yes")

    def tell(self, notice: str) -> None:
        say(notice)


def terminal_prompter() -> TerminalPrompter | None:
    """Make a prompter, or None off a terminal, where nothing prompts."""
    return TerminalPrompter() if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None


def leave_on_hang_up() -> None:
    """Have TERM and a closed terminal end the command as an exit does, so that it cleans up."""
    import signal

    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))

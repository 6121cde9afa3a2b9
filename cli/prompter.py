"""Asking on the terminal, for a login or before deleting."""

import sys
from _thread import allocate_lock

from jobterm.core.text import plain


class TerminalPrompter:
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


def terminal_prompter() -> TerminalPrompter | None:
    """Off a terminal nothing prompts."""
    return TerminalPrompter() if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None

"""Copies text by the route that reaches the user's own clipboard. It blocks: call it in a lane."""

import os
import subprocess
import sys
from tempfile import TemporaryFile

# Qt's clipboard would end with the process, so pyperclip must not find Qt.
_COPY = """
import sys, pyperclip
sys.modules["qtpy"] = sys.modules["PyQt5"] = None
pyperclip.copy(sys.stdin.buffer.read().decode())
"""
_PATIENCE = 5


def copy_outside_terminal(text: str) -> str:
    """Says which route took the text, or nothing if only OSC 52 is left to carry it."""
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
    """pyperclip does not notice when xclip fails, and lets it write over the screen.

    In a process of its own the complaint can be caught. That goes to a file and not a pipe,
    since xclip stays behind to serve the text, even after the terminal has closed.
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

"""Copies text by the route that reaches the user's own clipboard. It blocks: call it in a lane."""

import os
import subprocess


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
                timeout=5,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            continue
        return True
    return False


def _to_desktop(text: str) -> bool:
    import pyperclip

    try:
        pyperclip.copy(text)
    except (pyperclip.PyperclipException, OSError):
        return False
    return True

"""Keeping a `creates` unfinished when jobterm copies it, so that it counts as done nowhere.

The records are those of `script/creates.py`. `root` is jobterm's folder on the machine asked.
"""

import os
from collections.abc import Iterable
from shlex import quote

from jobterm.backends.project.upload import TIMEOUT
from jobterm.backends.script.creates import record_for
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked


def unfinished_among(
    transport: Transport, root: str, copies: Iterable[tuple[str, str]]
) -> set[tuple[str, str]]:
    """Find the files, and folders around them, that hold an unsuccessful job's `creates`.

    Each comes and goes with the path that it is copied to.
    """
    pairs: set[tuple[str, str]] = set()
    for source, target in copies:
        while (source, target) not in pairs and os.path.basename(source):
            pairs.add((source, target))
            if os.path.basename(source) != os.path.basename(target):
                break
            source, target = os.path.dirname(source), os.path.dirname(target)
    if not pairs:
        return set()
    listed = _run(transport, [f"ls {quote(root)}/unfinished 2>/dev/null; :"])
    records = {f"unfinished/{name.removesuffix('.open')}" for name in listed}
    known = [pair for pair in pairs if record_for(pair[0]) in records]
    tests = [
        f"{_about(root, source)}; ! is_unfinished || echo {at}"
        for at, (source, _) in enumerate(known)
    ]
    return {known[int(at)] for at in _run(transport, tests)}


def mark_unfinished(transport: Transport, root: str, paths: Iterable[str]) -> None:
    """Record what is at these paths now as an unsuccessful job's work."""
    _run(transport, [f"{_about(root, path)}; record_all" for path in paths])


def _about(root: str, path: str) -> str:
    return f"jobterm_result={quote(path)} jobterm_record={quote(f'{root}/{record_for(path)}')}"


def _run(transport: Transport, lines: list[str]) -> list[str]:
    if not lines:
        return []
    script = shell_file("creates") + "\n".join(lines)
    return os.fsdecode(checked(transport, script, "look at results", timeout=TIMEOUT)).split()

"""The words around the panes: header, pane titles, notices and the newcomer's first screen."""

import os
from collections.abc import Iterable

from jobterm.core import clock
from jobterm.core.job import LIVE
from jobterm.core.units import short_duration, short_moment
from jobterm.tui.keymap import Keymap
from jobterm.tui.model.view_model import SiteInfo, ViewModel
from jobterm.tui.render.job_row import LOOKS
from jobterm.tui.render.text import Line, Span, joined, safe, spread, wrap

_NOTICE_HEIGHT = 6


def header(model: ViewModel, width: int) -> Line:
    now = clock.now()
    parts: list[Line] = [
        [(f"{model.counts[state]:,} {state}", LOOKS[state][1] if state != "queued" else "")]
        for state in LOOKS
        if state in LIVE and model.counts.get(state)
    ]
    if model.done_by:
        parts.append([(f"done by {short_moment(model.done_by, now)}", "bold")])
    elif model.busy_until:
        parts.append([(f"done after {short_moment(model.busy_until, now)}", "bold")])
    if model.draining:
        parts.append([("draining: nothing new starts", "warn")])
    summary = joined(parts, ", ") or [("idle" if model.loaded else "", "muted")]
    name = f" {model.name}: " if model.name else ""
    left = [(" jobterm ", "accent bold reverse"), (name, "bold"), *summary]
    remotes = {info.site.remote: info for info in model.sites if info.site.remote}
    remotes |= {info.site.remote: info for info in model.sites if info.site.remote and info.problem}
    ages = joined(_age(info, now) for info in remotes.values())
    return spread(left, [(" ", ""), *ages, (" ", "")], width)


def _age(info: SiteInfo, now: float) -> Line:
    age = f"{short_duration(now - info.seen)} ago" if info.seen else ""
    if info.problem:
        return [(f"! {info.site.remote}: {f'last seen {age}' if age else 'no answer'}", "bad")]
    return [(f"{info.site.remote}: {age or 'connecting…'}", "muted")]


def pane_title(key: str, name: str, active: bool, notes: Iterable[Span]) -> Line:
    title = [
        (f" {key} " if key else " ", "accent bold"),
        (name, "accent bold" if active else "bold"),
    ]
    return [*joined([title, *([note] for note in notes)], " · "), (" ", "")]


def notice(text: str, role: str, keymap: Keymap, width: int) -> list[Line]:
    lines = wrap(text, width - 4, role) if text else []
    if len(lines) > _NOTICE_HEIGHT:
        more = f"… {keymap.label('command_log')} shows all of it"
        lines[_NOTICE_HEIGHT - 1 :] = [[(more, "muted")]]
    symbol = {"good": "✓", "warn": "!", "bad": "✗"}.get(role, "…")
    return [[(f" {' ' if y else symbol} ", f"{role} bold"), *line] for y, line in enumerate(lines)]


def welcome(keymap: Keymap) -> list[Line]:
    keys = [
        ("new", "queue a command"),
        ("open_file", "open a queue file or an sbatch script"),
        ("palette", "find any action by name"),
        ("help", "see all keys"),
        ("quit", "quit; jobs go on without the console"),
    ]
    return [
        [],
        [("  No jobs yet.", "bold")],
        [],
        *([(f"  {keymap.label(name)}", "accent bold"), (f"  {text}", "")] for name, text in keys),
        [],
        [("  From a shell:", "muted")],
        [("  jobterm run --gpus 1 -- python train.py", "")],
        [("  jobterm --remote HOST", ""), ("   with a cluster", "muted")],
        [("  jobterm demo", ""), ("            to look around", "muted")],
    ]


def notification(text: str) -> str:
    """Build the escape sequence that has this terminal show a desktop notification."""
    text = safe(text)[:200]
    if "VTE_VERSION" in os.environ or os.environ.get("TERM", "").startswith(("rxvt", "foot")):
        sequence = f"\x1b]777;notify;jobterm;{text}\x1b\\"
    else:
        sequence = f"\x1b]9;jobterm: {text}\x1b\\"
    if "TMUX" in os.environ:
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return sequence

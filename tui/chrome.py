"""The words around the panes: header, pane titles, footer and the newcomer's first screen."""

from collections.abc import Iterable
from functools import lru_cache
from time import time

from jobterm.core.job import LIVE
from jobterm.core.units import short_duration, short_moment
from jobterm.tui.action_table import ACTIONS, BY_NAME, Action
from jobterm.tui.draw import Line, joined, spread, width_of
from jobterm.tui.keymap import Keymap
from jobterm.tui.row_text import LOOKS
from jobterm.tui.scene import Scene, SiteNews

_LATER = ("start_from", "open_file", "filter")
"""The first to go from a narrow footer."""


def header(scene: Scene, width: int) -> Line:
    now = time()
    parts: list[Line] = [
        [(f"{scene.counts[state]:,} {state}", LOOKS[state][1] if state != "queued" else "")]
        for state in LOOKS
        if state in LIVE and scene.counts.get(state)
    ]
    if scene.done_by:
        parts.append([(f"done by {short_moment(scene.done_by, now)}", "bold")])
    elif scene.busy_until:
        parts.append([(f"done after {short_moment(scene.busy_until, now)}", "bold")])
    if scene.draining:
        parts.append([("draining: nothing new starts", "warn")])
    summary = joined(parts, ", ") or [("idle" if scene.loaded else "", "muted")]
    name = f" {scene.name}: " if scene.name else ""
    left = [(" jobterm ", "accent bold reverse"), (name, "bold"), *summary]
    remotes = {news.site.remote: news for news in scene.sites if news.site.remote}
    remotes |= {news.site.remote: news for news in scene.sites if news.site.remote and news.problem}
    ages = joined(_age(news, now) for news in remotes.values())
    return spread(left, [(" ", ""), *ages, (" ", "")], width)


def _age(news: SiteNews, now: float) -> Line:
    age = f"{short_duration(now - news.seen)} ago" if news.seen else ""
    if news.problem:
        return [(f"! {news.site.remote}: {f'last seen {age}' if age else 'no answer'}", "bad")]
    return [(f"{news.site.remote}: {age or 'connecting…'}", "muted")]


def pane_title(key: str, name: str, active: bool, notes: Iterable[Line]) -> Line:
    title = [
        (f" {key} " if key else " ", "accent bold"),
        (name, "accent bold" if active else "bold"),
    ]
    return [*joined([title, *(note for note in notes if width_of(note))], " · "), (" ", "")]


def key_hint(key: str, word: str) -> Line:
    return [(f" {key}", "accent bold"), (f" {word} ", "muted")]


@lru_cache(maxsize=64)
def footer(
    keymap: Keymap,
    scopes: frozenset[str],
    states: frozenset[str],
    hidden: frozenset[str],
    width: int,
) -> list[tuple[Line, Action]]:
    """The keys that apply here and now, as many as fit; new, help and quit always do."""

    def hint(action: Action, word: str) -> list[tuple[Line, Action]]:
        return [(key_hint(key, word), action) for key in keymap.keys(action.name, scopes)[:1]]

    offered = [
        entry
        for action in sorted(ACTIONS, key=lambda each: (each.scope == "list", each.name in _LATER))
        if action.hint
        and action.name not in {*hidden, "new"}
        and (not action.states or action.states & states)
        for entry in hint(action, action.hint)
    ]
    always = [entry for name in ("new", "help", "quit") for entry in hint(BY_NAME[name], name)]
    while offered and sum(width_of(line) for line, _ in offered + always) > width:
        offered.pop()
    return offered + always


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
        [("  From a shell   ", "muted"), ("jobterm run --gpus 1 -- python train.py", "")],
        [("  On a cluster   ", "muted"), ("jobterm --remote HOST", "")],
        [("  To look around ", "muted"), ("jobterm demo", "")],
    ]

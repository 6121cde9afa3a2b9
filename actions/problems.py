"""Trouble that came up with nobody watching, kept for the next listing to show."""

import time

from jobterm.actions.context import Context

_SHOWN_FOR = 12 * 3600
_KEPT = 5


def report(context: Context, text: str) -> None:
    kept = [entry for entry in _recent(context) if entry[1] != text]
    context.cache.put("problems", context.machine_id, [*kept, (time.time(), text)][-_KEPT:])


def withdraw(context: Context, beginning: str) -> None:
    recent = _recent(context)
    kept = [entry for entry in recent if not entry[1].startswith(beginning)]
    if kept != recent:
        context.cache.put("problems", context.machine_id, kept)


def recent_problems(context: Context) -> list[str]:
    return [text for _, text in _recent(context)]


def problems_version(context: Context) -> object:
    return context.cache.version("problems", context.machine_id)


def _recent(context: Context) -> list[tuple[float, str]]:
    try:
        saved = context.cache.get("problems", context.machine_id) or []
        return [(when, text) for when, text in saved if time.time() - when < _SHOWN_FOR]
    except (TypeError, ValueError):
        return []

"""Trouble that came up with nobody watching, kept for the next listing to show."""

from _thread import allocate_lock
from typing import NamedTuple

from jobterm.core import clock
from jobterm.runner.context import Context

_SHOWN_FOR = 12 * 3600
_KEPT = 5
_CHANGING = allocate_lock()


class _Problem(NamedTuple):
    topic: str
    text: str
    when: float


def report(context: Context, topic: str, text: str) -> None:
    """Keep a problem for the next listing, in place of any earlier one on that topic."""
    with _CHANGING:
        kept = [each for each in _recent(context) if each.topic != topic]
        kept.append(_Problem(topic, text, clock.now()))
        context.cache.put("problems", context.machine_id, kept[-_KEPT:])


def withdraw(context: Context, topic: str) -> None:
    with _CHANGING:
        recent = _recent(context)
        kept = [each for each in recent if each.topic != topic]
        if kept != recent:
            context.cache.put("problems", context.machine_id, kept)


def recent_problems(context: Context) -> list[str]:
    return [each.text for each in _recent(context)]


def problems_version(context: Context) -> object:
    return context.cache.version("problems", context.machine_id)


def _recent(context: Context) -> list[_Problem]:
    try:
        saved = context.cache.get("problems", context.machine_id) or []
        return [each for each in map(_Problem._make, saved) if clock.now() - each.when < _SHOWN_FOR]
    except (TypeError, ValueError):
        return []

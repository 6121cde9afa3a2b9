"""What a job, or a folded sweep, says in one line."""

import re
from collections.abc import Iterable, Mapping

from jobterm.core import clock
from jobterm.core.job import ACTIVE, ENDED, WAITING
from jobterm.core.metrics.goal import leading_metrics
from jobterm.core.observation import EXPECTED_START
from jobterm.core.policy.plan import BETWEEN_MEMBERS
from jobterm.core.rows import Row
from jobterm.core.units import short_duration, short_moment
from jobterm.tui.model.listing import Group
from jobterm.tui.render.text import Line, bar, count, fit, joined, width_of

LOOKS = {
    "running": ("●", "accent"),
    "paused": ("‖", "warn"),
    "queued": ("○", "muted"),
    "held": ("◆", "warn"),
    "done": ("✓", "good"),
    "failed": ("✗", "bad"),
    "lost": ("?", "bad"),
    "cancelled": ("⊘", "muted"),
    "pruned": ("✂", "muted"),
    "skipped": ("»", "muted"),
}


def job_name(row: Row) -> Line:
    symbol, role = LOOKS[row.state]
    return [(f"{symbol} ", role), (f"{row.ref} ", "muted"), (row.label, "")]


def point_name(row: Row) -> str:
    """Name a point by what tells it from the others of its sweep."""
    return row.label.removeprefix(row.name).strip() or row.name


def label(row: Row, group_name: str | None) -> Line:
    if group_name is not None:
        return [(f" {point_name(row) if row.name == group_name else row.label}", "")]
    return [(row.name, "bold"), (row.label.removeprefix(row.name), "")]


def counts_text(counts: Mapping[str, int], separator: str = "  ") -> Line:
    parts = ([(f"{counts[s]:,} {s}", LOOKS[s][1])] for s in LOOKS if counts.get(s))
    return joined(parts, separator)


def array_id(row: Row) -> str:
    """Return the scheduler's id without the task's number."""
    return row.scheduler_id.replace(".", "_").partition("_")[0]


def group_status(group: Group, width: int, with_project: bool) -> Line:
    first = group.points[0]
    if group.leader:
        ending = [] if first.state == "running" else state_and_reason(_with_short_reason(first, 0))
        return fit(joined([ending, counts_text(group.counts)], " · "), width)
    news = _group_news(group)
    line = joined([counts_text(group.counts), news], " · ")
    if width_of(line) > width and group.took is None:  # another pane counts the rest
        alike = next(states for states in (WAITING, ACTIVE, ENDED) if first.state in states)
        own = {state: number for state, number in group.counts.items() if state in alike}
        counts = group.counts if first.site.scheduled and not first.pool else own
        news = [(_short(first.reason), "muted")] if first.state in WAITING and news else news
        line = joined([counts_text(counts), news], " · ")
    if width_of(line) > width and first.state not in WAITING:
        line = counts_text(group.counts)
    if group.took is None:
        return fit(line, width)
    when = short_moment(first.ended, clock.now()) if first.ended else ""
    times = [[(short_duration(group.took), "muted")], [(when, "muted")]]
    return _with_extras(line, [_origin(first, group.name, with_project), *times], width)


def _group_news(group: Group) -> Line:
    """Say why a sweep waits, or else its best so far, or the workers that run it."""
    first = group.points[0]
    if first.state in WAITING and first.reason:
        return [(first.reason, "muted")]
    if best := group.best:
        return [(f"best {best.goal.name} ", "muted"), (f"{best.value:.4g}", "")]
    if first.is_packed and first.state in ACTIVE:
        return [(f"in {count(len(busy_workers(group.points)), 'worker')}", "muted")]
    return []


def busy_workers(points: Iterable[Row]) -> dict[str, list[Row]]:
    """Sort a packed sweep's running points by the scheduler's job that runs them."""
    workers: dict[str, list[Row]] = {}
    for row in (row for row in points if row.is_packed and row.state in ACTIVE):
        workers.setdefault(row.scheduler_id, []).append(row)
    return workers


def scheduler_job(row: Row) -> str:
    """Return the scheduler's id. Any worker may yet take a packed point that waits."""
    return "" if row.is_packed and not row.started else row.scheduler_id


def _origin(row: Row, name: str, with_project: bool) -> Line:
    """Name a job's project and batch, where those tell it from others."""
    project = row.project.rpartition("/")[2] if with_project else ""
    batch = row.batch if row.id and row.batch != name else ""
    return [("/".join(filter(None, (project, batch))), "muted")]


def status(row: Row, width: int, now: float, with_project: bool = False) -> Line:
    row = _with_short_reason(row, width)
    # A pool's waiting job may still go anywhere, and its reason names each member.
    where = (row.remote or "local") * bool(row.started) if row.pool else row.remote
    place = [(f"@{where}" if where else "", "mark")]
    if row.state in ENDED:
        took = short_duration(row.run_time(now)) if row.started and row.ended else ""
        when = short_moment(row.ended, now) if row.ended else ""
        extras = [_origin(row, row.name, with_project), place, [(took, "muted")], [(when, "muted")]]
        return _with_extras(_outcome(row, width - 13), extras, width)
    if row.state in ACTIVE:
        numbers = "" if row.site.scheduled else ",".join(map(str, row.gpu_ids))
        gpus = [(numbers and f"GPU {numbers}", "muted")]
        since = f"for {short_duration(now - row.started)}" if row.started else "running"
        spare = len(where) + 3 if where else 7 if width > 50 else 0
        return _with_extras(_running(row, width, width - spare, since), [gpus, place], width)
    return _with_extras(_waiting(row), [place], width)


def bare_status(row: Row, width: int) -> Line:
    """Say how a job is doing, and leave where and when to a cluster pane's columns."""
    if row.state in ACTIVE:
        return fit(_running(row, min(width, 60), width, ""), width)
    row = _with_short_reason(row.with_reason(row.reason.partition(EXPECTED_START)[0]), width)
    return fit(_outcome(row, width) if row.state in ENDED else _waiting(row), width)


def _with_short_reason(row: Row, width: int) -> Row:
    if len(row.reason) > width - 12:
        parts = row.reason.split(BETWEEN_MEMBERS) if row.pool else [row.reason]
        row = row.with_reason(BETWEEN_MEMBERS.join(map(_short, parts)))
    return row


def _outcome(row: Row, width: int) -> Line:
    if row.state != "done":
        return state_and_reason(row)
    warning: Line = [(f"! {row.warnings[0]}", "warn")] if row.warnings else []
    return _whole_parts([state_and_reason(row), warning, *_metrics(row)], width)


def _waiting(row: Row) -> Line:
    return state_and_reason(row) if row.state == "held" else [(row.reason or "queued", "muted")]


def _short(reason: str) -> str:
    """Keep a reason's cause. Its advice, which follows, is in Details."""
    return re.split(
        r"; |[:.] (?i:raise|lower|ask|use|set|check|resume|install|give|free) ", reason
    )[0]


def state_and_reason(row: Row) -> Line:
    role = LOOKS[row.state][1]
    if row.reason.startswith(row.state):
        return [(row.state, role), (row.reason.removeprefix(row.state), "muted")]
    reason = (f": {row.reason}" if row.reason else "", "" if role == "bad" else "muted")
    return [(row.state, role), reason]


def _running(row: Row, width: int, room: int, since: str) -> Line:
    """Show a job's progress, and as many of its metrics as fit in `room`."""
    if row.stopping:
        return [(row.reason or "stopping", "warn")]
    meter = [] if row.progress is None else bar(row.progress, 12 if width > 60 else 8, "accent")
    position = row.position or ("" if row.progress is None else f"{row.progress:.0%}")
    head = joined([meter, [(position, "")] if position else []], " ")
    if row.state == "paused":
        return joined([head, state_and_reason(row)])
    if row.warnings:
        return joined([head if width > 50 else [], [(f"! {row.warnings[0]}", "warn")]])
    timing = [(since or "running", "muted")] if since or not head else []
    if row.remaining is not None:
        timing = [(f"{short_duration(row.remaining)} left", "")]
    line = _whole_parts([head, timing, *_metrics(row)], room)
    if not head and not row.metrics and row.last_line:
        return joined([line, [(row.last_line, "muted")]])
    return line


def _metrics(row: Row) -> list[Line]:
    shown = leading_metrics(row)[:4]
    return [[(f"{name} ", "muted"), (f"{value:.4g}", "")] for name, value in shown]


def _whole_parts(parts: list[Line], width: int) -> Line:
    """Join as many whole parts as fit, since half a number misleads."""
    while len(parts) > 1 and width_of(joined(parts)) > width:
        parts.pop()
    return joined(parts)


def _with_extras(main: Line, extras: list[Line], width: int) -> Line:
    """Put extras at the right. They give way to the main text, the first ones first."""
    extras = [extra for extra in extras if width_of(extra)]
    while extras and min(width_of(main), 48) + 2 + width_of(joined(extras)) > width:
        extras.pop(0)
    right = [("  ", ""), *joined(extras)] if extras else []
    return [*fit(main, width - width_of(right)), *right]

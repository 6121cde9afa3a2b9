"""What the Details tab says of a job, or of a folded sweep."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from jobterm.backends.registry import backend_title
from jobterm.core import clock
from jobterm.core.job import SUCCEEDED, Attempt, Job, machine_title
from jobterm.core.metrics.goal import best_of
from jobterm.core.policy.plan import BETWEEN_MEMBERS
from jobterm.core.pools import refusals
from jobterm.core.resolve import shown_command, work_dir
from jobterm.core.rows import Row
from jobterm.core.secrets import MASK, is_secret, masked_env, masked_text
from jobterm.core.units import short_duration, short_moment, short_size, spell_duration
from jobterm.core.usage import against_request, next_request
from jobterm.tui.model.listing import Group, best_point, is_adoptable, values_of
from jobterm.tui.render.job_row import (
    LOOKS,
    busy_workers,
    counts_text,
    job_name,
    point_name,
    scheduler_job,
    state_and_reason,
)
from jobterm.tui.render.text import Line, bar, count, fit, unstyled, wrap

Fact = tuple[str, str]
_LABEL = 11
_FEW_VALUES, _MOST_LISTED = 8, 30
_SAID_AS = {
    "resources": ("asks for",),
    "time so far": ("queued",),  # it would stand still, and the pane's column does not
    **{f"{what} used": ("uses", "used") for what in ("cpus", "memory")},
}
"""A backend's facts, and the lines of jobterm's own that make them needless."""


def job_lines(row: Row, job: Job | None, more: Sequence[Fact], width: int) -> list[Line]:
    role = LOOKS[row.state][1]
    lines: list[Line] = [[(text, f"{roles} bold") for text, roles in job_name(row)]]
    said = unstyled(state_and_reason(row))
    if row.pool and row.state == "queued" and BETWEEN_MEMBERS in row.reason:
        said = f"queued{BETWEEN_MEMBERS}{row.reason}"
    for part in said.split(BETWEEN_MEMBERS) if row.pool else [said]:
        lines += wrap(part, width, role)
    lines += [line for warning in row.warnings for line in wrap(f"! {warning}", width, "warn")]
    if row.progress is not None and row.state != "done":
        left = "" if row.remaining is None else f", {short_duration(row.remaining)} left"
        words = f" {row.position or f'{row.progress:.0%}'}{left}"
        lines.append([*bar(row.progress, max(4, min(30, width - len(words))), role), (words, "")])
    facts = list(_facts(row, job))
    return [*lines, [], *_table([*facts, *_news(more, row, dict(facts))], width)]


def _news(more: Sequence[Fact], row: Row, own: Mapping[str, str]) -> Iterator[Fact]:
    """Keep those of a backend's facts that have not been said in jobterm's words."""
    told, scheduler = dict(more), backend_title(row.backend)
    codes = [told.pop(f"{scheduler} {name}", "") for name in ("state", "reason")]
    told = {f"{scheduler} says": ", ".join(filter(None, codes)), **told}
    for name, value in told.items():
        is_said = value.lower() in (row.state, row.host.lower(), row.partition.lower())
        is_in_reason = len(value) > 4 and value in row.reason
        if not (is_said or is_in_reason or any(map(own.get, _SAID_AS.get(name, ())))):
            yield name, value


def group_lines(group: Group, width: int) -> list[Line]:
    first, members = group.points[0], group.members
    done = sum(group.counts.get(state, 0) for state in SUCCEEDED)
    words = f" {done:,} of {len(members):,} {'finished' if 'pruned' in group.counts else 'done'}"
    anywhere = first._replace(gpu_ids=(), scheduler_id="", host="")
    facts = [
        ("best", _best_text(group.best_point or best_point(members))),
        ("workers", _workers(members)),
        ("batch", _batch(first)),
        ("where", _spread(members) or _where(anywhere)),
        *((name, _values(name, seen)) for name, seen in values_of(members).items()),
    ]
    return [
        [(first.name, "bold"), (f"  {count(len(members), 'job')}", "muted")],
        counts_text(group.counts),
        [*bar(done / len(members), max(4, min(30, width - len(words))), "good"), (words, "")],
        [],
        *_table(facts, width),
    ]


def _values(name: str, seen: Sequence[str]) -> str:
    """List an axis's values, or give the range of many numbers."""
    if is_secret(name, seen[0]):
        return MASK
    with suppress(ValueError):
        if len(seen) > _FEW_VALUES:
            return f"{len(seen):,} values from {min(seen, key=float)} to {max(seen, key=float)}"
    return ", ".join(seen[:_MOST_LISTED]) + ", …" * (len(seen) > _MOST_LISTED)


def _workers(members: Sequence[Row]) -> str:
    workers = sorted(busy_workers(members).items(), key=lambda pair: (len(pair[0]), pair[0]))
    lines = [
        f"{worker} on {rows[0].host}: {', '.join(f'{r.ref} {point_name(r)}' for r in rows)}"
        for worker, rows in workers[:_MOST_LISTED]
    ]
    return "\n".join(lines + ["…"] * (len(workers) > _MOST_LISTED))


def _best_text(point: Row | None) -> str:
    if not (point and (best := best_of(point))):
        return ""
    return f"{best.goal.name} {best.value:.5g}, by {point.ref} {point.label}"


def traceback_lines(text: str, title: str, width: int) -> list[Line]:
    lines: list[Line] = []
    for line in text.split("\n"):
        role = "accent" if line.startswith('  File "') else "" if line.startswith(" ") else "bad"
        lines += wrap(line, width, role)
    return [*lines, *([[(title, "muted")]] if title else []), []]


def _facts(row: Row, job: Job | None) -> Iterable[Fact]:
    now = clock.now()
    yield "command", masked_text(shown_command(job)) if job else row.command
    yield "metrics", "  ".join(f"{name} {value:.5g}" for name, value in row.metrics.items())
    if (best := best_of(row)) and best.step is not None:
        guess = " (a guess; `goal` sets it)" * best.guessed
        yield "best", f"{best.value:.5g} at step {best.step:.10g}, by {best.goal}{guess}"
    yield "tags", " ".join(row.tags)
    yield "note", row.note
    in_title = row.label.split()
    params = {name: each for name, each in row.params.items() if f"{name}={each}" not in in_title}
    yield "params", _pairs(masked_env(params))
    yield "batch", _batch(row)
    is_placed = not row.pool or row.started or row.submit_attempted
    yield "where", _where(row) if is_placed else ""
    yield "pool", row.pool
    yield "belongs to", row.machine_name if is_adoptable(row) else ""
    for name, why in refusals(job and job.pool).items():
        yield "passed over", f"{name}: {why}"
    yield "asks for", _resources(row)
    yield "used" if row.ended else "uses", against_request(row)
    yield "next time", next_request(row)
    yield "queued", short_moment(row.created, now) if row.created else ""
    if job:
        for attempt in job.attempts:
            yield f"attempt {attempt.number}", _attempt(attempt, now)
        if not row.usage:
            yield "used", ", ".join(f"{name} {use}" for name, use in job.attempt.usage.items())
        yield "container", job.attempt.container
        yield "env", _pairs(masked_env(job.spec.env))
        yield "folder", work_dir(job) if job.id else job.spec.cwd
    yield "log", row.log
    yield "run folder", row.run_dir


def _pairs(values: Mapping[str, str]) -> str:
    return "  ".join(f"{name}={value}" for name, value in values.items())


def _batch(row: Row) -> str:
    return f"{row.batch}, step {row.step}" if row.id and row.batch else row.batch


def _spread(rows: Sequence[Row]) -> str:
    """Count where a pool's jobs went."""
    went = Counter(r.remote or "local" for r in rows if r.pool and (r.started or r.site.scheduled))
    counts = ", ".join(f"{number} on {name}" for name, number in went.items())
    return ": ".join(filter(None, (rows[0].pool, counts)))


def _where(row: Row) -> str:
    parts = [
        machine_title(row.remote or row.machine_name),
        f"{row.backend} {scheduler_job(row)}".strip() if row.site.scheduled else "",
        f"partition {row.partition}" if row.partition else "",
        f"on {row.host}" if row.host not in ("", row.remote, row.machine_name) else "",
        f"GPU {','.join(map(str, row.gpu_ids))}" if row.gpu_ids else "",
    ]
    return ", ".join(filter(None, parts))


def _resources(row: Row) -> str:
    which = f"GPU {','.join(map(str, row.wanted_gpus))}" if row.wanted_gpus else ""
    parts = [
        which or (count(row.gpus, f"{row.gpu_type} GPU".strip()) if row.gpus else ""),
        f"{short_size(row.gpu_memory)} of GPU memory" if row.gpu_memory else "",
        count(row.cpus, "CPU") if row.cpus else "",
        f"{short_size(row.memory)} of memory" if row.memory else "",
        f"at most {spell_duration(row.time)}" if row.time else "",
        f"lock {row.lock}" if row.lock else "",
    ]
    return ", ".join(filter(None, parts))


def _attempt(attempt: Attempt, now: float) -> str:
    if attempt.started is None:
        return ""
    parts = [
        f"started {short_moment(attempt.started, now)}",
        f"{attempt.outcome} after {short_duration((attempt.ended or now) - attempt.started)}"
        if attempt.outcome
        else "",
        "" if attempt.exit_code is None else f"exit code {attempt.exit_code}",
    ]
    return ", ".join(filter(None, parts))


def _table(facts: Iterable[Fact], width: int) -> list[Line]:
    lines: list[Line] = []
    for name, value in facts:
        is_long = len(name) > _LABEL
        lines += [[(name, "muted")]] if value and is_long else []
        for number, line in enumerate(wrap(value, width - _LABEL - 1) if value else ()):
            lines.append([*fit([("" if number or is_long else name, "muted")], _LABEL + 1), *line])
    return lines

"""What looks wrong with a running job. A warning never ends one."""

import math

from jobterm.core.logs.summary import LogSummary

_LEAST_SILENCE = 600
_TIMES_THE_USUAL = 5
_LEAST_CHANGES = 3
GPU_IDLE, _LONG_IDLE = "its GPU has been idle", 600
# Estimates are rough: a job that would only just overrun is not worth a warning.
_OVERRUN_MARGIN = 1.05
OUTDATED = "it ran before earlier jobs were resumed"  # the one warning that no log gives


def warnings(
    summary: LogSummary,
    *,
    now: float,
    started: float | None,
    time_limit: float | None,
    gpu_idle_for: float = 0,
) -> tuple[str, ...]:
    found = (
        _diverged(summary),
        _overrun(summary, now, started, time_limit),
        _silent(summary, now),
        "its pattern is too slow, and is dropped" if summary.dropped else "",
        gpu_idle(gpu_idle_for),
    )
    return tuple(filter(None, found))


def gpu_idle(seconds: float) -> str:
    return f"{GPU_IDLE} for {_span(seconds)}" if seconds >= _LONG_IDLE else ""


def _diverged(summary: LogSummary) -> str:
    for name, value in summary.metrics.items():
        # A best loss starts out as infinity.
        if "loss" in name.lower() and "best" not in name.lower() and not math.isfinite(value):
            return f"{name} is {'NaN' if math.isnan(value) else 'infinite'}"
    return ""


def _overrun(summary: LogSummary, now: float, started: float | None, limit: float | None) -> str:
    if not (summary.remaining and limit) or started is None or summary.changed_at is None:
        return ""
    needed = summary.changed_at + summary.remaining - started
    if needed <= limit * _OVERRUN_MARGIN:
        return ""
    left, work = started + limit - now, started + needed - now
    return f"will hit its time limit in {_span(left)}, but needs about {_span(work)}"


def _silent(summary: LogSummary, now: float) -> str:
    if summary.changed_at is None or summary.changes < _LEAST_CHANGES:
        return ""
    silence = now - summary.changed_at
    if silence < max(_LEAST_SILENCE, _TIMES_THE_USUAL * summary.longest_silence):
        return ""
    return f"log silent for {_span(silence)}, far longer than usual"


def _span(seconds: float) -> str:
    minutes = int(max(0, seconds) // 60)
    if not minutes:
        return f"{max(0, seconds):.0f}s"
    return f"{minutes // 60}h {minutes % 60}m" if minutes >= 60 else f"{minutes}m"

"""Jobs as `--json` gives them. These names are a promise: add fields, and never change one."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from jobterm.cli.terminal import print_json
from jobterm.core.job import Attempt, Job
from jobterm.core.metrics.goal import best_of
from jobterm.core.resolve import log_path
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_env
from jobterm.core.units import iso_moment

_USAGE = ("cpus", "memory_mib", "gpu_percent", "gpu_memory_mib")
_whole_second = lru_cache(4096)(iso_moment)


def finite(value: float | None) -> float | None:
    """Turn NaN and infinity, which JSON lacks, into None."""
    return value if value is not None and math.isfinite(value) else None


def _moment(moment: float | None) -> str | None:
    return _whole_second(int(moment)) if moment else None


def job_object(row: Row) -> dict[str, Any]:
    return {
        "id": row.id or None,
        "ref": row.ref,
        "name": row.name,
        "batch": row.batch or None,
        "step": row.step if row.id else None,
        "state": row.state,
        "reason": row.reason or None,
        "exit_code": row.exit_code,
        "attempt": row.attempt,
        "remote": row.remote or None,
        "backend": row.backend,
        "pool": row.pool or None,
        "scheduler_id": row.scheduler_id or None,
        "host": row.host or None,
        "command": row.command or None,
        "params": masked_env(row.params) if row.params else {},
        "gpu_ids": row.gpu_ids,
        "log": row.log or None,
        "run_dir": row.run_dir or None,
        "created": _moment(row.created),
        "started": _moment(row.started),
        "ended": _moment(row.ended),
        "progress": row.progress,
        "remaining": None if row.remaining is None else round(row.remaining),
        "metrics": {name: finite(value) for name, value in row.metrics.items()},
        "warnings": row.warnings,
        "project": row.project or None,
        "tags": row.tags,
        "note": row.note or None,
        "commit": row.commit or None,
        "usage": {name: row.usage.get(name) for name in _USAGE} if row.usage else None,
        "best": _best_object(row) if row.metrics or row.best_metrics else None,
    }


def _best_object(row: Row) -> dict[str, Any] | None:
    best = best_of(row)
    return best and {"name": best.goal.name, "value": best.value, "step": best.step}


def attempt_object(job: Job, attempt: Attempt) -> dict[str, Any]:
    return {
        "attempt": attempt.number,
        "state": attempt.outcome or job.state,
        "reason": attempt.reason or None,
        "exit_code": attempt.exit_code,
        "scheduler_id": attempt.scheduler_id or None,
        "host": attempt.host or None,
        "gpu_ids": attempt.gpu_ids,
        "container": attempt.container or None,
        "log": log_path(job.at_attempt(attempt.number), attempt.number) or None,
        "started": _moment(attempt.started),
        "ended": _moment(attempt.ended),
        "usage": attempt.usage,
    }


def print_jobs(rows: Iterable[Row]) -> None:
    print_json([job_object(row) for row in rows])

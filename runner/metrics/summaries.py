"""What is known of metrics with no parser: a history's first line, or that a job has none."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from jobterm.core.job import HERE, Job
from jobterm.core.logs.warnings import GPU_IDLE, gpu_idle
from jobterm.core.metrics.goal import quantity
from jobterm.core.resolve import attempt_dir, log_path
from jobterm.core.rows import Row
from jobterm.core.spans import Span, read_span
from jobterm.runner.context import Context

# The run script's Python hook knows the same names.
METRIC_FILES = ("*tfevents*", "*.csv", "*.tsv", "*.jsonl", "*metrics.json", "scalars.json")
DEPTH = 5


def written_list(job: Job, attempt: int = 0) -> Span:
    """Locate the hook's list of the metric files that an attempt wrote."""
    return Span(f"{attempt_dir(job, attempt)}/written", 0, 1 << 16)


def usage_path(job: Job, attempt: int = 0) -> str:
    return f"{attempt_dir(job, attempt)}/usage"


def is_silent(job: Job) -> bool:
    """Tell whether a job here has surely reported nothing, which keeps its end quick."""
    if job.site != HERE or job.attempt.number > 1 or job.spec.watch or job.spec.metrics_from:
        return False
    places = (
        Span(log_path(job), 0, 0),
        written_list(job),
        Span(usage_path(job), 0, 0),
        Span(job.run_dir, 0, DEPTH, find=METRIC_FILES),
    )
    return not any(chunk and chunk.size for chunk in map(read_span, places))


def history_path(context: Context, job_id: int) -> str:
    return context.store.layout.history_file(context.store.batch_of(job_id), job_id)


def read_summary(path: str) -> dict[str, Any]:
    """Read what listings show of a history. Empty if there is none."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return dict(json.loads(file.readline()))
    return {}


def merged_metrics(logged: Mapping[str, float], filed: Mapping[str, float]) -> dict[str, float]:
    """Join last values. A file's take the place of a log's, which are often rounded."""
    known = set(map(quantity, filed))
    return {
        **filed,
        **{name: each for name, each in logged.items() if quantity(name) not in known},
    }


def with_summary(row: Row, summary: Mapping[str, Any]) -> Row:
    """Add to a row what its history says, unless that is still of an earlier attempt."""
    if summary.get("attempt") != row.attempt:
        return row
    metrics = merged_metrics({**summary["logged"], **row.metrics}, summary["filed"])
    # While a metric still is NaN, the log's own warning says so.
    current = tuple(each.replace(" is ", " was ") + " at " for each in row.warnings)
    warnings = (*(w for w in summary["warnings"] if not w.startswith(current)), *row.warnings)
    if not any(each.startswith(GPU_IDLE) for each in warnings):
        warnings += tuple(filter(None, [gpu_idle(summary.get("gpu_idle_for", 0))]))
    shown = {"usage": summary.get("usage", {}), **summary["best"]}
    return row._replace(metrics=metrics, warnings=tuple(dict.fromkeys(warnings)), **shown)

"""What a function's job returned or raised. Nothing is unpickled until `unpack`."""

import json
import pickle
from collections.abc import Sequence
from typing import Any

from jobterm.actions.calls.worker import OUTCOME
from jobterm.actions.view.job_view import JobView
from jobterm.actions.view.logs import LogFile, chunks_of
from jobterm.core.errors import ActionFailed, BadInput, JobFailed
from jobterm.core.job import ENDED, machine_title
from jobterm.core.resolve import call_archives
from jobterm.core.rows import Row
from jobterm.core.spans import Span
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import span_limit


class RemoteTraceback(Exception):
    """The cause of an exception that came from a job: its traceback there."""


def _path(row: Row) -> str:
    return f"{row.run_dir}/attempt-{row.attempt}/{OUTCOME}"


def small_outcomes(context: Context, rows: Sequence[Row]) -> dict[str, bytes]:
    """Fetch, by row key, the outcomes that fit in one round trip to each site."""
    found = {}
    for site in {row.site for row in rows}:
        there = [row for row in rows if row.site == site]
        spans = [Span(_path(row), 0, span_limit(len(there))) for row in there]
        for row, chunk in zip(there, context.backend(site).read_log(spans), strict=True):
            if chunk and len(chunk.data) == chunk.size:
                found[row.key] = chunk.data
    return found


def unpack(context: Context, row: Row, fetched: bytes = b"") -> tuple[Any, Exception | None]:
    """Return a settled job's value, or else the exception for it."""
    if row.state == "skipped" and (maker := _maker(context, row)):
        row = maker
    if row.state == "skipped":
        return None, None
    if not fetched and row.state in ENDED:
        chunks = chunks_of(context, LogFile("", _path(row), row.site), None)
        fetched = b"".join(chunk.data for chunk in chunks)
    header, _, pickled = fetched.partition(b"\n")
    problem = json.loads(header)["problem"] if header else ""
    if row.state == "done":
        return _value(context, row, pickled), None
    if not (problem and row.state == "failed"):
        return None, failure(row, row.reason)
    try:
        error = pickle.loads(pickled)
    except Exception:  # its class is not installed here, or it could not be pickled there
        error = failure(row, problem.strip().rpartition("\n")[2])
    if problem.startswith(("Traceback", "  + Exception Group")):
        error.__cause__ = RemoteTraceback(f"job {row.ref} on {_machine(row)}\n\n{problem}")
    return None, error


def failure(row: Row, why: str) -> JobFailed:
    state = row.state if row.state == "failed" else f"is {row.state}"
    return JobFailed(f"job {row.ref} ({row.label}) {state}" + (why and f": {why}"))


def _machine(row: Row) -> str:
    return row.host or machine_title(row.remote)


def _value(context: Context, row: Row, pickled: bytes) -> Any:
    if not (row.id and call_archives(context.store.get(row.id))):
        raise BadInput(f"job {row.ref} ran a command, so it has no value: use `log` or `metrics`")
    if not pickled:
        raise ActionFailed(
            f"job {row.ref} left no result: its function exited, or {_path(row)} was deleted"
        )
    try:
        return pickle.loads(pickled)
    except Exception as error:
        raise ActionFailed(
            f"the result of job {row.ref} cannot be unpickled here ({error!r}): "
            "ask for it from the job's Python version, with its packages"
        ) from error


def _maker(context: Context, skipped: Row) -> Row | None:
    """Find the latest job of the same call, for one that was skipped as its `creates` is there."""
    view = JobView(context)
    view.load_history()
    call = (skipped.project, skipped.name, skipped.params)
    done = (row for row in view.table.rows.values() if row.state == "done")
    same = (row for row in done if (row.project, row.name, row.params) == call)
    # A number tells the calls of one `map` apart, but says nothing of their arguments.
    return None if "call" in skipped.params else max(same, key=lambda row: row.id, default=None)

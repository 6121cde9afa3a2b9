"""The jobs that stand for a launch's results, with their last metrics."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import inf

from jobterm.actions.view.job_view import JobView
from jobterm.actions.view.logs import located, usual_log
from jobterm.core.errors import ActionFailed, JobtermError
from jobterm.core.job import ENDED, Job
from jobterm.core.logs.summary import last_metrics
from jobterm.core.rows import Row
from jobterm.core.spans import Chunk, Span
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import patterns_of, with_logs

_DEPTHS = (1 << 20, 8 << 20, 64 << 20)
_BYTES_A_CALL = 64 << 20
_CLOCK_SLACK = 60.0


def with_earlier_runs(view: JobView, rows: Sequence[Row]) -> list[Row]:
    """Replace each point that was skipped for its `creates` with the job that made it."""
    skipped = view.context.jobs(row.id for row in rows if row.state == "skipped" and row.identity)
    wanted = {job.id: job.identity for job in skipped if job.spec.creates}
    if not wanted:
        return list(rows)
    view.load_history()
    done = (row for row in view.table.rows.values() if row.state == "done")
    latest = {row.identity: row for row in sorted(done, key=lambda row: row.ended or 0)}
    found = (latest.get(wanted[row.id], row) if row.id in wanted else row for row in rows)
    return list({row.key: row for row in found}.values())


def with_metrics(context: Context, rows: Sequence[Row]) -> list[Row]:
    """Complete the rows' metrics from the logs, or parts of logs, that no poll has read."""
    read = {row.key: row for row in rows}
    for site in {row.site for row in rows}:
        foreign = [row for row in rows if row.site == site and not (row.id or row.metrics)]
        read |= {row.key: row for row in with_logs(context, site, foreign)} if foreign else {}
        partial = [r for r in read.values() if r.site == site and r.stale_metrics is not None]
        try:
            read |= {row.key: row for row in _read_back(context, partial)}
        except ActionFailed as error:
            context.warn(f"some metrics are missing, as their logs cannot be read now: {error}")
    return [read[row.key] for row in rows]


def _read_back(context: Context, rows: Sequence[Row]) -> list[Row]:
    """Search ever more of each log's end until its stale metrics are found, and save them."""
    done: list[Row] = []
    for depth in _DEPTHS:
        deeper, at_once = list[Row](), max(1, _BYTES_A_CALL // depth)
        for at in range(0, len(rows), at_once):
            for row, has_more in _search_tails(context, rows[at : at + at_once], depth):
                (deeper if has_more and row.stale_metrics else done).append(row)
        rows = deeper
    done += rows
    ended = {row.id: row for row in done if row.id and row.state in ENDED}

    def completed(job: Job) -> Job:
        row = ended[job.id]
        same = job.attempt.ended == row.ended
        return job._replace(metrics=row.metrics, stale_metrics=None) if same else job

    if ended:
        with suppress(JobtermError):  # they are only read again next time
            context.store.update(ended, completed)
    return done


def _search_tails(context: Context, rows: Sequence[Row], depth: int) -> Iterator[tuple[Row, bool]]:
    """Each row with what the ends of its logs say, and whether there is more before those."""
    paths = [[located(context, usual_log(row)).path, *row.other_logs] for row in rows]
    spans = [Span(path, 0, depth, tail=True) for each in paths for path in each]
    chunks = iter(context.backend(rows[0].site).read_log(spans))
    for row, own in zip(rows, paths, strict=True):
        found: dict[str, float] = {}
        tails = [each for each in islice(chunks, len(own)) if each and _is_own(row, each)]
        for tail in reversed(tails):
            found |= last_metrics(tail.data, patterns_of(row), torn=tail.start > 0)
        stale = [name for name in row.stale_metrics or () if name not in found]
        row = row._replace(metrics={**row.metrics, **found}, stale_metrics=stale)
        yield row, any(tail.start for tail in tails)


def _is_own(row: Row, tail: Chunk) -> bool:
    """Whether the file was last written while the job ran, and so not by another job."""
    return (row.started or 0) - _CLOCK_SLACK < tail.modified < (row.ended or inf) + _CLOCK_SLACK

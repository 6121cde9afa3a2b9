"""The jobs that stand for a launch's results, with their last metrics."""

from collections.abc import Sequence

from jobterm.actions.view.curves import with_whole_metrics
from jobterm.actions.view.job_view import JobView
from jobterm.core.rows import Row
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import with_logs


def with_earlier_runs(view: JobView, rows: Sequence[Row]) -> list[Row]:
    """Replace each point that was skipped, as it had run already, with that earlier job."""
    skipped = view.context.jobs(row.id for row in rows if row.state == "skipped" and row.identity)
    wanted = {job.id: job.identity for job in skipped if job.spec.creates or job.is_trial}
    if not wanted:
        return list(rows)
    view.load_history()
    done = (row for row in view.table.rows.values() if row.state in ("done", "pruned"))
    latest = {row.identity: row for row in sorted(done, key=lambda row: row.ended or 0)}
    found = (latest.get(wanted[row.id], row) if row.id in wanted else row for row in rows)
    return list({row.key: row for row in found}.values())


def with_metrics(context: Context, rows: Sequence[Row], *, best: bool = False) -> list[Row]:
    """Complete the rows' metrics from what no poll has read. With `best`, their best ones too."""
    read: dict[str, Row] = {}
    for site in {row.site for row in rows if not row.id}:
        foreign = [row for row in rows if row.site == site and not (row.id or row.metrics)]
        read |= {row.key: row for row in with_logs(context, site, foreign)} if foreign else {}
    return with_whole_metrics(context, [read.get(row.key, row) for row in rows], best=best)

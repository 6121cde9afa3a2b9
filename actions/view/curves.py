"""Jobs' metrics over their whole lives, and where each job was at its best."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from jobterm.actions.lookup import job_of
from jobterm.actions.view.job_view import JobView
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ENDED
from jobterm.core.metrics.curve import Point
from jobterm.core.metrics.goal import Goal, goal_of
from jobterm.core.metrics.history import History
from jobterm.core.rows import Row
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import with_logs
from jobterm.runner.metrics.summaries import with_summary

_FROM_HISTORY = ("metrics", "stale_metrics", "best_goal", "best_step", "best_metrics", "warnings")


class Curves(NamedTuple):
    series: dict[str, list[Point]]  # by metric: (step, value), in order of step
    partial: bool = False  # a part of a long log was passed over
    behind: bool = False  # there is more to read
    usage: Mapping[str, list[Point]] = {}  # by title: (minute, value)


def curves(
    context: Context,
    rows: Sequence[Row],
    *,
    rounds: int | None = None,
    pause: Callable[[], object] = lambda: None,
) -> dict[str, Curves]:
    """Return each job's curves, by `Row.key`. It may block, on the disk or on SSH."""
    return {
        row.key: Curves(
            {n: c.points() for n, c in history.curves().items()},
            history.skipped,
            more,
            history.samples.curves(),
        )
        for row, history, more in _histories(context, rows, rounds, pause)
    }


def with_whole_metrics(context: Context, rows: Sequence[Row], *, best: bool) -> list[Row]:
    """Complete rows from the output that nothing has read yet.

    With `best`, that includes jobs that have no history, such as those of an earlier release.
    """

    def is_due(row: Row) -> bool:
        if not row.started:
            return False
        if row.stale_metrics is not None or (row.id and row.state not in ENDED):
            return True
        return best and not row.best_goal and goal_of(row) is not None

    read = {row.key: row for row, _, _ in _histories(context, list(filter(is_due, rows)))}
    return [read.get(row.key, row) for row in rows]


def judged_by(context: Context, rows: Sequence[Row], goal: Goal) -> list[Row]:
    """Find each job's best by one goal. Only for those with another must curves be read."""
    others = [row for row in rows if row.started and row.metrics and goal_of(row) != goal]
    judged = {
        row.key: row._replace(goal=str(goal), **history.best(str(goal)))
        for row, history, _ in _histories(context, others)
    }
    return [judged.get(row.key, row) for row in rows]


def _histories(
    context: Context,
    rows: Sequence[Row],
    rounds: int | None = None,
    pause: Callable[[], object] = lambda: None,
) -> Iterator[tuple[Row, History, bool]]:
    """Yield each row as its history has it, the history, and whether there is more to read."""
    if not rows:
        return
    from jobterm.runner.metrics.histories import Histories, by_site

    by_ref = {(row.site, row.ref): row for row in rows}
    for jobs in by_site(job_of(context, row) for row in rows):
        histories, more = Histories(context, jobs, pause=pause), False
        try:
            more = histories.read_on(rounds)
        except ActionFailed as error:
            context.warn(f"some metrics are missing, as their files cannot be read now: {error}")
        histories.save()
        ended = {job.ref: job for job in histories.complete_ended() if job.id}
        for job in jobs:
            row = by_ref[job.site, job.ref]
            if job.ref in ended and row.state in ENDED:
                row = row._replace(
                    **{name: getattr(ended[job.ref], name) for name in _FROM_HISTORY}
                )
            else:
                row = with_summary(row, histories.summary(job))
            yield row, histories.of(job), more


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

"""Parameters against metrics, with no secret among the parameters."""

from collections.abc import Sequence
from typing import NamedTuple

from jobterm.actions.board import Board
from jobterm.actions.context import Context
from jobterm.actions.sites.other_logs import with_logs
from jobterm.core import results as tables
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_env


class Results(NamedTuple):
    table: tables.Table
    groups: list[tables.Group]
    notes: list[str]


def with_earlier_runs(board: Board, rows: Sequence[Row]) -> list[Row]:
    """A skipped point that names its result in `creates` stands for the job that made it."""
    skipped = board.context.jobs(row.id for row in rows if row.state == "skipped" and row.identity)
    wanted = {job.id: job.identity for job in skipped if job.spec.creates}
    if not wanted:
        return list(rows)
    board.load_history()
    done = (row for row in board.table.rows.values() if row.state == "done")
    latest = {row.identity: row for row in sorted(done, key=lambda row: row.ended or 0)}
    found = (latest.get(wanted[row.id], row) if row.id in wanted else row for row in rows)
    return list({row.key: row for row in found}.values())


def with_metrics(context: Context, rows: Sequence[Row]) -> list[Row]:
    """The logs of a large array that was launched by other means have not been read yet."""
    read: dict[str, Row] = {}
    for site in {row.site for row in rows if not row.id}:
        unread = [row for row in rows if row.site == site and not (row.id or row.metrics)]
        read |= {row.key: row for row in with_logs(context, site, unread)}
    return [read.get(row.key, row) for row in rows]


def results(rows: Sequence[Row], by: Sequence[str] = (), *, split: bool = False) -> Results:
    """With `split`, a group's means and deviations are numbers in columns of their own."""
    rows = [row._replace(params=masked_env(row.params)) for row in rows]
    notes = []
    if any(row.started for row in rows) and not any(row.metrics for row in rows):
        notes.append("their logs show no metric: print lines such as loss=0.3, or set `metrics`")
    if not by:
        return Results(tables.job_table(rows), [], notes)
    groups = tables.grouped(rows, by)
    if over := tables.averaged_over(groups):
        notes.append(f"mean and sample deviation over {', '.join(over)}")
    having = [row for row in rows if all(name in row.params for name in by)]
    if left_out := sum(row.state != "done" for row in having):
        notes.append(f"only done jobs count, which leaves out {left_out} of {len(having)}")
    return Results(tables.group_table(groups, split=split), groups, notes)

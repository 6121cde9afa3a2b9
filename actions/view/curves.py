"""Jobs' metrics over their whole lives, and where each job was at its best."""

from bisect import bisect_right
from collections.abc import Sequence

from jobterm.core.logs.series import Point, SeriesCollector
from jobterm.core.metrics.goal import Goal, find_name, goal_of
from jobterm.core.rows import Row
from jobterm.core.spans import Span
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import patterns_of

Curves = dict[str, list[Point]]  # by metric: (step, value), in order of step


def curves(context: Context, rows: Sequence[Row]) -> dict[str, Curves]:
    """Return each job's curves, by `Row.key`. It may block, on the disk or on SSH."""
    found = {}
    for row in rows:
        collector = SeriesCollector(patterns_of(row))
        [chunk] = context.backend(row.site).read_log([Span(row.log, 0, 4 << 20, tail=True)])
        if chunk:
            collector.feed(chunk.data, chunk.start)
        found[row.key] = collector.series()
    return found


def with_best(context: Context, rows: Sequence[Row], goal: Goal | None = None) -> list[Row]:
    """Return the rows with `best_of` true for this goal, or for each job's own."""
    found, judged = curves(context, rows), []
    for row in rows:
        own, wanted = found[row.key], goal or goal_of(row)
        if wanted and (name := find_name(wanted.name, own)):
            step, value = min(own[name], key=lambda point: wanted.rank(point[1]))
            at = {
                other: points[place - 1][1]
                for other, points in own.items()
                if (place := bisect_right(points, step, key=lambda point: point[0]))
            }
            best = str(wanted._replace(name=name))
            row = row._replace(best_goal=best, best_step=step, best_metrics=at | {name: value})
        judged.append(row._replace(goal=str(goal)) if goal else row)
    return judged
